"""Assets that keep tables up to date through their recipes."""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any

import dagster as dg

from airops_pipeline.home import Home
from airops_pipeline.orchestration import failures
from airops_pipeline.orchestration.assets.checks import check_results, check_specs
from airops_pipeline.orchestration.assets.metadata import key_check_spec, table_result, table_spec
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.failures import Failures
from airops_pipeline.orchestration.steps import Step
from airops_pipeline.warehouse.recipe import EVERYTHING, Shard, refresh
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.table import Table

log = logging.getLogger(__name__)

Work = Callable[[dg.AssetExecutionContext, Home, Failures], dict[str, Any]]


def tables_asset(
    deployment: Deployment,
    tables: Sequence[Table],
    reads: Sequence[str],
    work: Work,
    *,
    kinds: set[str],
    success: str = "It was computed for every airport, or for the airspace.",
) -> dg.AssetsDefinition:
    """One step that does some work, then shows and checks its tables. `work` returns metadata."""
    name = tables[0].name

    @dg.multi_asset(
        name=deployment.name(name),
        specs=[table_spec(deployment, table, reads, kinds) for table in tables],
        check_specs=[
            failures.check_spec(deployment, name, success),
            *(key_check_spec(deployment, table) for table in tables),
            *check_specs(deployment, tables),
        ],
        required_resource_keys={deployment.name("recompute")},
    )
    def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
        home, failed = deployment.home(), Failures(deployment, name)
        metadata = work(context, home, failed)
        for table in tables:
            yield table_result(deployment, Warehouse(home), table, **metadata)
        yield from check_results(deployment, home, tables, failed)
        yield from failed.report(context)

    return step


def recipe_asset(deployment: Deployment, step: Step, after: Sequence[str]) -> dg.AssetsDefinition:
    def work(context: dg.AssetExecutionContext, home: Home, failed: Failures) -> dict[str, Any]:
        force = deployment.days_to_recompute(context)
        return {"recomputed_parts": refresh_step(home, step, failed, force)}

    kinds = {"duckdb" if step.tables[0].group == "ingest" else "polars", "parquet"}
    return tables_asset(deployment, step.tables, after, work, kinds=kinds)


def refresh_step(
    home: Home,
    step: Step,
    failed: Failures,
    force: tuple[date, date] | None = None,
    shard: Shard = EVERYTHING,
) -> int:
    """Refresh a step's tables for each of its scopes, and count the parts that changed."""
    total = 0
    for turn, scope in enumerate(step.scopes(home)):
        with failed.caught(scope):
            recipe = step.recipe(home, scope)
            share = Shard((shard.index + turn) % shard.count, shard.count)  # airports take turns
            if recipe and (changed := refresh(Warehouse(home), recipe, force=force, shard=share)):
                log.info("%s (%s): %d recomputed", step.name, scope, len(changed))
                total += len(changed)
    return total
