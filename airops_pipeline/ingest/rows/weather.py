"""Weather observations, each with a reason if it is bad."""

import polars as pl

from airops_pipeline.ingest.rows.moments import moments
from airops_pipeline.ingest.values import clocks
from airops_pipeline.ingest.values.cells import Cells

# Wider than any weather on record at an airport: beyond lies a wrong unit or a code like -999.
WEATHER_RANGES = {
    "temperature_c": (-90, 60),
    "dew_point_c": (-100, 40),
    "pressure_hpa": (500, 1100),
    "wind_kt": (0, 250),
    "visibility_m": (0, 500_000),
}


def check_weather(cells: Cells) -> pl.DataFrame:
    time = clocks.by_file_order(moments(cells, "time"), distinct=True)
    numbers = cells.numbers(WEATHER_RANGES)
    for name, (low, high) in WEATHER_RANGES.items():
        cells.reject(~numbers[name].is_between(low, high), f"{name} is outside {low} to {high}")
    flags = {name: cells.flags(name) for name in ("snow", "rain")}
    return pl.DataFrame({"time": time, **numbers, **flags})
