"""Keeping `corrected_rows` up to date: each delivery is compared with those that came before."""

from datetime import date, timedelta
from itertools import accumulate

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest.deliveries.ledger import Ledger
from airops_pipeline.ingest.deliveries.staged_days import Inputs, StagedDays
from airops_pipeline.ingest.merging.corrections import MATCH_RULES, corrected_rows
from airops_pipeline.ingest.rows.kinds import KINDS
from airops_pipeline.warehouse.recipe import Recipe, fingerprint, refresh
from airops_pipeline.warehouse.store import WHOLE, Warehouse
from airops_pipeline.warehouse.tables.ingest import CORRECTED_ROWS

MARGIN = timedelta(days=1)  # more than any shift that is looked for


def compare_deliveries(home: Home, ledger: Ledger) -> None:
    warehouse = Warehouse(home)
    for kind in MATCH_RULES:
        for airport in home.airports() if KINDS[kind].per_airport else [None]:
            refresh(warehouse, _recipe(StagedDays(home, kind, airport, ledger)))


def _recipe(staged: StagedDays) -> Recipe:
    def fingerprints() -> dict[date, str]:
        by_day = {day: staged.inputs(day, MARGIN) for day in staged.by_day if day != WHOLE}
        return {
            day: fingerprint([(one.number, one.file, [*days.items()]) for one, days in inputs])
            for day, inputs in by_day.items()
            if _may_correct(inputs)
        }

    def compute(day: date) -> list[pl.DataFrame]:
        inputs = staged.inputs(day, MARGIN)
        files = pl.col("delivery").replace_strict({one.number: one.file for one, _ in inputs})
        rows = staged.scan(inputs).filter(pl.col("reason").is_null()).with_columns(file=files)
        found = corrected_rows(rows, staged.kind, KINDS[staged.kind].time)
        own = found.filter(pl.col("time").dt.date() == day)
        return [own.with_columns(shift_s=pl.col("shift").dt.total_seconds())]

    return Recipe((CORRECTED_ROWS,), staged.scope, fingerprints, compute, thread_safe=True)


def _may_correct(inputs: Inputs) -> bool:
    """Whether two are versions of one file or overlap in time. If not, no row need be read."""
    if len({one.file for one, _ in inputs}) < len(inputs):
        return True
    ends = ([end for day in days for end in one.days[day].span or ()] for one, days in inputs)
    spans = sorted((min(own), max(own)) for own in ends if own)
    latest_ends = accumulate((end for _, end in spans), max)
    return any(begin <= end for (begin, _), end in zip(spans[1:], latest_ends, strict=False))
