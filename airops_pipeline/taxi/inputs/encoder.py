"""The one way from flights to examples, for training, evaluation and serving alike."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from airops_pipeline.surface.flows import SLOT_S
from airops_pipeline.surface.routing import Router
from airops_pipeline.taxi.inputs.effects import GroupEffects
from airops_pipeline.taxi.inputs.flights import DAY, UNKNOWN, Flights, Site, find
from airops_pipeline.taxi.inputs.flows import clock, count_flows, renumbered, window_slots
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.inputs.profile import DailyProfile
from airops_pipeline.taxi.inputs.queues import Inputs, QueueFeatures
from airops_pipeline.taxi.inputs.visibility import Visibility
from airops_pipeline.taxi.inputs.weather import Weather
from airops_pipeline.taxi.network.arrays import ABSENT, Array, Examples, FlowWindows, Schema
from airops_pipeline.taxi.network.design import STEPS

EMBEDDED = "aircraft_type", "wake", "airline"  # with the direction: the paper's flight properties
FEWEST_FLIGHTS = 10  # of a name, for it to get an embedding or a column of its own
FLAGGED = {"runway": 12, "fix": 8}  # the most common of these get a column each
OPTIONAL_NAMES = "stand", "runway", "sid", "city"
USUALLY = 0.8  # of the training flights had a thing, for a request without it to be lacking
LINK_KINDS = "runway", "taxiway", "apron", "stand"
CHUNK = 16_384  # flights at a time, which bounds the memory of their pairs
SCALE_SAMPLE = 20_000  # flights that centres and spreads are taken from


@dataclass(frozen=True)
class Codebook:
    """Which names and links have a place in the network, and the scale of its numbers."""

    embedded: Array  # ascending codes of the names that have embeddings; 0 is for all others
    flagged: Array  # likewise, of those that have columns
    link_numbers: Array  # each of the router's links in the network, or ABSENT
    usual_flows: Array  # (series,): they stand in where the traffic is unknown
    mean_s: Array  # of arrivals and of departures; NaN for a direction that was not seen
    expected: Array  # (arrival or departure, thing): whether flights usually had it
    paper_only: Array  # (1,): whether to keep to the inputs of the paper's section 3.2
    columns: Array  # the numbers that varied in training
    centre: Array
    spread: Array


@dataclass(frozen=True)
class Question:
    """Some flights, and how each is seen."""

    asked: Flights
    visibility: Visibility

    def __getitem__(self, rows: Array | slice) -> "Question":
        return Question(self.asked[rows], self.visibility[rows])


@dataclass(frozen=True)
class Encoder:
    effects: GroupEffects
    profile: DailyProfile
    book: Codebook

    @classmethod
    def fit(
        cls,
        history: TrafficHistory,
        rows: Array,
        named: Flights,
        *,
        all_links: bool,
        paper_only: bool,
    ) -> Self:
        """Learn from some of a history's flights. Call `scaled` next.

        Of the flights `named`, only names and routes are read: they say what gets a place.
        """
        learnt, router = history.flights[rows], history.site.router
        links = len(router.successors) if router else 0
        started, gone = (
            history.past(k, learnt, learnt.start, ("runway",)) for k in ("start", "gone")
        )
        used = np.isin(np.arange(links), named.routes) | all_links
        link_numbers = np.where(used, used.cumsum() - 1, ABSENT)
        flows = count_flows(history, np.unique(learnt.start // SLOT_S), link_numbers)
        ways = ~learnt.departure, learnt.departure
        had = _present(history, Question(learnt, Visibility.full(learnt.start)))
        book = Codebook(
            embedded=np.unique(np.concatenate([_common(named.key((n,))) for n in EMBEDDED])),
            flagged=np.unique(
                np.concatenate([_common(named.key((n,)))[:most] for n, most in FLAGGED.items()])
            ),
            link_numbers=link_numbers,
            usual_flows=flows.mean(0).round().astype(np.uint8),
            mean_s=np.array([learnt.taxi_s[way].mean() if way.any() else np.nan for way in ways]),
            expected=np.array([had[way].sum(0) > USUALLY * way.sum() for way in ways]),
            paper_only=np.array([paper_only]),
            columns=np.zeros(0, int),
            centre=np.zeros(0, np.float32),
            spread=np.zeros(0, np.float32),
        )
        return cls(
            GroupEffects.fit(learnt, started.place() - gone.place()), DailyProfile.fit(learnt), book
        )

    def scaled(
        self, history: TrafficHistory, question: Question, earlier: "Encoder | None" = None
    ) -> Self:
        """The encoder with the numbers that vary in a question, and their centres and spreads.

        Those of an `earlier` encoder of the same names come first, and keep their scale.
        """
        kept, count = (earlier or self).book, len(question.asked)
        sample = question[np.linspace(0, count - 1, min(count, SCALE_SAMPLE), dtype=int)]
        numbers = self._numbers(self._queues(history, sample))
        varying = np.flatnonzero(np.fmax.reduce(numbers) > np.fmin.reduce(numbers))
        columns = np.setdiff1d(varying, kept.columns)
        deciles = np.nanquantile(numbers[:, columns], [0.1, 0.5, 0.9], axis=0)
        low, centre, high = deciles.reshape(3, -1)
        # A flag or a rare event has no spread between deciles; its range serves instead.
        whole = np.nanmax(np.abs(numbers[:, columns] - centre), axis=0)
        spread = np.where(high > low, (high - low) / 2.5, whole / 2.5)
        added = {"columns": columns, "centre": centre, "spread": spread}
        scale = {name: np.append(getattr(kept, name), more) for name, more in added.items()}
        return replace(self, book=replace(self.book, **scale))

    @property
    def reads_weather(self) -> bool:
        return bool(self.book.expected[:, -1].any() and not self.book.paper_only)

    def history(self, traffic: Flights, weather: Weather, site: Site) -> TrafficHistory:
        return TrafficHistory(traffic, self.effects.usual_s(traffic), weather, site)

    def question(
        self,
        history: TrafficHistory,
        asked: Flights,
        ahead_s: Array | int,
        *,
        as_part: bool = False,
    ) -> Question:
        visibility = Visibility.of(
            history, self.profile, self.effects, asked, ahead_s, as_part=as_part
        )
        return Question(asked, visibility)

    def examples(self, history: TrafficHistory, question: Question) -> Examples:
        """Nothing in them is yet there to be learnt: no taxi times, and no known futures."""
        book, asked = self.book, question.asked
        numbers, peers, usual_s = [], [], []
        for first in range(0, len(asked), CHUNK):
            queues = self._queues(history, question[first : first + CHUNK])
            raw = self._numbers(queues)[:, book.columns]
            numbers.append(np.arcsinh((raw - book.centre) / book.spread).astype(np.float32))
            peers.append(queues.peers()[:, : 0 if book.paper_only else None])
            usual_s.append(queues.usual_s)
        mean_s = np.nan_to_num(book.mean_s, nan=float(np.nanmean(book.mean_s)))[asked.departure * 1]
        categories = [find(book.embedded, asked.key((name,))) + 1 for name in EMBEDDED]
        visibility = question.visibility
        window, windows = self.windows(
            history, visibility.now, asked.local_s - asked.start, visibility.whole
        )
        return Examples(
            numbers=np.concatenate(numbers),
            categories=np.stack([*categories, asked.departure + 1], 1),
            clock=clock(asked.local_s),
            peers=np.concatenate(peers),
            full_view=self.full_view(history, question),
            anchor_s=(mean_s if book.paper_only else np.concatenate(usual_s)).astype(np.float32),
            taxi_s=np.full(len(asked), np.nan, np.float32),
            routes=renumbered(asked.routes, book.link_numbers),
            window=window,
            windows=windows,
        )

    def full_view(self, history: TrafficHistory, question: Question) -> Array:
        """Whether each flight is asked about at its start, with all that training usually had."""
        visibility, expected = question.visibility, self.book.expected[question.asked.departure * 1]
        complete = (_present(history, question) | ~expected).all(1)
        return np.asarray(complete & visibility.live & visibility.other_way & visibility.lateness)

    def windows(
        self, history: TrafficHistory, now: Array, to_local_s: Array, live: Array
    ) -> tuple[Array, FlowWindows]:
        """Each moment's window, and the windows in order of time. One is a slot, live or not."""
        # The offset is part of the key, so that no flight's clock depends on another's.
        keys = (now // SLOT_S * 2 + live) * (2 * DAY) + to_local_s + DAY
        keys, window = np.unique(keys, return_inverse=True)
        keys, offset = np.divmod(keys, 2 * DAY)
        slots, seen = window_slots(keys // 2), keys % 2 == 1
        counted = np.unique(slots[seen])
        flows = count_flows(history, counted, self.book.link_numbers)
        return window, FlowWindows(
            row=np.where(seen, counted.searchsorted(slots[:, 0]), len(counted)),
            clock=clock(slots * SLOT_S + offset[:, None] - DAY),
            future_known=np.zeros(len(keys), bool),
            flows=np.concatenate([flows, np.tile(self.book.usual_flows, (STEPS, 1))]),
        )

    def schema(self, router: Router | None, examples: Examples) -> Schema:
        near, traits = _graph(router, self.book.link_numbers)
        inputs = examples.numbers, examples.peers, examples.clock
        return Schema(
            near,
            traits,
            category_sizes=np.array([len(self.book.embedded) + 1] * len(EMBEDDED) + [3]),
            widths=np.array([array.shape[-1] for array in inputs]),
        )

    def _queues(self, history: TrafficHistory, question: Question) -> QueueFeatures:
        return QueueFeatures(
            history, question.asked, self.effects.usual_s(question.asked), question.visibility
        )

    def _numbers(self, queues: QueueFeatures) -> Array:
        asked, visibility = queues.asked, queues.visibility
        inputs = {
            "departure": asked.departure,
            "distance_m": asked.distance_m,
            "has_route": ~np.isnan(asked.distance_m),
            "ahead_s": asked.start - visibility.now,
            "live": visibility.live,
        }
        if not self.book.paper_only:
            inputs |= _own_inputs(asked, visibility, self.book.flagged)
            inputs |= self.effects.describe(asked) | {"usual_s": queues.usual_s}
            inputs |= queues.numbers() | queues.history.weather.at(
                visibility.now, visibility.weather
            )
        return np.array(list(inputs.values()), np.float32).T


def _present(history: TrafficHistory, question: Question) -> Array:
    """(flight, thing): what a request may leave out. The weather is last."""
    asked, visibility = question.asked, question.visibility
    names = [asked.names[name] != UNKNOWN for name in OPTIONAL_NAMES]
    weather = history.weather.is_fresh(visibility.now) & visibility.weather
    return np.stack([*names, ~np.isnan(asked.late_s), weather], 1)


def _own_inputs(asked: Flights, visibility: Visibility, flagged: Array) -> Inputs:
    late_s = np.where(visibility.lateness, asked.late_s, np.nan)
    time_of_day = clock(asked.local_s)
    flags = np.any([flagged[:, None] == asked.key((name,)) for name in FLAGGED], 0)
    return {f"flag_{number}": flag for number, flag in enumerate(flags)} | {
        "late_s": late_s,
        "sees_lateness": ~np.isnan(late_s),
        "past_target_s": np.where(visibility.lateness, asked.past_target_s, np.nan),
        "heavy": asked.heavy,
        "time_of_day_s": asked.local_s % DAY,
        "day_sine": time_of_day[:, 0],
        "day_cosine": time_of_day[:, 1],
        "has_runway": asked.names["runway"] != UNKNOWN,
        **{
            f"sees_{name}": getattr(visibility, name) for name in ("other_way", "queue", "finished")
        },
    }


def _common(keys: Array) -> Array:
    """The known keys that enough flights have, the most common first."""
    keys, counts = np.unique(keys[keys != UNKNOWN], return_counts=True)
    return keys[np.argsort(-counts, kind="stable")[: (counts >= FEWEST_FLIGHTS).sum()]]


def _graph(router: Router | None, link_numbers: Array) -> tuple[Array, Array]:
    """The neighbours and the traits of the links that have numbers."""
    kept = np.flatnonzero(link_numbers != ABSENT)
    if router is None or not len(kept):
        return np.zeros((0, 1), np.int64), np.zeros((0, 1), np.float32)
    lists = [
        link_numbers[list(dict.fromkeys([link, *router.successors[link]]))]
        for link in kept.tolist()
    ]
    lists = [numbers[numbers != ABSENT].tolist() for numbers in lists]
    width = max(map(len, lists))
    near = np.array([numbers + [ABSENT] * (width - len(numbers)) for numbers in lists])
    traits = router.links[kept].select(
        pl.col("length_m") / 200,
        pl.col("width_m") / 30,
        *((pl.col("kind") == kind).alias(kind) for kind in LINK_KINDS),
    )
    return near, traits.cast(pl.Float32).to_numpy(order="c")
