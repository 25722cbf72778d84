"""Retraining one model if its data changed, and retiring a champion that nothing can replace."""

import logging
import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Entry, NearChanceError, TrainingPostponedError
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.registry.claims import retire_if_outdated
from airops_pipeline.registry.kinds import Kind
from airops_pipeline.registry.models import Registered, registered
from airops_pipeline.registry.training import TrainingResult, train_and_promote
from airops_pipeline.settings import Settings
from airops_pipeline.settings.base import Section
from airops_pipeline.warehouse.store import WHOLE, Warehouse
from airops_pipeline.warehouse.table import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trainer:
    """How one kind of model is trained."""

    kind: Kind
    settings: Callable[[Settings], Section]
    entry: Callable[[Home, str, Any], Entry | None]  # None where there is no data
    without_data: str
    tables: Sequence[Table]  # of what the training found
    figures: Callable[[Warehouse, str], Mapping[str, bytes]]  # PNG by title, from those tables


def retrain(
    home: Home, trainer: Trainer, scope: str, settings: Section, tags: Mapping[str, str]
) -> TrainingResult:
    """A machine trains one model at a time, since each training takes all its cores."""
    model, skip = registered(home, trainer.kind, scope), None
    try:
        with (
            home.lock(f"training-on-{socket.gethostname()}"),
            home.lock(f"retraining-{model.name}"),
        ):
            result = _train_or_retire(model, trainer, settings, tags)
    except NotEnoughDataError as lack:
        result = TrainingResult(skip := f"Not trained. {lack}")
    finally:
        LastRun.note_skip(home, trainer.kind.model_name(scope), skip)
    log.info("%s: %s", trainer.kind.model_name(scope), result.message)
    return result


def _train_or_retire(
    model: Registered, trainer: Trainer, settings: Section, tags: Mapping[str, str]
) -> TrainingResult:
    """An outdated champion is replaced, or retired if the data allows no other model."""
    from airops_pipeline.lifecycle.training_data import review_champion

    warehouse, scope = Warehouse(model.store.home), model.scope

    def drop_tables() -> None:
        for table in trainer.tables:
            warehouse.drop(table, scope, WHOLE)

    entry = trainer.entry(warehouse.home, scope, settings)
    review_champion(model)
    if entry is None:
        retire_if_outdated(model)
        drop_tables()
        return TrainingResult(trainer.without_data)
    try:
        has_tables = any(warehouse.stamps(table, scope) for table in trainer.tables)
        return train_and_promote(
            model, entry, tags, lambda: trainer.figures(warehouse, scope), again=not has_tables
        )
    except TrainingPostponedError:
        raise
    except (NotEnoughDataError, NearChanceError):
        retire_if_outdated(model)
        if model.champion() is None:  # they would describe a model that is gone
            drop_tables()
        raise
