"""A version whose data has been changed or withdrawn is outdated: it has no claim to serve."""

import logging

from airops_pipeline.modelling import TrainingData
from airops_pipeline.registry.lineage import Lineage
from airops_pipeline.registry.models import (
    HAS_LINEAGE,
    LEARNED_UNTIL,
    LINEAGE_PATH,
    OUTDATED,
    ROLLED_BACK_AT,
    Registered,
)
from airops_pipeline.registry.records import Version
from airops_pipeline.registry.runs import log_lineage

log = logging.getLogger(__name__)


def review(model: Registered, data: TrainingData) -> None:
    """Set or clear the champion's tag `OUTDATED`.

    When that changes, the earlier champions are reviewed too: they may have learned the same rows.
    """
    with model.store.home.lock(f"review-{model.name}"):
        champion = model.champion()
        if champion is None or LEARNED_UNTIL not in champion.tags:
            return
        if _review(model, champion, data):
            for version in model.champion_history()[:-1]:
                _review(model, version, data)
        for version in model.versions():  # so that a rollback from before an upgrade holds
            if ROLLED_BACK_AT in version.tags and is_unjudged(version):
                _review(model, version, data)


def is_unjudged(version: Version) -> bool:
    """Whether it was trained without a lineage, and has not been reviewed since."""
    return LEARNED_UNTIL in version.tags and not version.tags.keys() & {HAS_LINEAGE, OUTDATED}


def lineage_of(model: Registered, version: Version) -> Lineage | None:
    """None for a version that was registered without one, or whose files are lost."""
    if HAS_LINEAGE not in version.tags:
        return None
    with model.files(version, LINEAGE_PATH) as folder:
        return Lineage.load(folder) if folder.is_dir() else None


def retire_if_outdated(model: Registered) -> None:
    """For when no replacement can be trained: an earlier champion serves if it may, or none."""
    champion = None if model.is_foreign() else model.champion()
    if champion and OUTDATED in champion.tags:
        model.retire(champion)
        log.warning("Version %d of %s is retired.", champion.number, model.name)


def _review(model: Registered, version: Version, data: TrainingData) -> bool:
    """Whether the version has become outdated, or has ceased to be."""
    change, before = _change(model, version, data), version.tags.get(OUTDATED)
    if change and change != before:
        model.tag(version.number, {OUTDATED: change})
    elif before and not change:
        model.untag(version.number, OUTDATED)
    return bool(change) != bool(before)


def _change(model: Registered, version: Version, data: TrainingData) -> str | None:
    if lineage := lineage_of(model, version):
        return lineage.change(data)
    if HAS_LINEAGE in version.tags:
        return "Its files are lost."
    # It is judged once by what else it left behind, and takes today's rows for its own.
    serving = model.serving(version)
    if change := data.change_without_lineage(serving):
        return change
    today = Lineage.of(data, data.days_until(serving.learned_until.date()))
    rows = {n: r.filter(r["time"] <= serving.learned_until) for n, r in today.rows.items()}
    log_lineage(model, version.run_id, Lineage(rows, today.settings))
    model.tag(version.number, {HAS_LINEAGE: "inferred"})
    return None
