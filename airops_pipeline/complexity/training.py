"""Train the sector-complexity model, and hand it to the registry with the means to judge it."""

import logging
from datetime import datetime
from typing import cast

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from airops_pipeline.complexity import findings
from airops_pipeline.complexity.exam import RATING, Twin, exam_errors
from airops_pipeline.complexity.examples import (
    LEAST_RATINGS,
    further_tests,
    learning_and_test,
    rated_minutes,
    with_stretches,
)
from airops_pipeline.complexity.fitting import fit_count_scorer, fit_scorer
from airops_pipeline.complexity.model import ComplexityModel, Reach
from airops_pipeline.complexity.scorer import Panel, Scorer
from airops_pipeline.complexity.suspects import removal, with_noise_levels
from airops_pipeline.complexity.sweep import ROUNDS, choose
from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Challenge
from airops_pipeline.settings.airspace import ComplexitySettings
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from airops_pipeline.warehouse.tables.ingest import RATINGS

log = logging.getLogger(__name__)

FULL = "Confident learning and XGBoost on the 24 factors"
COUNT_ONLY = "The level from the aircraft count alone"


def train(home: Home, settings: ComplexitySettings) -> Challenge[ComplexityModel]:
    """Learn from `ratings` and `complexity_factors`; `NotEnoughDataError` if they are too few."""
    warehouse = Warehouse(home)
    examples = rated_minutes(warehouse)
    _check_enough(examples, _unmatched(warehouse, examples))
    days = examples["minute"].dt.date()
    traffic = warehouse.read(COMPLEXITY_FACTORS, ALL, days, columns=["sector", "aircraft"])
    with threadpool_limits(1):  # more threads only get in each other's way on so few rows
        return train_on(examples, traffic, settings)


def train_on(
    examples: pl.DataFrame, traffic: pl.DataFrame, settings: ComplexitySettings
) -> Challenge[ComplexityModel]:
    """Learn from rows of `rated_minutes`. `traffic` is `sector` and `aircraft` at any minutes."""
    examples, panel, seed = with_stretches(examples), Panel.of(examples), settings.seed
    learning, test = learning_and_test(examples)
    choice = choose(learning, panel, settings)
    pairs = [_twins(learning, panel, choice.share, choice.rounds, seed)]
    further = further_tests(learning, test)
    for part in further:
        # The choice was tuned on these ratings, so their twins must do without it.
        rest = examples.join(part, "stretch", "anti", maintain_order="left")
        pairs.append(_twins(rest, panel, settings.removal_share or 0, min(ROUNDS), seed))
    twins, count_twins = (list(side) for side in zip(*pairs, strict=True))
    scorer, count = twins[0].scorer, count_twins[0].scorer
    challenger = _model(FULL, scorer, count, twins, learning, traffic)
    baseline = _model(COUNT_ONLY, count, count, count_twins, learning, traffic)

    examples = with_noise_levels(examples, seed)
    removed = removal(examples, choice.share)
    final = fit_scorer(examples, panel, removed, choice.rounds, seed)

    def refit(model: ComplexityModel) -> ComplexityModel:
        count = fit_count_scorer(examples, panel)
        main = count if model is baseline else final
        return _model(model.description, main, count, model.twins, examples, traffic)

    exam, answers = pl.concat([test, *further]), challenger.predict(test)
    test = test.with_columns(answers["count_level"], predicted_level=answers["level"])
    judged = findings.judged(examples, final, removed)
    return Challenge(
        challenger=challenger,
        baseline=baseline,
        errors=lambda model: exam_errors(model.twins, exam),
        refit=refit,
        parameters={
            "seed": seed,
            "removal_share": choice.share,
            "rounds": choice.rounds,
            "tested_on": "trusted ratings" if test["trusted"].all() else "noisy ratings",
        },
        metrics=findings.metrics(judged, test),
        curves={
            "validation_loss_by_rounds": choice.losses,
            "validation_accuracy_by_share": choice.sweep["accuracy"].to_list(),
        },
        tables=findings.tables(judged, test, choice.sweep),
    )


def _twins(
    learning: pl.DataFrame, panel: Panel, share: float, rounds: int, seed: int
) -> tuple[Twin, Twin]:
    """The model and the baseline on these ratings. No others have a part in finding suspects."""
    removed = np.zeros(learning.height, bool)
    if share:
        removed = removal(with_noise_levels(learning, seed), share)
    scorer, learned = fit_scorer(learning, panel, removed, rounds, seed), learning.select(RATING)
    return Twin(scorer, learned), Twin(fit_count_scorer(learning, panel), learned)


def _model(
    description: str,
    scorer: Scorer,
    count_scorer: Scorer,
    twins: list[Twin],
    learned: pl.DataFrame,
    traffic: pl.DataFrame,
) -> ComplexityModel:
    most, rated = cast(int, learned["aircraft"].max()), set(learned["sector"])
    busier = set(traffic.filter(pl.col("aircraft") > most)["sector"].unique()) - rated
    until, reach = (
        cast(datetime, learned["minute"].max()),
        Reach(most, sorted(rated), sorted(busier)),
    )
    return ComplexityModel(description, until, scorer, count_scorer, reach, twins)


def _unmatched(warehouse: Warehouse, examples: pl.DataFrame) -> str:
    """A sentence on the ratings that have no factors, if there are any."""
    rated = warehouse.read(RATINGS, ALL, columns=["sector", "minute"])
    lost = rated.join(examples, ["sector", "minute"], "anti").sort("minute", "sector")
    if lost.is_empty():
        return ""
    sector, minute = lost.row(0)
    return (
        f"{lost.height} ratings match no sector and minute with factors, such as {sector} at "
        f"{minute:%Y-%m-%d %H:%M} UTC. Check the sectors' names, that the times are UTC, and that "
        "the tracks cover them."
    )


def _check_enough(examples: pl.DataFrame, unmatched: str) -> None:
    if examples.height < LEAST_RATINGS:
        raise NotEnoughDataError(
            f"There are {examples.height} usable ratings, and a model needs {LEAST_RATINGS}. "
            + (unmatched or "`airops sheet` writes a sheet of minutes to rate.")
        )
    if examples["level"].n_unique() < 2:
        raise NotEnoughDataError(
            f"Every rating is level {examples['level'][0]}, and a model needs two levels or more. "
            "Rate some quieter and some busier minutes."
        )
    if unmatched:
        log.warning(unmatched)
