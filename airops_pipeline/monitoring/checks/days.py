"""Checks of the days: how recent the newest is, and which are faulty."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks.check import Check, Problem
from airops_pipeline.surface.days import BarredDays
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables.ingest import TRACKS
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import FLIGHTS

DAYS_NAMED = 3  # the newest faulty days of an airport are named; `day_faults` has the rest
DELIVER_AGAIN = "Deliver the day again, mended"
EXCLUDE = "list its local date in the airport's exclude_days"
DAY_CURES = {"usual_traffic": "If a file brought the flights twice, `airops forget` it"}


def _stale(table: Table, home: Home) -> list[Problem]:
    warehouse, today = Warehouse(home), datetime.now(UTC).date()
    newest = {s: max(warehouse.digests(table, s), default=today) for s in warehouse.scopes(table)}
    return [
        Problem(
            table.name if scope == ALL else scope,
            f"There are no {table.name} after {day}.",
            "Put newer ones in the inbox, or set stale_after_days = 0 under [nightly].",
        )
        for scope, day in newest.items()
        if 0 < home.settings.nightly.stale_after_days < (today - day).days
        and not home.settings.simulated
    ]


def _faulty_days(check: str, home: Home) -> list[Problem]:
    faults = Warehouse(home).read(DAY_FAULTS, where=pl.col("check") == check)
    problems = []
    for (airport,), own in faults.group_by("airport", maintain_order=True):
        excluded = replace(BarredDays.of(home, airport), blocked=()).utc_days
        own = own.filter(~pl.col("day").is_in(list(excluded)))
        for day, blocking, detail in (
            own.select("day", "blocking", "detail").tail(DAYS_NAMED).rows()
        ):
            effect = "is kept out of the indicators and the model" if blocking else "has a hole"
            cure = f"{DAY_CURES.get(check, DELIVER_AGAIN)}. To leave it out for good, {EXCLUDE}."
            problems.append(Problem(airport, f"The UTC day {day} {effect}: {detail}.", cure))
        if own.height > DAYS_NAMED:
            more = f"There are {own.height - DAYS_NAMED} more such days."
            problems.append(Problem(airport, more, "The table day_faults lists them."))
    return problems


CHECKS = (
    Check("fresh", FLIGHTS, "The newest flights are recent.", partial(_stale, FLIGHTS)),
    Check("fresh", TRACKS, "The newest tracks are recent.", partial(_stale, TRACKS)),
    Check(
        "rejected_share",
        DAY_FAULTS,
        "No day lost over a quarter of its flights. One that did is not trained on or scored.",
        partial(_faulty_days, "rejected_share"),
    ),
    Check(
        "plausible_times",
        DAY_FAULTS,
        "No day has times that weather cannot explain. One that has stays out likewise.",
        partial(_faulty_days, "plausible_times"),
    ),
    Check(
        "usual_traffic",
        DAY_FAULTS,
        "No day has far more flights than its neighbours. One that has stays out likewise.",
        partial(_faulty_days, "usual_traffic"),
    ),
    Check(
        "missing_hours",
        DAY_FAULTS,
        "No hour that is usually busy is empty.",
        partial(_faulty_days, "missing_hours"),
    ),
)
