"""Corrections that no key can find: a later delivery gives the same rows with another key.

An export made with the wrong time zone shares no start time with the right one, so by its keys it
is another day's traffic. It shows in that nearly all its rows come again, all moved by one amount.
"""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from airops_pipeline.ingest.values.callsigns import comparable

# Rows that are moved by less overlap, so their keys find them. Time zones are within 14 hours of
# UTC, and a timetable repeats after 24.
SHIFTS = timedelta(minutes=5), timedelta(hours=18)
ZONE_STEP = timedelta(minutes=15)
LEAST_SHARE = 0.8  # of the rows; a correction may well mend some of them in other ways too
FEWEST_ROWS = 12  # fewer could agree by chance,
FEWEST_ROWS_OF_VERSION = 3  # unless they are all that the file's earlier version held
SAMPLED_ROWS = 30_000  # as many show a shift as surely as millions do

TIME, DELIVERY = pl.col("time"), pl.col("delivery")


@dataclass(frozen=True)
class Likeness:
    """How to know a row of one kind again."""

    values: tuple[pl.Expr, ...]  # those that stay the same when only its time is corrected
    series: pl.Expr  # one may be corrected without the others, as arrivals without departures
    # Whether the values are those of one row only, as an aircraft's position is. Levels and
    # temperatures recur, so only their changes count, and only shifts that time zones can cause.
    distinctive: bool = True
    renamed: tuple[pl.Expr, ...] = ()  # those that stay the same when only its name is corrected


LIKENESSES = {
    "flights": Likeness(
        (comparable(pl.col("callsign")), pl.col("direction")),
        series=pl.col("direction"),
        renamed=(pl.col("start_time"), pl.col("end_time")),
    ),
    "tracks": Likeness(
        (pl.coalesce("icao24", "callsign"), pl.col("latitude"), pl.col("longitude")),
        series=pl.lit(""),
    ),
    "weather": Likeness(
        tuple(map(pl.col, ("temperature_c", "dew_point_c", "pressure_hpa", "wind_kt"))),
        series=pl.lit(""),
        distinctive=False,
    ),
    "ratings": Likeness(
        (pl.col("level"),),
        series=pl.concat_str("sector", "rater", separator="/", ignore_nulls=True),
        distinctive=False,
    ),
}


def corrected_rows(staged: pl.LazyFrame, kind: str, time: str) -> pl.DataFrame:
    """The rows that later deliveries correct: `delivery`, `member`, `row`, `time`, `shift`, `by`.

    `staged` are good rows of a few successive days, with the `file` of their `delivery`.
    """
    likeness = LIKENESSES[kind]
    rows = staged.select(
        "delivery",
        "member",
        "row",
        file=pl.col("file").cast(pl.Categorical),
        time=time,
        series=likeness.series.hash(),
        values=_digest(likeness.series, *likeness.values),
        renamed=_digest(*likeness.renamed) if likeness.renamed else None,
    ).collect()
    telling = _telling(rows, kind)
    pairs = [_moved(telling, likeness), *([_renamed(telling)] if likeness.renamed else [])]
    corrections = pl.concat(_convincing(one, telling) for one in pairs)
    return _withdrawn(rows, corrections)


def _digest(*values: pl.Expr) -> pl.Expr:
    return pl.struct(value.alias(str(place)) for place, value in enumerate(values)).hash()


def _telling(rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The rows that can show a correction. `stands` if no later delivery repeats the row."""
    if not LIKENESSES[kind].distinctive:
        values = pl.col("values")
        rows = rows.sort("time").filter((values != values.shift()).over("delivery", "series"))
    elif kind == "tracks":
        rows = rows.filter(pl.col("values") % (1 + rows.height // SAMPLED_ROWS) == 0)
        rows = rows.filter(pl.struct("delivery", "values").is_unique())  # not parked
    return rows.with_columns(stands=DELIVERY.max().over("values", "time") == DELIVERY)


def _moved(rows: pl.DataFrame, likeness: Likeness) -> pl.DataFrame:
    """Each standing row beside each row of a later delivery that differs only in its time."""
    within_step = 0 if likeness.distinctive else TIME - TIME.dt.truncate(ZONE_STEP)
    pairs = _pairs(rows.with_columns(within_step=within_step), ["values", "within_step"])
    return pairs.filter(pl.col("shift").abs().is_between(*SHIFTS))


def _renamed(rows: pl.DataFrame) -> pl.DataFrame:
    """Likewise for rows that differ only in their names, such as IATA's and ICAO's callsigns."""
    return _pairs(rows, ["renamed"])


def _pairs(rows: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    later = rows.select(*on, by="delivery", new_time="time")
    pairs = rows.filter("stands").join(later, on).filter(pl.col("by") > DELIVERY)
    return pairs.select(
        "delivery", "series", "values", "time", "by", shift=pl.col("new_time") - TIME
    ).unique()


def _convincing(pairs: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The stretches, from `first` to `last`, in which nearly all rows agree on one correction."""
    key = ["delivery", "series", "by", "shift"]
    files = rows.group_by("delivery").agg(pl.first("file"), begins=TIME.min(), ends=TIME.max())
    stretches = (
        pairs.group_by(key)
        .agg(matched=pl.len(), first=TIME.min(), last=TIME.max())
        .filter(pl.col("matched") >= FEWEST_ROWS_OF_VERSION)
    )
    standing = rows.filter("stands").select("delivery", "series", "time")
    counted = (
        stretches.join(standing, ["delivery", "series"])
        .group_by(*key, "matched", "first", "last")
        .agg(within=TIME.is_between("first", "last").sum(), standing=pl.len())
        .join(files, "delivery")
        .join(files, left_on="by", right_on="delivery", suffix="_later")
    )
    matched = pl.col("matched")
    is_same_period = (pl.col("begins") <= pl.col("ends_later")) & (
        pl.col("begins_later") <= pl.col("ends")
    )
    is_stretch = (matched >= FEWEST_ROWS) & (matched >= LEAST_SHARE * pl.col("within"))
    is_version = (pl.col("file") == pl.col("file_later")) & (
        matched >= LEAST_SHARE * pl.col("standing")
    )
    return counted.filter(is_same_period & is_stretch | is_version).select(*key, "first", "last")


def _withdrawn(rows: pl.DataFrame, corrections: pl.DataFrame) -> pl.DataFrame:
    """The rows within a corrected stretch or given again beyond it, in all earlier deliveries."""
    candidates = rows.join(corrections, ["delivery", "series"])
    later = rows.select("values", by="delivery", new_time="time")
    moved = candidates.with_columns(new_time=TIME + pl.col("shift"))
    wrong = pl.concat(
        part.select("values", "time", "shift", "by", until="delivery")
        for part in (
            candidates.filter(TIME.is_between("first", "last")),
            moved.filter(pl.col("new_time") != TIME).join(later, later.columns, "semi"),
        )
    )
    return (
        rows.join(wrong, ["values", "time"])
        .filter(pl.col("until") >= DELIVERY)
        .sort("delivery", "member", "row", "time", "by", "shift")
        .unique(["delivery", "member", "row", "time"], keep="first", maintain_order=True)
        .select("delivery", "member", "row", "time", "shift", "by")
    )
