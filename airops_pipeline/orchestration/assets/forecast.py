"""The traffic ahead in each sector, the sectors to open, and the scores of such forecasts."""

import dagster as dg

from airops_pipeline.lifecycle.forecast import scoring_champion
from airops_pipeline.orchestration.deployment import Deployment, Results
from airops_pipeline.orchestration.refreshing import refresh_shared
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS
from airops_pipeline.warehouse.tables.forecast import (
    OPENING_FORECAST,
    SECTOR_FORECAST,
    SECTOR_FORECAST_SCORES,
)
from airops_pipeline.warehouse.tables.ingest import CORRECTED_ROWS, DELIVERIES, PLANS, TRACKS


def assets(site: Deployment) -> list[dg.AssetsDefinition]:
    model = dg.AssetSpec(site.key("sector_complexity_model"))
    # The newest reports are cleaned again from their deliveries, without any later ones.
    reports = [TRACKS, DELIVERIES, CORRECTED_ROWS]

    @site.multi_asset(
        SECTOR_FORECAST,
        OPENING_FORECAST,
        SECTOR_FORECAST_SCORES,
        deps=[*reports, PLANS, model, COMPLEXITY_FACTORS, COMPLEXITY_LEVELS],
    )
    def sector_forecast(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.forecast import recipes

        yield from refresh_shared(
            context, site, lambda home: recipes.forecasts(home, scoring_champion(home))
        )

    return [sector_forecast]
