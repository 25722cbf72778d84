"""The one list of what needs attention, for a run's summary, the status and the report."""

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks import problems
from airops_pipeline.monitoring.last_run import LastRun


def needs_attention(home: Home) -> list[str]:
    """What fails runs comes first, then models that could not be trained, then warnings."""
    last, found = LastRun.load(home), problems(home)
    lines = [
        *(str(problem) for problem in found if problem.fails_run),
        *(line for lines in last.failures.values() for line in lines),
        *(f"{model}: {why}" for model, why in last.skips.items()),
        *(str(problem) for problem in found if not problem.fails_run),
    ]
    return list(dict.fromkeys(lines))
