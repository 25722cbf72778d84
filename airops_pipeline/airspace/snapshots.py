"""Where each airborne aircraft is on the minute."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats
from airops_pipeline.warehouse.recipe import midnight
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.ingest import TRACKS

MINUTE, MICROSECOND = timedelta(minutes=1), timedelta(microseconds=1)
NM_PER_DEGREE = 60
LEVEL_BELOW_FPM = 300  # slower rates are the altimeter's noise
PHASE_FROM_FPM = 500

PLACE = ["longitude", "latitude", "altitude"]
REPORT = ["timestamp", "aircraft", "callsign", *PLACE, "groundspeed", "track", "vertical_rate"]


def minute_ending(moment: pl.Expr) -> pl.Expr:
    """The first whole minute at or after a moment."""
    return (moment + (MINUTE - MICROSECOND)).dt.truncate("1m")


def airborne_reports(warehouse: Warehouse, day: date) -> pl.DataFrame:
    """A day's usable reports and those of the minute before it, by aircraft and then time."""
    start = midnight(day)
    reports = warehouse.read(
        TRACKS,
        ALL,
        [day - timedelta(1), day],
        columns=[*REPORT, "onground"],
        where=pl.col("timestamp") > start - MINUTE,
    )
    return airborne(reports)


def airborne(tracks: pl.DataFrame) -> pl.DataFrame:
    """The reports that place and move an airborne aircraft, by aircraft and then time."""
    known = pl.all_horizontal(pl.col(*PLACE, "groundspeed", "track").is_not_null())
    return tracks.filter(~pl.col("onground") & known).select(REPORT).sort("aircraft", "timestamp")


def snapshots(reports: pl.DataFrame) -> pl.DataFrame:
    """Each aircraft's last report in the 60 s up to a minute, moved on to it; in minute order.

    `reports` come from `airborne`. Adds `minute`, the velocity `east` and `north` in kt, and
    `phase`: 1 climbing, -1 descending, 0 level.
    """
    minute, aircraft, rate = pl.col("minute"), pl.col("aircraft"), pl.col("vertical_rate")
    is_last = minute.ne_missing(minute.shift(-1)) | aircraft.ne_missing(aircraft.shift(-1))
    heading = pl.col("track").radians()
    last = (
        reports.with_columns(minute=minute_ending(pl.col("timestamp")))
        .filter(is_last)
        .sort("minute", maintain_order=True)
        .with_columns(
            vertical_rate=pl.when(rate.abs() >= LEVEL_BELOW_FPM).then(rate).otherwise(0.0),
            phase=pl.when(rate.abs() >= PHASE_FROM_FPM).then(rate.sign()).otherwise(0.0),
            east=pl.col("groundspeed") * heading.sin(),
            north=pl.col("groundspeed") * heading.cos(),
        )
    )
    age_s = (last["minute"] - last["timestamp"]).dt.total_microseconds().to_numpy() / 1e6
    place, per_minute = motion(last)
    moved = place + per_minute * age_s / 60
    return last.drop("timestamp").with_columns(map(pl.Series, PLACE, moved))


def motion(states: pl.DataFrame) -> tuple[Floats, Floats]:
    """Longitude, latitude and altitude, and how much each changes in a minute; both (3, rows)."""
    place = np.stack([states[name].to_numpy() for name in PLACE])
    east, north = (states[name].to_numpy() / 60 / NM_PER_DEGREE for name in ("east", "north"))
    rate = states["vertical_rate"].to_numpy()
    return place, np.stack([east / np.cos(np.radians(place[1])), north, rate])
