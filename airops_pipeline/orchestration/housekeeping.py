"""Clearing away what old and killed runs leave behind."""

import shutil
import socket
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil

from airops_pipeline.home import Home
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.report.first_line import mark_run_begun

ABANDONED_S = 24 * 3600  # no writer holds a draft for this long
STARTING_S = 600  # no process takes this long to start
HOST = "airops/host"  # tags a run with the machine of its `airops run`
UNFINISHED = [
    dg.DagsterRunStatus[name]
    for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")
]


def dagster_home(home: Home) -> Path:
    return home.state / "dagster"


def note_beginning(home: Home, pid: int | None, *, ends_with_report: bool = True) -> None:
    LastRun.note_beginning(home, pid)
    if ends_with_report:
        mark_run_begun(home)


def process_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> int | None:
    starts = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_START)
    return starts[0].get_dagster_event().pid if starts else None


def fail_dead_runs(home: Home, instance: dg.DagsterInstance) -> None:
    """A run whose process was killed would count against the limit on runs for ever."""
    if Path(instance.root_directory) != dagster_home(home):
        return
    here = socket.gethostname()
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED[1:])):
        pid = process_of(instance, run := record.dagster_run)
        never_began = not pid and time.time() - record.update_timestamp.timestamp() > STARTING_S
        has_died = pid and run.tags.get(HOST, here) == here and not psutil.pid_exists(pid)
        if never_began or has_died:
            instance.report_run_failed(run, "Its process ended before it did.")


def tidy(home: Home, instance: dg.DagsterInstance) -> None:
    for draft in [*home.root.glob(".*.draft"), *home.tables.glob("*/*/.*.draft")]:
        with suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > ABANDONED_S:
                draft.unlink()

    folder = dagster_home(home)
    if Path(instance.root_directory) != folder:
        return  # a user's own Dagster instance keeps its runs by its own rules
    with home.lock("dagster"):
        for run_id in instance.get_run_ids()[home.settings.registry.keep_runs :]:
            instance.delete_run(run_id)
            shutil.rmtree(folder / "storage" / run_id, ignore_errors=True)
            for log in (folder / "history" / "runs").glob(f"{run_id}.db*"):
                log.unlink()  # Dagster empties a run's SQLite file, but leaves it
