"""An airport's days: the local ones that people name, and those that no figure may rest on."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Self
from zoneinfo import ZoneInfo

import polars as pl

from airops_pipeline.airport_codes import known_airports
from airops_pipeline.home import Home
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS

START = pl.col("start_time")


def local_zone(home: Home, airport: str) -> str:
    """The zone of the airport's own clocks.

    The setting `timezone` is that of its files, which are often in UTC. It stands in only for an
    airport whose zone is not known.
    """
    known = known_airports().get(airport)
    return known["tz"] if known else home.timezone(airport)


def local_day(zone: str, moment: pl.Expr = START) -> pl.Expr:
    return moment.dt.convert_time_zone(zone).dt.date()


def local_days_of(utc_day: date, zone: str) -> set[date]:
    """The one or two local days that a UTC day overlaps."""
    ends = (datetime.combine(utc_day, clock, UTC) for clock in (time.min, time.max))
    return {end.astimezone(ZoneInfo(zone)).date() for end in ends}


def utc_days_of(day: date, zone: str) -> set[date]:
    """The one or two UTC days that a local day overlaps."""
    ends = (datetime.combine(day, clock, ZoneInfo(zone)) for clock in (time.min, time.max))
    return {end.astimezone(UTC).date() for end in ends}


@dataclass(frozen=True)
class BarredDays:
    """The days that stay out of the indicators, the report, training and scoring."""

    blocked: tuple[date, ...]  # UTC days that fail a blocking check
    excluded: tuple[date, ...]  # local days that the user lists in `exclude_days`
    zone: str

    @classmethod
    def of(cls, home: Home, airport: str) -> Self:
        faults = Warehouse(home).read(
            DAY_FAULTS, airport, columns=["day"], where=pl.col("blocking")
        )
        blocked, excluded = set(faults["day"]), set(home.airport(airport).exclude_days)
        return cls(tuple(sorted(blocked)), tuple(sorted(excluded)), local_zone(home, airport))

    @property
    def utc_days(self) -> set[date]:
        """Every partition that holds some of them: for work that takes whole partitions."""
        return set(self.blocked).union(*(utc_days_of(day, self.zone) for day in self.excluded))

    def hold(self, moment: pl.Expr = START) -> pl.Expr:
        """Whether a moment lies on one of them."""
        is_blocked = moment.dt.date().is_in(self.blocked)
        return is_blocked | local_day(self.zone, moment).is_in(self.excluded)

    def on(self, utc_day: date) -> tuple[bool, list[date]]:
        """All that decides which flights of a partition are barred, for its fingerprint."""
        excluded = local_days_of(utc_day, self.zone).intersection(self.excluded)
        return utc_day in self.blocked, sorted(excluded)
