"""An airport's flights, routes, flows and indicators."""

import dagster as dg

from airops_pipeline.orchestration.deployment import Deployment, Results
from airops_pipeline.orchestration.refreshing import (
    refresh_airports,
)
from airops_pipeline.warehouse.tables.ingest import (
    FLIGHT_LOG,
    TRACKS,
)
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import (
    ADDITIONAL_TAXI_MONTHS,
    ADDITIONAL_TAXI_TIMES,
    AIRPORT_FLOW,
    FLIGHT_ROUTES,
    FLIGHTS,
    IMPLAUSIBLE_FLIGHTS,
    LAYOUT_GAPS,
    LINK_FLOW,
    MOVEMENTS,
    REFERENCE_TAXI_TIMES,
    RUNWAY_THROUGHPUT,
    TAXI_HOURS,
    TAXI_LINKS,
    TAXI_LOOKUP,
    TRACK_MATCHES,
    USUAL_ROUTES,
)


def assets(site: Deployment) -> list[dg.AssetsDefinition]:
    @site.multi_asset(TAXI_LINKS)
    def taxi_links(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.taxi_links)

    @site.multi_asset(MOVEMENTS, deps=[TRACKS])
    def movements(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.movements)

    @site.multi_asset(FLIGHTS, IMPLAUSIBLE_FLIGHTS, TRACK_MATCHES, deps=[FLIGHT_LOG, MOVEMENTS])
    def flights(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.flights)

    @site.multi_asset(USUAL_ROUTES, deps=[MOVEMENTS])
    def usual_routes(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.usual_routes)

    @site.multi_asset(FLIGHT_ROUTES, deps=[FLIGHTS, MOVEMENTS, USUAL_ROUTES])
    def flight_routes(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.flight_routes)

    @site.multi_asset(AIRPORT_FLOW, LINK_FLOW, RUNWAY_THROUGHPUT, deps=[FLIGHTS, FLIGHT_ROUTES])
    def flows(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.flows)

    @site.multi_asset(DAY_FAULTS, deps=[FLIGHTS, FLIGHT_LOG])
    def day_faults(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.monitoring import recipes

        yield from refresh_airports(context, site, recipes.day_faults)

    @site.multi_asset(TAXI_LOOKUP, deps=[FLIGHTS, DAY_FAULTS])
    def taxi_lookup(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.taxi_lookup)

    @site.multi_asset(
        REFERENCE_TAXI_TIMES,
        ADDITIONAL_TAXI_TIMES,
        ADDITIONAL_TAXI_MONTHS,
        TAXI_HOURS,
        deps=[FLIGHTS, DAY_FAULTS],
    )
    def additional_taxi_times(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.additional_taxi_times)

    @site.multi_asset(LAYOUT_GAPS, deps=[FLIGHTS])
    def layout_gaps(context: dg.AssetExecutionContext) -> Results:
        from airops_pipeline.surface import recipes

        yield from refresh_airports(context, site, recipes.layout_gaps)

    return [
        taxi_links,
        movements,
        flights,
        usual_routes,
        flight_routes,
        flows,
        day_faults,
        taxi_lookup,
        additional_taxi_times,
        layout_gaps,
    ]
