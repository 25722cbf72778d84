"""Tables that say how far the data can be trusted."""

import polars as pl

from airops_pipeline.warehouse.table import Table

OUTCOMES = ("used", "repeated", "superseded", "skipped", "rejected", "unusable")

ROW_COUNTS = Table(
    "row_counts",
    "monitoring",
    "Every delivered row by file, outcome and reason. They add up to its rows and skipped rows.",
    {
        "delivery": pl.Int64,
        "file": pl.String,
        "kind": pl.String,
        "airport": pl.String,
        "outcome": pl.String,  # one of OUTCOMES
        "reason": pl.String,
        "rows": pl.Int64,
    },
    key=("delivery", "outcome", "reason"),
)

DAY_FAULTS = Table(
    "day_faults",
    "monitoring",
    "Faults in each UTC day's flights. A blocking one keeps it out of training and scoring.",
    {
        "airport": pl.String,
        "day": pl.Date,
        "check": pl.String,  # rejected_share, plausible_times or missing_hours
        "blocking": pl.Boolean,
        "detail": pl.String,
    },
    key=("airport", "day", "check"),
)
