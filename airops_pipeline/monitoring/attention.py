"""The one list of what needs attention, for a run's summary, the status and the report."""

from collections.abc import Sequence

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks.check import Problem
from airops_pipeline.monitoring.last_run import LastRun


def needs_attention(home: Home, found: Sequence[Problem]) -> list[str]:
    """What fails runs comes first, then models that could not be trained, then warnings."""
    last = LastRun.load(home)
    lines = [
        *(str(problem) for problem in found if problem.fails_run),
        *last.failed_steps.values(),
        *(f"{model}: {why}" for model, why in last.skips.items()),
        *(str(problem) for problem in found if not problem.fails_run),
    ]
    return list(dict.fromkeys(lines))
