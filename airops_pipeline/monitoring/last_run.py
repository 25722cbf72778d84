"""What the runs so far have left to say, kept where it can be read without Dagster."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Self

import psutil
from pydantic import BaseModel

from airops_pipeline.files import replacing
from airops_pipeline.home import Home

FILE = "last_run.json"


class LastRun(BaseModel):
    began_at: datetime | None = None
    ended_at: datetime | None = None
    host: str = ""
    pid: int | None = None  # of the process there that carries out the run
    failed_steps: dict[str, str] = {}  # by step and scope: they stand until that step runs again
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

    @classmethod
    def note_beginning(cls, home: Home, pid: int | None) -> None:
        with cls.editing(home) as record:
            record.began_at, record.host, record.pid = datetime.now(UTC), socket.gethostname(), pid

    @classmethod
    def note_end(cls, home: Home) -> None:
        with cls.editing(home) as record:
            record.ended_at = datetime.now(UTC)

    @classmethod
    def note_failure(cls, home: Home, step: str, scope: str, message: str | None) -> None:
        """With no message, the step has succeeded."""
        name = f"{step}/{scope}"
        if message or name in cls.load(home).failed_steps:
            with cls.editing(home) as record:
                record.failed_steps = {
                    k: v for k, v in (record.failed_steps | {name: message}).items() if v
                }

    @classmethod
    def note_skip(cls, home: Home, model: str, reason: str | None) -> None:
        with cls.editing(home) as record:
            record.skips = {k: v for k, v in (record.skips | {model: reason}).items() if v}

    def is_under_way(self) -> bool:
        """Whether the run that began last still has its process. Another machine's may have."""
        if not (self.began_at and self.pid):
            return False
        if self.host != socket.gethostname():
            return True
        try:  # a later process may have been given its number
            return psutil.Process(self.pid).create_time() <= self.began_at.timestamp() + 1
        except psutil.NoSuchProcess:
            return False
