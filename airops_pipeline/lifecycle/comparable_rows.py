"""Flights and ratings in the columns by which one is known again, however it is spelt."""

import polars as pl

from airops_pipeline.ingest.merging.spellings import name_key
from airops_pipeline.ingest.values.callsigns import comparable


def comparable_flights(flights: pl.DataFrame) -> pl.DataFrame:
    """Only finished ones: no other is learned from."""
    return flights.drop_nulls("taxi_s").select(
        comparable(pl.col("callsign")).fill_null(""),
        "direction",
        "taxi_s",
        "stand",
        "runway",
        time="start_time",
    )


def comparable_ratings(ratings: pl.DataFrame) -> pl.DataFrame:
    """With their `level`, if they have one."""
    names = [
        pl.col(column)
        .replace({name: name_key(name) for name in ratings[column].drop_nulls().unique()})
        .fill_null("")
        for column in ("sector", "rater")
    ]
    return ratings.select(*names, pl.selectors.by_name("level", require_all=False), time="minute")
