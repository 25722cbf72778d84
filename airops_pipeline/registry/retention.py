"""Removing old versions and runs, so that a year of nights does not fill the disk."""

import shutil
import subprocess
import sys

from airops_pipeline.registry.location import artifact_folder
from airops_pipeline.registry.models import RegistryEntry
from airops_pipeline.registry.records import DATA

ROLLBACKS_KEPT = 3  # this many rollbacks in a row stay possible


def prune(model: RegistryEntry) -> None:
    """Keep the newest versions and runs, and all that an alias or a rollback needs."""
    from mlflow.entities import ViewType
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    store, client, record = model.store, model.store.client, model.record()
    keep = store.home.settings.registry.keep_versions
    needed = [*record.predecessors[-ROLLBACKS_KEPT:], *record.versions[-keep:]]
    needed += [v for v in record.versions if v.number in record.aliases.values()]
    ours = f"tags.`{DATA}` LIKE '%'"  # the user may keep runs of their own in the experiment
    experiment = [store.experiment(model.name)]
    newest_first = [run.info for run in client.search_runs(experiment, ours)]

    def is_unused(run_id: str) -> bool:
        """A user may have registered the run's model under a name of their own."""
        return not client.search_model_versions(f"run_id = '{run_id}'")

    for version in (version for version in record.versions if version not in needed):
        client.delete_model_version(model.name, str(version.number))
        # A run from before a move stays, since its address is not this home's. Its files here go.
        is_moved = all(run.run_id != version.run_id for run in newest_first)
        if is_moved and DATA in version.tags and is_unused(version.run_id):
            folder = artifact_folder(store.home) / model.name / version.run_id
            shutil.rmtree(folder, ignore_errors=True)

    for run in (run for run in newest_first[keep:] if is_unused(run.run_id)):
        get_artifact_repository(run.artifact_uri, tracking_uri=store.uri).delete_artifacts()
        client.delete_run(run.run_id)
    # Deleting only marks a run's rows. `gc` frees them, and takes seconds to start.
    marked = client.search_runs(experiment, ours, ViewType.DELETED_ONLY)
    unused = [run.info.run_id for run in marked if is_unused(run.info.run_id)]
    if store.embedded and len(unused) >= keep:
        stores = ["--backend-store-uri", store.uri, "--tracking-uri", store.uri]
        runs = ["--run-ids", ",".join(unused)]
        command = [sys.executable, "-m", "mlflow", "gc", *stores, *runs]
        subprocess.run(command, check=True, capture_output=True)
