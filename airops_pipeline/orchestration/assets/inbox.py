"""The assets at either end of ingest: what was delivered, and what was rejected."""

from datetime import UTC, datetime
from typing import Any

import dagster as dg

from airops_pipeline.home import Home
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.assets.tables import tables_asset
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.failures import Failures
from airops_pipeline.orchestration.housekeeping import tidy
from airops_pipeline.orchestration.steps import step_graph
from airops_pipeline.warehouse import catalog
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.ingest import DELIVERIES, REJECTED_ROWS


def deliveries(deployment: Deployment) -> dg.AssetsDefinition:
    def work(context: dg.AssetExecutionContext, home: Home, failed: Failures) -> dict[str, Any]:
        from airops_pipeline.ingest.deliveries.inbox import receive

        with LastRun.editing(home) as record:
            record.began_at = datetime.now(UTC)
        deployment.days_to_recompute(context)  # a mistyped day ends the run at its first step
        tidy(home, context.instance)
        catalog.publish(home)
        receive(home)
        files = Warehouse(home).read(DELIVERIES, columns=["file", "problem"])
        for file, problem in files.drop_nulls().rows():
            failed.add(ALL, f"inbox/{file}: {problem}")
        return {"catalog": dg.MetadataValue.path(home.catalog)}

    success = "Every file in the inbox could be read."
    return tables_asset(deployment, [DELIVERIES], [], work, kinds={"duckdb"}, success=success)


def rejected_rows(deployment: Deployment) -> dg.AssetsDefinition:
    """Each ingest step writes its own share, so there is nothing left to do but show them."""
    reads = sorted(step_graph()[REJECTED_ROWS.name])
    return tables_asset(deployment, [REJECTED_ROWS], reads, lambda *_: {}, kinds={"duckdb"})
