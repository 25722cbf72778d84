"""The report on the data itself: what came in, what was rejected, and what is missing."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from airops_pipeline.home import Home
from airops_pipeline.monitoring.inventory import Stock
from airops_pipeline.report.blocks import Block, Listing, Section
from airops_pipeline.report.charts import COLOURS, Chart, time_axis
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import DELIVERIES, REJECTED_CELLS
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS, OUTCOMES, ROW_COUNTS

MOST_CHARTS = 6


def data_section(home: Home, stocks: Sequence[Stock]) -> Section:
    kept, rejected = sum(stock.kept for stock in stocks), sum(stock.rejected for stock in stocks)
    lead = f"{kept:,} rows were kept, and {rejected:,} rejected."
    lead = lead if stocks else "The inbox has brought no rows yet."
    return Section("Data", lead, list(_blocks(Warehouse(home), stocks)))


def _blocks(warehouse: Warehouse, stocks: Sequence[Stock]) -> Iterator[Block]:
    rows = [(s.name, s.kept, s.rejected, s.first_day, s.last_day) for s in stocks]
    headings = ["Data", "Kept", "Rejected", "First day", "Last day"]
    caption = "An airport's days are local, and the others UTC."
    yield Listing("What came in", caption, pl.DataFrame(rows, headings, orient="row"))
    for stock in [stock for stock in stocks if len(stock.rows_by_day) > 1][:MOST_CHARTS]:
        title = f"{stock.name[0].upper()}{stock.name[1:]}, by day"
        yield Chart(title, "Rows kept.", partial(_draw_days, stock))

    yield from _files(warehouse)

    gaps = [
        (stock.name, before, after, (after - before).days - 1)
        for stock in stocks
        for before, after in pairwise(stock.rows_by_day)
        if (after - before).days > 1
    ]
    headings = ["Data", "After", "Before", "Days missing"]
    frame = pl.DataFrame(gaps, headings, orient="row").sort("Before", descending=True)
    yield Listing("Gaps", "Whole UTC days with no rows.", frame)

    faults = warehouse.read(DAY_FAULTS).sort("day", descending=True)
    yield Listing(
        "Faulty days",
        "A blocked day is left out of the indicators, training and scoring until it is replaced.",
        faults.select(Airport="airport", Day="day", Blocked="blocking", Fault="detail"),
    )


def _files(warehouse: Warehouse) -> Iterator[Listing]:
    counts = warehouse.read(ROW_COUNTS)
    by_file = counts.group_by("delivery").agg(
        pl.col("rows").filter(pl.col("outcome") == outcome).sum().alias(outcome.capitalize())
        for outcome in OUTCOMES
        if outcome in counts["outcome"]
    )
    files = warehouse.read(DELIVERIES).join(by_file, "delivery", "left")
    yield Listing(
        "Files",
        "The newest first. Each row is counted once: repeated if another says the same, superseded "
        "if a later one corrects it, skipped if it is cancelled or another airport's.",
        files.sort("received_at", "file", descending=True).select(
            pl.col("file").alias("File"),
            (pl.col("rows") + pl.col("skipped_rows")).alias("Rows"),
            *by_file.columns[1:],
            pl.coalesce("problem", "format").alias("Read as"),
            pl.col("received_at").alias("Received (UTC)"),
        ),
    )
    unused = counts.drop_nulls("reason").sort("rows", "file", "reason", descending=True)
    yield Listing(
        "Rows that were not used",
        "The table rejected_rows holds the rejected and superseded ones as they came.",
        unused.select(File="file", Outcome="outcome", Because="reason", Rows="rows"),
    )
    cells = warehouse.read(REJECTED_CELLS).sort("cells", "file", descending=True)
    yield Listing(
        "Cells that were left empty",
        "Their rows were kept.",
        cells.select(File="file", Because="reason", Cells="cells", Example="example"),
    )


def _draw_days(stock: Stock, axes: Axes) -> None:
    days = pl.date_range(min(stock.rows_by_day), max(stock.rows_by_day), eager=True)
    middles = date2num(days.to_numpy())
    rows = [stock.rows_by_day.get(day, 0) for day in days]
    axes.stairs(rows, [*(middles - 0.5), middles[-1] + 0.5], fill=True, ec=COLOURS[0], lw=0.8)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel="Day (UTC)", ylabel="Rows")
    time_axis(axes, days)
    axes.grid(False, axis="x")
