"""Building the definitions, for `airops` itself or for a user's own Dagster deployment."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import dagster as dg

from airops_pipeline.orchestration import automation, cluster
from airops_pipeline.orchestration.assets import inbox, outcome
from airops_pipeline.orchestration.assets.models import model_asset
from airops_pipeline.orchestration.assets.outcome import REPORT
from airops_pipeline.orchestration.assets.tables import recipe_asset
from airops_pipeline.orchestration.deployment import Deployment, Recompute
from airops_pipeline.orchestration.failures import OUTCOME
from airops_pipeline.orchestration.steps import (
    STEPS,
    TRAININGS,
    Step,
    Training,
    step_graph,
    upstream_of,
)
from airops_pipeline.registry.kinds import TAXI
from airops_pipeline.warehouse.recipe import Shard

ALL_STEPS = frozenset({*step_graph(), REPORT})
TRAINING_STEPS = frozenset(training.name for training in TRAININGS)
TABLE_STEPS = ALL_STEPS - TRAINING_STEPS - {step.name for step in STEPS if step.scores} - {REPORT}

HALVES = {"taxi": ("surface", "taxi"), "complexity": ("airspace", "complexity")}


def build_definitions(
    home: str | Path,
    *,
    prefix: str = "",
    executor: dg.ExecutorDefinition | None = None,
    schedule: bool = True,
    sensor: bool = True,
) -> dg.Definitions:
    """The assets, jobs, schedule and sensors of one home.

    `prefix` goes before every asset key, and the name of every model, job and resource. `executor`
    runs the two jobs; the rest of a deployment keeps its own. `schedule` and `sensor` say whether
    to include the nightly retraining and the watch on the inbox.
    """
    deployment = Deployment(Path(home).expanduser().resolve(), prefix)
    assets = build_assets(deployment)

    def job(name: str, description: str, steps: Collection[str]) -> Any:
        return dg.define_asset_job(
            deployment.name(name),
            [asset for step in steps for asset in assets[step]],
            description=description,
            executor_def=executor,
        )

    nightly = job("nightly", "Brings everything up to date.", list(assets))
    refresh = job("refresh", "Everything but training.", assets.keys() - TRAINING_STEPS)
    keys = {key for group in assets.values() for asset in group for key in asset.keys}
    sensors = [automation.failure_sensor(deployment, {nightly.name, refresh.name}, keys)]
    return dg.Definitions(
        assets=[asset for group in assets.values() for asset in group],
        jobs=[nightly, refresh],
        schedules=[automation.nightly_schedule(deployment, nightly)] if schedule else [],
        sensors=[*sensors, automation.inbox_sensor(deployment, refresh)] if sensor else sensors,
        resources={deployment.name("recompute"): Recompute.configure_at_launch()},
    )


def own_executor(deployment: Deployment) -> dg.ExecutorDefinition:
    """One process is quickest, since a new one takes seconds to start."""
    if deployment.settings.cluster:
        return cluster.executor(deployment.settings.cluster)
    # On macOS, torch and xgboost bring OpenMP runtimes that are reported to clash in one process.
    return dg.multiprocess_executor if sys.platform == "darwin" else dg.in_process_executor


def build_assets(
    deployment: Deployment, only: Collection[str] = ALL_STEPS
) -> dict[str, list[dg.AssetsDefinition]]:
    """The assets of the chosen steps and of the run's outcome, by step."""
    assets = {
        "deliveries": [inbox.deliveries(deployment)],
        "rejected_rows": [inbox.rejected_rows(deployment)],
    }
    steps: list[Step | Training] = [step for step in (*STEPS, *TRAININGS) if step.name in only]
    for step in steps:
        spread = step.heavy if isinstance(step, Step) else step.kind is TAXI
        count = deployment.settings.cluster.shards if deployment.settings.cluster and spread else 0
        shares = [cluster.share_asset(deployment, step, Shard(i, count)) for i in range(count)]
        after = [*step.reads.split(), *(cluster.share_name(step, i) for i in range(count))]
        if isinstance(step, Step):
            assets[step.name] = [*shares, recipe_asset(deployment, step, after)]
        else:
            assets[step.name] = [*shares, model_asset(deployment, step, after)]
    # Without the trainings, as in the refresh job, the outcome must still come last.
    read = {far for name in assets for far in step_graph()[name] if name not in TRAINING_STEPS}
    last = sorted(assets.keys() - read)
    if REPORT in only:
        assets[REPORT], last = [outcome.report(deployment, last)], [REPORT]
    assets[OUTCOME] = [outcome.run_outcome(deployment, last)]
    return assets


def steps_for(only: str | None) -> set[str]:
    """The steps of `airops run --only ...`; `refresh` is all but training."""
    if only is None:
        return set(ALL_STEPS)
    if only == "refresh":
        return set(ALL_STEPS - TRAINING_STEPS)
    if only == "tables":
        return set(TABLE_STEPS)
    own = {step.name for step in STEPS if step.tables[0].group in HALVES[only]}
    return own.union({"rejected_rows", "row_counts", REPORT}, *map(upstream_of, own))
