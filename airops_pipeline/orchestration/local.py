"""Running a home's assets from the command line, in the Dagster instance that its UI shows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.orchestration import cluster
from airops_pipeline.orchestration.automation import call_webhook, causes
from airops_pipeline.orchestration.deployment import Deployment, Recompute
from airops_pipeline.orchestration.factory import build_assets, own_executor, steps_for
from airops_pipeline.orchestration.housekeeping import dagster_home
from airops_pipeline.orchestration.quick_sqlite import quick_sqlite
from airops_pipeline.orchestration.steps import STEPS
from airops_pipeline.packaged import DAGSTER_YAML

# The command line prints its own progress; the UI still gets every event.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Result:
    run_id: str
    recomputed_parts: int
    failure: str | None


def open_instance(home: Home) -> dg.DagsterInstance:
    config = yaml.safe_load(DAGSTER_YAML.read_text(encoding="utf-8"))
    if home.settings.cluster:
        cluster.require_servers()
        config["storage"] = {"postgres": {"postgres_url": {"env": cluster.POSTGRES}}}
    with home.lock("dagster"):  # processes that create the instance together crash
        with replacing(dagster_home(home) / "dagster.yaml") as draft:
            draft.write_text(yaml.safe_dump(config), encoding="utf-8")
        return dg.DagsterInstance.from_config(str(dagster_home(home)))


def build_job(root: str, steps: list[str]) -> dg.JobDefinition:
    deployment = Deployment(Path(root))
    definitions = dg.Definitions(
        assets=[asset for group in build_assets(deployment, steps).values() for asset in group],
        jobs=[dg.define_asset_job("airops_run")],
        resources={"recompute": Recompute.configure_at_launch()},
        executor=own_executor(deployment),
    )
    return definitions.resolve_job_def("airops_run")


def run(home: Home, only: str | None = None) -> Result:
    steps = steps_for(only)
    if not home.airports():  # even an idle step takes a tenth of a second
        steps -= {step.name for step in STEPS if step.per_airport} | {"taxi_time_model"}
    arguments: Any = (str(home.root), sorted(steps))
    with quick_sqlite(dagster_home(home)), open_instance(home) as instance:
        if own_executor(Deployment(home.root)) is dg.in_process_executor:
            job = build_job(*arguments)
            events: Any = job.execute_in_process(QUIET, instance, raise_on_error=False)
        else:  # other processes must be able to build the job for themselves
            recipe = dg.build_reconstructable_job(__name__, build_job.__name__, arguments)
            events = dg.execute_job(recipe, instance, run_config=QUIET)
    recomputed = sum(
        event.materialization.metadata["recomputed_parts"].value
        for event in events.get_asset_materialization_events()
        if "recomputed_parts" in event.materialization.metadata
    )
    failure = None
    if not events.success:
        failure = causes(events.get_step_failure_events()) or "The run was interrupted."
        call_webhook(home, events.run_id, failure)
    return Result(events.run_id, recomputed, failure)
