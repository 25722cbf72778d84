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
from airops_pipeline.warehouse.tables.ingest import (
    CORRECTED_ROWS,
    DAILY_ROW_COUNTS,
    DELIVERIES,
    REJECTED_CELLS,
    REJECTED_ROWS,
)


def deliveries(deployment: Deployment) -> dg.AssetsDefinition:
    def work(context: dg.AssetExecutionContext, home: Home, failed: Failures) -> dict[str, Any]:
        from airops_pipeline.ingest.deliveries.inbox import receive
        from airops_pipeline.orchestration.training_data import review_before_refresh

        with LastRun.editing(home) as record:
            record.began_at = datetime.now(UTC)
        deployment.days_to_recompute(context)  # a mistyped day ends the run at its first step
        tidy(home, context.instance)
        catalog.publish(home)
        review_before_refresh(home)
        receive(home)
        return {"catalog": dg.MetadataValue.path(home.catalog)}

    tables = [DELIVERIES, REJECTED_CELLS, CORRECTED_ROWS]
    success = "The inbox could be taken in."
    return tables_asset(deployment, tables, [], work, kinds={"duckdb"}, success=success)


def rejected_rows(deployment: Deployment) -> dg.AssetsDefinition:
    """Each ingest step writes its own share, so there is nothing left to do but show them."""
    reads = sorted(step_graph()[REJECTED_ROWS.name])
    return tables_asset(
        deployment, [REJECTED_ROWS, DAILY_ROW_COUNTS], reads, lambda *_: {}, kinds={"duckdb"}
    )
