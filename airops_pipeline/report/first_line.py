"""How the last run ended, and when: the first line of the status and of every page."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.report.prose import prose

OLD_AFTER = timedelta(hours=30)  # a night has been missed
CURE = "Run `airops run` again."


@dataclass(frozen=True)
class FirstLine:
    state: Literal["clean", "warning", "failed"]
    text: str

    def html(self) -> str:
        return f'<p id="last-run" class="{self.state}">{prose(self.text)}</p>'


def first_line(last: LastRun, *, has_failures: bool) -> FirstLine:
    if last.began_at and not (last.ended_at and last.ended_at >= last.began_at):
        if last.is_under_way():
            return FirstLine("warning", f"A run is under way, since {_when(last.began_at)}.")
        began = f"It began at {_when(last.began_at)}.{_age(last.began_at)}"
        return FirstLine("failed", f"The last run broke off. {began} {CURE}")
    if last.ended_at is None:
        return FirstLine("warning", "There has been no run yet. Start one with `airops run`.")
    age = _age(last.ended_at)
    ended = f"It ended at {_when(last.ended_at)}"
    if has_failures:
        unmended = "with failures that are not mended"
        return FirstLine("failed", f"The last run failed. {ended}, {unmended}.{age}")
    return FirstLine("warning" if age else "clean", f"The last run was clean. {ended}.{age}")


def mark_run_begun(home: Home) -> None:
    """A run that is killed writes no report, so the one that it leaves must say so already."""
    if not home.report.exists():
        return
    text = (
        f"The run that began at {_when(datetime.now(UTC))} is under way, or broke off. "
        "The rest of this page is from before it."
    )
    line, page = FirstLine("warning", text).html(), home.report.read_text("utf-8")
    with replacing(home.report) as draft:
        draft.write_text(re.sub('<p id="last-run".*?</p>', line, page, count=1), "utf-8")


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _age(moment: datetime) -> str:
    age = datetime.now(UTC) - moment
    if age < OLD_AFTER:
        return ""
    ago = f"{age.days} days" if age.days > 1 else f"{age // timedelta(hours=1)} hours"
    return f" That was {ago} ago, so these figures are old."
