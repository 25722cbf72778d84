"""The monitoring checks, as asset checks of the tables that they are about."""

from collections.abc import Iterator, Sequence

import dagster as dg

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks import CHECKS
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.failures import Failures
from airops_pipeline.warehouse.table import Table


def check_specs(deployment: Deployment, tables: Sequence[Table]) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(c.name, asset=deployment.key(c.table.name), description=c.description)
        for c in CHECKS
        if c.table in tables
    ]


def check_results(
    deployment: Deployment, home: Home, tables: Sequence[Table], failed: Failures
) -> Iterator[dg.AssetCheckResult]:
    for check in CHECKS:
        if check.table in tables:
            found = check.problems(home)
            errors = [problem for problem in found if problem.fails_run]
            for problem in errors:
                failed.add(None, str(problem))
            yield dg.AssetCheckResult(
                passed=not found,
                asset_key=deployment.key(check.table.name),
                check_name=check.name,
                severity=dg.AssetCheckSeverity["ERROR" if errors else "WARN"],
                description="\n".join(map(str, found)) or None,
            )
