"""Which observation stands, where several have one time."""

import polars as pl

from airops_pipeline.ingest.merging import DELIVERED, REPLACED, Merged, contest, parted
from airops_pipeline.warehouse.tables.ingest import WEATHER

WEATHER_VALUES = [name for name in WEATHER.columns if name != "airport"]


def merge_weather(rows: pl.DataFrame) -> Merged:
    rows = contest(rows.sort(DELIVERED), ["time"], WEATHER_VALUES, REPLACED.format("time"))
    return parted(rows, ["time"])
