"""The flights and the days that an airport's figures do not rest on."""

from collections.abc import Iterator

import polars as pl

from airops_pipeline.report.airport.view import AirportView
from airops_pipeline.report.blocks import Listing
from airops_pipeline.report.period import Period
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS


def left_out(view: AirportView, period: Period) -> Iterator[Listing]:
    is_excluded = pl.col("Day").is_in(view.barred.excluded)
    days = (
        view.hours.filter(period.holds_day())
        .group_by(Day="day")
        .agg(pl.sum("left_out").alias("Left out"), Counted=pl.sum("flights"))
        .filter(pl.col("Left out") > 0)
        .with_columns(
            Why=pl.when(is_excluded).then(pl.lit("excluded")).otherwise(pl.lit("blocked"))
        )
        .sort("Day", descending=True)
    )
    caption = "Flights of blocked hours and of excluded days are in no mean or sum. Days are local."
    yield Listing("Flights left out", caption, days, summed=["Left out"])

    within = pl.col("day").is_in(period.utc_days(view.zone))
    faults = view.warehouse.read(DAY_FAULTS, view.code, where=within).sort("day", descending=True)
    table = faults.select(pl.col("day").alias("UTC day"), Blocked="blocking", Fault="detail")
    yield Listing("Faulty days", "Deliver such a day again to mend it.", table)
