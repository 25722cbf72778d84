"""Choose on validation days how long to learn, how to blend, and how wide the ranges are."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi.blend import Blend, Mix, width_class
from airops_pipeline.taxi.boosting import MOST_ROUNDS, Boosting
from airops_pipeline.taxi.dataset import Dataset
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.taxi.network.design import PRESETS, Design
from airops_pipeline.taxi.network.model import TaxiNetwork
from airops_pipeline.taxi.ranges import COVERAGE, PRIOR_FLIGHTS, misses
from airops_pipeline.taxi.training_set import TrainingSet

log = logging.getLogger(__name__)

NETWORK_WEIGHTS = 1.0, 0.75, 0.5  # that validation chooses from
WORTHWHILE = 0.002  # the share of the error that a blend must save, to be worth its time
# From so many training flights, an epoch or two more did as well on validation days as starting
# afresh. On a few days' flights it did up to 5% worse.
FEWEST_TO_GO_ON = 12_000


@dataclass(frozen=True)
class Plan:
    """What validation chose."""

    tuned: Blend  # of the training days alone, with the chosen mix
    epochs: int
    rounds: int  # of boosting; 0 for none
    goes_on: bool  # whether a network learns more days from where it is, or starts afresh


def design_of(settings: TaxiSettings) -> Design:
    return replace(
        PRESETS[settings.preset],
        graph=settings.graph,
        forecast_links=settings.forecast_links and settings.graph,
        forecast_airport=settings.forecast_airport,
    )


def tune(
    dataset: Dataset, training: Array, validation: Array, settings: TaxiSettings
) -> tuple[Plan, loop.Progress]:
    """Choose the epochs, the rounds, the blend and the ranges' widths.

    A design that warms up is judged on its warm-up alone: the flow modules cost ten times as
    much an epoch, and hardly change the error.
    """
    log.info("Tuning on %d flights, against %d later ones", len(training), len(validation))
    design, seed = design_of(settings), settings.seed
    goes_on = design.warm_up and len(training) >= FEWEST_TO_GO_ON
    training_set = TrainingSet.of(dataset, training, validation, settings, all_names=goes_on)
    network = TaxiNetwork.seeded(design, training_set.schema, seed)
    trainer = loop.Trainer(network, training_set.feed(), flows=not design.warm_up, seed=seed)
    progress = loop.fit(
        trainer, training_set.training, settings.max_epochs, training_set.validation
    )

    weight, boosting = 1.0, None
    if settings.blend and settings.preset != "paper":
        weight, boosting = _tune_blend(training_set, trainer, seed)
    blend = Blend(training_set.encoder, network, boosting, Mix(design, weight))
    plan = Plan(
        tuned=replace(blend, mix=Mix(design, weight, _widths(blend, training_set))),
        epochs=progress.best_epoch,
        rounds=boosting.rounds if boosting else 0,
        goes_on=goes_on,
    )
    return plan, progress


def _tune_blend(
    training_set: TrainingSet, trainer: loop.Trainer, seed: int
) -> tuple[float, Boosting | None]:
    """The network's weight, and the boosting if it helps."""
    examples = training_set.examples
    training = training_set.in_full_view(training_set.training)
    validation = training_set.in_full_view(training_set.validation)
    if min(len(training), len(validation)) < PRIOR_FLIGHTS:
        return 1.0, None
    log.info("Boosting")
    boosting = Boosting.fit(examples, training, MOST_ROUNDS, seed, validation)
    quantiles_s = loop.predict(trainer.network, trainer.feed, validation, flows=trainer.flows)
    network_s, boosted_s = loop.middle(quantiles_s), boosting.predict(examples, validation)

    def error_s(weight: float) -> float:
        blended_s = weight * network_s + (1 - weight) * boosted_s
        return float(np.abs(blended_s - examples.taxi_s[validation]).mean())

    best = min(NETWORK_WEIGHTS, key=error_s)
    return (best, boosting) if error_s(best) < (1 - WORTHWHILE) * error_s(1.0) else (1.0, None)


def _widths(blend: Blend, training_set: TrainingSet) -> tuple[float, ...]:
    """The factors with which the ranges hold their share of the validation flights."""
    rows = np.append(training_set.validation, training_set.masked_validation)
    examples = training_set.examples.of(rows)
    with_flows = np.full(len(rows), not blend.mix.design.warm_up)
    missed = misses(examples.taxi_s, *blend.seconds(examples, with_flows))
    classes = width_class(training_set.question.asked.departure[rows], examples.full_view)

    def width(of_class: int) -> float:
        own = missed[classes == of_class]
        return float(np.quantile(own if len(own) >= PRIOR_FLIGHTS else missed, COVERAGE))

    return tuple(map(width, range(len(blend.mix.widths))))
