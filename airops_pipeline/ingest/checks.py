"""Rows in our own columns, of any type, become rows of a table, each with a reason if it is bad."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from airops_pipeline.ingest import clocks, values
from airops_pipeline.ingest.cells import Cells
from airops_pipeline.ingest.clocks import Instants
from airops_pipeline.ingest.times import Times
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables.ingest import FLIGHT_LOG, RATINGS, TRACKS, WEATHER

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
TRACK_NUMBERS = ("latitude", "longitude", "altitude", "groundspeed", "track", "vertical_rate")
# Wider than any weather on record at an airport: beyond lies a wrong unit or a code like -999.
WEATHER_RANGES = {
    "temperature_c": (-90, 60),
    "dew_point_c": (-100, 40),
    "pressure_hpa": (500, 1100),
    "wind_kt": (0, 250),
    "visibility_m": (0, 500_000),
}
# Too large for `hhmm`: seconds of the day and `hhmmss`. Spreadsheet dates lie among them.
DAY_COUNTS = (2401, 240_000)
SAME_DATE = timedelta(days=2)  # a time and its date may be in different zones
NO_START = "start_time is empty"
NO_POSITION = "the report has no position"


def check_flights(cells: Cells) -> pl.DataFrame:
    columns = {name: cells.texts(name) for name in FLIGHT_CODES}
    cells.reject(columns["callsign"].is_null(), "callsign is empty")
    words = cells.style.words
    direction = cells.texts("direction", lambda cell: DIRECTIONS.get(values.keyword(cell, words)))
    cells.reject(direction.is_null(), "direction is neither departure nor arrival")
    columns |= {"direction": direction, "runway": cells.texts("runway", values.runway)}
    columns |= {"deiced": cells.flags("deiced"), **cells.numbers(["estimated_s"])}
    columns |= _flight_times(cells)
    columns["taxi_s"] = (columns["end_time"] - columns["start_time"]).cast(pl.Int64) / 1e6
    cells.reject(columns["start_time"].is_null(), NO_START)
    return pl.DataFrame(columns)


def check_weather(cells: Cells) -> pl.DataFrame:
    time = clocks.by_file_order(_moments(cells, "time"), distinct=True)
    numbers = cells.numbers(WEATHER_RANGES)
    for name, (low, high) in WEATHER_RANGES.items():
        cells.reject(~numbers[name].is_between(low, high), f"{name} is outside {low} to {high}")
    flags = {name: cells.flags(name) for name in ("snow", "rain")}
    return pl.DataFrame({"time": time, **numbers, **flags})


def check_tracks(cells: Cells) -> pl.DataFrame:
    timestamp = clocks.by_file_order(_moments(cells, "timestamp"), distinct=False)
    icao24, callsign = cells.texts("icao24", values.address), cells.texts("callsign")
    if icao24.null_count():
        cells.reject(icao24.is_null() & callsign.is_null(), "icao24 and callsign are both empty")
    # 4e1234 shown as 4.00E+1234: several aircraft may now share it.
    cells.reject(icao24.str.contains("e+", literal=True), "icao24 has been turned into a number")
    numbers = cells.numbers(TRACK_NUMBERS)
    latitude, longitude = numbers["latitude"], numbers["longitude"]
    cells.reject(latitude.is_null() | longitude.is_null(), NO_POSITION)
    is_on_earth = latitude.is_between(-90, 90) & longitude.is_between(-180, 360)
    cells.reject(~is_on_earth, "the position is not in degrees")
    numbers["longitude"] = (longitude - 360).zip_with(longitude > 180, longitude)
    identity = {"timestamp": timestamp, "icao24": icao24, "callsign": callsign}
    return pl.DataFrame({**identity, **numbers, "onground": cells.flags("onground")})


def check_ratings(cells: Cells) -> pl.DataFrame:
    sector = cells.texts("sector", values.label)
    cells.reject(sector.is_null(), "sector is empty")
    minute = clocks.by_file_order(_moments(cells, "time"), distinct=False).dt.truncate("1m")
    level = cells.numbers(["level"])["level"]
    cells.reject(level.is_null(), "level is empty")
    cells.reject(~level.is_in([1.0, 2.0, 3.0, 4.0, 5.0]), "level is not a whole number from 1 to 5")
    columns = {"sector": sector, "minute": minute, "level": level.cast(pl.Int64, strict=False)}
    flags = {name: cells.flags(name).fill_null(False) for name in ("trusted", "reviewed")}
    return pl.DataFrame({**columns, "rater": cells.texts("rater", values.label), **flags})


def _flight_times(cells: Cells) -> dict[str, pl.Series]:
    """A bare time of day lies on `start_date` if it is the start, and else near the start.

    The target time stands in for a start that is not known, or else the scheduled time.
    """
    times = cells.times([*FLIGHT_TIMES, "start_date"])  # together, they may tell the order of dates
    begun = times["start_time"].either.clear(cells.frame.height)
    for name in ("start_time", "target_time", "scheduled_time"):
        begun = begun.fill_null(_dated(cells, name, times[name], "start_date").either)
    start, end, scheduled, target = (
        _instants(cells, name, clocks.near(times[name], begun), "start_date")
        for name in FLIGHT_TIMES
    )
    start_time, end_time = clocks.start_and_end(start, end)
    _reject_skipped(cells, times, [("start_time", start), ("end_time", end)])
    planned = scheduled.nearest(start_time), target.nearest(start_time)
    return dict(zip(FLIGHT_TIMES, (start_time, end_time, *planned), strict=True))


def _moments(cells: Cells, name: str) -> Instants:
    """The one time of each row, which may have its date in a column of its own."""
    times = cells.times([name])
    times[name] = _dated(cells, name, times[name], "date")
    found = _instants(cells, name, times[name], "date")
    _reject_skipped(cells, times, [(name, found)])
    cells.reject(found.first.is_null(), f"{name} is empty")
    return found


def _dated(cells: Cells, name: str, times: Times, date_column: str) -> Times:
    """Times with the day from another column, which also shows up numbers that are no dates."""
    if not (cells.has(name) and cells.has(date_column)):
        return times
    counts = _are_day_counts(cells.frame[name])
    if not counts.any() and clocks.dateless(times) is None:
        return times
    days = cells.times([date_column])[date_column].either
    is_on_day = ((times.either - days).abs() <= SAME_DATE).fill_null(False)
    is_unclear = counts & days.is_not_null() & ~is_on_day
    unclear = cells.frame[name].filter(is_unclear)
    if 2 * len(unclear) > cells.frame[name].count():  # fewer are slips, and rejected as such
        rewriting = "Write times of day like 13:45:30"
        raise values.UnclearError(
            f"beside {date_column}, the {name} {unclear[0]} may be seconds of the day or hhmmss",
            f"{rewriting}, or convert them with a reader in the home's readers/",
            rewriting,
        )
    cells.reject(is_unclear, f"{name} is not a time")
    return clocks.dated(times, days)


def _are_day_counts(column: pl.Series) -> pl.Series:
    if not column.dtype.is_numeric():
        column = column.cast(pl.String).str.strip_chars().str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False).is_between(*DAY_COUNTS).fill_null(False)


def _instants(cells: Cells, name: str, times: Times, date_column: str) -> Instants:
    if (bare := clocks.dateless(times)) is not None:
        cells.reject(bare, f"{name} has no date (a column {date_column} can give it)")
        nothing = times.local.clear(len(bare))
        times = Times(nothing.zip_with(bare, times.local), nothing.zip_with(bare, times.utc))
    return clocks.instants(times, cells.style.zone)


def _reject_skipped(
    cells: Cells, times: dict[str, Times], found: Iterable[tuple[str, Instants]]
) -> None:
    for name, instants in found:
        if instants.first.null_count():
            is_skipped = instants.first.is_null() & times[name].local.is_not_null()
            cells.reject(is_skipped, f"{name} is in the hour that {cells.style.zone} skips")


@dataclass(frozen=True)
class Kind:
    """One folder of the inbox."""

    table: Table
    check: Callable[[Cells], pl.DataFrame]
    time: str  # the column that puts a row on its day
    per_airport: bool


KINDS = {
    "flights": Kind(FLIGHT_LOG, check_flights, "start_time", per_airport=True),
    "weather": Kind(WEATHER, check_weather, "time", per_airport=True),
    "tracks": Kind(TRACKS, check_tracks, "timestamp", per_airport=False),
    "ratings": Kind(RATINGS, check_ratings, "minute", per_airport=False),
}
