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
from airops_pipeline.warehouse.tables.ingest import DELIVERIES, REJECTED_ROWS
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS

MOST_CHARTS = 6


def data_section(home: Home, stocks: Sequence[Stock]) -> Section:
    kept, rejected = sum(stock.kept for stock in stocks), sum(stock.rejected for stock in stocks)
    lead = f"{kept:,} rows were kept, and {rejected:,} rejected."
    lead = lead if stocks else "The inbox has brought no rows yet."
    return Section("Data", lead, list(_blocks(Warehouse(home), stocks)))


def _blocks(warehouse: Warehouse, stocks: Sequence[Stock]) -> Iterator[Block]:
    rows = [
        (
            s.name,
            s.kept,
            s.rejected,
            min(s.rows_by_day, default=None),
            max(s.rows_by_day, default=None),
        )
        for s in stocks
    ]
    headings = ["Data", "Kept", "Rejected", "First day", "Last day"]
    yield Listing("What came in", "Days are UTC.", pl.DataFrame(rows, headings, orient="row"))
    for stock in [stock for stock in stocks if len(stock.rows_by_day) > 1][:MOST_CHARTS]:
        title = f"{stock.name[0].upper()}{stock.name[1:]}, by day"
        yield Chart(title, "Rows kept.", partial(_draw_days, stock))

    files = warehouse.read(DELIVERIES).sort("received_at", "file", descending=True)
    yield Listing(
        "Files",
        "The newest first.",
        files.select(
            pl.col("file").alias("File"),
            pl.col("rows").alias("Rows"),
            pl.coalesce("problem", "format").alias("Read as"),
            pl.col("received_at").alias("Received (UTC)"),
        ),
    )
    reasons = (
        warehouse.read(REJECTED_ROWS, columns=["kind", "reason", "file", "row"])
        .group_by(Data="kind", Reason="reason")
        .agg(Rows=pl.len(), Example=pl.format("{}, row {}", pl.first("file"), pl.first("row")))
    )
    caption = "The table rejected_rows holds each as it came."
    yield Listing("Rejected rows", caption, reasons.sort("Rows", "Reason", descending=True))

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
        "A blocked day is neither trained on nor scored until it is replaced.",
        faults.select(Airport="airport", Day="day", Blocked="blocking", Fault="detail"),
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
