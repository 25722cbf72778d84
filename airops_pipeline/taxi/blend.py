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
from airops_pipeline.taxi.inputs.encoder import CHUNK, Codebook, Encoder, Question
from airops_pipeline.taxi.inputs.flights import MINUTE
from airops_pipeline.taxi.inputs.habits import Habits
from airops_pipeline.taxi.inputs.scene import Scene
from airops_pipeline.taxi.inputs.sight import Rhythm
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.arrays import Array, Examples, Schema
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import Design
from airops_pipeline.taxi.network.model import Network
from airops_pipeline.taxi.ranges import NARROWEST_S

FILE_NAME = "blend.json"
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
        scene = self.encoder.scene(query.traffic, query.weather, query.site)
        question = self.encoder.question(scene, query.asked, query.ahead_s)
        wanted = len(query.asked) if query.wanted is None else query.wanted
        # A warmed-up network gives nearly the same without its flow modules, at far less cost.
        with_flows = (np.arange(len(query.asked)) < wanted) | (not self.mix.design.warm_up)
        chunks = [slice(first, first + CHUNK) for first in range(0, len(query.asked), CHUNK)]
        parts = (
            self.seconds(self.encoder.examples(scene, question[c]), with_flows[c]) for c in chunks
        )
        median, below, above = np.hstack(list(parts))
        width = np.array(self.mix.widths)[
            width_class(query.asked.departure, self.encoder.full_view(scene, question))
        ]
        learnt = ~np.isnan(self.encoder.book.mean_s[query.asked.departure * 1])
        basis = self._basis(scene, question[:wanted])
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

    def _basis(self, scene: Scene, question: Question) -> list[str]:
        asked, sight = question.asked, question.sight
        minutes = -((sight.now - asked.start) // MINUTE)
        no_weather = ~scene.weather.is_fresh(sight.now) & self.encoder.reads_weather
        no_route = np.isnan(asked.distance_m) & (scene.site.router is not None)
        columns = sight.queue, sight.finished, minutes, no_weather, no_route
        return [_told(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_bytes(TypeAdapter(Mix).dump_json(self.mix))
        for name, arrays in (vars(self.encoder) | {"schema": self.network.schema}).items():
            packed = {key: np.ascontiguousarray(array) for key, array in vars(arrays).items()}
            safetensors.numpy.save_file(packed, folder / f"{name}.safetensors")
        safetensors.torch.save_file(self.network.state_dict(), folder / "network.safetensors")
        if self.boosting:
            self.boosting.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        def arrays(name: str) -> dict[str, Array]:
            return safetensors.numpy.load_file(folder / f"{name}.safetensors")

        mix = TypeAdapter(Mix).validate_json((folder / FILE_NAME).read_bytes())
        encoder = Encoder(
            Habits(**arrays("habits")), Rhythm(**arrays("rhythm")), Codebook(**arrays("book"))
        )
        network = Network(mix.design, Schema(**arrays("schema")))
        network.load_state_dict(safetensors.torch.load_file(folder / "network.safetensors"))
        return cls(encoder, network.to(loop.best_device()), Boosting.load(folder), mix)


def width_class(departure: Array, full_view: Array) -> Array:
    """Each flight's place in `Mix.widths`."""
    return np.asarray(2 * departure + full_view)


def _told(queue: bool, finished: bool, minutes: int, no_weather: bool, no_route: bool) -> str:
    ahead = f"{minutes} min ahead" if minutes and (queue or finished) else ""
    parts = _TRAFFIC[queue, finished], ahead, "no weather" * no_weather, "no route" * no_route
    return "; ".join(filter(None, parts))
