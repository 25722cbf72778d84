"""What one set of definitions is bound to: a home, and a prefix for its names."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import dagster as dg
from pydantic import Field

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.registry.location import adopt_prefix
from airops_pipeline.settings import Settings
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import FLIGHT_LOG, RATINGS, TRACKS, WEATHER


class Recompute(dg.ConfigurableResource[None]):
    """Days to compute again in the selected assets, although nothing about them changed."""

    first_day: str = Field("", description="A UTC day such as 2014-02-01.")
    last_day: str = Field("", description="Included. By default, the same as the first.")

    def days(self) -> tuple[date, date] | None:
        if not (self.first_day or self.last_day):
            return None
        try:
            first, last = map(date.fromisoformat, (self.first_day, self.last_day or self.first_day))
        except ValueError:
            raise AirOpsError("Write first_day and last_day like 2014-02-01.") from None
        if last < first:
            raise AirOpsError(f"last_day ({last}) is before first_day ({first}).")
        return first, last


@dataclass
class Deployment:
    root: Path
    prefix: str = ""

    def home(self) -> Home:
        """The home with its settings as they are now."""
        home = Home(self.root).open()
        if self.prefix:
            adopt_prefix(home, self.prefix)
        return home

    @cached_property
    def settings(self) -> Settings:
        """The settings when the definitions were loaded, which may be before `airops init`."""
        home = Home(self.root)
        return home.settings if home.settings_file.exists() else Settings()

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, name] if self.prefix else name)

    def name(self, name: str) -> str:
        """The name of a step, group, job, schedule, sensor or resource."""
        return f"{self.prefix}_{name}" if self.prefix else name

    def days_to_recompute(self, context: dg.AssetExecutionContext) -> tuple[date, date] | None:
        recompute: Recompute = getattr(context.resources, self.name("recompute"))
        days = recompute.days()
        if days and not _has_data(Warehouse(Home(self.root)), *days):
            raise AirOpsError(f"No table has rows from {days[0]} to {days[1]}. Check the days.")
        return days


def _has_data(warehouse: Warehouse, first: date, last: date) -> bool:
    return any(
        first <= day <= last
        for table in (FLIGHT_LOG, WEATHER, TRACKS, RATINGS)
        for scope in warehouse.scopes(table)
        for day in warehouse.digests(table, scope)
    )
