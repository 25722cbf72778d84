"""Tables that say how far the data can be trusted."""

import polars as pl

from airops_pipeline.warehouse.table import Table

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
