"""What the recipes of one airport share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.settings.airports import AirportSettings
from airops_pipeline.surface.stand_groups import group_of_each, stand_groups
from airops_pipeline.warehouse.recipe import file_digest
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import surface as tables

if TYPE_CHECKING:
    from airops_pipeline.surface.routing import Router

RECENT_DAYS = 90  # of those with flights: a season's pattern of traffic


@dataclass
class Airport:
    """One airport's settings, files and tables."""

    home: Home
    code: str

    @property
    def settings(self) -> AirportSettings:
        return self.home.airport(self.code)

    @cached_property
    def router(self) -> "Router":
        """A router on whatever layout there is, without usual routes."""
        return _router(self.home.root, self.code, self.layout_digest(), self.groups_digest())

    def layout_digest(self) -> str:
        path = self.settings.layout
        return file_digest(path and self.home.resolve(path))

    def groups_digest(self) -> str:
        path = self.settings.stand_groups
        return file_digest(path and self.home.resolve(path))

    def digests(self, table: Table) -> dict[date, str]:
        return Warehouse(self.home).digests(table, self.code)

    def recent_days(self) -> dict[date, str]:
        """The digests of the newest days of `flights`."""
        return dict(list(self.digests(tables.FLIGHTS).items())[-RECENT_DAYS:])

    def read(
        self, table: Table, days: Iterable[date], columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        return Warehouse(self.home).read(table, self.code, days, columns=columns)

    def group_of(self, flights: pl.DataFrame) -> dict[str, str]:
        names = flights["stand"].unique().drop_nulls()
        return group_of_each(names, stand_groups(self.home, self.code))

    def label(self, *frames: pl.DataFrame) -> list[pl.DataFrame]:
        return [frame.with_columns(airport=pl.lit(self.code)) for frame in frames]


@lru_cache(maxsize=1)
def _router(root: Path, airport: str, *_digests: str) -> "Router":
    """The steps of a run share it, and so the routes that it has found."""
    from airops_pipeline.surface.layouts.files import airport_layout
    from airops_pipeline.surface.routing import Router, RouterParts

    home = Home(root)
    return Router(RouterParts(airport, airport_layout(home, airport), stand_groups(home, airport)))


def pick(digests: Mapping[date, str], days: Iterable[date]) -> list[str | None]:
    return [digests.get(day) for day in days]
