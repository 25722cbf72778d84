"""Recipes whose input is a champion. They are None until a model is registered."""

from dataclasses import replace
from datetime import date

import polars as pl

from airops_pipeline.complexity.recipes import levels
from airops_pipeline.home import Home
from airops_pipeline.lifecycle.training_data import review_champion
from airops_pipeline.registry.kinds import COMPLEXITY, TAXI
from airops_pipeline.registry.models import OUTDATED, registered
from airops_pipeline.surface.days import BarredDays
from airops_pipeline.taxi.recipes import predictions
from airops_pipeline.warehouse.recipe import Recipe
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS
from airops_pipeline.warehouse.tables.surface import FLIGHTS
from airops_pipeline.warehouse.tables.taxi import TAXI_PREDICTIONS


def taxi_predictions(home: Home, airport: str) -> Recipe | None:
    """No day keeps the predictions of an outdated version."""
    model, warehouse = registered(home, TAXI, airport), Warehouse(home)
    if model.record() is None:
        return None
    review_champion(model)
    history = model.champion_history() if model.champion() else []
    recipe = predictions(
        home, airport, [model.serving(v) for v in history if OUTDATED not in v.tags]
    )
    outdated = [version.number for version in model.versions() if OUTDATED in version.tags]
    begins = model.history_begins()

    def sound_days() -> dict[date, str]:
        settled = {day for day in warehouse.digests(FLIGHTS, airport) if day < begins}
        left_out = BarredDays.of(home, airport).utc_days
        if outdated:
            is_outdated = pl.col("version").is_in(outdated)
            rows = warehouse.read(
                TAXI_PREDICTIONS, airport, settled, columns=["start_time"], where=is_outdated
            )
            left_out |= set(rows["start_time"].dt.date())
        days = {**recipe.fingerprints(), **dict.fromkeys(settled, "")}
        return {day: own for day, own in days.items() if day not in left_out}

    return replace(recipe, fingerprints=sound_days, settled_before=begins)


def complexity_levels(home: Home) -> Recipe | None:
    """Empty while there is no champion, or an outdated one."""
    if not home.settings.airspace.sectors:
        return None
    model = registered(home, COMPLEXITY)
    if model.record() is None:
        return None
    review_champion(model)
    champion = model.champion()
    if champion is None or OUTDATED in champion.tags:
        return Recipe((COMPLEXITY_LEVELS,), ALL, dict, lambda _: [COMPLEXITY_LEVELS.empty()])
    return levels(home, model.serving(champion))
