"""Traffic counts of one UTC day: the flows AF and TF (equations 39 and 40), and runway use.

The slot that ends at 09:40 is [09:35, 09:40). A flight counts in every slot that the closed
interval from its start to its end touches. Each function takes the flights of the day and of the
days around it, since flights and gaps reach across midnight.
"""

from datetime import date, timedelta

import polars as pl

from airops_pipeline.settings.airports import AirportSettings
from airops_pipeline.warehouse.recipe import midnight

SLOT = timedelta(minutes=5)
SLOTS_PER_DAY = timedelta(days=1) // SLOT
CELLS_PER_SLOT = 2**20  # more than any layout has links
THROUGHPUT_MINUTES = (15, 60)

IS_DEPARTURE = pl.col("direction") == "departure"
RUNWAY_TIME = pl.when(IS_DEPARTURE).then("end_time").otherwise("start_time")


def airport_flow(flights: pl.DataFrame, day: date, settings: AirportSettings) -> pl.DataFrame:
    """`slot_end` and `flow` for each slot of the day that lies in no gap."""
    spans = _spans(flights, settings)
    counts = _slots(spans.select("start_time", "end_time"), day).group_by("slot").len("flow")
    return (
        _slots(_stretches(spans, settings), day)
        .unique("slot")
        .join(counts, on="slot", how="left")
        .sort("slot")
        .select(_slot_end(day), pl.col("flow").fill_null(0))
    )


def link_flow(flights: pl.DataFrame, day: date, settings: AirportSettings) -> pl.DataFrame:
    """`slot_end`, `link_id` and `flow` where it is not 0, from flights that have `links`."""
    spans = _spans(flights, settings).select("start_time", "end_time", link_id="links")
    # One integer for slot and link sorts and counts several times faster than the pair.
    cell = pl.col("slot") * CELLS_PER_SLOT + pl.col("link_id")
    cells = pl.col("cell").struct
    return (
        _slots(spans.filter(_touches(day)).with_columns(pl.col("link_id").list.unique()), day)
        .explode("link_id")
        .select(cell=cell.drop_nulls().sort().rle())
        .select(
            slot=cells["value"] // CELLS_PER_SLOT,
            link_id=cells["value"] % CELLS_PER_SLOT,
            flow=cells["len"],
        )
        .select(_slot_end(day), "link_id", "flow")
    )


def runway_throughput(flights: pl.DataFrame, day: date, flow: pl.DataFrame) -> pl.DataFrame:
    """Take-offs and landings in each period that the day's AF covers, for each runway in use."""
    known = flow.select(time=pl.col("slot_end") - SLOT)
    events = flights.select("runway", "direction", time=RUNWAY_TIME)
    events = events.filter(pl.col("time").dt.date() == day)
    tables = []
    for minutes in THROUGHPUT_MINUTES:
        period = pl.col("time").dt.truncate(timedelta(minutes=minutes)).alias("period_start")
        counts = events.group_by("runway", period).agg(
            takeoffs=IS_DEPARTURE.sum(), landings=(~IS_DEPARTURE).sum()
        )
        tables.append(
            events.select("runway")
            .unique()
            .join(known.select(period).unique(), how="cross")
            .join(counts, on=["runway", "period_start"], how="left", nulls_equal=True)
            .with_columns(pl.col("takeoffs", "landings").fill_null(0), period_minutes=minutes)
        )
    return pl.concat(tables).sort("period_minutes", "runway", "period_start")


def _spans(flights: pl.DataFrame, settings: AirportSettings) -> pl.DataFrame:
    """Give unfinished flights an end.

    Near the end of the data they are still taxiing. Earlier their end was lost, and only their
    start is sure.
    """
    newest = pl.max_horizontal("start_time", "end_time").max()
    is_recent = newest - pl.col("start_time") <= timedelta(minutes=settings.longest_taxi_minutes)
    assumed = pl.when(is_recent).then(newest).otherwise("start_time")
    return flights.with_columns(pl.col("end_time").fill_null(assumed))


def _stretches(spans: pl.DataFrame, settings: AirportSettings) -> pl.DataFrame:
    """The start and end of each stretch of time between two gaps."""
    quiet = pl.col("start_time") - pl.col("end_time").cum_max().shift()
    stretch = (quiet > timedelta(hours=settings.gap_hours)).fill_null(False).cum_sum()
    return (
        spans.sort("start_time")
        .group_by(stretch=stretch)
        .agg(pl.col("start_time").min(), pl.col("end_time").max())
    )


def _touches(day: date) -> pl.Expr:
    begins = midnight(day)
    return (pl.col("end_time") >= begins) & (pl.col("start_time") < begins + timedelta(days=1))


def _slots(spans: pl.DataFrame, day: date) -> pl.DataFrame:
    """A row for each span and each slot of the day that it touches, numbered from 0."""
    first, last = (
        (pl.col(name) - midnight(day)).dt.total_microseconds() // (SLOT // timedelta.resolution)
        for name in ("start_time", "end_time")
    )
    return (
        spans.filter(_touches(day))
        .with_columns(slot=pl.int_ranges(first.clip(0), (last + 1).clip(None, SLOTS_PER_DAY)))
        .drop("start_time", "end_time")
        .explode("slot")
    )


def _slot_end(day: date) -> pl.Expr:
    return (pl.lit(midnight(day)) + (pl.col("slot") + 1) * pl.lit(SLOT)).alias("slot_end")
