"""One airport's failure stops no other, yet the run does not pass as clean.

Dagster abandons everything downstream of a failed step. So a step catches each scope's error and
reports it as a failed check; trainings skip the scopes that failed upstream; and the last asset,
`run_outcome`, fails the run.
"""

import logging
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import dagster as dg

from airops_pipeline.errors import AirOpsError, redacted
from airops_pipeline.home import Home
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.warehouse.store import ALL

log = logging.getLogger(__name__)

OUTCOME = "run_outcome"
CHECK = "succeeded"


@dataclass(frozen=True)
class Failure:
    asset: str
    scope: str | None  # whose tables are broken; None if all others can go on
    message: str

    def __str__(self) -> str:
        return self.message if self.scope in (ALL, None) else f"{self.scope}: {self.message}"


@dataclass
class Failures:
    """What went wrong in one step."""

    deployment: Deployment
    asset: str
    found: list[Failure] = field(default_factory=list)

    def add(self, scope: str | None, message: str) -> None:
        self.found.append(Failure(self.asset, scope, redacted(message)))

    @contextmanager
    def caught(self, scope: str) -> Iterator[None]:
        try:
            yield
        except AirOpsError as error:
            self.add(scope, str(error))
        except Exception as error:
            log.error("%s failed for %s\n%s", self.asset, scope, redacted(traceback.format_exc()))
            self.add(scope, f"{self.asset} failed with {type(error).__name__}: {error}")

    def report(self, context: dg.AssetExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with LastRun.editing(Home(self.deployment.root)) as record:
            record.failures[self.asset] = list(map(str, self.found))
        yield dg.AssetCheckResult(
            passed=not self.found,
            asset_key=self.deployment.key(self.asset),
            check_name=CHECK,
            description=summary(self.found) or None,
            metadata={"failures": dg.MetadataValue.json([asdict(one) for one in self.found])},
        )
        if self.found and not context.job_def.has_node_named(self.deployment.name(OUTCOME)):
            raise dg.Failure(summary(self.found), allow_retries=False)


def check_spec(deployment: Deployment, asset: str, description: str) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(CHECK, asset=deployment.key(asset), description=description)


def failures_in(instance: dg.DagsterInstance, run_id: str) -> list[Failure]:
    """What the steps of a run have reported so far."""
    found = []
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION):
        evaluation = entry.get_dagster_event().asset_check_evaluation_data
        if evaluation.check_name == CHECK and not evaluation.passed:
            listed: Any = evaluation.metadata.get("failures")
            found += [Failure(**one) for one in listed.data]
    return found


def summary(failures: Iterable[Failure]) -> str:
    """A line for each cause, however many steps it broke."""
    return "\n".join(dict.fromkeys(map(str, failures)))
