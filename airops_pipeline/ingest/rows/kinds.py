"""The kinds of input: one for each folder of the inbox."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from airops_pipeline.ingest.rows.flights import check_flights
from airops_pipeline.ingest.rows.ratings import check_ratings
from airops_pipeline.ingest.rows.tracks import check_tracks
from airops_pipeline.ingest.rows.weather import check_weather
from airops_pipeline.ingest.values.cells import Cells
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables.ingest import FLIGHT_LOG, RATINGS, TRACKS, WEATHER


@dataclass(frozen=True)
class InputKind:
    """One folder of the inbox."""

    table: Table
    check: Callable[[Cells], pl.DataFrame]
    time: str  # the column that puts a row on its day
    per_airport: bool
    needed: tuple[str, ...]  # a row is rejected if one of these cannot be read


KINDS = {
    "flights": InputKind(
        FLIGHT_LOG, check_flights, "start_time", per_airport=True, needed=("start_time", "end_time")
    ),
    "weather": InputKind(WEATHER, check_weather, "time", per_airport=True, needed=("time",)),
    "tracks": InputKind(
        TRACKS,
        check_tracks,
        "timestamp",
        per_airport=False,
        needed=("timestamp", "latitude", "longitude"),
    ),
    "ratings": InputKind(
        RATINGS, check_ratings, "minute", per_airport=False, needed=("time", "level")
    ),
}
