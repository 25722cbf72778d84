"""How the last run ended, kept where it can be read without Dagster."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from airops_pipeline.files import replacing
from airops_pipeline.home import Home

FILE = "last_run.json"


class LastRun(BaseModel):
    ended_at: datetime
    failures: list[str]

    def save(self, home: Home) -> None:
        with replacing(home.state / FILE) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, home: Home) -> Self | None:
        path = home.state / FILE
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None
