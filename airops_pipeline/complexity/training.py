"""Train the sector-complexity model, and hand it to the registry with the means to judge it."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from airops_pipeline.complexity import evaluation
from airops_pipeline.complexity.chance import beats_chance
from airops_pipeline.complexity.checking.volumes import record_rated_volumes
from airops_pipeline.complexity.examples import (
    LEAST_RATINGS,
    further_tests,
    learning_and_test,
    with_stretches,
)
from airops_pipeline.complexity.fitting import fit_count_scorer, fit_scorer
from airops_pipeline.complexity.holdout import RATING, HoldoutModel, holdout_errors
from airops_pipeline.complexity.model import ComplexityModel, RatedRange
from airops_pipeline.complexity.scorer import Panel, Scorer
from airops_pipeline.complexity.suspects import removal, with_noise_levels
from airops_pipeline.complexity.sweep import ROUNDS, choose
from airops_pipeline.complexity.usable import rated_minutes
from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Challenge, NearChanceError, TrainingPostponedError
from airops_pipeline.settings.airspace import ComplexitySettings
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.ingest import RATINGS

FULL = "Confident learning and XGBoost on the 24 factors"
COUNT_ONLY = "The level from the aircraft count alone"
MANY_RATINGS = 100  # if fewer teach a model nothing, their number may be all that is wrong


def train(home: Home, settings: ComplexitySettings) -> Challenge[ComplexityModel]:
    """Learn from `ratings` and `complexity_factors`; `NotEnoughDataError` if they are too few."""
    warehouse = Warehouse(home)
    examples = rated_minutes(warehouse)
    _check_enough(examples, warehouse.read(RATINGS, ALL, where=~pl.col("superseded")).height)
    with threadpool_limits(1):  # more threads only get in each other's way on so few rows
        challenge = train_on(examples, settings)
    _check_beats_chance(challenge, examples)
    record_rated_volumes(home, examples)
    return challenge


def train_on(examples: pl.DataFrame, settings: ComplexitySettings) -> Challenge[ComplexityModel]:
    """Learn from rows of `rated_minutes`."""
    examples, panel, seed = with_stretches(examples), Panel.of(examples), settings.seed
    learning, test = learning_and_test(examples)
    choice = choose(learning, panel, settings)
    pairs = [_holdout_models(learning, panel, choice.share, choice.rounds, seed)]
    further = further_tests(learning, test)
    for part in further:
        # The choice was tuned on these ratings, so their models must do without it.
        rest = examples.join(part, "stretch", "anti", maintain_order="left")
        pairs.append(_holdout_models(rest, panel, settings.removal_share or 0, min(ROUNDS), seed))
    full_models, count_models = (list(side) for side in zip(*pairs, strict=True))
    scorer, count = full_models[0].scorer, count_models[0].scorer
    challenger = _model(FULL, scorer, count, full_models, learning)
    baseline = _model(COUNT_ONLY, count, count, count_models, learning)

    examples = with_noise_levels(examples, seed)
    removed = removal(examples, choice.share)
    final = fit_scorer(examples, panel, removed, choice.rounds, seed)

    def refit(model: ComplexityModel) -> ComplexityModel:
        count = fit_count_scorer(examples, panel)
        main = count if model is baseline else final
        return _model(model.description, main, count, model.holdout_models, examples)

    held_out, answers = pl.concat([test, *further]), challenger.predict(test)
    test = test.with_columns(answers["count_level"], predicted_level=answers["level"])
    judged = evaluation.judged(examples, final, removed)
    return Challenge(
        challenger=challenger,
        baseline=baseline,
        errors=lambda model: holdout_errors(model.holdout_models, held_out),
        refit=refit,
        parameters={
            "seed": seed,
            "removal_share": choice.share,
            "rounds": choice.rounds,
            "tested_on": "trusted ratings" if test["trusted"].all() else "noisy ratings",
        },
        metrics=evaluation.metrics(judged, test),
        curves={
            "validation_loss_by_rounds": choice.losses,
            "validation_accuracy_by_share": choice.sweep["accuracy"].to_list(),
        },
        tables=evaluation.tables(judged, test, choice.sweep),
    )


def _holdout_models(
    learning: pl.DataFrame, panel: Panel, share: float, rounds: int, seed: int
) -> tuple[HoldoutModel, HoldoutModel]:
    """The model and the baseline on these ratings. No others have a part in finding suspects."""
    removed = np.zeros(learning.height, bool)
    if share:
        removed = removal(with_noise_levels(learning, seed), share)
    scorer, learned = fit_scorer(learning, panel, removed, rounds, seed), learning.select(RATING)
    return HoldoutModel(scorer, learned), HoldoutModel(fit_count_scorer(learning, panel), learned)


def _model(
    description: str,
    scorer: Scorer,
    count_scorer: Scorer,
    holdout_models: list[HoldoutModel],
    learned: pl.DataFrame,
) -> ComplexityModel:
    until, most_aircraft = learned.select(pl.max("minute", "aircraft")).row(0)
    rated_range = RatedRange(most_aircraft, sorted(set(learned["sector"])))
    return ComplexityModel(description, until, scorer, count_scorer, rated_range, holdout_models)


def _check_enough(examples: pl.DataFrame, delivered: int) -> None:
    if examples.height < LEAST_RATINGS:
        lack = f"There are {examples.height} usable ratings, and a model needs {LEAST_RATINGS}."
        if unusable := delivered - examples.height:
            raise NotEnoughDataError(f"{lack} `airops status` says why {unusable:,} more are not.")
        raise NotEnoughDataError(f"{lack} `airops sheet` writes a sheet of minutes to rate.")
    if examples["level"].n_unique() < 2:
        raise TrainingPostponedError(
            f"Every rating is level {examples['level'][0]}, and a model needs two levels or more. "
            "Rate some quieter and some busier minutes."
        )


def _check_beats_chance(challenge: Challenge[ComplexityModel], examples: pl.DataFrame) -> None:
    models = challenge.challenger, challenge.baseline
    if any(beats_chance(model.holdout_models, examples) for model in models):
        return
    message = (
        f"A model of the {examples.height:,} usable ratings does no better than a guess that "
        "ignores the traffic. Check their times, sectors and levels"
    )
    if examples.height < MANY_RATINGS:
        raise NotEnoughDataError(f"{message}, or rate more minutes, from quiet to busy.")
    raise NearChanceError(f"{message}, and `airops forget` the files that are wrong.")
