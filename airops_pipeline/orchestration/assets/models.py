"""Assets that train a model and promote it if it wins."""

import logging
import os
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

import dagster as dg
from pydantic import ValidationError

from airops_pipeline.errors import AirOpsError, NotEnoughDataError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Entry, NearChanceError, TrainingPostponedError
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration import failures
from airops_pipeline.orchestration.assets.metadata import key_check_spec, table_result, table_spec
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.failures import Failures, failures_in
from airops_pipeline.orchestration.steps import Training, upstream_of
from airops_pipeline.registry.claims import retire_if_outdated
from airops_pipeline.registry.models import Registered, registered
from airops_pipeline.registry.training import train_and_promote
from airops_pipeline.settings import explain
from airops_pipeline.settings.base import Section
from airops_pipeline.warehouse.recipe import EVERYTHING, Shard
from airops_pipeline.warehouse.store import WHOLE, Warehouse

log = logging.getLogger(__name__)

DAGSTER_UI = "http://127.0.0.1:3000"
TRAINING_QUEUE = {"dagster-celery/queue": "training"}


def model_asset(
    deployment: Deployment, training: Training, after: Sequence[str]
) -> dg.AssetsDefinition:
    model = dg.AssetSpec(
        deployment.key(training.name),
        deps=[deployment.key(name) for name in after],
        description=training.description,
        group_name=deployment.name(training.group),
        kinds={training.library, "mlflow"},
    )
    tables = [
        table_spec(deployment, table, [training.name], {"polars", "parquet"})
        for table in training.tables
    ]
    success = "Every training that was due ran to its end."

    @dg.multi_asset(
        name=deployment.name(training.name),
        specs=[model, *tables],
        check_specs=[
            failures.check_spec(deployment, training.name, success),
            *(key_check_spec(deployment, table) for table in training.tables),
        ],
        config_schema=_launchpad(getattr(deployment.settings, training.group)),
        op_tags=TRAINING_QUEUE,
    )
    def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
        home, failed = deployment.home(), Failures(deployment, training.name)
        metadata = train_all(deployment, context, training, failed)
        yield dg.MaterializeResult(asset_key=model.key, metadata=metadata)
        for table in training.tables:
            yield table_result(deployment, Warehouse(home), table)
        yield from failed.report(context)

    return step


def train_all(
    deployment: Deployment,
    context: dg.AssetExecutionContext,
    training: Training,
    failed: Failures,
    shard: Shard = EVERYTHING,
) -> dict[str, Any]:
    """Train for each scope that has data, and return metadata for the UI."""
    home, run_id = deployment.home(), context.run.run_id
    settings = _settings(deployment, training, context.run.run_config)
    broken = {
        failure.scope
        for failure in failures_in(context.instance, run_id)
        if failure.asset in upstream_of(training.name)
    }
    tags = _run_tags(home, run_id)
    metadata: dict[str, Any] = {}
    for scope in training.scopes(home)[shard.index :: shard.count]:
        name = training.kind.model_name(scope)
        with failed.caught(scope):
            skip = None
            try:
                if scope in broken:
                    metadata[name] = "Not trained, since its tables failed in this run."
                else:
                    model = registered(home, training.kind, scope)
                    metadata |= train_or_retire(model, training, settings, tags)
            except NotEnoughDataError as lack:
                metadata[name] = skip = f"Not trained. {lack}"
            finally:
                with LastRun.editing(home) as record:
                    record.skips = {k: v for k, v in (record.skips | {name: skip}).items() if v}
            log.info("%s: %s", name, metadata[name])
    return metadata


def train_or_retire(
    model: Registered, training: Training, settings: Section, tags: dict[str, str]
) -> dict[str, Any]:
    """An outdated champion is replaced, or retired if the data allows no other model."""
    from airops_pipeline.orchestration.training_data import review_champion

    home, scope = model.store.home, model.scope

    def drop_tables() -> None:
        for table in training.tables:
            Warehouse(home).drop(table, scope, WHOLE)

    entry = training.entry(home, scope, settings)
    review_champion(model)
    if entry is None:
        retire_if_outdated(model)
        drop_tables()
        return {training.kind.model_name(scope): training.without_data}
    try:
        return _train(model, training, entry, tags)
    except TrainingPostponedError:
        raise
    except (NotEnoughDataError, NearChanceError):
        retire_if_outdated(model)
        if model.champion() is None:  # they would describe a model that is gone
            drop_tables()
        raise


def _run_tags(home: Home, run_id: str) -> dict[str, str]:
    url = f"{os.environ.get('AIROPS_DAGSTER_URL', DAGSTER_UI)}/runs/{run_id}"
    tags = {"dagster.run_id": run_id, "dagster.run_url": url}
    tags["mlflow.note.content"] = f"Trained in [this Dagster run]({url})."
    return tags | ({"airops.data": "simulated"} if home.settings.simulated else {})


def _train(
    model: Registered, training: Training, entry: Entry, tags: dict[str, str]
) -> dict[str, Any]:
    home, scope = model.store.home, model.scope
    name = training.kind.model_name(scope)

    def illustrate() -> dict[str, bytes]:
        charts = import_module(f"airops_pipeline.report.{training.group}").training_charts
        return {chart.title: chart.png() for chart in charts(Warehouse(home), scope)}

    has_tables = any(Warehouse(home).parts(table, scope) for table in training.tables)
    outcome = train_and_promote(model, entry, tags, illustrate, again=not has_tables)
    if outcome.run_url is None:
        return {name: outcome.message}
    images = (
        f"![](data:image/png;base64,{b64encode(png).decode()})" for png in outcome.figures.values()
    )
    return {
        name: outcome.message,
        f"{name} in MLflow": dg.MetadataValue.url(outcome.run_url),
        f"{name} metrics": dg.MetadataValue.json({k: float(v) for k, v in outcome.metrics.items()}),
        f"{name} figures": dg.MetadataValue.md("\n\n".join(images)),
    }


def _launchpad(settings: Section) -> dict[str, dg.Field]:
    """The settings of airops.toml as a step's config, so that one run can depart from them."""
    values = settings.model_dump()
    return {
        name: dg.Field(
            dg.Noneable(dg.Any), default_value=values[name], description=field.description
        )
        for name, field in type(settings).model_fields.items()
    }


def _settings(deployment: Deployment, training: Training, run_config: Mapping[str, Any]) -> Section:
    """Those of airops.toml as it is now, with what the launchpad changed."""
    given = run_config.get("ops", {}).get(deployment.name(training.name), {}).get("config", {})
    shown = getattr(deployment.settings, training.group).model_dump()
    chosen = {name: value for name, value in given.items() if value != shown[name]}
    settings: Section = getattr(deployment.home().settings, training.group)
    try:
        return settings.model_validate(settings.model_dump(exclude_unset=True) | chosen)
    except ValidationError as error:
        raise AirOpsError(f"Mend the run's configuration:\n{explain(error)}") from None
