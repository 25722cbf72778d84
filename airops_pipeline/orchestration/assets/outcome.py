"""The last assets of a run: the report, and the verdict on the run itself."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.failures import (
    OUTCOME,
    Failures,
    check_spec,
    failures_in,
    summary,
)
from airops_pipeline.warehouse.store import ALL

REPORT = "report"


def report(deployment: Deployment, after: Sequence[str]) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        deployment.key(REPORT),
        deps=[deployment.key(name) for name in after],
        description="One HTML page on the airports, the airspace and the data. It works offline.",
        group_name=deployment.name("results"),
        kinds={"html"},
    )

    written = check_spec(deployment, REPORT, "The page could be written.")

    @dg.multi_asset(name=deployment.name(REPORT), specs=[spec], check_specs=[written])
    def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
        from airops_pipeline.report.page import write_report

        home, failed = deployment.home(), Failures(deployment, REPORT)
        with failed.caught(ALL):
            write_report(home)
        yield dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(home.report)})
        yield from failed.report(context)

    return step


def run_outcome(deployment: Deployment, after: Sequence[str]) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        deployment.key(OUTCOME),
        deps=[deployment.key(name) for name in after],
        description="Fails the run if any file, airport or training failed, once all else is done.",
        group_name=deployment.name("results"),
    )

    @dg.multi_asset(name=deployment.name(OUTCOME), specs=[spec])
    def step(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        failures = summary(failures_in(context.instance, context.run.run_id))
        with LastRun.editing(deployment.home()) as record:
            record.ended_at = datetime.now(UTC)
        if failures:
            raise dg.Failure(failures, allow_retries=False)
        return dg.MaterializeResult()

    return step
