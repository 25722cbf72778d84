"""Checks that ask for attention but fail no run. Dagster, the status and the report share them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.monitoring.recipes import IS_LOST
from airops_pipeline.surface.recipes import RECENT_DAYS as GAP_DAYS
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables.ingest import DELIVERIES, REJECTED_ROWS, TRACKS
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import FLIGHTS, LAYOUT_GAPS
from airops_pipeline.warehouse.tables.taxi import TAXI_PREDICTIONS

STALE_AFTER = timedelta(days=2)
DAYS_NAMED = 3  # the newest faulty days of an airport are named; `day_faults` has the rest
MOST_REJECTED_IN_FILE = 0.05
FILES_NAMED = 3
MOST_UNKNOWN_STANDS = 0.1
RECENT_DAYS = 3  # model checks pool this many days, so that one bad day alone is no alarm
USUAL_DAYS = 28
FEWEST_SCORED = 100
MOST_ERROR_GROWTH = 1.25
COVERAGE = (0.72, 0.88)  # of the 80% ranges, with room for the chance of a few days


@dataclass(frozen=True)
class Check:
    name: str
    table: Table
    description: str
    findings: Callable[[Home], list[str]]  # a sentence for each thing that is wrong
    blocks_days: bool = False


def _stale(table: Table, home: Home) -> list[str]:
    warehouse, today = Warehouse(home), datetime.now(UTC).date()
    newest = {s: max(warehouse.digests(table, s), default=today) for s in warehouse.scopes(table)}
    return [
        f"{'' if scope == ALL else scope + ': '}There are no {table.name} after {day}."
        for scope, day in newest.items()
        if today - day > STALE_AFTER and not home.settings.simulated
    ]


def _idle_tracks(home: Home) -> list[str]:
    settings = home.settings
    is_used = settings.airspace.sectors or any(own.layout for own in settings.airports.values())
    if is_used or not Warehouse(home).digests(TRACKS):
        return []
    return [
        "Nothing is made of the tracks. In airops.toml, name a sectors file under [airspace], or "
        "a layout under an airport."
    ]


def _faulty_days(check: str, home: Home) -> list[str]:
    faults = Warehouse(home).read(DAY_FAULTS, where=pl.col("check") == check)
    lines = []
    for (airport,), own in faults.group_by("airport", maintain_order=True):
        own = own.filter(~pl.col("day").is_in(list(home.airport(airport).exclude_days)))
        for day, blocking, detail in (
            own.select("day", "blocking", "detail").tail(DAYS_NAMED).rows()
        ):
            effect = "is kept out of training" if blocking else "has a hole"
            lines.append(f"{airport}: {day} {effect}: {detail}.")
        if own.height > DAYS_NAMED:
            lines.append(f"{airport}: day_faults lists {own.height - DAYS_NAMED} more such days.")
    return lines


def _leaky_files(home: Home) -> list[str]:
    warehouse = Warehouse(home)
    rejected = warehouse.read(REJECTED_ROWS, columns=["delivery"], where=IS_LOST)
    lost = rejected.group_by("delivery").len("lost")
    files = warehouse.read(DELIVERIES).join(lost, on="delivery").sort("delivery")
    leaky = files.filter(pl.col("lost") > MOST_REJECTED_IN_FILE * pl.col("rows"))
    return [
        f"inbox/{file}: {lost:,} of {rows:,} rows were rejected; see rejected_rows."
        for file, lost, rows in leaky.select("file", "lost", "rows").tail(FILES_NAMED).rows()
    ]


def _unknown_stands(home: Home) -> list[str]:
    warehouse, lines = Warehouse(home), []
    lacking = (pl.col("kind") == "stand") & pl.col("used_instead").is_null()
    for airport in warehouse.scopes(LAYOUT_GAPS):
        stands = warehouse.read(LAYOUT_GAPS, airport, where=lacking).sort(
            "flights", descending=True
        )
        days = list(warehouse.stamps(FLIGHTS, airport).values())[-GAP_DAYS:]
        share = stands["flights"].sum() / max(sum(day.rows for day in days), 1)
        if share > MOST_UNKNOWN_STANDS:
            names = ", ".join(stands["name"].head(3))
            lines.append(
                f"{airport}: {share:.0%} of flights use stands that the layout lacks, such as "
                f"{names}; see layout_gaps."
            )
    return lines


def _scores(home: Home) -> pl.DataFrame:
    """Each airport's and direction's recent error and coverage, and its error before that."""
    warehouse = Warehouse(home)
    frames = [
        warehouse.read(
            TAXI_PREDICTIONS,
            airport,
            list(warehouse.digests(TAXI_PREDICTIONS, airport))[-USUAL_DAYS:],
        )
        for airport in warehouse.scopes(TAXI_PREDICTIONS)
    ]
    taxi, error = pl.col("taxi_s"), (pl.col("taxi_s") - pl.col("predicted_s")).abs()
    age = pl.col("start_time").dt.date().rank("dense", descending=True).over("airport")
    recent = pl.col("recent")
    return (
        pl.concat([TAXI_PREDICTIONS.empty(), *frames])
        .drop_nulls(["taxi_s", "predicted_s"])
        .with_columns(recent=age <= RECENT_DAYS)
        .group_by("airport", "direction")
        .agg(
            flights=recent.sum(),
            error=error.filter(recent).mean(),
            earlier=pl.when((~recent).sum() >= FEWEST_SCORED).then(error.filter(~recent).mean()),
            held=taxi.is_between("low_s", "high_s").filter(recent).mean(),
        )
        .filter(pl.col("flights") >= FEWEST_SCORED)
        .sort("airport", "direction")
    )


def _drift(home: Home) -> list[str]:
    drifting = _scores(home).filter(pl.col("error") > MOST_ERROR_GROWTH * pl.col("earlier"))
    return [
        f"{airport}: The error for {direction}s has grown from {earlier:.0f} s to {error:.0f} s."
        for airport, direction, _, error, earlier, _ in drifting.rows()
    ]


def _coverage(home: Home) -> list[str]:
    off = _scores(home).filter(~pl.col("held").is_between(*COVERAGE))
    return [
        f"{airport}: The 80% ranges lately held {held:.0%} of {direction}s."
        for airport, direction, *_, held in off.rows()
    ]


CHECKS = (
    Check("fresh", FLIGHTS, "The newest flights are recent.", partial(_stale, FLIGHTS)),
    Check("fresh", TRACKS, "The newest tracks are recent.", partial(_stale, TRACKS)),
    Check("in_use", TRACKS, "Sectors or a layout make use of the tracks.", _idle_tracks),
    Check("rejected_share", REJECTED_ROWS, "No file lost many of its rows.", _leaky_files),
    Check(
        "rejected_share",
        DAY_FAULTS,
        "No day lost over a quarter of its flights. One that did is not trained on or scored.",
        partial(_faulty_days, "rejected_share"),
        blocks_days=True,
    ),
    Check(
        "plausible_times",
        DAY_FAULTS,
        "No day has times that weather cannot explain. One that has stays out likewise.",
        partial(_faulty_days, "plausible_times"),
        blocks_days=True,
    ),
    Check(
        "missing_hours",
        DAY_FAULTS,
        "No hour that is usually busy is empty.",
        partial(_faulty_days, "missing_hours"),
    ),
    Check("known_stands", LAYOUT_GAPS, "The layout has the stands in use.", _unknown_stands),
    Check("error_drift", TAXI_PREDICTIONS, "The error of the newest days is usual.", _drift),
    Check("range_coverage", TAXI_PREDICTIONS, "The ranges hold about 80% of flights.", _coverage),
)


def findings(home: Home) -> list[str]:
    return [line for check in CHECKS for line in check.findings(home)]
