"""A model that is nothing but its own error, so that the registry can be tested in a moment."""

import json
import sys
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta

import polars as pl
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel
from mlflow.types import ColSpec, Schema

from airops_pipeline.modelling import (
    Challenge,
    ModelKind,
    TrainingData,
    TrainingJob,
    TrainingSource,
)

SIGNATURE = ModelSignature(Schema([ColSpec("double", "x")]))
REQUIREMENTS = ("polars",)
BASELINE_ERROR = 100.0


@dataclass(frozen=True)
class Toy:
    error: float
    last_day: int
    description = "A toy."

    @property
    def learned_until(self):
        return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(self.last_day)

    def save(self, folder):
        (folder / "toy.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder):
        return cls(**json.loads((folder / "toy.json").read_text()))


KIND = ModelKind("toy", Toy.load, lambda: sys.modules[__name__], "{} against {}")


def rows_until(day):
    """Ten rows on each day up to that one."""
    first = datetime(2024, 1, 1, 6, tzinfo=UTC)
    times = [first + timedelta(days, hours=hours) for days in range(day) for hours in range(10)]
    return pl.DataFrame({"time": times, "value": 1.0})


def data_of(rows, zone="UTC", change_without_lineage=None):
    date = pl.col("time").dt.date()
    return TrainingData(
        [
            TrainingSource(
                "rows", lambda days: rows.filter(date.is_in(list(days))), (), {"value": 0.1}
            )
        ],
        {"timezone": zone},
        lambda last: sorted({time.date() for time in rows["time"] if time.date() <= last}),
        lambda _: change_without_lineage,
    )


def job(day, error, settings="", data=None):
    """A training that holds out `day`."""

    def errors(model):
        unseen = model.error if model.last_day < day else None
        return pl.DataFrame({"group": "all", "error": pl.Series([unseen] * 50, dtype=float)})

    challenge = Challenge(
        challenger=Toy(error, day - 1),
        baseline=Toy(BASELINE_ERROR, day - 1),
        errors=errors,
        refit=lambda model: replace(model, last_day=day),
        parameters={"depth": 3},
        metrics={"test/mae": error},
        curves={"loss": [3, 2, 1]},
        tables={},
    )
    return TrainingJob(
        f"data {day}", f"data {day} {settings}", lambda: challenge, data or data_of(rows_until(day))
    )


class Served(PythonModel):
    def predict(self, context, model_input: list[str], params=None):
        return model_input


set_model(Served())
