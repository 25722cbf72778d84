"""Judging a champion that was registered before versions kept the rows they learned from.

Its own files, and the held-out rows of the last training, tell some of what it saw. Each function
gives a sentence on what has changed since, or None.
"""

import re
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

import polars as pl

from airops_pipeline.complexity.checking.volumes import recounted_sectors
from airops_pipeline.complexity.usable import rated_minutes
from airops_pipeline.home import Home
from airops_pipeline.lifecycle.comparable_rows import comparable_flights, comparable_ratings
from airops_pipeline.modelling import Serving, Source
from airops_pipeline.registry.lineage import MOST_CHANGED, changed_rows
from airops_pipeline.surface.days import BarredDays
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_TEST
from airops_pipeline.warehouse.tables.surface import FLIGHTS
from airops_pipeline.warehouse.tables.taxi import TAXI_TEST_PREDICTIONS

if TYPE_CHECKING:
    from airops_pipeline.complexity.model import ComplexityModel
    from airops_pipeline.taxi.model import TaxiModel

LEARNED_FROM = re.compile(r"from ([\d,]+) flights on (\d+) day")  # in a taxi model's description
LEARNED_TAXI_S = 60, 7200  # those versions learned no other taxi times
MOST_MEAN_MOVED = 0.02  # share of the mean taxi time; late rows move it less
ROUNDING = timedelta(minutes=1)  # those versions cut a rating's seconds off


def taxi_change(
    home: Home, airport: str, source: Source, champion: "Serving[TaxiModel]"
) -> str | None:
    warehouse, model, until = Warehouse(home), champion.load(), champion.learned_until
    if model.timezone != (zone := home.timezone(airport)):
        return f"It was trained with timezone {model.timezone}, which is now {zone}."

    sound = warehouse.digests(FLIGHTS, airport).keys() - BarredDays.of(home, airport).utc_days
    told = LEARNED_FROM.search(model.description)
    count, day_count = (int(n.replace(",", "")) for n in told.groups()) if told else (0, 1)
    has_ended = pl.col("end_time").dt.truncate("1s") <= until
    # One day more, since the newest may hold only flights that it did not learn.
    days = sorted(day for day in sound if day <= until.date())[-day_count - 1 :]
    flights = warehouse.read(
        FLIGHTS, airport, days, where=has_ended & pl.col("taxi_s").is_between(*LEARNED_TAXI_S)
    )
    day = pl.col("start_time").dt.date()
    flights = flights.filter(day.rank("dense", descending=True) <= day_count)
    if flights.filter(pl.col("end_time") > until - timedelta(1)).is_empty():
        return f"It learned from flights up to {until:%Y-%m-%d}, and the last are gone or left out."
    days_left = flights.select(day.n_unique()).item()
    if flights.height < (1 - MOST_CHANGED) * count or days_left < day_count:
        return (
            f"It learned from {count:,} flights on {day_count} days, and {flights.height:,} on "
            f"{days_left} are left."
        )
    means = flights.select("taxi_s", then=model.average_s(flights)).drop_nulls().mean()
    now_s, then_s = means.row(0)
    if then_s and abs(now_s - then_s) > MOST_MEAN_MOVED * then_s:
        return f"The flights that it learned from took {then_s:.0f} s, and now take {now_s:.0f} s."
    held_out = warehouse.read(TAXI_TEST_PREDICTIONS, airport, where=pl.col("start_time") < until)
    return changed_rows(comparable_flights(held_out), source)


def complexity_change(
    home: Home, source: Source, champion: "Serving[ComplexityModel]"
) -> str | None:
    from airops_pipeline.complexity.chance import beats_chance

    warehouse, model = Warehouse(home), champion.load()
    is_learned = pl.col("minute") <= champion.learned_until
    learned = pl.concat(one.learned for one in model.holdout_models).unique()
    held_out = warehouse.read(COMPLEXITY_TEST, ALL, where=is_learned)
    for ratings in (learned, held_out):
        if change := changed_rows(comparable_ratings(ratings), replace(source, slack=ROUNDING)):
            return change
    if sectors := recounted_sectors(home):
        return f"The traffic of the rated minutes has changed in {', '.join(sectors)}."
    if not beats_chance(model.holdout_models, rated_minutes(warehouse).filter(is_learned)):
        return "It does no better than a guess that ignores the traffic."
    return None
