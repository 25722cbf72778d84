"""The report on the sectors: their traffic and levels over time, and their hardest minutes."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from airops_pipeline.airspace.radar import pictures
from airops_pipeline.home import Home
from airops_pipeline.report.blocks import Block, Listing, Picture, Section
from airops_pipeline.report.charts import COLOURS, Chart, lines, short, time_axis
from airops_pipeline.report.complexity import model_blocks
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import airspace as tables
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS, DRIVERS, LEVELS

MOST_ROWS = 3_000_000  # of sector minutes: the newest days that fit are shown
LONGEST_GAP = timedelta(60)  # a longer one would leave the time axis nearly empty
MOST_STEPS = 400  # along the time axis
STEP_MINUTES = {5: "5 minutes", 20: "20 minutes", 60: "an hour", 360: "6 hours", 1440: "a day"}
MINUTE = timedelta(minutes=1)
MOST_LABELS = 16
HARDEST = 3
HARDEST_APART = "30m"  # so that they are not one situation three times
TIME = "Time (UTC)"
IS_LEARNED = ~pl.col("outside_learned")
IS_RANKED = IS_LEARNED.mean() >= 0.95  # otherwise a sector's mean would omit its busiest minutes


def airspace_section(home: Home) -> Section | None:
    warehouse = Warehouse(home)
    if not (days := _days_to_show(warehouse)):
        return None

    def read(table: Table) -> pl.DataFrame:
        return warehouse.read(table, ALL, days)

    levels, occupancy = read(COMPLEXITY_LEVELS), read(tables.SECTOR_OCCUPANCY)
    blocks = [
        *_over_time(levels.filter(IS_LEARNED), read(tables.SECTOR_ENTRIES), occupancy),
        _sectors(levels, occupancy, read(tables.SECTOR_OVERLOADS)),
        *_hardest(home, levels),
        *model_blocks(warehouse),
    ]
    lead = f"{occupancy['sector'].n_unique()} sectors, {days[0]} to {days[-1]}."
    if levels.is_empty():
        lead += " There are no levels yet: `airops sheet` exports the first minutes to rate."
    return Section("Airspace", lead, blocks)


def _days_to_show(warehouse: Warehouse) -> list[date]:
    """The newest days with traffic in the sectors, back to a long gap or to as many as fit."""
    sizes = warehouse.stamps(tables.SECTOR_OCCUPANCY)
    counted = [day for day, stamp in sizes.items() if stamp.rows]
    visited = warehouse.digests(tables.SECTOR_VISITS)
    days = [day for day in counted if day in visited] or counted
    resumed = max((b for a, b in pairwise(days) if b - a > LONGEST_GAP), default=date.min)
    largest = max((stamp.rows for stamp in sizes.values()), default=0)
    return [day for day in days if day >= resumed][-max(MOST_ROWS // (largest + 1), 1) :]


def _over_time(
    levels: pl.DataFrame, entries: pl.DataFrame, occupancy: pl.DataFrame
) -> Iterator[Block]:
    span = occupancy.select(pl.max("minute") - pl.min("minute")).item().total_seconds() / 60
    fitting = next((s for s in STEP_MINUTES if span / s <= MOST_STEPS), max(STEP_MINUTES))
    whole_hours = entries.drop_nulls("entries").rename({"hour_start": "minute"})
    for title, rows, value, label, shortest in (
        ("Complexity level", levels, pl.mean("level"), "Mean level (1 to 5)", 0),
        ("Entries", whole_hours, pl.max("entries"), "Most entries in an hour", 20),
        ("Occupancy", occupancy, pl.max("occupancy"), "Most aircraft in a minute", 0),
    ):
        step = MINUTE * max(fitting, shortest)
        if not rows.is_empty():
            series = _stepped(rows, value.alias(label), step)
            few = series["sector"].n_unique() <= len(COLOURS) and rows is not levels
            draw: Any = partial(lines, x=TIME, y=label, by="sector") if few else _strips
            caption = f"In steps of {STEP_MINUTES[step // MINUTE]}; blank where unknown."
            yield Chart(f"{title} over time", caption, partial(draw, rows=series))


def _stepped(rows: pl.DataFrame, value: pl.Expr, step: timedelta) -> pl.DataFrame:
    """A row for every sector and step, null where nothing was observed."""
    known = rows.group_by("sector", pl.col("minute").dt.truncate(step).alias(TIME)).agg(value)
    steps = known.select(pl.datetime_range(pl.min(TIME), pl.max(TIME), step).alias(TIME))
    grid = known.select("sector").unique().join(steps, how="cross")
    return grid.join(known, on=["sector", TIME], how="left").sort("sector", TIME)


def _strips(axes: Axes, rows: pl.DataFrame) -> None:
    sectors, label = rows["sector"].unique(maintain_order=True), rows.columns[-1]
    values = rows[label].cast(float).to_numpy().reshape(len(sectors), -1)
    first, last = date2num(rows[TIME].to_numpy()[[0, -1]])
    extent = (first, max(last, first + 1e-3), len(sectors) - 0.5, -0.5)
    image = axes.imshow(values, "viridis_r", aspect="auto", extent=extent, interpolation="none")
    if "level" in label:
        image.set_clim(LEVELS[0], LEVELS[-1])
    named = range(0, len(sectors), len(sectors) // MOST_LABELS + 1)
    axes.set_yticks(named, [short(sectors[row]) for row in named])
    axes.set_xlabel(TIME)
    time_axis(axes, rows[TIME])
    axes.grid(False)
    axes.figure.colorbar(image, label=label)


def _sectors(levels: pl.DataFrame, occupancy: pl.DataFrame, overloads: pl.DataFrame) -> Listing:
    summary = occupancy.group_by("sector").agg(pl.max("occupancy").alias("Most aircraft"))
    order = "Most aircraft"
    if not levels.is_empty():
        order = "Mean level"
        by_level = levels.group_by("sector").agg(
            pl.when(IS_RANKED).then(pl.col("level").filter(IS_LEARNED).mean()).alias(order),
            pl.when(IS_RANKED)
            .then(pl.col("count_level").filter(IS_LEARNED).mean())
            .alias("By count alone"),
            (100 * (~IS_LEARNED).mean()).alias("Beyond the ratings (%)"),
        )
        summary = summary.join(by_level, on="sector", how="left")
    if not overloads.is_empty():
        periods = overloads.group_by("sector").len("Overloads")
        summary = summary.join(periods, on="sector", how="left")
    summary = summary.sort(order, "sector", descending=[True, False], nulls_last=True)
    caption = "Minutes beyond what was rated are left out of the levels."
    return Listing("Sectors", caption, summary.rename({"sector": "Sector"}))


def _hardest(home: Home, levels: pl.DataFrame) -> Iterator[Block]:
    expected = pl.sum_horizontal(level * pl.col(f"probability_{level}") for level in LEVELS)
    stretch = pl.col("minute").dt.truncate(HARDEST_APART)
    hardest = (
        levels.filter(IS_LEARNED, IS_RANKED.over("sector"))
        .filter(expected == expected.max().over(stretch))
        .sort(expected, "minute", "sector", descending=True)
        .filter(stretch.is_first_distinct())
        .head(HARDEST)
    )
    if hardest.is_empty():
        return
    for row, png in zip(hardest.iter_rows(named=True), pictures(home, hardest), strict=True):
        reasons = ", ".join(
            f"{row[f'driver_{rank}'].replace('_', ' ')} ({row[f'effect_{rank}']:+.1f})"
            for rank in range(1, DRIVERS + 1)
            if row[f"driver_{rank}"]
        )
        caption = (
            f"Level {row['level']}, and {row['count_level']} by the aircraft count alone. "
            f"What moved it, in levels: {reasons}."
        )
        yield Picture(f"Hardest: {row['sector']}, {row['minute']:%Y-%m-%d %H:%M} UTC", caption, png)
