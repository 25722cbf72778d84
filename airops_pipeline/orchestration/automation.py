"""What starts runs unattended, and what tells someone when they fail."""

import json
import logging
import urllib.request
from typing import Any

import dagster as dg

from airops_pipeline.errors import redacted
from airops_pipeline.home import Home
from airops_pipeline.orchestration.deployment import Deployment

log = logging.getLogger(__name__)

SENSOR_INTERVAL_S = 15
MOST_WAITS = 40  # ten minutes: a live feed's file never stops growing
WEBHOOK_TIMEOUT_S = 10


def nightly_schedule(deployment: Deployment, job: Any) -> dg.ScheduleDefinition:
    nightly = deployment.settings.nightly
    return dg.ScheduleDefinition(
        name=deployment.name("nightly_retraining"),
        description="Brings the tables up to date and retrains each model whose data changed.",
        job=job,
        cron_schedule=f"{nightly.at.minute} {nightly.at.hour} * * *",
        execution_timezone=nightly.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def inbox_sensor(deployment: Deployment, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name=deployment.name("inbox_changed"),
        description="Refreshes the tables once new or changed files have stopped changing.",
        job=job,
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        from airops_pipeline.ingest.deliveries.inbox import inbox_signature

        if not Home(deployment.root).settings_file.exists():
            return dg.SkipReason(f"{deployment.root} has no airops.toml yet.")
        now = inbox_signature(deployment.home())
        last_seen, last_run, waited = json.loads(context.cursor or "[null, null, 0]")
        if now != last_seen and waited < MOST_WAITS:
            context.update_cursor(json.dumps([now, last_run, waited + 1]))
            return dg.SkipReason("The inbox has just changed; a copy may be under way.")
        context.update_cursor(json.dumps([now, now, 0]))
        return dg.SkipReason("Nothing new.") if now == last_run else dg.RunRequest()

    return sensor


def failure_sensor(
    deployment: Deployment, jobs: set[str], assets: set[dg.AssetKey]
) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=deployment.name("run_failed"),
        description="Calls the webhook of airops.toml when a run fails.",
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.RunFailureSensorContext) -> None:
        run = context.dagster_run
        if run.job_name not in jobs and assets.isdisjoint(run.asset_selection or ()):
            return  # a run of the deployment that we are part of
        message = causes(context.get_step_failure_events()) or context.failure_event.message
        call_webhook(Home(deployment.root), run.run_id, str(message))

    return sensor


def causes(step_failures: Any) -> str:
    """The messages of failed steps, without Dagster's wrapping."""
    lines = []
    for event in step_failures:
        data = event.step_failure_data
        error = data.error.cause or data.error
        plain = data.user_failure_data.description if data.user_failure_data else None
        lines.append(plain or error.message.strip().split("AirOpsError: ")[-1])
    return redacted("\n".join(dict.fromkeys(lines)))


def call_webhook(home: Home, run_id: str, message: str) -> None:
    """POST a failure as JSON. Chat services show its `text`. The URL is a secret: never log it."""
    webhook = home.settings.nightly.webhook
    if webhook is None:
        return
    body = {"text": f"An AirOps run failed.\n{message}", "run_id": run_id, "home": home.root.name}
    headers = {"Content-Type": "application/json"}
    try:
        request = urllib.request.Request(
            webhook.get_secret_value(), json.dumps(body).encode(), headers
        )
        urllib.request.urlopen(request, timeout=WEBHOOK_TIMEOUT_S).close()
    except Exception as error:
        log.warning("The webhook could not be called (%s).", type(error).__name__)
