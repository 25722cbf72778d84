"""Building the definitions, for `airops` itself or for a user's own Dagster deployment."""

import sys
from pathlib import Path

import dagster as dg

from airops_pipeline.orchestration import automation, cluster
from airops_pipeline.orchestration.assets import (
    airspace,
    complexity,
    forecast,
    ingest,
    results,
    surface,
    taxi,
)
from airops_pipeline.orchestration.assets.backtest import backtest_asset, backtest_job
from airops_pipeline.orchestration.checks import asset_checks
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.launchpad import Recompute
from airops_pipeline.orchestration.selections import Graph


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
    runs the jobs; the rest of a deployment keeps its own. `schedule` and `sensor` say whether
    to include the nightly retraining and the watch on the inbox.
    """
    site = Deployment(Path(home).expanduser().resolve(), prefix)
    graph = build_graph(site)
    nightly, refresh = (
        dg.define_asset_job(
            site.name(name), sorted(graph.keys_for(only)), description=text, executor_def=executor
        )
        for name, only, text in (
            ("nightly", None, "Brings everything up to date."),
            ("refresh", "refresh", "Everything but training."),
        )
    )
    sensors = [automation.failure_sensor(graph, {nightly.name, refresh.name})]
    return dg.Definitions(
        assets=[*graph.assets, backtest_asset(site)],
        asset_checks=[graph.checks],
        jobs=[nightly, refresh, backtest_job(site, executor)],
        schedules=[automation.nightly_schedule(graph, nightly)] if schedule else [],
        sensors=[*sensors, automation.inbox_sensor(graph, refresh)] if sensor else sensors,
        resources={site.name("recompute"): Recompute.configure_at_launch()},
    )


def build_graph(site: Deployment) -> Graph:
    groups = ingest, surface, taxi, airspace, complexity, forecast
    assets = [asset for group in groups for asset in group.assets(site)]
    return Graph(site, [*assets, *results.assets(site, assets)], asset_checks(site))


def own_executor(site: Deployment) -> dg.ExecutorDefinition:
    """One process is quickest, since a new one takes seconds to start."""
    if site.settings.cluster:
        return cluster.executor(site.settings.cluster)
    # On macOS, torch and xgboost bring OpenMP runtimes that are reported to clash in one process.
    return dg.multiprocess_executor if sys.platform == "darwin" else dg.in_process_executor
