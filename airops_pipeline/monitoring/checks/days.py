"""Checks of the days: how recent the newest is, and which are faulty."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks.check import Check, Problem
from airops_pipeline.surface.days import local_zone, with_hours
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables.ingest import TRACKS
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import FLIGHTS

DAYS_NAMED = 3  # the newest faulty days of an airport are named; `day_faults` has the rest
DELIVER_AGAIN = "Deliver the day again, mended"
EXCLUDE = "list its dates in the airport's exclude_days"
KEPT_OUT = "is kept out of the indicators and the model"
LAST_MINUTE = timedelta(minutes=1)  # so that a whole day ends on its own date
DAY_CURES = {"usual_traffic": "If a file brought the flights twice, `airops forget` it"}


def _stale(table: Table, home: Home) -> list[Problem]:
    warehouse, today = Warehouse(home), datetime.now(UTC).date()
    most_days = home.settings.nightly.stale_after_days
    if not most_days or home.settings.simulated:
        return []
    newest = {s: max(warehouse.digests(table, s), default=today) for s in warehouse.scopes(table)}
    return [
        Problem(
            table.name if scope == ALL else scope,
            f"There are no {table.name} after {day}.",
            "Put newer ones in the inbox, or set stale_after_days = 0 under [nightly].",
        )
        for scope, day in newest.items()
        if (today - day).days > most_days
    ]


def _faulty_days(check: str, home: Home) -> list[Problem]:
    faults = Warehouse(home).read(DAY_FAULTS, where=pl.col("check") == check)
    cure = f"{DAY_CURES.get(check, DELIVER_AGAIN)}. To leave it out for good, {EXCLUDE}."
    problems = []
    for (airport,), own in faults.group_by("airport", maintain_order=True):
        zone = local_zone(home, airport)
        causes = _causes(own, zone, home.airport(airport).exclude_days)
        problems += [Problem(airport, cause, cure) for cause in causes[-DAYS_NAMED:]]
        if more := len(causes[:-DAYS_NAMED]):
            cause = f"There are {more} more such days."
            problems.append(Problem(airport, cause, "The table day_faults lists them."))
    return problems


def _causes(faults: pl.DataFrame, zone: str, excluded: Sequence[date]) -> list[str]:
    """A sentence on each fault that the user has not excluded. A local day's two rows are one."""
    begins, ends, detail = pl.col("from_time"), pl.col("until_time"), pl.col("detail")
    first, last = (time.dt.convert_time_zone(zone) for time in (begins, ends - LAST_MINUTE))
    is_excluded = first.dt.date().is_in(excluded) & last.dt.date().is_in(excluded)
    is_another = begins.ne_missing(ends.shift()) | detail.ne_missing(detail.shift())
    merged = (
        with_hours(faults)
        .filter(~is_excluded)
        .group_by(fault=is_another.cum_sum(), maintain_order=True)
        .agg(first.min(), last.max(), pl.first("blocking", "detail"))
    )
    return [
        f"The log of {since:%Y-%m-%d %H:%M} to {until:%Y-%m-%d %H:%M} (local) "
        f"{KEPT_OUT if blocking else 'has a hole'}: {found}."
        for _, since, until, blocking, found in merged.rows()
    ]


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
