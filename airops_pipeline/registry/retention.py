"""Removing old versions and runs, so that a year of nights does not fill the disk."""

import subprocess
import sys

from airops_pipeline.registry.models import DATA, Registered

ROLLBACKS_KEPT = 3  # this many rollbacks in a row stay possible


def prune(model: Registered) -> None:
    """Keep the newest versions and runs, and all that an alias or a rollback needs."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    store, keep = model.store, model.store.home.settings.registry.keep_versions
    versions = {version.number: version for version in model.versions()}
    needed = set(model.aliased().values())
    needed |= {version.number for version in model.predecessors()[-ROLLBACKS_KEPT:]}
    needed |= set(list(versions)[-keep:])
    for number in versions.keys() - needed:
        store.client.delete_model_version(model.name, str(number))

    in_use = {versions[number].run_id for number in needed}
    ours = f"tags.`{DATA}` LIKE '%'"  # the user may keep runs of their own in the experiment
    newest_first = store.client.search_runs([store.experiment(model.name)], ours)
    old = [run.info for run in newest_first[keep:] if run.info.run_id not in in_use]
    for run in old:
        # A user may have registered the run's model under a name of their own.
        if not store.client.search_model_versions(f"run_id = '{run.run_id}'"):
            get_artifact_repository(run.artifact_uri, tracking_uri=store.uri).delete_artifacts()
            store.client.delete_run(run.run_id)
    deleted = [
        r.run_id for r in old if store.client.get_run(r.run_id).info.lifecycle_stage != "active"
    ]
    if deleted and store.embedded:  # deleting only marks a run's rows; `gc` frees them
        stores = ["--backend-store-uri", store.uri, "--tracking-uri", store.uri]
        command = [sys.executable, "-m", "mlflow", "gc", *stores, "--run-ids", ",".join(deleted)]
        subprocess.run(command, check=True, capture_output=True)
