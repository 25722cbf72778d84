"""What starts runs unattended, and what follows when they fail."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import dagster as dg

from airops_pipeline.errors import AirOpsError, redacted
from airops_pipeline.home import Home
from airops_pipeline.monitoring import webhook
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.housekeeping import UNFINISHED, fail_dead_runs
from airops_pipeline.orchestration.selections import Graph

SENSOR_INTERVAL_S = 15
MOST_WAITS = 40  # ten minutes: a live feed's file never stops growing


def nightly_schedule(graph: Graph, job: Any) -> dg.ScheduleDefinition:
    nightly = graph.site.settings.nightly

    @dg.schedule(
        name=graph.site.name("nightly_retraining"),
        description="Brings the tables up to date and retrains each model whose data changed.",
        job=job,
        cron_schedule=f"{nightly.at.minute} {nightly.at.hour} * * *",
        execution_timezone=nightly.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest]:
        return _requests(graph, None, context.instance, context.scheduled_execution_time)

    return schedule


def inbox_sensor(graph: Graph, job: Any) -> dg.SensorDefinition:
    home = Home(graph.site.root)

    @dg.sensor(
        name=graph.site.name("inbox_changed"),
        description="Refreshes the tables once new or changed files have stopped changing.",
        job=job,
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        from airops_pipeline.ingest.deliveries.inbox import inbox_signature

        if not home.settings_file.exists():
            return dg.SkipReason(f"{home.root} has no airops.toml yet.")
        fail_dead_runs(home, context.instance)
        if context.instance.get_runs_count(dg.RunsFilter(job_name=job.name, statuses=UNFINISHED)):
            return dg.SkipReason("The last refresh is still under way.")
        now = inbox_signature(home)
        last_seen, last_run, waited = json.loads(context.cursor or "[null, null, 0]")
        if now != last_seen and waited < MOST_WAITS:
            context.update_cursor(json.dumps([now, last_run, waited + 1]))
            return dg.SkipReason("The inbox has just changed; a copy may be under way.")
        context.update_cursor(json.dumps([now, now, 0]))
        if now == last_run:
            return dg.SkipReason("Nothing new.")
        return _requests(graph, "refresh", context.instance, time.time())

    return sensor


def _requests(
    graph: Graph, only: str | None, instance: dg.DagsterInstance, tick: object
) -> list[dg.RunRequest]:
    airports = graph.site.add_airports(instance)
    return [
        dg.RunRequest(
            run_key=f"{tick} {run.airport}",
            partition_key=run.airport,
            asset_selection=run.assets,
            asset_check_keys=run.checks,
        )
        for run in graph.runs(graph.keys_for(only), airports, in_order=False)
    ]


def failure_sensor(graph: Graph, jobs: set[str]) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=graph.site.name("run_failed"),
        description="Calls the webhook of airops.toml when a run fails, and writes the report.",
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.RunFailureSensorContext) -> None:
        from airops_pipeline.report.page import write_report

        run, home = context.dagster_run, Home(graph.site.root)
        if run.job_name not in jobs and graph.keys_for(None).isdisjoint(run.asset_selection or ()):
            return  # a run of the deployment that we are part of
        message = causes(context.get_step_failure_events()) or context.failure_event.message
        webhook.call(home, run.run_id, str(message))
        LastRun.note_end(home)
        with suppress(AirOpsError):  # the webhook has said why
            write_report(home)

    return sensor


def causes(step_failures: Iterable[dg.DagsterEvent]) -> str:
    """The messages of failed steps, without Dagster's wrapping."""
    lines = []
    for event in step_failures:
        data = event.step_failure_data
        error = data.error and (data.error.cause or data.error)
        plain = data.user_failure_data.description if data.user_failure_data else None
        lines.append(plain or (error.message.strip().split("AirOpsError: ")[-1] if error else ""))
    return redacted("\n".join(dict.fromkeys(lines)))
