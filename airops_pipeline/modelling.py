"""What a training hands to the registry. Neither side needs to know more of the other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, Protocol, TypeVar

import polars as pl

from airops_pipeline.errors import AirOpsError, NotEnoughDataError
from airops_pipeline.warehouse.store import ALL
from airops_pipeline.warehouse.table import Table


class NearChanceError(AirOpsError):
    """There is data enough, and it teaches nothing. No model is registered, and the run fails."""


class TrainingPostponedError(NotEnoughDataError):
    """It is the new data that is in doubt, so even an outdated champion keeps its place."""


class LostInputError(AirOpsError):
    """A saved model needs an input that the code no longer computes."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"This model needs the input {name}, which this AirOps does not compute. "
            "Train another with `airops run`, or use the version of AirOps that trained it."
        )


class Model(Protocol):
    @property
    def description(self) -> str:
        """One line for people: what kind of model this is, and why if it is a lesser one."""

    @property
    def learned_until(self) -> datetime:
        """The end of the data that it learned from or was tuned on."""

    def save(self, folder: Path) -> None:
        """Write all that prediction needs into an existing folder, without pickle."""


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class ModelKind(Generic[M]):
    """What the registry needs of a model. The functions import its ML libraries when called."""

    name: str
    load: Callable[[Path], M]  # from the folder of `Model.save`
    pyfunc: Callable[[], ModuleType]  # that MLflow serves, with its SIGNATURE and REQUIREMENTS
    comparison: str  # the words for two means of its `Challenge.errors`

    def model_name(self, scope: str) -> str:
        return self.name if scope == ALL else f"{self.name}-{scope}"


@dataclass(frozen=True)
class Challenge(Generic[M]):
    """A newly trained model, and the means to judge it."""

    challenger: M
    baseline: M  # the simple model to beat; the very same object where the data allows no more
    # Any model's absolute error on each held-out row, always in the same order: columns `group`
    # (judged apart, such as a direction) and `error`, null where that model has seen the row.
    errors: Callable[[M], pl.DataFrame]
    refit: Callable[[M], M]  # the challenger or the baseline, having learned the held-out rows too
    parameters: Mapping[str, str | float | bool]
    metrics: Mapping[str, float]  # names of letters, digits and `_ . / -`
    curves: Mapping[str, Sequence[float]]
    tables: Mapping[Table, pl.DataFrame]  # what the training found, stored whole
    remark: str = ""  # a sentence to follow the verdict's reason, such as how a rival did
    # Tables of what a model holds, which refitting changes: of the challenger as registered.
    own_tables: Callable[[M], Mapping[Table, pl.DataFrame]] = lambda model: {}


@dataclass(frozen=True)
class TrainingSource:
    """Rows that a model learns from, and how to tell later that one of them is unchanged."""

    name: str  # a plural, for messages
    # The rows of some UTC days that may be learned from now: `time`, the key and the values.
    read: Callable[[Sequence[date]], pl.DataFrame]
    key: tuple[str, ...]  # with `time`, these columns say which row it is. They hold no null
    tolerances: Mapping[str, float | None]  # by how much each value may differ; None: not at all
    slack: timedelta = timedelta(0)  # and its time


@dataclass(frozen=True)
class TrainingData:
    """All that one model learns from, as it is now."""

    sources: Sequence[TrainingSource]  # the first holds what the model predicts
    settings: Mapping[str, str]  # that give the rows their meaning, and that a model keeps
    days_until: Callable[[date], Sequence[date]]  # those of a training with no later day
    # What has changed for a version that kept no rows, as a sentence; None if nothing is known to.
    change_without_lineage: Callable[["Serving[Any]"], str | None]


@dataclass(frozen=True)
class TrainingJob:
    """A training that could be run."""

    data: str  # a fingerprint of the rows that it would learn from
    fingerprint: str  # of those rows, the settings and the code
    train: Callable[[], Challenge[Any]]
    training_data: TrainingData


@dataclass(frozen=True)
class Serving(Generic[M]):
    """A registered version that is or was the champion, loaded only if it is needed."""

    version: int
    run_id: str  # unlike the version, it is never used twice: for fingerprints
    learned_until: datetime
    load: Callable[[], M]
