"""Rows of a flight log, each with a reason if it is bad."""

import polars as pl

from airops_pipeline.ingest.rows.moments import dated, instants_of, reject_skipped
from airops_pipeline.ingest.values import clocks, scalars
from airops_pipeline.ingest.values.cells import Cells

DIRECTIONS = {
    word: words[0]
    for words in (
        ("departure", "departures", "dep", "d", "out", "outbound"),
        ("arrival", "arrivals", "arr", "a", "in", "inbound"),
    )
    for word in words
}
FLIGHT_CODES = (
    "callsign",
    "stand",
    "route",
    "aircraft_type",
    "wake",
    "airline",
    "origin",
    "destination",
    "sid",
)
FLIGHT_TIMES = ("start_time", "end_time", "scheduled_time", "target_time")
NO_START = "start_time is empty"


def check_flights(cells: Cells) -> pl.DataFrame:
    columns = {name: cells.texts(name) for name in FLIGHT_CODES}
    cells.reject(columns["callsign"].is_null(), "callsign is empty")
    words = cells.style.words
    direction = cells.texts("direction", lambda cell: DIRECTIONS.get(scalars.keyword(cell, words)))
    cells.reject(direction.is_null(), "direction is neither departure nor arrival")
    columns |= {"direction": direction, "runway": cells.texts("runway", scalars.runway)}
    columns |= {"deiced": cells.flags("deiced"), **cells.numbers(["estimated_s"])}
    columns |= _flight_times(cells)
    columns["taxi_s"] = (columns["end_time"] - columns["start_time"]).cast(pl.Int64) / 1e6
    cells.reject(columns["start_time"].is_null(), NO_START)
    return pl.DataFrame(columns)


def _flight_times(cells: Cells) -> dict[str, pl.Series]:
    """A bare time of day lies on `start_date` if it is the start, and else near the start.

    The target time stands in for a start that is not known, or else the scheduled time.
    """
    times = cells.times([*FLIGHT_TIMES, "start_date"])  # together, they may tell the order of dates
    begun = times["start_time"].either.clear(cells.frame.height)
    for name in ("start_time", "target_time", "scheduled_time"):
        begun = begun.fill_null(dated(cells, name, times[name], "start_date").either)
    start, end, scheduled, target = (
        instants_of(cells, name, clocks.near(times[name], begun), "start_date")
        for name in FLIGHT_TIMES
    )
    start_time, end_time = clocks.start_and_end(start, end)
    reject_skipped(cells, times, [("start_time", start), ("end_time", end)])
    planned = scheduled.nearest(start_time), target.nearest(start_time)
    return dict(zip(FLIGHT_TIMES, (start_time, end_time, *planned), strict=True))
