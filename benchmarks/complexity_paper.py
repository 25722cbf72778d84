"""The paper's experiments on a home's ratings: its table 3, and the sweep of its figure 6.

The test set is the training's own (trusted ratings, or else held-out noisy ones), unless --truth
names a CSV of sector, time and level; its minutes that have no rating are then the test.

python -m benchmarks.complexity_paper --home DIR [--truth FILE]

With no home, it runs on the Swiss ratings with arbitrary errors, against their true levels.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from airops_pipeline.complexity.classifiers import CLASSIFIERS, probabilities
from airops_pipeline.complexity.examples import (
    factor_matrix,
    rated_minutes,
    train_test_split,
    with_time_blocks,
)
from airops_pipeline.complexity.fitting import fit_scorer
from airops_pipeline.complexity.scorer import RaterPanel
from airops_pipeline.complexity.suspects import noise_scores, rows_to_remove, suspect_list
from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from benchmarks.common import airops, print_table, shared
from benchmarks.complexity_swiss import KEY, make_home, read_levels

ROUNDS = 30  # of our own model's trees, held fixed so that only the removal varies


def adaboost(inputs, classes, asked, seed):
    stumps = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), random_state=seed)
    return stumps.fit(inputs, classes).predict_proba(asked)


LEARNERS = {
    name: CLASSIFIERS.get(name, adaboost) for name in ("LR", "NN", "RF", "AdaBoost", "XGBoost")
}


def scores(learning, removed, test):
    """Each learner's accuracy in per cent, and its MAE."""
    kept = learning.filter(~removed)
    data = factor_matrix(kept), kept["level"].to_numpy() - 1, factor_matrix(test)
    levels = {
        name: probabilities(learner, *data, 5, 0).argmax(axis=1) + 1
        for name, learner in LEARNERS.items()
    }
    scorer = fit_scorer(learning, RaterPanel.of(learning), removed, ROUNDS, 0)
    levels["AirOps"] = scorer.level(scorer.score(test))
    errors = {name: np.abs(own - test["level"].to_numpy()) for name, own in levels.items()}
    cells = {name: f"{100 * (e == 0).mean():.1f} / {e.mean():.3f}" for name, e in errors.items()}
    return {"Removed": removed.sum(), **cells}


def experiments(home, truth):
    warehouse = Warehouse(home.open())
    learning = with_time_blocks(rated_minutes(warehouse))
    if truth is None:
        learning, test = train_test_split(learning)
        against = "trusted ratings" if test["trusted"].all() else "noisy ratings"
    else:
        levels = pl.read_csv(truth, try_parse_dates=True).rename({"time": "minute"})
        test = levels.join(learning, KEY, "anti").join(warehouse.read(COMPLEXITY_FACTORS), KEY)
        against = f"levels of {truth.name}"
    print(f"Accuracy in per cent / MAE, against {test.height} {against}.\n")

    lists = {name: suspect_list(learning, one, 0) for name, one in CLASSIFIERS.items()}
    learning = learning.with_columns(noise_scores(lists.values(), learning.height))
    strategies = {
        "None": np.zeros(learning.height, bool),
        "One classifier (XGBoost)": np.isin(np.arange(learning.height), lists["XGBoost"]),
        "Five classifiers (NST = 5)": (learning["nst"] == len(lists)).to_numpy(),
    }
    print_table(
        [{"Removal": name, **scores(learning, rows, test)} for name, rows in strategies.items()]
    )
    print_table(
        [
            {
                "Share of suspects": f"{share:.0%}",
                **scores(learning, rows_to_remove(learning, share), test),
            }
            for share in np.linspace(0, 1, 11)
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--truth", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        if arguments.home:
            home, truth = Home(arguments.home), arguments.truth
        else:
            home = make_home(Path(folder), read_levels("ratings_random"))
            truth = shared("data/switzerland/true_levels.csv")
        airops(home.root, "run", "--only", "tables")
        try:
            experiments(home, truth)
        except AirOpsError as error:
            raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
