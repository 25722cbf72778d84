"""Fit the network and the boosting: once to choose how, on validation days, and then for use."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi.blend import Blend, Mix, width_class
from airops_pipeline.taxi.boosting import MOST_ROUNDS, Boosting
from airops_pipeline.taxi.lessons import Lessons
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import PRESETS, Design
from airops_pipeline.taxi.network.model import Network
from airops_pipeline.taxi.ranges import COVERAGE, PRIOR_FLIGHTS, misses
from airops_pipeline.taxi.study import Study

log = logging.getLogger(__name__)

NETWORK_WEIGHTS = 1.0, 0.75, 0.5  # that validation chooses from
WORTHWHILE = 0.002  # the share of the error that a blend must save, to be worth its time
FORECAST_STEPS, FLIGHTS_A_STEP = 500, 30  # the forecaster's warm-up: at most, and for a small log
JOINT_STEPS = 100  # after the warm-up, the whole network learns for at least this many steps,
# but for no more epochs than the warm-up had.


@dataclass(frozen=True)
class Plan:
    """What validation chose."""

    mix: Mix
    epochs: int
    rounds: int  # of boosting; 0 for none


def design_of(settings: TaxiSettings) -> Design:
    return replace(
        PRESETS[settings.preset],
        graph=settings.graph,
        forecast_links=settings.forecast_links and settings.graph,
        forecast_airport=settings.forecast_airport,
    )


def lessons_of(study: Study, training: Array, validation: Array, settings: TaxiSettings) -> Lessons:
    paper = settings.preset == "paper"
    paper_inputs = paper or settings.inputs == "paper"
    return Lessons.of(
        study, training, validation, paper=paper, paper_inputs=paper_inputs, seed=settings.seed
    )


def tune(
    study: Study, training: Array, validation: Array, settings: TaxiSettings
) -> tuple[Plan, loop.Progress]:
    """Choose the epochs, the rounds, the blend and the ranges' widths.

    A design that warms up is judged on its warm-up alone: the flow modules cost ten times as
    much an epoch, and hardly change the error.
    """
    log.info("Tuning on %d flights, against %d later ones", len(training), len(validation))
    design, lessons = design_of(settings), lessons_of(study, training, validation, settings)
    network, feed = _start(lessons, design, settings.seed)
    trainer = loop.Trainer(network, feed, flows=not design.warm_up, seed=settings.seed)
    progress = loop.fit(trainer, lessons.training, settings.max_epochs, lessons.validation)

    weight, boosting = 1.0, None
    if settings.blend and settings.preset != "paper":
        weight, boosting = _tune_blend(lessons, trainer, settings.seed)
    mix = Mix(design, weight)
    blend = Blend(lessons.encoder, network, boosting, mix)
    mix = replace(mix, widths=_widths(blend, lessons))
    return Plan(mix, progress.best_epoch, boosting.rounds if boosting else 0), progress


def learn(study: Study, training: Array, plan: Plan, settings: TaxiSettings) -> Blend:
    """Follow a plan from the start, so that the newest days count as much as any."""
    log.info("Learning from %d flights", len(training))
    lessons = lessons_of(study, training, training[:0], settings)
    design, rows, seed = plan.mix.design, lessons.training, settings.seed
    network, feed = _start(lessons, design, seed)
    epochs = plan.epochs
    if design.warm_up:
        steps = min(FORECAST_STEPS, len(rows) // FLIGHTS_A_STEP + 1)
        loop.warm_up_forecaster(network, feed, steps, seed)
        loop.fit(loop.Trainer(network, feed, flows=False, seed=seed), rows, epochs)
        epochs = min(math.ceil(JOINT_STEPS * design.batch_flights / len(rows)), epochs)
    loop.fit(loop.Trainer(network, feed, flows=True, seed=seed), rows, epochs)
    rows = _in_full_view(lessons, rows)
    boosting = Boosting.fit(lessons.examples, rows, plan.rounds, seed) if plan.rounds else None
    return Blend(lessons.encoder, network, boosting, plan.mix)


def _tune_blend(
    lessons: Lessons, trainer: loop.Trainer, seed: int
) -> tuple[float, Boosting | None]:
    """The network's weight, and the boosting if it helps."""
    examples = lessons.examples
    training, rows = (_in_full_view(lessons, r) for r in (lessons.training, lessons.validation))
    if min(len(training), len(rows)) < PRIOR_FLIGHTS:
        return 1.0, None
    log.info("Boosting")
    boosting = Boosting.fit(examples, training, MOST_ROUNDS, seed, rows)
    ours = loop.middle(loop.predict(trainer.network, trainer.feed, rows, flows=trainer.flows))
    theirs, actual = boosting.predict(examples, rows), examples.taxi_s[rows]
    errors = {w: np.abs(w * ours + (1 - w) * theirs - actual).mean() for w in NETWORK_WEIGHTS}
    best = min(NETWORK_WEIGHTS, key=errors.__getitem__)
    return (best, boosting) if errors[best] < (1 - WORTHWHILE) * errors[1.0] else (1.0, None)


def _in_full_view(lessons: Lessons, rows: Array) -> Array:
    return rows[lessons.examples.full_view[rows]]


def _start(lessons: Lessons, design: Design, seed: int) -> tuple[Network, Feed]:
    torch.manual_seed(seed)
    feed = Feed(lessons.examples, lessons.schema, loop.best_device())
    return Network(design, lessons.schema), feed


def _widths(blend: Blend, lessons: Lessons) -> tuple[float, ...]:
    """The factors with which the ranges hold their share of the validation flights."""
    rows = np.append(lessons.validation, lessons.dimmed_validation)
    examples = lessons.examples.of(rows)
    with_flows = np.full(len(rows), not blend.mix.design.warm_up)
    missed = misses(examples.taxi_s, *blend.seconds(examples, with_flows))
    classes = width_class(lessons.question.asked.departure[rows], examples.full_view)
    own = (missed[classes == number] for number in range(len(blend.mix.widths)))
    return tuple(
        float(np.quantile(m if len(m) >= PRIOR_FLIGHTS else missed, COVERAGE)) for m in own
    )
