"""One night in a model's life: train if the data changed, register, judge, promote."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.modelling import Challenge, Entry
from airops_pipeline.registry.claims import lineage_of
from airops_pipeline.registry.lineage import Lineage
from airops_pipeline.registry.models import (
    DATA,
    OUTDATED,
    REASON,
    ROLLED_BACK_AT,
    TRAINED_ON,
    Registered,
)
from airops_pipeline.registry.promotion import NO_CHAMPION, Verdict, judge
from airops_pipeline.registry.records import Version
from airops_pipeline.registry.retention import prune
from airops_pipeline.registry.runs import log_challenge, log_figures, register, tracked_run
from airops_pipeline.warehouse.store import WHOLE, Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    message: str
    figures: Mapping[str, bytes] = field(default_factory=dict)


def train_and_promote(
    model: Registered,
    entry: Entry,
    tags: Mapping[str, str],
    illustrate: Callable[[], Mapping[str, bytes]] = dict,
    *,
    again: bool = False,
) -> TrainingResult:
    """A kill at any moment leaves the champion whole, and the next call trains again.

    `illustrate` gives PNG figures by title, once the training's tables are stored. `again` trains
    even on the data of the last time.
    """
    home = model.store.home
    with home.lock(f"training-{model.name}"):
        if model.has_trained_on(entry.fingerprint) and not again:
            return TrainingResult("Nothing new to learn from.")
        log.info("Training %s", model.name)
        client, tags = model.store.client, {**tags, DATA: entry.data}
        lineage = Lineage.of(entry.training_data, entry.training_data.days_until(date.max))
        try:
            with tracked_run(model, tags) as run:
                challenge = entry.train()
                log_challenge(model, run, challenge)
                for table, rows in challenge.tables.items():
                    Warehouse(home).write(table, model.scope, WHOLE, rows)
                log_figures(model, run, figures := illustrate())
                message = _settle(model, run, challenge, entry, lineage, tags)
        except NotEnoughDataError:
            client.delete_run(run)
            raise
        client.set_registered_model_tag(model.name, TRAINED_ON, entry.fingerprint)
        prune(model)
    return TrainingResult(message, figures)


def _settle(
    model: Registered,
    run: str,
    challenge: Challenge[Any],
    entry: Entry,
    lineage: Lineage,
    tags: Mapping[str, str],
) -> str:
    """Register the challenger whatever the verdict, and promote the winner."""
    champion = model.aliased()
    verdict = _verdict(model, challenge, entry, lineage)
    log.info("Registering %s", model.name)
    tags = {**tags, REASON: verdict.reason}
    model.store.client.set_tag(run, REASON, verdict.reason)
    if verdict.winner == "champion":
        number = register(model, run, challenge.challenger, lineage, tags)
        return f"Version {number} was not promoted. {verdict.reason}"
    if verdict.winner == "baseline" and challenge.baseline is not challenge.challenger:
        register(model, run, challenge.challenger, lineage, tags)
        with tracked_run(model, {**tags, "mlflow.parentRunId": run}) as own_run:
            number = register(model, own_run, challenge.refit(challenge.baseline), lineage, tags)
    else:
        number = register(model, run, challenge.refit(challenge.challenger), lineage, tags)
    if model.aliased() != champion:
        moved = "An alias was moved by hand meanwhile, so the verdict no longer holds."
        model.tag(number, {REASON: moved})
        return f"Version {number} was not promoted. {moved}"
    log.info("Promoting version %d of %s", number, model.name)
    model.promote(number)
    return f"Version {number} is the champion. {verdict.reason}"


def _verdict(
    model: Registered, challenge: Challenge[Any], entry: Entry, lineage: Lineage
) -> Verdict:
    champion, vacancy = model.champion(), NO_CHAMPION
    if champion and OUTDATED in champion.tags:
        vacancy = (
            f"Version {champion.number} is outdated. {champion.tags[OUTDATED]} It has no claim"
        )
        champion = None
    for version in model.versions() if champion else []:
        if ROLLED_BACK_AT in version.tags and _has_learned_the_same(model, version, entry, lineage):
            same = f"Version {version.number} learned from the same data and was rolled back"
            return Verdict("champion", f"{same}, so the champion stays.")
    only_baseline = challenge.challenger is challenge.baseline
    return judge(
        None if only_baseline else challenge.errors(challenge.challenger),
        challenge.errors(challenge.baseline),
        challenge.errors(model.load(champion)) if champion else None,
        tolerance=model.store.home.settings.registry.tolerance,
        measure=model.kind.measure,
        vacancy=vacancy,
    )


def _has_learned_the_same(
    model: Registered, version: Version, entry: Entry, lineage: Lineage
) -> bool:
    """The very same rows, or as many that an upgrade has recomputed to much the same values."""
    if version.tags.get(DATA) == entry.data:
        return True
    own = lineage_of(model, version)
    return own is not None and own.has_size_of(lineage) and not own.change(entry.training_data)
