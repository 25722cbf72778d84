"""Which observation stands, where several have one time."""

import polars as pl

from airops_pipeline.ingest.merging.deduplication import (
    REPLACED,
    Merged,
    mark_replaced,
    split_rejected,
)
from airops_pipeline.warehouse.tables.ingest import WEATHER

WEATHER_VALUES = [name for name in WEATHER.columns if name != "airport"]


def merge_weather(rows: pl.DataFrame) -> Merged:
    rows = mark_replaced(rows, ["time"], WEATHER_VALUES, REPLACED.format("time"))
    return split_rejected(rows, ["time"])
