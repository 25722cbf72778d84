"""Tables that say how far the data can be trusted."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Column, Table
from airops_pipeline.warehouse.tables.ingest import (
    AIRPORT,
    DELIVERY,
    FILE,
    FILE_AIRPORT,
    KIND,
    OUTCOME_REASON,
    OUTCOME_ROWS,
)

OUTCOMES = ("used", "repeated", "superseded", "skipped", "rejected", "unusable", "waiting")

ROW_COUNTS = Table(
    "row_counts",
    "monitoring",
    "Every delivered row by file, outcome and reason. They add up to its rows and skipped rows.",
    {
        "delivery": DELIVERY,
        "file": FILE,
        "kind": KIND,
        "airport": FILE_AIRPORT,
        "outcome": Column(pl.String, f"What became of the rows: {', '.join(OUTCOMES)}."),
        "reason": OUTCOME_REASON,
        "rows": OUTCOME_ROWS,
    },
    key=("delivery", "outcome", "reason"),
)

DAY_FAULTS = Table(
    "day_faults",
    "monitoring",
    "Faults in each UTC day's flights. A blocking one keeps its hours out of training and scoring.",
    {
        "airport": AIRPORT,
        "day": Column(pl.Date, "The UTC day."),
        "check": Column(
            pl.String,
            "The check that it fails: rejected_share, plausible_times, usual_traffic or "
            "missing_hours.",
        ),
        "blocking": Column(
            pl.Boolean, "Its hours are kept out of training, predictions and taxi-time indicators."
        ),
        "from_time": Column(TIME, "When the day's faulty hours begin, UTC."),
        "until_time": Column(TIME, "When they end, UTC. The rest of the day is sound."),
        "detail": Column(pl.String, "What was found, in words."),
    },
    key=("airport", "day", "check"),
)
