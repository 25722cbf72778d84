"""Which flights count as traffic."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, WEATHER
from airops_pipeline.warehouse.tables.surface import FLIGHTS, IMPLAUSIBLE_FLIGHTS

# How long before a flight another may have ended and still matter. Ranges adapt to the errors of
# a day of flights, each of which took up to 2 h, was asked 1 h ahead, and looked 3 h back.
REACH = timedelta(hours=30)
DAYS_BEFORE = 3  # that reach, and the longest taxi time that can be set
PLAN_SLACK = timedelta(hours=2)  # a flight that started this near its plan is that same flight

TRAFFIC_TABLES = FLIGHTS, IMPLAUSIBLE_FLIGHTS
# The moment that a prediction is for.
BEGINS = pl.coalesce("start_time", "target_time", "scheduled_time")
_FLIGHT = "start_time", "callsign", "direction"


def around(
    home: Home, airport: str, first: datetime, last: datetime
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The flights and the weather that predictions between two UTC moments need."""
    begins = first.date() - timedelta(DAYS_BEFORE)
    stored = {day for t in (*TRAFFIC_TABLES, WEATHER) for day in Warehouse(home).parts(t, airport)}
    return read_days(home, airport, [day for day in stored if begins <= day <= last.date()])


def with_lead_in(days: Iterable[date]) -> list[date]:
    """Some days, and those before them whose traffic they may see."""
    return sorted({day - timedelta(back) for day in days for back in range(DAYS_BEFORE + 1)})


def read_days(home: Home, airport: str, days: list[date]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The traffic, implausible flights too, and the weather."""
    warehouse, columns = Warehouse(home), list(FLIGHT_COLUMNS)
    flights = [warehouse.read(table, airport, days, columns=columns) for table in TRAFFIC_TABLES]
    return pl.concat(flights).sort(_FLIGHT), warehouse.read(WEATHER, airport, days)


def merged(asked: pl.DataFrame, history: pl.DataFrame | None, longest: timedelta) -> pl.DataFrame:
    """The started flights of a request and of the history, each once, in a fixed order."""
    known = asked.drop_nulls("start_time")
    if history is not None:
        first, last = asked.select(first=BEGINS.min(), last=BEGINS.max()).row(0)
        start = pl.col("start_time")
        near = history.select(asked.columns).filter(start < last, start >= first - REACH - longest)
        known = pl.concat([known, _not_among(near, asked, longest)])
    known = known.sort(*_FLIGHT, "stand", "runway", nulls_last=True, maintain_order=True)
    is_first = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in _FLIGHT)
    if known.select(is_first.all()).item():
        return known
    # Copies may disagree. Whichever ends first would be known first, so its end counts, and the
    # choice among them must not depend on any end.
    return known.with_columns(pl.col("end_time", "taxi_s").min().over(_FLIGHT)).filter(is_first)


def _not_among(history: pl.DataFrame, asked: pl.DataFrame, longest: timedelta) -> pl.DataFrame:
    """A flight with the callsign and direction of one that it overlaps in time is that flight."""
    start, end = pl.col("start_time"), pl.col("end_time")
    spans = asked.select(
        "callsign",
        "direction",
        first=pl.coalesce(start, BEGINS - PLAN_SLACK),
        last=pl.max_horizontal(start, pl.coalesce(end, BEGINS + PLAN_SLACK)),
    )
    gone = pl.max_horizontal(start, pl.min_horizontal(end, start + longest))
    pairs = (
        history.select(*_FLIGHT, "end_time")
        .with_row_index("row")
        .join(spans, on=["callsign", "direction"])
    )
    copies = pairs.filter(start <= pl.col("last"), gone >= pl.col("first"))["row"]
    return history.filter(~pl.int_range(pl.len(), dtype=copies.dtype).is_in(copies.implode()))
