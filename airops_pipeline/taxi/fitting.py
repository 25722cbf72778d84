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
JOINT_STEPS = 100  # after the warm-up, the whole network learns for at least this many steps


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


def tune(lessons: Lessons, settings: TaxiSettings) -> tuple[Plan, Blend, loop.Progress]:
    """Choose the epochs, the rounds, the blend and the ranges' widths.

    A design that warms up is judged on its warm-up alone: the flow modules would triple the cost,
    and change none of these choices.
    """
    design, examples, rows = design_of(settings), lessons.examples, lessons.validation
    network, feed = _start(lessons, design, settings.seed)
    trainer = loop.Trainer(network, feed, flows=not design.warm_up, seed=settings.seed)
    progress = loop.fit(trainer, lessons.training, settings.max_epochs, rows)

    weight, boosting = 1.0, None
    if settings.blend and settings.preset != "paper":
        log.info("Boosting")
        boosting = Boosting.fit(examples, lessons.training, MOST_ROUNDS, settings.seed, rows)
        ours = loop.middle(loop.predict(network, feed, rows, flows=trainer.flows))
        theirs, actual = boosting.predict(examples, rows), examples.taxi_s[rows]
        weight = min(
            NETWORK_WEIGHTS, key=lambda w: np.abs(w * ours + (1 - w) * theirs - actual).mean()
        )
    boosting = boosting if weight < 1 else None
    mix = Mix(design, weight, knows_weather=lessons.knows_weather)
    blend = Blend(lessons.encoder, network, boosting, mix)
    mix = replace(mix, widths=_widths(blend, lessons))
    return (
        Plan(mix, progress.best_epoch, boosting.rounds if boosting else 0),
        replace(blend, mix=mix),
        progress,
    )


def learn(lessons: Lessons, plan: Plan, settings: TaxiSettings) -> tuple[Blend, loop.Progress]:
    """Follow a plan from the start, so that the newest days count as much as any."""
    design, rows, seed = plan.mix.design, lessons.training, settings.seed
    network, feed = _start(lessons, design, seed)
    epochs = plan.epochs
    if design.warm_up:
        loop.fit(loop.Trainer(network, feed, flows=False, seed=seed), rows, epochs)
        epochs = min(math.ceil(JOINT_STEPS * design.batch_flights / len(rows)), epochs)
    progress = loop.fit(loop.Trainer(network, feed, flows=True, seed=seed), rows, epochs)
    boosting = Boosting.fit(lessons.examples, rows, plan.rounds, seed) if plan.rounds else None
    return Blend(lessons.encoder, network, boosting, plan.mix), progress


def _start(lessons: Lessons, design: Design, seed: int) -> tuple[Network, Feed]:
    torch.manual_seed(seed)
    return Network(design, lessons.schema), Feed(
        lessons.examples, lessons.schema, loop.best_device()
    )


def _widths(blend: Blend, lessons: Lessons) -> tuple[float, ...]:
    """The factors with which the ranges hold their share of the validation flights."""
    rows = np.append(lessons.validation, lessons.dimmed_validation)
    examples = lessons.examples.of(rows)
    with_flows = np.full(len(rows), not blend.mix.design.warm_up)
    missed = misses(examples.taxi_s, *blend.seconds(examples, with_flows))
    classes = width_class(lessons.question[rows])
    own = (missed[classes == number] for number in range(len(blend.mix.widths)))
    return tuple(
        float(np.quantile(m if len(m) >= PRIOR_FLIGHTS else missed, COVERAGE)) for m in own
    )
