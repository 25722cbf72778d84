"""Examples to learn from: each flight in full view, and some again with less to see.

The second kind lets one model answer ahead of time, and from requests that lack the queue, the
weather or a runway.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.surface.flows import SLOT_S
from airops_pipeline.taxi.dataset import Dataset
from airops_pipeline.taxi.inputs.encoder import Encoder
from airops_pipeline.taxi.inputs.flights import Flights
from airops_pipeline.taxi.inputs.flows import is_recorded
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.inputs.question import Question
from airops_pipeline.taxi.inputs.visibility import LONGEST_AHEAD_S, Visibility
from airops_pipeline.taxi.network.arrays import ABSENT, Array, Examples, Schema
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import FUTURE
from airops_pipeline.taxi.network.loop import best_device

MASKED_SHARE = 0.5  # of the flights, seen a second time
# Of those, the share that lacks each thing. One flight may lack several.
NO_QUEUE, NO_FINISHED, NO_OTHER_WAY, NO_TRAFFIC = 0.2, 0.15, 0.05, 0.08
NO_WEATHER, NO_NAME, NO_LATENESS = 0.3, 0.06, 0.5
ON_TIME = 0.25  # the share that is asked about at its start; the others are 5 to 60 minutes ahead
# What is lost with a column that a request leaves out.
LOST_NAMES = (
    ("stand", "pier", "apron", "distance"),
    ("runway", "distance"),
    ("sid", "fix"),
    ("city", "region"),
)


@dataclass(frozen=True)
class TrainingSet:
    encoder: Encoder
    schema: Schema
    question: Question
    examples: Examples
    training: Array  # rows of the examples
    validation: Array  # in full view
    masked_validation: Array

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        training: Array,
        validation: Array,
        settings: TaxiSettings,
        *,
        all_names: bool = False,
        earlier: Encoder | None = None,
    ) -> Self:
        """`training` and `validation` are rows of the dataset.

        With `all_names`, all the dataset's flights give their names and links a place. A network
        that learnt from an `earlier` such encoder can then go on with this training set.
        """
        flights, site, random = dataset.flights, dataset.site, np.random.default_rng(settings.seed)
        paper = settings.preset == "paper"
        paper_inputs = paper or settings.inputs == "paper"
        named = flights if all_names else flights[training]
        encoder = Encoder.fit(
            dataset.history, training, named, all_links=paper, paper_only=paper_inputs
        )
        history = encoder.history(flights, dataset.history.weather, site)

        again = training[random.random(len(training)) < MASKED_SHARE]
        parts = training, again, validation, validation
        asked = flights[np.concatenate(parts)]
        # The examples' rows, in the same four parts.
        whole, masked, whole_validation, masked_validation = np.split(
            np.arange(len(asked)), np.cumsum([len(part) for part in parts[:-1]])
        )
        is_masked = np.zeros(len(asked), bool)
        is_masked[masked] = is_masked[masked_validation] = True
        question = _masked(encoder, history, asked, is_masked, random)
        learnt = np.append(whole, masked)
        encoder = encoder.scaled(history, question[learnt], earlier)

        examples = encoder.examples(history, question)
        examples.taxi_s[:] = question.asked.taxi_s
        known = _future_is_known(history, question.visibility, flights.end[training].max())
        examples.windows.future_known[examples.window[known]] = True
        return cls(
            encoder=encoder,
            schema=encoder.schema(site.router),
            question=question,
            examples=examples,
            training=learnt,
            validation=whole_validation,
            masked_validation=masked_validation,
        )

    def in_full_view(self, rows: Array) -> Array:
        return rows[self.examples.full_view[rows]]

    def feed(self) -> Feed:
        return Feed(self.examples, self.schema, best_device())


def _future_is_known(history: TrafficHistory, visibility: Visibility, until_s: int) -> Array:
    """The flows that follow a moment are learnt only if the log has them, and not too late."""
    future = visibility.now[:, None] // SLOT_S + np.arange(FUTURE)
    in_time = (future[:, -1] + 1) * SLOT_S <= until_s
    return np.asarray(visibility.whole & is_recorded(history, future).all(1) & in_time)


def _masked(
    encoder: Encoder,
    history: TrafficHistory,
    asked: Flights,
    mask: Array,
    random: np.random.Generator,
) -> Question:
    def some(share: float) -> Array:
        return mask & (random.random(len(mask)) < share)

    # In whole slots, so that a window serves flights in full view and masked ones alike.
    slots = random.integers(1, LONGEST_AHEAD_S // SLOT_S, len(mask), endpoint=True)
    names = dict(asked.names)
    for lost in LOST_NAMES:
        kept = ~some(NO_NAME)
        names |= {name: names[name] * kept for name in lost}
    routed = names["distance"] == asked.names["distance"]
    asked = replace(
        asked,
        names=names,
        distance_m=np.where(routed, asked.distance_m, np.nan),
        routes=np.where(routed[:, None], asked.routes, ABSENT),
    )
    question = encoder.question(history, asked, slots * SLOT_S * (mask & ~some(ON_TIME)))
    no_traffic = some(NO_TRAFFIC)
    no_queue, no_finished = some(NO_QUEUE), some(NO_FINISHED)
    visibility = question.visibility.hiding(
        own_way=no_traffic,
        other_way=no_traffic | some(NO_OTHER_WAY),
        queue=no_traffic | no_queue,
        finished=no_traffic | (no_finished & ~no_queue),
        weather=some(NO_WEATHER),
        lateness=some(NO_LATENESS),
    )
    return Question(asked, visibility)
