"""What draws on every airport and the airspace: the account of the rows, and the report."""

from collections.abc import Sequence

import dagster as dg

from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.deployment import Deployment, Results
from airops_pipeline.orchestration.refreshing import (
    refresh_shared,
)
from airops_pipeline.warehouse.tables.airspace import (
    COMPLEXITY_FACTORS,
)
from airops_pipeline.warehouse.tables.ingest import (
    CORRECTED_ROWS,
    DAILY_ROW_COUNTS,
    DELIVERIES,
    FLIGHT_LOG,
    PLANS,
    RATINGS,
    REJECTED_ROWS,
    TRACKS,
    WEATHER,
)
from airops_pipeline.warehouse.tables.monitoring import ROW_COUNTS


def assets(site: Deployment, others: Sequence[dg.AssetsDefinition]) -> list[dg.AssetsDefinition]:
    # Each table of the inbox writes its own share of the last two.
    @site.multi_asset(
        ROW_COUNTS,
        REJECTED_ROWS,
        DAILY_ROW_COUNTS,
        deps=[
            DELIVERIES,
            CORRECTED_ROWS,
            FLIGHT_LOG,
            WEATHER,
            TRACKS,
            PLANS,
            RATINGS,
            COMPLEXITY_FACTORS,
        ],
    )
    def row_counts(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.monitoring import row_counts

        yield from refresh_shared(context, site, row_counts.row_counts)

    specs = [spec for asset in (*others, row_counts) for spec in asset.specs]
    read = {dep.asset_key for spec in specs for dep in spec.deps}

    @dg.asset(
        key=site.key("report"),
        deps=[spec.key for spec in specs if spec.key not in read],
        group_name=site.name("results"),
        kinds={"html"},
    )
    def report() -> dg.MaterializeResult[None]:
        """One HTML page on the airports, the airspace and the data. It works offline."""
        from airops_pipeline.report.page import write_report

        LastRun.note_end(home := site.home())
        return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(write_report(home))})

    return [row_counts, report]
