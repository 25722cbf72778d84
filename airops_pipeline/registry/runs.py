"""Writing one training into MLflow: the run, what it measured, and the model it made."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

from airops_pipeline import packaged
from airops_pipeline.modelling import Challenge, Model
from airops_pipeline.registry.lineage import Lineage
from airops_pipeline.registry.models import (
    ARTIFACT_PATH,
    HAS_LINEAGE,
    LEARNED_UNTIL,
    LINEAGE_PATH,
    OWNER,
    Registered,
)


@contextmanager
def tracked_run(model: Registered, tags: Mapping[str, str]) -> Iterator[str]:
    """The id of a run that is FINISHED only if the block is. The caller holds the model's lock."""
    client, experiment = model.store.client, model.store.experiment(model.name)
    ours = f"tags.`{OWNER}` = '{model.store.home_id}'"
    for orphan in client.search_runs([experiment], f"status = 'RUNNING' AND {ours}"):
        client.set_terminated(orphan.info.run_id, "KILLED")
    run = client.create_run(experiment, tags={**tags, OWNER: model.store.home_id}).info.run_id
    try:
        yield run
    except BaseException:
        client.set_terminated(run, "FAILED")
        raise
    client.set_terminated(run)


def log_challenge(model: Registered, run: str, challenge: Challenge[Any]) -> None:
    from mlflow.entities import Metric, Param

    now = int(1000 * time.time())
    series = {name: [value] for name, value in challenge.metrics.items()} | {**challenge.curves}
    metrics = [
        Metric(name, float(value), now, step)
        for name, values in series.items()
        for step, value in enumerate(values)
    ]
    parameters = [Param(name, str(value)) for name, value in challenge.parameters.items()]
    model.store.client.log_batch(run, metrics, parameters)


def log_figures(model: Registered, run: str, figures: Mapping[str, bytes]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for title, png in figures.items():
            Path(folder, f"{title}.png").write_bytes(png)
        model.store.client.log_artifacts(run, folder, "figures")


def log_lineage(model: Registered, run: str, lineage: Lineage) -> None:
    with tempfile.TemporaryDirectory() as folder:
        lineage.save(Path(folder))
        model.store.client.log_artifacts(run, folder, LINEAGE_PATH)


def register(
    model: Registered, run: str, trained: Model, lineage: Lineage, tags: Mapping[str, str]
) -> int:
    """Store a model with its run, as a pyfunc that needs no pickle, and return its version."""
    import mlflow.pyfunc

    client = model.store.client
    serving = import_module(model.kind.serving_module)
    with tempfile.TemporaryDirectory() as folder:
        state, package = Path(folder, "state"), Path(folder, ARTIFACT_PATH)
        state.mkdir()
        trained.save(state)
        mlflow.pyfunc.save_model(
            package,
            python_model=serving.__file__,
            artifacts={"state": str(state)},
            signature=serving.SIGNATURE,
            # AirOps is on no package index, so its code travels with the model.
            code_paths=[str(packaged.PACKAGE), str(packaged.SQL)],
            pip_requirements=[_pinned(name) for name in serving.REQUIREMENTS],
        )
        client.log_artifacts(run, str(package), ARTIFACT_PATH)
    log_lineage(model, run, lineage)
    if model.record() is None:
        client.create_registered_model(model.name, {OWNER: model.store.home_id})
    model.own_record()  # another home may have taken the name meanwhile
    simulated = "SIMULATED DATA. " if model.store.home.settings.simulated else ""
    created = client.create_model_version(
        model.name,
        f"{client.get_run(run).info.artifact_uri}/{ARTIFACT_PATH}",
        run,
        tags={**tags, LEARNED_UNTIL: trained.learned_until.isoformat(), HAS_LINEAGE: "recorded"},
        description=simulated + trained.description,
    )
    return int(created.version)


def _pinned(module: str) -> str:
    """A requirement that an index can serve: `torch==2.13.0`, not `torch==2.13.0+cpu`."""
    number = import_module(module).__version__ if module == "xgboost" else installed(module)
    return f"{module}=={number.partition('+')[0]}"
