"""The work of a table's asset: refresh its recipe, and show what the table now holds."""

import logging
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date

import dagster as dg

from airops_pipeline.errors import AirOpsError, redacted
from airops_pipeline.home import Home
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration import cluster
from airops_pipeline.orchestration.deployment import Deployment, Results, scopes_of
from airops_pipeline.orchestration.launchpad import Recompute
from airops_pipeline.orchestration.metadata import as_text, table_result
from airops_pipeline.warehouse.recipe import EVERYTHING, Recipe, refresh
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import TABLES

log = logging.getLogger(__name__)


def refresh_airports(
    context: dg.AssetExecutionContext,
    site: Deployment,
    recipe: Callable[[Home, str], Recipe | None],
) -> Results:
    with failing_plainly(context, site) as home:
        shard, changed = cluster.shard_of(context, home), []
        force = days_to_recompute(context, site, home) if shard == EVERYTHING else None
        for scope in scopes_of(context, home, tables_of(context)[0]):
            own = recipe(home, scope)
            if own and (days := refresh(Warehouse(home), own, force=force, shard=shard)):
                log.info("%s (%s): %d recomputed", own.tables[0].name, scope, len(days))
                changed += days
    return table_results(context, home, changed)


def refresh_shared(
    context: dg.AssetExecutionContext, site: Deployment, recipe: Callable[[Home], Recipe | None]
) -> Results:
    return refresh_airports(context, site, lambda home, _: recipe(home))


def days_to_recompute(
    context: dg.AssetExecutionContext, site: Deployment, home: Home
) -> tuple[date, date] | None:
    recompute: Recompute = getattr(context.resources, site.name("recompute"))
    return recompute.days(Warehouse(home))


def tables_of(context: dg.AssetExecutionContext) -> list[Table]:
    names = {key.path[-1] for key in context.assets_def.keys}
    return [table for name, table in TABLES.items() if name in names]


def table_results(
    context: dg.AssetExecutionContext, home: Home, changed: Sequence[date] = ()
) -> Results:
    airport = context.partition_key if context.has_partition_key else None
    keys = {key.path[-1]: key for key in context.assets_def.keys}
    for table in tables_of(context):
        scope = airport if table.per_airport else None
        yield table_result(keys[table.name], Warehouse(home), table, scope, changed)


@contextmanager
def failing_plainly(context: dg.AssetExecutionContext, site: Deployment) -> Iterator[Home]:
    """Fail the step with a message that holds no password, and leave it for `airops status`."""
    table = tables_of(context)[0]
    is_airports = table.per_airport and context.has_partition_key
    scope, step = context.partition_key if is_airports else ALL, context.assets_def.node_def.name
    try:
        yield site.home()
    except Exception as error:
        message = str(error)
        if not isinstance(error, AirOpsError):
            log.error("%s failed.\n%s", step, redacted(traceback.format_exc()))
            message = f"{step} failed with {type(error).__name__}: {error}"
        message = redacted(message if scope == ALL else f"{scope}: {message}")
        LastRun.note_failure(Home(site.root), step, scope, message)
        raise dg.Failure(message, {"cause": as_text(message)}, allow_retries=False) from None
    LastRun.note_failure(Home(site.root), step, scope, None)
