"""The backtest. It takes long, so it has a job of its own and is part of no other."""

from datetime import date
from typing import Any

import dagster as dg

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.lifecycle.backtest.period import Period
from airops_pipeline.orchestration.deployment import Deployment, Results, scopes_of
from airops_pipeline.orchestration.metadata import as_text
from airops_pipeline.orchestration.refreshing import table_results
from airops_pipeline.orchestration.training import TRAINING_QUEUE
from airops_pipeline.registry import links
from airops_pipeline.registry.store import Store
from airops_pipeline.warehouse.tables.backtest import TAXI_BACKTEST
from airops_pipeline.warehouse.tables.ingest import WEATHER
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import FLIGHTS, IMPLAUSIBLE_FLIGHTS, USUAL_ROUTES

CONFIG = {
    "first_day": dg.Field(
        str, "", description="A local day such as 2014-04-01. Without one, nothing is replayed."
    ),
    "last_day": dg.Field(str, "", description="Included. By default, the same as the first."),
    "every_days": dg.Field(int, 1, description="The days from one training to the next."),
}
NOT_ASKED = "Nothing was replayed. Give first_day and last_day in the launchpad."


def backtest_asset(site: Deployment) -> dg.AssetsDefinition:
    @site.multi_asset(
        TAXI_BACKTEST,
        deps=[FLIGHTS, IMPLAUSIBLE_FLIGHTS, WEATHER, USUAL_ROUTES, DAY_FAULTS],
        config_schema=CONFIG,
        op_tags=TRAINING_QUEUE,
    )
    def taxi_backtest(context: dg.AssetExecutionContext) -> Results:
        home, shown = site.home(), {"this_run": NOT_ASKED}
        if period := _period(**context.op_execution_context.op_config):
            shown = _replay(context, home, period)
        context.add_asset_metadata(shown)
        yield from table_results(context, home)

    return taxi_backtest


def backtest_job(site: Deployment, executor: dg.ExecutorDefinition | None) -> Any:
    return dg.define_asset_job(
        site.name("backtest"),
        [site.key(TAXI_BACKTEST.name)],
        description="Replays the nightly training over the past days that the launchpad names.",
        executor_def=executor,
    )


def _period(first_day: str, last_day: str, every_days: int) -> Period | None:
    """None where no day is given, as by "Materialize all"."""
    if not (first_day or last_day):
        return None
    try:
        first, last = map(date.fromisoformat, (first_day, last_day or first_day))
    except ValueError:
        raise AirOpsError("Write first_day and last_day like 2014-04-01.") from None
    return Period(first, last, every_days)


def _replay(context: dg.AssetExecutionContext, home: Home, period: Period) -> dict[str, Any]:
    from airops_pipeline.lifecycle.backtest.running import backtest
    from airops_pipeline.taxi.backtest_scores import backtest_text, stored_scores

    shown: dict[str, Any] = {}
    for airport in scopes_of(context, home, TAXI_BACKTEST):
        run = backtest(home, airport, period, links.dagster_run_tags(home, context.run.run_id))
        shown["scores"] = as_text(backtest_text(stored_scores(home, airport)))
        shown["mlflow"] = dg.MetadataValue.url(links.mlflow_run_url(Store(home), run))
    return shown
