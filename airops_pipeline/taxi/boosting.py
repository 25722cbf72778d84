"""Gradient boosting on the network's own numbers, to blend with it for flights in full view."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xgboost

from airops_pipeline.taxi.network.arrays import Array, Examples

FILE_NAME = "boosting.json"
MOST_ROUNDS, PATIENCE = 400, 40
ROOT_UNIT = 15.0  # it learns the root of the time: errors then scale alike for short and long
# On macOS, torch and XGBoost bring an OpenMP each, and a second team of threads can crash.
THREADS = {"nthread": 1} if sys.platform == "darwin" else {}
PARAMETERS = THREADS | {
    "objective": "reg:pseudohubererror",
    "huber_slope": 0.12,
    "base_score": 0.0,
    "eta": 0.05,
    "max_depth": 7,
    "min_child_weight": 15,
    "colsample_bynode": 0.12,
    "subsample": 0.8,
    "reg_lambda": 20,
    "max_bin": 64,
    "eval_metric": "mae",
}


@dataclass(frozen=True)
class Boosting:
    booster: xgboost.Booster

    @classmethod
    def fit(
        cls,
        examples: Examples,
        rows: Array,
        rounds: int,
        seed: int,
        validation: Array | None = None,
    ) -> Self:
        """With validation rows, keep only the rounds that helped."""

        def matrix(some: Array, like: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
            target = (np.sqrt(examples.taxi_s[some]) - np.sqrt(examples.anchor_s[some])) / ROOT_UNIT
            bins = PARAMETERS["max_bin"]
            return xgboost.QuantileDMatrix(
                examples.numbers[some], target, max_bin=bins, ref=like, **THREADS
            )

        parameters, learnt = PARAMETERS | {"seed": seed}, matrix(rows)
        if validation is None:
            return cls(xgboost.train(parameters, learnt, rounds))
        booster = xgboost.train(
            parameters,
            learnt,
            rounds,
            evals=[(matrix(validation, learnt), "validation")],
            early_stopping_rounds=PATIENCE,
            verbose_eval=False,
        )
        return cls(booster[: booster.best_iteration + 1])

    @property
    def rounds(self) -> int:
        return self.booster.num_boosted_rounds()

    def predict(self, examples: Examples, rows: Array) -> Array:
        correction = self.booster.inplace_predict(examples.numbers[rows])
        return np.square(np.sqrt(examples.anchor_s[rows]) + ROOT_UNIT * correction, dtype=float)

    def save(self, folder: Path) -> None:
        self.booster.save_model(folder / FILE_NAME)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / FILE_NAME).exists():
            return None
        return cls(xgboost.Booster(THREADS, model_file=folder / FILE_NAME))
