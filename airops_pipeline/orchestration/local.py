"""Running a home's assets from the command line, in the Dagster instance that its UI shows."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.monitoring import webhook
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration import cluster
from airops_pipeline.orchestration.automation import causes
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.factory import build_graph, own_executor
from airops_pipeline.orchestration.housekeeping import HOST, dagster_home
from airops_pipeline.orchestration.launchpad import Recompute
from airops_pipeline.packaged import DAGSTER_YAML

# The command line prints its own progress; the UI still gets every event.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Result:
    run_id: str  # of the last run
    recomputed_parts: int
    failure: str | None


def open_instance(home: Home) -> dg.DagsterInstance:
    config = yaml.safe_load(DAGSTER_YAML.read_text(encoding="utf-8"))
    if home.settings.cluster:
        cluster.require_servers()
        config["storage"] = {"postgres": {"postgres_url": {"env": cluster.POSTGRES}}}
        config["concurrency"]["runs"]["max_concurrent_runs"] = home.settings.cluster.shards + 1
    with home.lock("dagster"):  # processes that create the instance together crash
        with replacing(dagster_home(home) / "dagster.yaml") as draft:
            draft.write_text(yaml.safe_dump(config), encoding="utf-8")
        return dg.DagsterInstance.from_config(str(dagster_home(home)))


def run(home: Home, only: str | None = None) -> Result:
    """Each airport's run, side by side on a cluster, and then that of all the rest."""
    with open_instance(home) as instance:
        airports = Deployment(home.root).add_airports(instance)
        airports = [] if only == "complexity" else airports
        if home.settings.cluster:
            with ThreadPoolExecutor(home.settings.cluster.shards) as pool:
                runs = list(pool.map(lambda code: _execute(home, only, code, instance), airports))
        else:
            runs = [_execute(home, only, code, instance) for code in airports]
        runs.append(_execute(home, only, None, instance))
    LastRun.note_end(home)

    recomputed = sum(
        event.materialization.metadata["recomputed_parts"].value
        for one in runs
        for event in one.get_asset_materialization_events()
        if "recomputed_parts" in event.materialization.metadata
    )
    if not (failed := [one for one in runs if not one.success]):
        return Result(runs[-1].run_id, recomputed, None)
    steps = [event for one in failed for event in one.get_step_failure_events()]
    failure = causes(steps) or "The run was interrupted."
    webhook.call(home, failed[0].run_id, failure)
    if only != "tables" and not runs[-1].success:
        from airops_pipeline.report.page import write_report

        write_report(home)
    return Result(runs[-1].run_id, recomputed, failure)


def build_job(root: str, only: str | None, for_airport: bool) -> dg.JobDefinition:
    graph = build_graph(site := Deployment(Path(root)))
    run = graph.runs(graph.keys_for(only), ["any"], in_order=True)[0 if for_airport else -1]
    selection = dg.AssetSelection.assets(*run.assets).without_checks()
    definitions = dg.Definitions(
        assets=graph.assets,
        asset_checks=[graph.checks],
        jobs=[dg.define_asset_job("airops_run", selection | dg.AssetSelection.checks(*run.checks))],
        resources={"recompute": Recompute.configure_at_launch()},
        executor=own_executor(site),
    )
    return definitions.resolve_job_def("airops_run")


def _execute(
    home: Home, only: str | None, airport: str | None, instance: dg.DagsterInstance
) -> Any:
    arguments: Any = str(home.root), only, airport is not None
    tags = {HOST: socket.gethostname()} | ({"dagster/partition": airport} if airport else {})
    if own_executor(Deployment(home.root)) is dg.in_process_executor:
        return build_job(*arguments).execute_in_process(
            QUIET, instance, raise_on_error=False, tags=tags
        )
    # Other processes must be able to build the job for themselves.
    job = dg.build_reconstructable_job(__name__, build_job.__name__, arguments)
    return dg.execute_job(job, instance, run_config=QUIET, tags=tags)
