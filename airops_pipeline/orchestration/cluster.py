"""Running on Dagster's Celery executor. It needs the `cluster` extra."""

import os
import warnings
from typing import Any

import dagster as dg

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.orchestration.assets.models import TRAINING_QUEUE, train_all
from airops_pipeline.orchestration.assets.tables import refresh_step
from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.failures import Failures
from airops_pipeline.orchestration.steps import Step, Training
from airops_pipeline.settings.operations import ClusterSettings
from airops_pipeline.warehouse.recipe import Shard

# The addresses may hold passwords, so Dagster stores only the names of these variables.
BROKER = "AIROPS_BROKER_URL"
POSTGRES = "AIROPS_POSTGRES_URL"
MOST_STEPS_PER_PROCESS = 50  # then a new process takes over, and the memory is given back


def require_servers() -> None:
    if missing := [
        name for name in (BROKER, POSTGRES, "MLFLOW_TRACKING_URI") if not os.getenv(name)
    ]:
        raise AirOpsError(f"airops.toml has a [cluster] table, so set {' and '.join(missing)}.")


def celery_settings(cluster: ClusterSettings) -> dict[str, Any]:
    """A step leaves the queue only when it is done, so another worker takes over a dead one's."""
    return {
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "worker_prefetch_multiplier": 1,
        "broker_transport_options": {"visibility_timeout": cluster.takeover_seconds},
    }


def executor(cluster: ClusterSettings) -> dg.ExecutorDefinition:
    try:
        from dagster_celery import celery_executor
    except ImportError:
        raise AirOpsError(
            'airops.toml has a [cluster] table. Install the extra: pip install ".[cluster]"'
        ) from None
    warnings.filterwarnings("ignore", "Task name 'execute_plan'")  # it declares one for each step
    redis = {"env": BROKER}
    config = {"broker": redis, "backend": redis, "config_source": celery_settings(cluster)}
    configured: dg.ExecutorDefinition = celery_executor.configured(config, name="celery")
    return configured


def serve(home: Home, queues: str, concurrency: int) -> None:
    """Run a worker until it is stopped."""
    cluster = home.settings.cluster
    if cluster is None:
        raise AirOpsError("A worker needs a [cluster] table in airops.toml.")
    require_servers()
    executor(cluster)  # says so if the extra is missing
    settings = celery_settings(cluster) | {"worker_max_tasks_per_child": MOST_STEPS_PER_PROCESS}
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    redis = os.environ[BROKER]
    app = make_app({"broker": redis, "backend": redis, "config_source": settings})
    create_task(app)
    name = f"airops-{os.getpid()}@%h"
    app.worker_main(["worker", "-Q", queues, "-c", str(concurrency), "-n", name, "-l", "warning"])


def share_asset(deployment: Deployment, step: Step | Training, shard: Shard) -> dg.AssetsDefinition:
    """Does one share of a step's work ahead of it.

    The step itself then finds nothing left to do, or meets the same error again and reports it.
    """
    name = share_name(step, shard.index)
    spec = dg.AssetSpec(
        deployment.key(name),
        deps=[deployment.key(read) for read in step.reads.split()],
        description=f"Share {shard.index + 1} of {shard.count} of the work on {step.name}.",
        group_name=deployment.name("cluster"),
    )
    queue = TRAINING_QUEUE if isinstance(step, Training) else None

    @dg.multi_asset(name=deployment.name(name), specs=[spec], op_tags=queue)
    def share(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        unreported = Failures(deployment, step.name)
        if isinstance(step, Training):
            metadata = train_all(deployment, context, step, unreported, shard)
        else:
            parts = refresh_step(deployment.home(), step, unreported, shard=shard)
            metadata = {"recomputed_parts": parts}
        return dg.MaterializeResult(metadata=metadata)

    return share


def share_name(step: Step | Training, index: int) -> str:
    return f"{step.name}_share_{index + 1}"
