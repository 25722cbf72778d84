"""Running the backtest's job from the command line, in the Dagster instance that the UI shows."""

import socket

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.lifecycle.backtest.period import Period
from airops_pipeline.orchestration.automation import causes
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.factory import build_definitions
from airops_pipeline.orchestration.housekeeping import HOST
from airops_pipeline.orchestration.local import QUIET, open_instance


def run_backtest(home: Home, airport: str, period: Period) -> str:
    """Return the address of its MLflow run."""
    config = {
        "first_day": str(period.first_day),
        "last_day": str(period.last_day),
        "every_days": period.every_days,
    }
    job = build_definitions(home.root).resolve_job_def("backtest")
    with open_instance(home) as instance:
        Deployment(home.root).add_airports(instance)
        result = job.execute_in_process(
            {**QUIET, "ops": {"taxi_backtest": {"config": config}}},
            instance,
            raise_on_error=False,
            tags={HOST: socket.gethostname(), "dagster/partition": airport},
        )
    if not result.success:
        interrupted = "The backtest was interrupted. Give the same command to go on."
        raise AirOpsError(causes(result.get_step_failure_events()) or interrupted)
    (event,) = result.get_asset_materialization_events()
    return str(event.materialization.metadata["mlflow"].value)
