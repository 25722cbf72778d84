"""What a training hands to the registry. Neither side needs to know more of the other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import polars as pl

from airops_pipeline.errors import AirOpsError, NotEnoughDataError
from airops_pipeline.warehouse.table import Table


class NearChanceError(AirOpsError):
    """There is data enough, and it teaches nothing. No model is registered, and the run fails."""


class TrainingPostponedError(NotEnoughDataError):
    """It is the new data that is in doubt, so even an outdated champion keeps its place."""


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
    tables: Mapping[Table, pl.DataFrame]  # findings of the training, stored whole


@dataclass(frozen=True)
class Entry:
    """A training that could be run."""

    data: str  # a fingerprint of the rows that it would learn from
    fingerprint: str  # of those rows, the settings and the code
    train: Callable[[], Challenge[Any]]


@dataclass(frozen=True)
class Serving(Generic[M]):
    """A registered version that is or was the champion, loaded only if it is needed."""

    version: int
    run_id: str  # unlike the version, it is never used twice: for fingerprints
    learned_until: datetime
    load: Callable[[], M]
