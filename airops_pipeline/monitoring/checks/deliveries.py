"""Checks of the delivered files."""

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks.check import Check, Problem
from airops_pipeline.monitoring.recipes import IS_LOST
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import DELIVERIES, REJECTED_ROWS

MOST_REJECTED_IN_FILE = 0.05
FILES_NAMED = 3


def _leaky_files(home: Home) -> list[Problem]:
    warehouse = Warehouse(home)
    rejected = warehouse.read(REJECTED_ROWS, columns=["delivery"], where=IS_LOST)
    lost = rejected.group_by("delivery").len("lost")
    files = warehouse.read(DELIVERIES).join(lost, on="delivery").sort("delivery")
    leaky = files.filter(pl.col("lost") > MOST_REJECTED_IN_FILE * pl.col("rows"))
    return [
        Problem(f"inbox/{file}", f"{lost:,} of {rows:,} rows were rejected.", "See rejected_rows.")
        for file, lost, rows in leaky.select("file", "lost", "rows").tail(FILES_NAMED).rows()
    ]


CHECKS = (Check("rejected_share", REJECTED_ROWS, "No file lost many of its rows.", _leaky_files),)
