"""Fit the network and the boosting: first against validation days, then through the newer days."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi.blend import Blend, Mix, width_class
from airops_pipeline.taxi.boosting import MOST_ROUNDS, Boosting
from airops_pipeline.taxi.dataset import Dataset
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import PRESETS, Design
from airops_pipeline.taxi.network.model import Network
from airops_pipeline.taxi.ranges import COVERAGE, PRIOR_FLIGHTS, misses
from airops_pipeline.taxi.training_set import TrainingSet

log = logging.getLogger(__name__)

NETWORK_WEIGHTS = 1.0, 0.75, 0.5  # that validation chooses from
WORTHWHILE = 0.002  # the share of the error that a blend must save, to be worth its time
FORECAST_STEPS, FLIGHTS_A_STEP = 500, 30  # the forecaster's warm-up: at most, and for a small log
JOINT_STEPS = 100  # of the whole network, after the warm-up
# From so many training flights, an epoch or two more did as well on validation days as starting
# afresh. On a few days' flights it did up to 5% worse.
FEWEST_TO_GO_ON = 12_000
CATCH_UP_STEPS = 150  # the head then goes on for whole epochs of at least so many steps,
REJOINED_STEPS = 25  # and flow modules that have learnt before, for so many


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
    design = design_of(settings)
    goes_on = design.warm_up and len(training) >= FEWEST_TO_GO_ON
    training_set = TrainingSet.of(dataset, training, validation, settings, all_names=goes_on)
    network, feed = _new_network(training_set, design, settings.seed), _feed(training_set)
    trainer = loop.Trainer(network, feed, flows=not design.warm_up, seed=settings.seed)
    progress = loop.fit(
        trainer, training_set.training, settings.max_epochs, training_set.validation
    )

    weight, boosting = 1.0, None
    if settings.blend and settings.preset != "paper":
        weight, boosting = _tune_blend(training_set, trainer, settings.seed)
    blend = Blend(training_set.encoder, network, boosting, Mix(design, weight))
    tuned = replace(blend, mix=Mix(design, weight, _widths(blend, training_set)))
    return Plan(tuned, progress.best_epoch, boosting.rounds if boosting else 0, goes_on), progress


def learn(
    dataset: Dataset, rows: Array, plan: Plan, settings: TaxiSettings, learnt: Blend | None = None
) -> Blend:
    """Follow a plan on more days. Group effects and boosting are fitted anew.

    On a large log the network goes on from the tuned one, or from one that `learn` gave before.
    """
    log.info("Learning from %d flights", len(rows))
    mix, seed, epochs = plan.tuned.mix, settings.seed, plan.epochs
    if plan.goes_on:
        earlier = learnt or plan.tuned
        training_set = TrainingSet.of(
            dataset, rows, rows[:0], settings, all_names=True, earlier=earlier.encoder
        )
        network = earlier.network.widened(training_set.schema)
        steps_an_epoch = len(training_set.training) / mix.design.batch_flights
        epochs = min(math.ceil(CATCH_UP_STEPS / steps_an_epoch), epochs)
    else:
        training_set = TrainingSet.of(dataset, rows, rows[:0], settings)
        network = _new_network(training_set, mix.design, seed)
    feed, examples = _feed(training_set), training_set.training
    loop.fit(loop.Trainer(network, feed, flows=not mix.design.warm_up, seed=seed), examples, epochs)
    if plan.goes_on and learnt:
        loop.Trainer(network, feed, flows=True, seed=seed).epoch(examples, REJOINED_STEPS)
    elif mix.design.warm_up:
        _join_flow_modules(network, feed, examples, plan.epochs, seed)
    in_view = _in_full_view(training_set, examples)
    boosting = (
        Boosting.fit(training_set.examples, in_view, plan.rounds, seed) if plan.rounds else None
    )
    return Blend(training_set.encoder, network, boosting, mix)


def _join_flow_modules(network: Network, feed: Feed, rows: Array, epochs: int, seed: int) -> None:
    """The forecaster alone, then all together, for no more epochs than the head had."""
    steps = min(FORECAST_STEPS, len(rows) // FLIGHTS_A_STEP + 1)
    loop.warm_up_forecaster(network, feed, steps, seed)
    whole = loop.Trainer(network, feed, flows=True, seed=seed)
    for _ in range(epochs):
        if whole.steps < JOINT_STEPS:
            whole.epoch(rows, JOINT_STEPS - whole.steps)


def _tune_blend(
    training_set: TrainingSet, trainer: loop.Trainer, seed: int
) -> tuple[float, Boosting | None]:
    """The network's weight, and the boosting if it helps."""
    examples = training_set.examples
    training, rows = (
        _in_full_view(training_set, r) for r in (training_set.training, training_set.validation)
    )
    if min(len(training), len(rows)) < PRIOR_FLIGHTS:
        return 1.0, None
    log.info("Boosting")
    boosting = Boosting.fit(examples, training, MOST_ROUNDS, seed, rows)
    ours = loop.middle(loop.predict(trainer.network, trainer.feed, rows, flows=trainer.flows))
    theirs, actual = boosting.predict(examples, rows), examples.taxi_s[rows]
    errors = {w: np.abs(w * ours + (1 - w) * theirs - actual).mean() for w in NETWORK_WEIGHTS}
    best = min(NETWORK_WEIGHTS, key=errors.__getitem__)
    return (best, boosting) if errors[best] < (1 - WORTHWHILE) * errors[1.0] else (1.0, None)


def _in_full_view(training_set: TrainingSet, rows: Array) -> Array:
    return rows[training_set.examples.full_view[rows]]


def _new_network(training_set: TrainingSet, design: Design, seed: int) -> Network:
    torch.manual_seed(seed)
    return Network(design, training_set.schema)


def _feed(training_set: TrainingSet) -> Feed:
    return Feed(training_set.examples, training_set.schema, loop.best_device())


def _widths(blend: Blend, training_set: TrainingSet) -> tuple[float, ...]:
    """The factors with which the ranges hold their share of the validation flights."""
    rows = np.append(training_set.validation, training_set.masked_validation)
    examples = training_set.examples.of(rows)
    with_flows = np.full(len(rows), not blend.mix.design.warm_up)
    missed = misses(examples.taxi_s, *blend.seconds(examples, with_flows))
    classes = width_class(training_set.question.asked.departure[rows], examples.full_view)
    own = (missed[classes == number] for number in range(len(blend.mix.widths)))
    return tuple(
        float(np.quantile(m if len(m) >= PRIOR_FLIGHTS else missed, COVERAGE)) for m in own
    )
