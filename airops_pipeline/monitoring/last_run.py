"""What the runs so far have left to say, kept where it can be read without Dagster."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Self

from pydantic import BaseModel

from airops_pipeline.files import replacing
from airops_pipeline.home import Home

FILE = "last_run.json"


class LastRun(BaseModel):
    began_at: datetime | None = None
    ended_at: datetime | None = None
    failures: dict[str, list[str]] = {}  # by step: they stand until that step runs again
    skips: dict[str, str] = {}  # by model: why it could not be trained

    @classmethod
    def load(cls, home: Home) -> Self:
        path = home.state / FILE
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    @classmethod
    @contextmanager
    def editing(cls, home: Home) -> Iterator[Self]:
        with home.lock("last_run"):
            yield (record := cls.load(home))
            with replacing(home.state / FILE) as draft:
                draft.write_text(record.model_dump_json(), encoding="utf-8")

    def sentence(self) -> str:
        if self.began_at and not (self.ended_at and self.ended_at >= self.began_at):
            return f"It began at {self.began_at:%Y-%m-%d %H:%M} UTC, and is under way or broke off."
        if self.ended_at is None:
            return "None yet."
        verdict = "with failures that are not mended" if any(self.failures.values()) else "clean"
        return f"It ended at {self.ended_at:%Y-%m-%d %H:%M} UTC, {verdict}."
