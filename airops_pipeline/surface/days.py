"""An airport's days: the local ones that people name, and those that no figure may rest on."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import polars as pl

from airops_pipeline.airport_codes import known_airports
from airops_pipeline.home import Home
from airops_pipeline.warehouse.recipe import around
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.table import TIME
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import FLIGHTS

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


def local_midnight(day: date, zone: str) -> datetime:
    """The first moment of a local day, in UTC."""
    return datetime.combine(day, time.min, ZoneInfo(zone)).astimezone(UTC)


def with_hours(faults: pl.DataFrame) -> pl.DataFrame:
    """Until it is recomputed, an earlier release's `day_faults` names only whole UTC days."""
    day = pl.col("day").cast(TIME)
    return faults.with_columns(
        pl.coalesce("from_time", day), pl.coalesce("until_time", day + timedelta(1))
    )


class Hours(NamedTuple):
    from_time: datetime
    until_time: datetime  # not included


@dataclass(frozen=True)
class BarredDays:
    """The time that stays out of the indicators, the report, training and scoring."""

    blocked: tuple[Hours, ...]  # that fail a blocking check, each within one UTC day
    excluded: tuple[date, ...]  # local days that the user lists in `exclude_days`
    zone: str

    @classmethod
    def of(cls, home: Home, airport: str) -> Self:
        faults = Warehouse(home).read(DAY_FAULTS, airport, where=pl.col("blocking"))
        blocked = sorted({Hours(*row) for row in with_hours(faults).select(Hours._fields).rows()})
        excluded = sorted(set(home.airport(airport).exclude_days))
        return cls(tuple(blocked), tuple(excluded), local_zone(home, airport))

    @property
    def utc_days(self) -> set[date]:
        """Every partition of which some or all is barred."""
        blocked = {hours.from_time.date() for hours in self.blocked}
        return blocked.union(*(utc_days_of(day, self.zone) for day in self.excluded))

    def hold(self, moment: pl.Expr = START) -> pl.Expr:
        """Whether a moment is barred."""
        return self._block(moment) | local_day(self.zone, moment).is_in(self.excluded)

    def hold_flight(self) -> pl.Expr:
        """Whether a flight is barred.

        A broken log may have been cut by its flights' starts, ends or schedule, so at midnight
        any of the three is enough.
        """
        return self.hold() | self._block(pl.col("end_time")) | self._block(pl.col("scheduled_time"))

    def on(self, utc_day: date) -> tuple[list[Hours], list[date]]:
        """All that decides which flights of a partition are barred, for its fingerprint."""
        blocked = [hours for hours in self.blocked if hours.from_time.date() in around(utc_day)]
        return blocked, sorted(local_days_of(utc_day, self.zone).intersection(self.excluded))

    def _block(self, moment: pl.Expr) -> pl.Expr:
        within = (moment.is_between(*hours, closed="left") for hours in self.blocked)
        return pl.any_horizontal(False, *within).fill_null(False)


def sound_days(home: Home, airport: str) -> list[date]:
    """The UTC days that hold a flight which is not barred, oldest first."""
    warehouse, barred = Warehouse(home), BarredDays.of(home, airport)
    spared = warehouse.read(
        FLIGHTS, airport, barred.utc_days, columns=["start_time"], where=~barred.hold_flight()
    )
    untouched = warehouse.digests(FLIGHTS, airport).keys() - barred.utc_days
    return sorted(untouched.union(spared["start_time"].dt.date()))
