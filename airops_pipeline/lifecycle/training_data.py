"""What each kind of model learns from, in the form in which the registry keeps and compares it."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

import polars as pl

from airops_pipeline.complexity.checking.volumes import changed_sectors
from airops_pipeline.complexity.usable import sound_ratings
from airops_pipeline.errors import redacted
from airops_pipeline.home import Home
from airops_pipeline.lifecycle import without_lineage
from airops_pipeline.lifecycle.comparable_rows import comparable_flights, comparable_ratings
from airops_pipeline.modelling import Source, TrainingData
from airops_pipeline.registry.claims import is_unjudged, review
from airops_pipeline.registry.kinds import TAXI
from airops_pipeline.registry.models import Registered, models_of
from airops_pipeline.surface.days import BarredDays
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import RATINGS, WEATHER
from airops_pipeline.warehouse.tables.surface import FLIGHTS

log = logging.getLogger(__name__)

# Times that are found from tracks move by some seconds when more tracks come.
FLIGHT_SLACK = timedelta(minutes=2)
FLIGHT_TOLERANCES = {"taxi_s": 20, "stand": None, "runway": None}
# More than rounding, and less than any wrong unit.
WEATHER_TOLERANCES = {
    "temperature_c": 1,
    "dew_point_c": 1,
    "wind_kt": 2,
    "visibility_m": 500,
    "snow": None,
    "rain": None,
}
# The count tells of outlines and levels, and convergence of speeds and tracks, within about 30%.
RATING_TOLERANCES = {"aircraft": None, "log_convergence": 0.3}


def review_champion(model: Registered) -> None:
    """While a rated sector is another volume, its factors say nothing about the champion."""
    home = model.store.home
    if model.is_foreign() or model.champion() is None:
        return
    if model.kind is TAXI:
        review(model, taxi_data(home, model.scope))
    elif not changed_sectors(home):
        review(model, complexity_data(home))


def review_before_refresh(home: Home) -> None:
    """Give a champion that has no lineage the rows of the tables before a run changes them.

    The tables must not wait for the registry, and the later reviews report what fails here.
    """
    try:
        for model in models_of(home):
            if (champion := model.champion()) and is_unjudged(champion):
                review_champion(model)
    except Exception as error:
        log.warning("The champions could not be reviewed yet: %s", redacted(str(error)))


def taxi_data(home: Home, airport: str) -> TrainingData:
    warehouse = Warehouse(home)

    def sound(days: Sequence[date]) -> list[date]:
        return sorted(set(days) - BarredDays.of(home, airport).utc_days)

    def days_until(last: date) -> list[date]:
        days = sound([day for day in warehouse.digests(FLIGHTS, airport) if day <= last])
        return days[-home.settings.nightly.window_days :]

    def flights(days: Sequence[date]) -> pl.DataFrame:
        return comparable_flights(warehouse.read(FLIGHTS, airport, sound(days)))

    def weather(days: Sequence[date]) -> pl.DataFrame:
        return warehouse.read(WEATHER, airport, days, columns=["time", *WEATHER_TOLERANCES])

    sources = (
        Source("flights", flights, ("callsign", "direction"), FLIGHT_TOLERANCES, FLIGHT_SLACK),
        Source("weather reports", weather, (), WEATHER_TOLERANCES),
    )
    settings = {"timezone": home.timezone(airport)}
    return TrainingData(
        sources,
        settings,
        days_until,
        partial(without_lineage.taxi_change, home, airport, sources[0]),
    )


def complexity_data(home: Home) -> TrainingData:
    """A rating that a sheet has superseded still stands: the sheet is news, not a withdrawal."""
    warehouse = Warehouse(home)

    def days_until(last: date) -> list[date]:
        return [day for day in warehouse.digests(RATINGS) if day <= last]

    def ratings(days: Sequence[date]) -> pl.DataFrame:
        rows = sound_ratings(warehouse).filter(pl.col("minute").dt.date().is_in(list(days)))
        traffic = rows.select("aircraft", log_convergence=pl.col("convergence").log1p())
        return comparable_ratings(rows).hstack(traffic)

    source = Source("ratings", ratings, ("sector", "rater", "level"), RATING_TOLERANCES)
    return TrainingData(
        (source,), {}, days_until, partial(without_lineage.complexity_change, home, source)
    )
