"""What each model would be trained on tonight. The ML libraries load only if it is."""

from collections.abc import Mapping
from typing import Any

from airops_pipeline.home import Home
from airops_pipeline.lifecycle.retraining import Trainer
from airops_pipeline.modelling import Challenge, Entry, TrainingPostponedError
from airops_pipeline.monitoring.recipes import training_days
from airops_pipeline.registry import kinds
from airops_pipeline.settings.airspace import ComplexitySettings
from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.warehouse.recipe import fingerprint
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables import complexity, taxi
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from airops_pipeline.warehouse.tables.ingest import RATINGS
from airops_pipeline.warehouse.tables.surface import FLIGHTS


def taxi_entry(home: Home, airport: str, settings: TaxiSettings) -> Entry | None:
    from airops_pipeline.lifecycle.training_data import taxi_data
    from airops_pipeline.taxi.recipes import training_fingerprint

    days = training_days(home, airport)
    if not days:
        return None

    def train() -> Challenge[Any]:
        from airops_pipeline.taxi import training

        return training.train(home, airport, settings, days)

    digests = Warehouse(home).digests(FLIGHTS, airport)
    data = fingerprint([digests.get(day) for day in days])
    return Entry(
        data, training_fingerprint(home, airport, settings, days), train, taxi_data(home, airport)
    )


def complexity_entry(home: Home, _scope: str, settings: ComplexitySettings) -> Entry | None:
    from airops_pipeline.complexity.checking.volumes import changed_sectors
    from airops_pipeline.complexity.recipes import training_fingerprint
    from airops_pipeline.lifecycle.training_data import complexity_data

    ratings, factors = map(Warehouse(home).digests, (RATINGS, COMPLEXITY_FACTORS))
    if not (ratings and factors):
        return None

    if changed_sectors(home):
        raise TrainingPostponedError("Rated sectors have changed: see `airops status`.")

    def train() -> Challenge[Any]:
        from airops_pipeline.complexity import training

        return training.train(home, settings)

    data = fingerprint([(digest, factors.get(day)) for day, digest in ratings.items()])
    return Entry(data, training_fingerprint(home, settings), train, complexity_data(home))


def _taxi_figures(warehouse: Warehouse, airport: str) -> Mapping[str, bytes]:
    from airops_pipeline.report.taxi import training_charts

    return {chart.title: chart.png() for chart in training_charts(warehouse, airport)}


def _complexity_figures(warehouse: Warehouse, scope: str) -> Mapping[str, bytes]:
    from airops_pipeline.report.complexity import training_charts

    return {chart.title: chart.png() for chart in training_charts(warehouse, scope)}


TAXI = Trainer(
    kinds.TAXI,
    lambda settings: settings.taxi,
    taxi_entry,
    "Not trained: there are no sound days of flights yet.",
    (taxi.TAXI_TEST_PREDICTIONS, taxi.TAXI_SCORES, taxi.FLOW_TEST_FORECASTS, taxi.FLOW_SCORES),
    _taxi_figures,
)
COMPLEXITY = Trainer(
    kinds.COMPLEXITY,
    lambda settings: settings.complexity,
    complexity_entry,
    "Not trained: it needs tracks, sectors and ratings. See `airops sheet`.",
    (
        complexity.SUSPECT_RATINGS,
        complexity.RATER_PROFILES,
        complexity.REMOVAL_SWEEP,
        complexity.RATING_REMOVALS,
        complexity.COMPLEXITY_TEST,
    ),
    _complexity_figures,
)
