"""The factors and counts of the sectors."""

import dagster as dg

from airops_pipeline.orchestration.deployment import Deployment, Results
from airops_pipeline.orchestration.refreshing import (
    refresh_shared,
)
from airops_pipeline.warehouse.tables.airspace import (
    COMPLEXITY_FACTORS,
    SECTOR_COVERAGE,
    SECTOR_ENTRIES,
    SECTOR_OCCUPANCY,
    SECTOR_OVERLOADS,
    SECTOR_PASSAGES,
    SECTOR_VISITS,
)
from airops_pipeline.warehouse.tables.ingest import (
    TRACKS,
)


def assets(site: Deployment) -> list[dg.AssetsDefinition]:
    @site.multi_asset(
        COMPLEXITY_FACTORS, SECTOR_PASSAGES, SECTOR_COVERAGE, deps=[TRACKS], spread=True
    )
    def complexity_factors(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.airspace import recipes

        yield from refresh_shared(context, site, recipes.complexity_factors)

    @site.multi_asset(
        SECTOR_VISITS,
        SECTOR_ENTRIES,
        SECTOR_OCCUPANCY,
        SECTOR_OVERLOADS,
        deps=[COMPLEXITY_FACTORS, SECTOR_PASSAGES],
    )
    def sector_counts(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.airspace import recipes

        yield from refresh_shared(context, site, recipes.sector_counts)

    return [complexity_factors, sector_counts]
