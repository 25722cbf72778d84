"""The work of a model's asset: retrain it if its data changed, and show its champion."""

from base64 import b64encode
from typing import Any

import dagster as dg

from airops_pipeline.home import Home
from airops_pipeline.lifecycle.definition import ModelDefinition
from airops_pipeline.lifecycle.retraining import retrain
from airops_pipeline.lifecycle.training import TrainingResult
from airops_pipeline.modelling import M
from airops_pipeline.orchestration.deployment import Deployment, Results, scopes_of
from airops_pipeline.orchestration.launchpad import configured
from airops_pipeline.orchestration.refreshing import failing_plainly, table_results, tables_of
from airops_pipeline.registry import links
from airops_pipeline.registry.models import RegisteredModel, registered
from airops_pipeline.registry.records import LEARNED_UNTIL, ModelRecord
from airops_pipeline.warehouse.recipe import fingerprint

TRAINING_QUEUE = {"dagster-celery/queue": "training"}
EVENTS_READ = 1000  # of each asset, to find the newest of each partition


def train(
    context: dg.AssetExecutionContext,
    site: Deployment,
    asset: dg.AssetSpec,
    definition: ModelDefinition[M],
) -> Results:
    """The data version is that of the newest version that fills tables."""
    metadata: dict[str, Any] = {}
    scoring = []
    with failing_plainly(context, site) as home:
        settings = configured(
            context, definition.settings(site.settings), definition.settings(home.settings)
        )
        tags = links.dagster_run_tags(home, context.run.run_id)
        tags |= {"airops.data": "simulated"} if home.settings.simulated else {}
        scopes = scopes_of(context, home, tables_of(context)[0])
        for scope in scopes:
            model = registered(home, definition, scope)
            result, record = retrain(model, definition, settings, tags), model.record()
            shown = _shown(model, definition, record, result)
            label = f"{scope} " if scopes[1:] else ""
            metadata |= {label + name: value for name, value in shown.items()}
            scoring += [(v.number, v.run_id) for v in definition.scoring_versions(record)[-1:]]
    version = dg.DataVersion(fingerprint(scoring))
    yield dg.MaterializeResult(asset_key=asset.key, metadata=metadata, data_version=version)
    yield from table_results(context, home)


def _shown(
    model: RegisteredModel[M],
    definition: ModelDefinition[M],
    record: ModelRecord,
    result: TrainingResult,
) -> dict[str, Any]:
    shown: dict[str, Any] = {"champion": "None.", "this_run": result.message}
    if champion := record.champion:
        shown["champion"] = f"{model.name}, version {champion.number}. {champion.description}"
        shown["reason"] = champion.reason
    if champion and LEARNED_UNTIL in champion.tags:
        shown["score"], metrics = definition.scores(model, champion)
        shown["scores"] = dg.MetadataValue.json(metrics)
        shown["mlflow"] = dg.MetadataValue.url(links.mlflow_run_url(model.store, champion.run_id))
    if warning := model.warning(record):
        shown["warning"] = warning
    if result.figures:
        images = (
            f"![](data:image/png;base64,{b64encode(png).decode()})"
            for png in result.figures.values()
        )
        shown["figures"] = dg.MetadataValue.md("\n\n".join(images))
    return shown


def update_mlflow_links(home: Home, instance: dg.DagsterInstance) -> None:
    """Dagster's events cannot be changed, so a link with a new address is a new observation."""
    for key in (key for key in instance.get_asset_keys() if key.path[-1].endswith("_model")):
        fetches = instance.fetch_materializations, instance.fetch_observations
        records = [record for fetch in fetches for record in fetch(key, EVENTS_READ).records]
        records.sort(key=lambda record: record.storage_id)
        events = (record.asset_materialization or record.asset_observation for record in records)
        for partition, event in {event.partition: event for event in events if event}.items():
            moved = {}
            for label, value in event.metadata.items():
                if isinstance(value, dg.UrlMetadataValue) and value.url:
                    address, _, page = value.url.partition("/#/")
                    if page and address != links.mlflow_url(home):
                        moved[label] = dg.MetadataValue.url(f"{links.mlflow_url(home)}/#/{page}")
            if moved:
                observation = dg.AssetObservation(
                    key, metadata=moved, partition=partition, tags=event.tags
                )
                instance.report_runless_asset_event(observation)
