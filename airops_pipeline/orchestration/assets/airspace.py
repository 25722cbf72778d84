"""The factors and counts of the sectors, and which of them to open."""

import dagster as dg

from airops_pipeline.orchestration.deployment import Deployment, Results
from airops_pipeline.orchestration.refreshing import refresh_shared
from airops_pipeline.warehouse.tables.airspace import (
    COMPLEXITY_FACTORS,
    COMPLEXITY_SCORES,
    HOT_SPOTS,
    OPENING_SCHEME,
    SECTOR_COVERAGE,
    SECTOR_ENCOUNTERS,
    SECTOR_ENTRIES,
    SECTOR_OCCUPANCY,
    SECTOR_OVERLOADS,
    SECTOR_PASSAGES,
    SECTOR_VISITS,
)
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS
from airops_pipeline.warehouse.tables.ingest import TRACKS


def assets(site: Deployment) -> list[dg.AssetsDefinition]:
    @site.multi_asset(
        COMPLEXITY_FACTORS,
        SECTOR_PASSAGES,
        SECTOR_COVERAGE,
        COMPLEXITY_SCORES,
        SECTOR_ENCOUNTERS,
        deps=[TRACKS],
        spread=True,
    )
    def complexity_factors(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.airspace import recipes

        yield from refresh_shared(context, site, recipes.complexity_factors)

    @site.multi_asset(
        SECTOR_VISITS,
        SECTOR_ENTRIES,
        SECTOR_OCCUPANCY,
        SECTOR_OVERLOADS,
        HOT_SPOTS,
        deps=[COMPLEXITY_FACTORS, SECTOR_PASSAGES, SECTOR_ENCOUNTERS],
    )
    def sector_counts(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.airspace import recipes

        yield from refresh_shared(context, site, recipes.sector_counts)

    # Only with a highest level need the scheme wait for the model.
    levels = [COMPLEXITY_LEVELS] if site.settings.airspace.opening.highest_level else []

    @site.multi_asset(OPENING_SCHEME, deps=[SECTOR_OCCUPANCY, SECTOR_ENTRIES, *levels])
    def opening_scheme(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.airspace import hindsight

        yield from refresh_shared(context, site, hindsight.opening_scheme)

    return [complexity_factors, sector_counts, opening_scheme]
