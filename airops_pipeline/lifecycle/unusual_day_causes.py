"""The causes of past unusual days, which no model predicted, since each had learned from them."""

from datetime import date

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.lifecycle.taxi import TAXI
from airops_pipeline.registry.models import registered
from airops_pipeline.surface import unusual_days
from airops_pipeline.surface.days import BarredDays, local_midnight, utc_days_of
from airops_pipeline.taxi.recipes import predicted_local_day, training_fingerprint
from airops_pipeline.warehouse.recipe import Recipe, fingerprint
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.surface import TAXI_HOURS
from airops_pipeline.warehouse.tables.taxi import UNUSUAL_DAY_CAUSES

MOST_DAYS = 12  # the worst: each new champion explains them again


def causes_recipe(home: Home, airport: str) -> Recipe | None:
    """None until a model exists. A part is a local day, as the newest champion sees it."""
    model, warehouse = registered(home, TAXI, airport), Warehouse(home)
    record, barred = TAXI.review(model), BarredDays.of(home, airport)
    if not record.versions:
        return None
    champions = [model.serving(version) for version in TAXI.scoring_versions(record)]

    def fingerprints() -> dict[date, str]:
        if not champions:
            return {}
        days = unusual_days.by_day(warehouse.read(TAXI_HOURS, airport)).filter("unusual")
        worst = days.sort(pl.col("taxi_s") / pl.col("usual_s"), "day", descending=True)["day"]
        never_served = [
            day
            for day in worst.unique(maintain_order=True)
            if local_midnight(day, barred.zone) < champions[0].learned_until
        ][:MOST_DAYS]
        utc_days = sorted({utc for day in never_served for utc in utc_days_of(day, barred.zone)})
        inputs = training_fingerprint(home, airport, home.settings.taxi, utc_days)
        return dict.fromkeys(never_served, fingerprint(champions[-1].run_id, inputs))

    def compute(day: date) -> list[pl.DataFrame]:
        flights = predicted_local_day(champions[-1].load(), home, airport, day)
        return [flights.with_columns(version=champions[-1].version)]

    return Recipe((UNUSUAL_DAY_CAUSES,), airport, fingerprints, compute)
