"""Scales and their ticks."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats
from airops_pipeline.report.period import DAY, HOUR, Period

SIZE = 1000  # the width and the height of every plot, in the units of its paths
MOST_TIME_TICKS = 12  # a narrow page shows every other one
MOST_VALUE_STEPS = 4
CLOCK_STEPS_MINUTES = (15, 30, 60, 120, 180, 360)
DAY_STEPS = (1, 2, 3, 7, 14)
ANY_DAY = Period.of_day(date(2000, 1, 1))


@dataclass(frozen=True)
class Axis:
    """Times count in seconds from 1970."""

    low: float
    high: float
    ticks: dict[float, str]

    def scaled(self, values: pl.Series | float) -> Floats:
        """From 0 to `SIZE`."""
        if isinstance(values, pl.Series):
            values = values.dt.epoch("s") if values.dtype.is_temporal() else values
        return np.asarray(SIZE * (np.asarray(values, float) - self.low) / (self.high - self.low))

    def labels(self) -> list[tuple[float, str]]:
        """Each tick's place in percent, and its text."""
        return [(round(self.scaled(at).item() / SIZE * 100, 2), t) for at, t in self.ticks.items()]

    @classmethod
    def of_values(cls, least: float, most: float, *, whole: bool = False) -> Self:
        """Round numbers that enclose these."""
        rough = (most - least) / MOST_VALUE_STEPS or 1
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough)
        step = max(step, 1) if whole else step
        first = math.floor(least / step)
        values = [step * n for n in range(first, max(math.ceil(most / step), first + 1) + 1)]
        return cls(values[0], values[-1], {value: f"{value:,.10g}" for value in values})

    @classmethod
    def of_clock(cls, start: datetime, end: datetime, zone: str = "UTC") -> Self:
        """Up to a few days, with the times that the clocks of a zone show."""
        minutes = (end - start) / timedelta(minutes=1)
        step = next(s for s in CLOCK_STEPS_MINUTES if minutes / s <= MOST_TIME_TICKS)
        quarters = range(math.ceil(start.timestamp() / 900) * 900, int(end.timestamp()), 900)
        clocks = {at: datetime.fromtimestamp(at, ZoneInfo(zone)) for at in quarters}
        ticks: dict[float, str] = {
            at: f"{clock:%H:%M}" if clock.hour or clock.minute else f"{clock.day} {clock:%b}"
            for at, clock in clocks.items()
            if (60 * clock.hour + clock.minute) % step == 0
        }
        return cls(start.timestamp(), end.timestamp(), ticks)

    @classmethod
    def of_hours_of_day(cls) -> Self:
        """For times from `time_of_day`."""
        axis = cls.of_clock(*ANY_DAY.bounds())
        return replace(axis, ticks=axis.ticks | {axis.low: "00:00"})

    @classmethod
    def of_days(cls, period: Period) -> Self:
        """For dates. A tick stands in the middle of its day."""
        if step := next((s for s in DAY_STEPS if len(period) / s <= MOST_TIME_TICKS), None):
            named = {day: f"{day.day} {day:%b}" for day in period.days[::step]}
        else:
            months = [month for month in period.months if month in period]
            named = {m: f"{m:%b %y}" for m in months[:: math.ceil(len(months) / MOST_TIME_TICKS)]}
        start, end = period.bounds()
        noon = datetime(1970, 1, 1, tzinfo=UTC) + DAY / 2
        ticks = {(noon + (day - noon.date())).timestamp(): text for day, text in named.items()}
        return cls(start.timestamp(), end.timestamp(), ticks)


def time_of_day(hour: pl.Expr) -> pl.Expr:
    return pl.lit(ANY_DAY.bounds()[0]) + hour * pl.lit(HOUR)
