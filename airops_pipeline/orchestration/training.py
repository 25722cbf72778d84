"""The work of a model's asset: retrain it if its data changed, and show its champion."""

import os
from base64 import b64encode
from typing import Any

import dagster as dg

from airops_pipeline.home import Home
from airops_pipeline.lifecycle.retraining import Trainer, retrain
from airops_pipeline.orchestration.deployment import Deployment, Results, scopes_of
from airops_pipeline.orchestration.launchpad import configured
from airops_pipeline.orchestration.refreshing import failing_plainly, table_results, tables_of
from airops_pipeline.registry.models import REASON, Registered, registered
from airops_pipeline.registry.training import TrainingResult
from airops_pipeline.warehouse.recipe import fingerprint

DAGSTER_UI = "http://127.0.0.1:3000"
TRAINING_QUEUE = {"dagster-celery/queue": "training"}


def train(
    context: dg.AssetExecutionContext, site: Deployment, model: dg.AssetSpec, trainer: Trainer
) -> Results:
    metadata: dict[str, Any] = {}
    champions = []
    with failing_plainly(context, site) as home:
        settings = configured(
            context, trainer.settings(site.settings), trainer.settings(home.settings)
        )
        scopes = scopes_of(context, home, tables_of(context)[0])
        for scope in scopes:
            result = retrain(home, trainer, scope, settings, _run_tags(home, context.run.run_id))
            own = registered(home, trainer.kind, scope)
            label = f"{scope} " if scopes[1:] else ""
            metadata |= {label + name: value for name, value in _shown(own, result).items()}
            champions.append((own.aliased(), own.warning()))
    version = dg.DataVersion(fingerprint(champions))
    yield dg.MaterializeResult(asset_key=model.key, metadata=metadata, data_version=version)
    yield from table_results(context, home)


def _shown(model: Registered, result: TrainingResult) -> dict[str, Any]:
    shown: dict[str, Any] = {"this_run": result.message}
    if champion := model.champion():
        metrics = model.store.client.get_run(champion.run_id).data.metrics
        shown |= {
            "champion": f"{model.name}, version {champion.number}. {champion.description}",
            "reason": champion.tags.get(REASON, "It was registered by hand."),
            "scores": dg.MetadataValue.json(metrics),
            "mlflow": dg.MetadataValue.url(model.run_url(champion.run_id)),
        }
    if warning := model.warning():
        shown["warning"] = warning
    if result.figures:
        images = (
            f"![](data:image/png;base64,{b64encode(png).decode()})"
            for png in result.figures.values()
        )
        shown["figures"] = dg.MetadataValue.md("\n\n".join(images))
    return shown


def _run_tags(home: Home, run_id: str) -> dict[str, str]:
    url = f"{os.environ.get('AIROPS_DAGSTER_URL', DAGSTER_UI)}/runs/{run_id}"
    tags = {"dagster.run_id": run_id, "dagster.run_url": url}
    tags["mlflow.note.content"] = f"Trained in [this Dagster run]({url})."
    return tags | ({"airops.data": "simulated"} if home.settings.simulated else {})
