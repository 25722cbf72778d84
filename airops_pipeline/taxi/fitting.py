"""Fit the network and the boosting through the newer days, as validation chose."""

import logging
import math

from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi.blend import Blend
from airops_pipeline.taxi.boosting import Boosting
from airops_pipeline.taxi.dataset import Dataset
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.model import TaxiNetwork
from airops_pipeline.taxi.training_set import TrainingSet
from airops_pipeline.taxi.tuning import Plan

log = logging.getLogger(__name__)

FORECAST_STEPS, FLIGHTS_A_STEP = 500, 30  # the forecaster's warm-up: at most, and for a small log
JOINT_STEPS = 100  # of the whole network, after the warm-up
CATCH_UP_STEPS = 150  # a network that goes on learns for whole epochs of at least so many steps,
REJOINED_STEPS = 25  # and flow modules that have learnt before, for so many


def learn(
    dataset: Dataset, rows: Array, plan: Plan, settings: TaxiSettings, learnt: Blend | None = None
) -> Blend:
    """Follow a plan on more days. Group effects and boosting are fitted anew.

    On a large log the network goes on from the tuned one, or from one that `learn` gave before.
    """
    log.info("Learning from %d flights", len(rows))
    mix, seed, no_validation = plan.tuned.mix, settings.seed, rows[:0]
    if plan.goes_on:
        earlier = learnt or plan.tuned
        training_set = TrainingSet.of(
            dataset, rows, no_validation, settings, all_names=True, earlier=earlier.encoder
        )
        network = earlier.network.widened(training_set.schema)
        steps_an_epoch = len(training_set.training) / mix.design.batch_flights
        epochs = min(math.ceil(CATCH_UP_STEPS / steps_an_epoch), plan.epochs)
    else:
        training_set = TrainingSet.of(dataset, rows, no_validation, settings)
        network, epochs = TaxiNetwork.seeded(mix.design, training_set.schema, seed), plan.epochs

    feed, training = training_set.feed(), training_set.training
    loop.fit(loop.Trainer(network, feed, flows=not mix.design.warm_up, seed=seed), training, epochs)
    if plan.goes_on and learnt:
        loop.Trainer(network, feed, flows=True, seed=seed).epoch(training, REJOINED_STEPS)
    elif mix.design.warm_up:
        _join_flow_modules(network, feed, training, plan.epochs, seed)

    boosting = None
    if plan.rounds:
        in_full_view = training_set.in_full_view(training)
        boosting = Boosting.fit(training_set.examples, in_full_view, plan.rounds, seed)
    return Blend(training_set.encoder, network, boosting, mix)


def _join_flow_modules(
    network: TaxiNetwork, feed: Feed, rows: Array, epochs: int, seed: int
) -> None:
    """The forecaster alone, then all together, for no more epochs than the head had."""
    steps = min(FORECAST_STEPS, len(rows) // FLIGHTS_A_STEP + 1)
    loop.warm_up_forecaster(network, feed, steps, seed)
    whole = loop.Trainer(network, feed, flows=True, seed=seed)
    for _ in range(epochs):
        if whole.steps < JOINT_STEPS:
            whole.epoch(rows, JOINT_STEPS - whole.steps)
