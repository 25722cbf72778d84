"""The learnt estimator: MT-DSTGAN, with its share of boosting."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
import safetensors.torch
from pydantic import TypeAdapter

from airops_pipeline.taxi.boosting import Boosting
from airops_pipeline.taxi.estimates import Estimates, Query
from airops_pipeline.taxi.inputs.effects import GroupEffects
from airops_pipeline.taxi.inputs.encoder import CHUNK, Codebook, Encoder, Question
from airops_pipeline.taxi.inputs.flights import MINUTE
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.inputs.visibility import DailyProfile
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.arrays import Array, Examples, Schema
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import Design
from airops_pipeline.taxi.network.model import Network
from airops_pipeline.taxi.ranges import NARROWEST_S

FILE_NAME = "blend.json"
EFFECTS_FILE = "habits.safetensors"
PROFILE_FILE = "rhythm.safetensors"
CODEBOOK_FILE = "book.safetensors"
SCHEMA_FILE = "schema.safetensors"
NETWORK_FILE = "network.safetensors"
SHORTEST_S = 30.0  # no estimate is below this
POINT_SPREAD = 0.25, 0.4  # a range's first shape, as shares of an estimate that has no quantiles

_TRAFFIC = {  # by whether the queue and the finished flights were seen
    (True, True): "live traffic",
    (False, True): "finished flights only, no queue seen",
    (True, False): "taxiing flights only, no recent taxi times seen",
    (False, False): "no recent traffic seen",
}


@dataclass(frozen=True)
class Mix:
    """What validation chose."""

    design: Design
    network_weight: float = 1.0
    # Factors on the range: of arrivals and departures, each with less to see and in full view.
    widths: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Blend:
    encoder: Encoder
    network: Network
    boosting: Boosting | None
    mix: Mix

    def estimate(self, query: Query) -> Estimates:
        history = self.encoder.history(query.traffic, query.weather, query.site)
        question = self.encoder.question(history, query.asked, query.ahead_s)
        wanted = len(query.asked) if query.wanted is None else query.wanted
        # A warmed-up network gives nearly the same without its flow modules, at far less cost.
        with_flows = (np.arange(len(query.asked)) < wanted) | (not self.mix.design.warm_up)
        chunks = [slice(first, first + CHUNK) for first in range(0, len(query.asked), CHUNK)]
        parts = (
            self.seconds(self.encoder.examples(history, question[c]), with_flows[c]) for c in chunks
        )
        median, below, above = np.hstack(list(parts))
        width = np.array(self.mix.widths)[
            width_class(query.asked.departure, self.encoder.full_view(history, question))
        ]
        learnt = ~np.isnan(self.encoder.book.mean_s[query.asked.departure * 1])
        basis = self._basis(history, question[:wanted])
        return Estimates(np.where(learnt, median, np.nan), width * below, width * above, basis)

    def seconds(self, examples: Examples, with_flows: Array) -> Array:
        """The median and the two sides of its range, as (3, flight)."""
        feed = Feed(examples, self.network.schema, self.network.device)
        quantiles = np.empty((len(examples), len(self.mix.design.quantiles) or 1))
        for flows in np.unique(with_flows):
            rows = np.flatnonzero(with_flows == flows)
            quantiles[rows] = loop.predict(self.network, feed, rows, flows=flows)
        median = loop.middle(quantiles)
        sides = np.array([median - quantiles[:, 0], quantiles[:, -1] - median])
        if not self.mix.design.quantiles:
            sides = np.outer(POINT_SPREAD, median)
        if self.boosting:
            boosted = self.boosting.predict(examples, examples.full_view)
            median[examples.full_view] += (1 - self.mix.network_weight) * (
                boosted - median[examples.full_view]
            )
        return np.vstack([median.clip(SHORTEST_S), sides.clip(NARROWEST_S)])

    def _basis(self, history: TrafficHistory, question: Question) -> list[str]:
        asked, visibility = question.asked, question.visibility
        minutes = -((visibility.now - asked.start) // MINUTE)
        no_weather = ~history.weather.is_fresh(visibility.now) & self.encoder.reads_weather
        no_route = np.isnan(asked.distance_m) & (history.site.router is not None)
        columns = visibility.queue, visibility.finished, minutes, no_weather, no_route
        return [_told(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_bytes(TypeAdapter(Mix).dump_json(self.mix))
        parts = {
            EFFECTS_FILE: self.encoder.effects,
            PROFILE_FILE: self.encoder.profile,
            CODEBOOK_FILE: self.encoder.book,
            SCHEMA_FILE: self.network.schema,
        }
        for name, arrays in parts.items():
            packed = {key: np.ascontiguousarray(array) for key, array in vars(arrays).items()}
            safetensors.numpy.save_file(packed, folder / name)
        safetensors.torch.save_file(self.network.state_dict(), folder / NETWORK_FILE)
        if self.boosting:
            self.boosting.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        def arrays(name: str) -> dict[str, Array]:
            return safetensors.numpy.load_file(folder / name)

        mix = TypeAdapter(Mix).validate_json((folder / FILE_NAME).read_bytes())
        encoder = Encoder(
            GroupEffects(**arrays(EFFECTS_FILE)),
            DailyProfile(**arrays(PROFILE_FILE)),
            Codebook(**arrays(CODEBOOK_FILE)),
        )
        network = Network(mix.design, Schema(**arrays(SCHEMA_FILE)))
        network.load_state_dict(safetensors.torch.load_file(folder / NETWORK_FILE))
        return cls(encoder, network.to(loop.best_device()), Boosting.load(folder), mix)


def width_class(departure: Array, full_view: Array) -> Array:
    """Each flight's place in `Mix.widths`."""
    return np.asarray(2 * departure + full_view)


def _told(queue: bool, finished: bool, minutes: int, no_weather: bool, no_route: bool) -> str:
    ahead = f"{minutes} min ahead" if minutes and (queue or finished) else ""
    parts = _TRAFFIC[queue, finished], ahead, "no weather" * no_weather, "no route" * no_route
    return "; ".join(filter(None, parts))
