"""What capacity analysts count: visits, hourly entries, occupancy and overloads."""

from collections.abc import Mapping
from datetime import timedelta

import numpy as np
import polars as pl

from airops_pipeline.airspace.containment import rows_inside
from airops_pipeline.airspace.sectors import Volume, sector_names
from airops_pipeline.airspace.snapshots import MICROSECOND, MINUTE, PLACE, minute_ending
from airops_pipeline.settings.airspace import Thresholds
from airops_pipeline.warehouse.tables.airspace import SECTOR_OVERLOADS, SECTOR_PASSAGES

SHORTEST_EXIT = timedelta(minutes=5)  # a flight that is back sooner stays on the frequency
ENTRY_STEP = timedelta(minutes=20)
HOUR = timedelta(hours=1)


def passages(reports: pl.DataFrame, volumes: list[Volume]) -> pl.DataFrame:
    """Visits as far as these reports show them. The reports are by aircraft and then time."""
    inside = rows_inside(volumes, np.stack([reports[name].to_numpy() for name in PLACE]))
    aircraft = reports["aircraft"].rle_id().to_numpy()
    time_us, shortest_us = (
        reports["timestamp"].dt.epoch("us").to_numpy(),
        SHORTEST_EXIT / MICROSECOND,
    )
    names, firsts, lasts = [], [], []
    for name in sector_names(volumes):
        rows = inside[name]
        if len(rows):
            ends = (np.diff(aircraft[rows]) != 0) | (np.diff(time_us[rows]) >= shortest_us)
            firsts.append(rows[np.append(True, ends)])
            lasts.append(rows[np.append(ends, True)])
            names += [name] * len(lasts[-1])
    if not names:
        return SECTOR_PASSAGES.empty()
    first, last = reports[np.concatenate(firsts)], reports[np.concatenate(lasts)]
    return first.select(
        sector=pl.Series(names),
        aircraft="aircraft",
        callsign=pl.coalesce("callsign", last["callsign"]),
        entry_time="timestamp",
        exit_time=last["timestamp"],
    )


def visits(passages: pl.DataFrame) -> pl.DataFrame:
    """Passages of successive days, joined where midnight cut them."""
    away = pl.col("entry_time") - pl.col("exit_time").shift()
    same = pl.all_horizontal(
        pl.col(name) == pl.col(name).shift() for name in ("sector", "aircraft")
    )
    return (
        passages.sort("sector", "aircraft", "entry_time")
        .group_by(visit=(~same | (away >= SHORTEST_EXIT)).fill_null(True).cum_sum())
        .agg(
            pl.first("sector", "aircraft", "entry_time"),
            pl.col("callsign").first(ignore_nulls=True),
            pl.last("exit_time"),
        )
        .with_columns(
            duration_s=(pl.col("exit_time") - pl.col("entry_time")).dt.total_seconds(
                fractional=True
            )
        )
        .sort("sector", "entry_time", "aircraft")
    )


def occupancy(visits: pl.DataFrame, observed: pl.DataFrame) -> pl.DataFrame:
    """Visits that touch the 60 s up to each observed `sector` and `minute`, in that order."""
    first, last = minute_ending(pl.col("entry_time")), minute_ending(pl.col("exit_time"))
    counts = (
        visits.filter(
            last >= pl.lit(observed["minute"]).min(), first <= pl.lit(observed["minute"]).max()
        )
        .select("sector", minute=pl.datetime_ranges(first, last, MINUTE))
        .explode("minute")
        .group_by("sector", "minute")
        .len("occupancy")
    )
    return observed.join(counts, ["sector", "minute"], "left").fill_null(0).sort("sector", "minute")


def hourly_entries(visits: pl.DataFrame, observed: pl.DataFrame) -> pl.DataFrame:
    """Entries in each hour that starts on a 20-minute mark and has an observed minute."""

    def per_hour(rows: pl.DataFrame, moment: pl.Expr, name: str) -> pl.DataFrame:
        steps = rows.group_by("sector", hour_start=moment.dt.truncate(ENTRY_STEP)).len(name)
        in_each_hour = pl.concat(
            steps.with_columns(pl.col("hour_start") - back * ENTRY_STEP)
            for back in range(HOUR // ENTRY_STEP)
        )
        return in_each_hour.group_by("sector", "hour_start").sum()

    # A minute is named by its end, and a report on the very stroke lies in two different ones.
    hours = per_hour(observed, pl.col("minute") - MINUTE, "observed_minutes")
    entries = per_hour(visits, pl.col("entry_time"), "entries")
    both = hours.join(entries, ["sector", "hour_start"], "full", coalesce=True)
    return both.fill_null(0).sort("sector", "hour_start")


def overloads(occupancy: pl.DataFrame, thresholds: Mapping[str, Thresholds]) -> pl.DataFrame:
    """Runs of minutes above a threshold. `occupancy` is by sector and then minute."""
    limits = pl.DataFrame(
        [
            (sector, kind, threshold, shortest)
            for sector, own in thresholds.items()
            for kind, threshold, shortest in (
                ("peak", own.peak, 1),
                ("sustained", own.sustained, own.sustained_minutes),
            )
            if threshold is not None
        ],
        schema=["sector", "kind", "threshold", "shortest"],
        orient="row",
    )
    if limits.is_empty():
        return SECTOR_OVERLOADS.empty()
    follows = (pl.col("minute").diff() == MINUTE).fill_null(False)
    return (
        occupancy.join(limits, "sector")
        .filter(pl.col("occupancy") > pl.col("threshold"))
        .sort("sector", "kind", "minute")
        .group_by("sector", "kind", "threshold", "shortest", run=(~follows).cum_sum())
        .agg(
            first_minute=pl.min("minute"),
            last_minute=pl.max("minute"),
            minutes=pl.len(),
            max_occupancy=pl.max("occupancy"),
        )
        .filter(pl.col("minutes") >= pl.col("shortest"))
        .sort("sector", "first_minute", "kind")
    )
