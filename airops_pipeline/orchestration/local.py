"""Running a home's assets from the command line, in the Dagster instance that its UI shows."""

import os
import socket
import sqlite3
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg
import yaml
from joblib import Parallel, delayed

from airops_pipeline.errors import AirOpsError
from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.lifecycle.backtest.period import Period
from airops_pipeline.lifecycle.slots import trainings_at_once
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration import automation, cluster, factory
from airops_pipeline.orchestration.deployment import PARTITION, Deployment
from airops_pipeline.orchestration.housekeeping import HOST, dagster_home, note_beginning
from airops_pipeline.orchestration.launchpad import DAYS
from airops_pipeline.orchestration.selections import Run, Selection
from airops_pipeline.packaged import DAGSTER_YAML

# The command line prints its own progress; the UI still gets every event.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Result:
    run_id: str
    shown: Mapping[dg.AssetKey, Mapping[str, Any]]  # the metadata of each asset that was made
    failure: str | None
    recomputed_parts: int


def open_instance(home: Home) -> dg.DagsterInstance:
    config = yaml.safe_load(DAGSTER_YAML.read_text(encoding="utf-8"))
    config["concurrency"]["runs"]["max_concurrent_runs"] = _airports_at_once(home) + 1
    if home.settings.cluster:
        cluster.require_servers()
        config["storage"] = {"postgres": {"postgres_url": {"env": cluster.POSTGRES}}}
    with home.lock("dagster"):  # processes that create the instance together crash
        with replacing(dagster_home(home) / "dagster.yaml") as draft:
            draft.write_text(yaml.safe_dump(config), encoding="utf-8")
        return dg.DagsterInstance.from_config(str(dagster_home(home)))


def run(home: Home, only: str | None = None, prepare: Callable[[], None] | None = None) -> Result:
    """Each airport's run, and then that of all the rest. A new process first calls `prepare`."""
    note_beginning(home, os.getpid(), ends_with_report=only != "tables")
    wanted = Selection(factory.deployment(home.root), only)
    *airports, rest = wanted.runs(home.airports(), in_any_order=False)
    side_by_side = Parallel(
        max(1, min(len(airports), _airports_at_once(home))),
        prefer="threads" if home.settings.cluster else "processes",
        initializer=prepare,
    )
    runs = side_by_side(delayed(execute)(home, airport) for airport in airports)
    made = {key for one in runs for key in one.shown}
    runs.append(last := execute(home, replace(rest, assets=rest.assets - made)))

    LastRun.note_end(home)
    failures = [line for one in runs for line in (one.failure or "").splitlines()]
    if failure := "\n".join(dict.fromkeys(failures)):
        is_report_due = dg.AssetKey("report") in rest.assets - last.shown.keys()
        first = next(one for one in runs if one.failure)
        automation.tell_of_failure(home, first.run_id, failure, with_report=is_report_due)
    recomputed = sum(one.recomputed_parts for one in runs)
    return Result(last.run_id, last.shown, failure or None, recomputed)


def run_backtest(home: Home, airport: str, period: Period) -> str:
    """Return the address of its MLflow run."""
    key, days = dg.AssetKey("taxi_backtest"), {name: str(getattr(period, name)) for name in DAYS}
    config = {**days, "every_days": period.every_days}
    result = execute(home, Run(airport, {key}), taxi_backtest={"config": config})
    if result.failure:
        raise AirOpsError(result.failure)
    return str(result.shown[key]["mlflow"].value)


def execute(home: Home, run: Run, **ops: object) -> Result:
    """One Dagster run. `ops` holds the config of its steps."""
    site, config = Deployment(home.root), {**QUIET, "ops": ops}
    names = ([key.to_user_string() for key in keys] for keys in (run.assets, run.checks))
    arguments: Any = str(home.root), *names
    tags = {HOST: socket.gethostname()} | ({PARTITION: run.airport} if run.airport else {})
    with open_instance(home) as instance:
        site.add_airports(instance)
        if factory.own_executor(site) is dg.in_process_executor:
            with _kept_open(home, run_id := str(uuid.uuid4())):
                result: Any = build_job(*arguments).execute_in_process(
                    config, instance, raise_on_error=False, tags=tags, run_id=run_id
                )
        else:  # other processes must be able to build the job for themselves
            job = dg.build_reconstructable_job(__name__, build_job.__name__, arguments)
            result = dg.execute_job(job, instance, run_config=config, tags=tags)
    failure = None if result.success else automation.causes(result.all_events)
    if failure == "":
        raise AirOpsError("The run was interrupted. Give the same command to go on.")
    made = [event.materialization for event in result.get_asset_materialization_events()]
    shown = {one.asset_key: one.metadata for one in made}
    parts = [one["recomputed_parts"].value for one in shown.values() if "recomputed_parts" in one]
    return Result(result.run_id, shown, failure, sum(parts))


def build_job(root: str, assets: list[str], checks: list[str]) -> dg.JobDefinition:
    """With static partitions, since Dagster would look up a dynamic one for each input."""
    site = factory.deployment(root, partitions="static")
    check_keys = map(dg.AssetCheckKey.from_user_string, checks)
    selection = dg.AssetSelection.assets(*assets).without_checks()
    job = dg.define_asset_job("airops_run", selection | dg.AssetSelection.checks(*check_keys))
    definitions = factory.definitions(site, jobs=[job], executor=factory.own_executor(site))
    return definitions.resolve_job_def(job.name)


def _airports_at_once(home: Home) -> int:
    return home.settings.cluster.shards if home.settings.cluster else trainings_at_once()


@contextmanager
def _kept_open(home: Home, run_id: str) -> Iterator[None]:
    """Dagster connects anew for each event, and SQLite rewrites a file as its last user leaves."""
    with ExitStack() as stack:
        for name in ("runs", "runs/index", f"runs/{run_id}"):
            database = sqlite3.connect(dagster_home(home) / "history" / f"{name}.db", timeout=30)
            stack.enter_context(closing(database))
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA schema_version")
        yield
