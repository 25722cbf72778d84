"""From the inbox to checked rows."""

import dagster as dg

from airops_pipeline.home import Home
from airops_pipeline.monitoring import webhook
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.deployment import Deployment, Results
from airops_pipeline.orchestration.housekeeping import tidy
from airops_pipeline.orchestration.refreshing import (
    days_to_recompute,
    failing_plainly,
    refresh_airports,
    refresh_shared,
    table_results,
)
from airops_pipeline.warehouse import catalog
from airops_pipeline.warehouse.recipe import Recipe
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import (
    CORRECTED_ROWS,
    DELIVERIES,
    FLIGHT_LOG,
    PLANS,
    RATINGS,
    REJECTED_CELLS,
    TRACKS,
    WEATHER,
)


def is_from_first_release(home: Home) -> bool:
    """Whether its tables are still those of format 1, which had no `rejected_cells`."""
    return bool(Warehouse(home).parts(DELIVERIES)) and not Warehouse(home).parts(REJECTED_CELLS)


def assets(site: Deployment) -> list[dg.AssetsDefinition]:
    @site.multi_asset(DELIVERIES, REJECTED_CELLS, CORRECTED_ROWS)
    def deliveries(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.ingest.deliveries.inbox import receive

        with failing_plainly(context, site) as home:
            LastRun.note_beginning(home)
            webhook.remember(home)
            days_to_recompute(context, site, home)  # a mistyped day ends the run at its first step
            site.add_airports(context.instance)
            tidy(home, context.instance)
            catalog.publish(home)
            if is_from_first_release(home):
                from airops_pipeline.lifecycle.upgrade import review_before_refresh

                review_before_refresh(home)
            receive(home)
        yield from table_results(context, home)

    @site.multi_asset(FLIGHT_LOG, deps=[DELIVERIES, CORRECTED_ROWS])
    def flight_log(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.ingest import recipes

        yield from refresh_airports(context, site, recipes.flight_log)

    @site.multi_asset(WEATHER, deps=[DELIVERIES, CORRECTED_ROWS])
    def weather(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.ingest import recipes

        yield from refresh_airports(context, site, recipes.weather)

    @site.multi_asset(TRACKS, deps=[DELIVERIES, CORRECTED_ROWS], spread=True)
    def tracks(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.ingest import recipes

        yield from refresh_shared(context, site, recipes.tracks)

    @site.multi_asset(PLANS, deps=[DELIVERIES])
    def plans(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.ingest import recipes

        yield from refresh_shared(context, site, recipes.plans)

    @site.multi_asset(RATINGS, deps=[DELIVERIES, CORRECTED_ROWS])
    def ratings(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.airspace.sectors import sector_names
        from airops_pipeline.complexity.usable import readable_volumes
        from airops_pipeline.ingest import recipes

        def recipe(home: Home) -> Recipe:
            return recipes.ratings(home, sector_names(readable_volumes(home)))

        yield from refresh_shared(context, site, recipe)

    return [deliveries, flight_log, weather, tracks, plans, ratings]
