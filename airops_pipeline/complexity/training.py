"""Train the sector-complexity model, and hand it to the registry with the means to judge it."""

import logging
from dataclasses import replace
from datetime import datetime
from typing import cast

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from airops_pipeline.complexity import findings
from airops_pipeline.complexity.examples import (
    LEAST_RATINGS,
    learning_and_test,
    rated_minutes,
    with_stretches,
)
from airops_pipeline.complexity.fitting import fit_count_scorer, fit_scorer
from airops_pipeline.complexity.model import ComplexityModel, Reach
from airops_pipeline.complexity.scorer import Panel, Scorer
from airops_pipeline.complexity.suspects import removal, with_noise_levels
from airops_pipeline.complexity.sweep import choose
from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Challenge
from airops_pipeline.settings.airspace import ComplexitySettings
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables import complexity as tables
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

    # The test ratings have no part in the challenger's suspects either.
    removed = np.zeros(learning.height, bool)
    if choice.share:
        removed = removal(with_noise_levels(learning, seed), choice.share)
    scorer = fit_scorer(learning, panel, removed, choice.rounds, seed)
    count_scorer = fit_count_scorer(learning, panel)
    challenger = _model(FULL, scorer, count_scorer, learning, traffic)
    baseline = _model(COUNT_ONLY, count_scorer, count_scorer, learning, traffic)

    examples = with_noise_levels(examples, seed)
    removed = removal(examples, choice.share)
    final = fit_scorer(examples, panel, removed, choice.rounds, seed)
    judged = findings.judged(examples, final, removed)

    def refit(model: ComplexityModel) -> ComplexityModel:
        count = fit_count_scorer(examples, panel)
        main = count if model is baseline else final
        whole = _model(model.description, main, count, examples, traffic)
        return replace(whole, twin=model.twin, twin_learned=model.twin_learned)

    answers = challenger.predict(test)
    test = test.with_columns(answers["count_level"], predicted_level=answers["level"])
    found = {
        tables.SUSPECT_RATINGS: findings.suspect_ratings(judged),
        tables.RATER_PROFILES: findings.rater_profiles(judged),
        tables.RATING_REMOVALS: findings.rating_removals(judged),
        tables.REMOVAL_SWEEP: choice.sweep,
        tables.COMPLEXITY_TEST: test,
    }
    return Challenge(
        challenger=challenger,
        baseline=baseline,
        errors=lambda model: model.exam_errors(test).to_frame().with_columns(group=pl.lit("all")),
        refit=refit,
        parameters={
            "seed": seed,
            "removal_share": choice.share,
            "rounds": choice.rounds,
            "tested_on": "trusted ratings" if test["trusted"].all() else "noisy ratings",
        },
        metrics={
            "ratings": examples.height,
            "test_ratings": test.height,
            "suspects": found[tables.SUSPECT_RATINGS].height,
            "removed": int(removed.sum()),
            **findings.metrics(test, "predicted_level", ""),
            **findings.metrics(test, "count_level", "count_only/"),
        },
        curves={
            "validation_loss_by_rounds": choice.losses,
            "validation_accuracy_by_share": choice.sweep["accuracy"].to_list(),
        },
        tables={table: table.conform(rows) for table, rows in found.items()},
    )


def _model(
    description: str, scorer: Scorer, count: Scorer, learned: pl.DataFrame, traffic: pl.DataFrame
) -> ComplexityModel:
    most, rated = cast(int, learned["aircraft"].max()), set(learned["sector"])
    busier = set(traffic.filter(pl.col("aircraft") > most)["sector"].unique()) - rated
    return ComplexityModel(
        description=description,
        learned_until=cast(datetime, learned["minute"].max()),
        scorer=scorer,
        count_scorer=count,
        reach=Reach(most, sorted(rated), sorted(busier)),
        twin=scorer,
        twin_learned=learned.select("sector", "minute", "rater"),
    )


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
