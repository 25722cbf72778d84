"""Narrowing a faulty day to the hours that are broken.

A fault spoils a log, and logs are cut at local or at UTC midnight. So both kinds of day are judged,
and a day of either kind has two parts, one on each side of the other kind's midnight. One broken
local day can make a UTC day look faulty, although that day's other part is sound.
"""

from datetime import timedelta
from itertools import product

import polars as pl

from airops_pipeline.surface.days import local_day, local_days_of, local_midnight, utc_days_of
from airops_pipeline.warehouse.recipe import midnight
from airops_pipeline.warehouse.table import TIME

ONE_DAY = timedelta(1)
PART = "local_day", "day"  # the two kinds of day, which together name a part
SUSPECT_PARTS = pl.Schema(
    [
        ("day", pl.Date),
        ("local_day", pl.Date),
        ("from_time", TIME),
        ("until_time", TIME),
        ("detail", pl.String),
    ]
)


def with_days(flights: pl.DataFrame, zone: str) -> pl.DataFrame:
    return flights.with_columns(day=pl.col("start_time").dt.date(), local_day=local_day(zone))


def parts_of(faulty: pl.DataFrame, kind: str, zone: str) -> pl.DataFrame:
    """The parts of some days of one kind of PART, each with its day's `detail`."""
    rows = []
    for own, detail in faulty.select(kind, "detail").rows():
        days, local_days = (
            ({own}, local_days_of(own, zone)) if kind == "day" else (utc_days_of(own, zone), {own})
        )
        for day, local in product(sorted(days), sorted(local_days)):
            begins = max(midnight(day), local_midnight(local, zone))
            ends = min(midnight(day + ONE_DAY), local_midnight(local + ONE_DAY, zone))
            rows.append((day, local, begins, ends, detail))
    return pl.DataFrame(rows, SUSPECT_PARTS, orient="row")


def traffic_of(suspect: pl.DataFrame, flights: pl.DataFrame) -> pl.DataFrame:
    """The `traffic` of each suspect part that has flights, in times that of the same hours usually.

    It is null where no other day tells what is usual.
    """
    counted = flights.group_by(PART).len().with_columns(hours=pl.col("local_day") - pl.col("day"))
    others = counted.join(suspect, on=PART, how="anti")
    usual = others.group_by("hours").agg(usual=pl.median("len"))
    return (
        counted.join(suspect, on=PART, how="semi")
        .join(usual, on="hours", how="left")
        .select(*PART, traffic=pl.col("len") / pl.col("usual"))
    )


def faulty_hours(suspect: pl.DataFrame, sound: pl.DataFrame | None = None) -> pl.DataFrame:
    """For each UTC day, the hours of its suspect parts that are not found to be sound."""
    broken = suspect if sound is None else suspect.join(sound, PART, "anti", maintain_order="left")
    return (
        broken.group_by("day")
        .agg(pl.min("from_time"), pl.max("until_time"), pl.first("detail"))
        .sort("day")
    )
