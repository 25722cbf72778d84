"""Recipes whose input is a champion. They are None until there is one."""

from dataclasses import replace
from datetime import date

from airops_pipeline.complexity.recipes import levels
from airops_pipeline.home import Home
from airops_pipeline.monitoring.recipes import barred_days
from airops_pipeline.registry.kinds import COMPLEXITY, TAXI
from airops_pipeline.registry.models import registered
from airops_pipeline.taxi.recipes import predictions
from airops_pipeline.warehouse.recipe import Recipe
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.surface import FLIGHTS


def taxi_predictions(home: Home, airport: str) -> Recipe | None:
    model = registered(home, TAXI, airport)
    if model.record() is None:
        return None
    recipe = predictions(home, airport, [model.serving(version) for version in model.reigns()])
    begins = model.history_begins()

    def sound_days() -> dict[date, str]:
        settled = {day: "" for day in Warehouse(home).digests(FLIGHTS, airport) if day < begins}
        days, barred = {**recipe.fingerprints(), **settled}, barred_days(home, airport)
        return {day: own for day, own in days.items() if day not in barred}

    return replace(recipe, fingerprints=sound_days, settled_before=begins)


def complexity_levels(home: Home) -> Recipe | None:
    if not home.settings.airspace.sectors:
        return None
    model = registered(home, COMPLEXITY)
    champion = model.champion()
    return levels(home, model.serving(champion)) if champion else None
