"""Clearing away what old and killed runs leave behind."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg

from airops_pipeline.home import Home

ABANDONED_S = 24 * 3600  # no writer holds a draft for this long


def dagster_home(home: Home) -> Path:
    return home.state / "dagster"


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
