"""What starts runs unattended, and what follows when they fail."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from airops_pipeline.errors import AirOpsError, redacted
from airops_pipeline.home import Home
from airops_pipeline.monitoring import webhook
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.orchestration.housekeeping import UNFINISHED, fail_dead_runs
from airops_pipeline.orchestration.selections import Selection
from airops_pipeline.orchestration.up_to_date import users_files

SENSOR_INTERVAL_S = 15
MOST_WAITS = 40  # ten minutes: a live feed's file never stops growing


def nightly_schedule(wanted: Selection, job: Any) -> dg.ScheduleDefinition:
    nightly = wanted.site.settings.nightly
    return dg.ScheduleDefinition(
        wanted.site.name("nightly_retraining"),
        description="Brings the tables up to date and retrains each model whose data changed.",
        job=job,
        cron_schedule=f"{nightly.at.minute} {nightly.at.hour} * * *",
        execution_timezone=nightly.timezone,
        execution_fn=lambda tick: _requests(wanted, tick.instance, tick.scheduled_execution_time),
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def inbox_sensor(wanted: Selection, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name=wanted.site.name("inbox_changed"),
        description="Refreshes the tables once new or changed files have stopped changing.",
        job=job,
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        home = Home(wanted.site.root)
        if not home.settings_file.exists():
            return dg.SkipReason(f"{home.root} has no airops.toml yet.")
        fail_dead_runs(home, context.instance)
        if context.instance.get_runs_count(dg.RunsFilter(job_name=job.name, statuses=UNFINISHED)):
            return dg.SkipReason("The last refresh is still under way.")
        now = users_files(home)
        last_seen, last_run, waited = json.loads(context.cursor or "[null, null, 0]")
        if now != last_seen and waited < MOST_WAITS:
            context.update_cursor(json.dumps([now, last_run, waited + 1]))
            return dg.SkipReason("A file has just changed; a copy may be under way.")
        context.update_cursor(json.dumps([now, now, 0]))
        if now == last_run:
            return dg.SkipReason("Nothing new.")
        return list(_requests(wanted, context.instance, time.time()))

    return sensor


def _requests(
    wanted: Selection, instance: dg.DagsterInstance, tick: object
) -> Iterator[dg.RunRequest]:
    for run in wanted.runs(wanted.site.add_airports(instance), in_any_order=True):
        yield dg.RunRequest(
            run_key=f"{tick} {run.airport}",
            partition_key=run.airport,
            asset_selection=sorted(run.assets),
            asset_check_keys=run.checks,
        )


def failure_sensor(ours: Selection, jobs: set[str]) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=ours.site.name("run_failed"),
        description="Calls the webhook of airops.toml when a run fails, and writes the report.",
        minimum_interval_seconds=SENSOR_INTERVAL_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.RunFailureSensorContext) -> None:
        run, home = context.dagster_run, Home(ours.site.root)
        if run.job_name not in jobs and ours.keys.isdisjoint(run.asset_selection or ()):
            return  # a run of the deployment that we are part of
        if cause := causes([*context.get_step_failure_events(), context.failure_event]):
            LastRun.note_end(home)
        tell_of_failure(home, run.run_id, cause or str(context.failure_event.message))

    return sensor


def tell_of_failure(home: Home, run_id: str, cause: str, *, with_report: bool = True) -> None:
    webhook.call(home, run_id, cause)
    if with_report:
        from airops_pipeline.report.page import write_report

        with suppress(AirOpsError):  # the webhook has said why
            write_report(home)


def causes(events: Iterable[dg.DagsterEvent]) -> str:
    """The messages of failures, without Dagster's wrapping. Nothing for a run that broke off."""
    lines = []
    for event in events:
        error = event.is_failure and getattr(event.event_specific_data, "error", None)
        if error and "Interrupt" not in error.cls_name:
            message = (error.cause or error).message.strip()
            lines.append(re.sub(r"^[\w.]+\.(AirOpsError|Failure): ", "", message))
    return redacted("\n".join(dict.fromkeys(lines)))
