"""Retraining one model if its data changed, and retiring a champion that nothing can replace."""

import logging
from collections.abc import Mapping

from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.lifecycle.definition import ModelDefinition
from airops_pipeline.lifecycle.slots import training_slot
from airops_pipeline.lifecycle.training import TrainingResult, train_and_promote
from airops_pipeline.modelling import M, NearChanceError, TrainingPostponedError
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.registry.models import RegisteredModel
from airops_pipeline.settings.base import Section
from airops_pipeline.warehouse.store import WHOLE, Warehouse

log = logging.getLogger(__name__)


def retrain(
    model: RegisteredModel[M],
    definition: ModelDefinition[M],
    settings: Section,
    tags: Mapping[str, str],
) -> TrainingResult:
    """Too little data is no failure: the training is skipped, and `airops status` says why."""
    home, name, skip = model.store.home, definition.model_name(model.scope), None
    try:
        with (
            home.lock(f"retraining-{model.name}"),
            training_slot(home),
            model.store.explaining_outage(),
        ):
            result = _train_or_retire(model, definition, settings, tags)
    except NotEnoughDataError as lack:
        result = TrainingResult(skip := f"Not trained. {lack}")
    finally:
        LastRun.note_skip(home, name, skip)
    log.info("%s: %s", name, result.message)
    return result


def _train_or_retire(
    model: RegisteredModel[M],
    definition: ModelDefinition[M],
    settings: Section,
    tags: Mapping[str, str],
) -> TrainingResult:
    """An outdated champion is replaced, or retired if the data allows no other model."""
    warehouse, scope = Warehouse(model.store.home), model.scope

    def drop_tables() -> None:
        for table in definition.tables:
            warehouse.drop(table, scope, WHOLE)

    job = definition.job(warehouse.home, scope, settings)
    definition.review(model)
    if job is None:
        model.retire_if_outdated()
        drop_tables()
        return TrainingResult(definition.without_data)
    try:
        has_tables = any(warehouse.stamps(table, scope) for table in definition.tables)
        return train_and_promote(
            model, job, tags, lambda: definition.figures(warehouse, scope), again=not has_tables
        )
    except TrainingPostponedError:
        raise
    except (NotEnoughDataError, NearChanceError):
        model.retire_if_outdated()
        if model.champion() is None:  # they would describe a model that is gone
            drop_tables()
        raise
