"""How much of the traffic a request really shows. What it leaves out is unknown, never zero.

Each test compares what was seen before the moment with what should have been, so none of them
needs anything from later.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from airops_pipeline.taxi.inputs.flights import DAY, HOUR, MINUTE, Flights
from airops_pipeline.taxi.inputs.history import MEMORY_S, TrafficHistory
from airops_pipeline.taxi.network.arrays import Array

LONGEST_AHEAD_S = 60 * MINUTE
THIN_SHARE = 0.2  # of the expected aircraft: with fewer, the request has left them out
FEWEST_TAXIING = 3.0  # where fewer are expected, none at all is no surprise
FEWEST_ENDED = 8.0  # likewise for the flights that end in an hour
SILENT_ENDS = 10.0  # a silence in which this many flights usually end means the feed has stopped
_BIN_S = 30 * MINUTE
_QUEUE_S = 20 * MINUTE  # about a long taxi time


@dataclass(frozen=True)
class DailyProfile:
    """How many flights end on an average day, from midnight up to each half hour."""

    ended: Array  # (arrival or departure, half hour)

    @classmethod
    def fit(cls, flights: Flights) -> Self:
        bins = DAY // _BIN_S
        end = flights.local_s + flights.end - flights.start
        # Days are counted for each time of day, since the first and the last may be partial.
        open_days = np.unique(end // DAY)[:, None] * bins + np.arange(bins)
        days = ((open_days >= end.min() // _BIN_S) & (open_days <= end.max() // _BIN_S)).sum(0)
        count = np.bincount(flights.departure * bins + end % DAY // _BIN_S, minlength=2 * bins)
        return cls(np.pad((count.reshape(2, bins) / days.clip(1)).cumsum(1), ((0, 0), (1, 0))))

    def expected(self, local_s: Array, seconds: Array | int) -> Array:
        """The ends (arrival or departure, moment) in the seconds before each local time."""

        def up_to(moment: Array) -> Array:
            days, rest = np.divmod(moment, DAY)
            edges = np.arange(0, DAY + 1, _BIN_S)
            return np.stack([days * row[-1] + np.interp(rest, edges, row) for row in self.ended])

        return np.subtract(up_to(local_s), up_to(local_s - seconds), dtype=float)


@dataclass(frozen=True)
class Visibility:
    """For each flight asked about: when it is seen from, and what can be seen."""

    now: Array
    own_way: Array  # flights of its own direction
    other_way: Array
    queue: Array  # flights that are still taxiing
    finished: Array  # flights that have ended
    weather: Array  # False only to teach a model to do without
    lateness: Array

    @classmethod
    def of(
        cls, history: TrafficHistory, profile: DailyProfile, asked: Flights, ahead_s: Array | int
    ) -> Self:
        now = asked.start - ahead_s
        to_local = asked.local_s - asked.start
        last = history.moments[history.moments.searchsorted(now) - 1]
        silence = np.minimum(now - last, DAY)
        stopped = profile.expected(now + to_local, silence).sum(0) >= SILENT_ENDS
        # Traffic that stops early is read as it stood then, as if asked for further ahead.
        usable = np.where(stopped, asked.start - last <= LONGEST_AHEAD_S, silence <= MEMORY_S)
        now = np.where(stopped & usable, last + 1, now)

        usual = profile.expected(now + to_local, HOUR)
        usual = np.where(asked.departure, usual[::-1], usual)  # own way first, as in `_count`
        taxiing, ended, busy = np.stack([_count(history, asked, now, s) for s in (True, False)], 1)
        shown = usable & ~_is_thin(taxiing + ended, usual, FEWEST_ENDED)
        shown &= shown[0]
        # A queue is missed only if both the last minutes and the time of day say there is one.
        due = profile.expected(now + to_local + _QUEUE_S, _QUEUE_S).sum(0)
        queue = ~_is_thin(taxiing.sum(0), np.minimum(busy.sum(0), due), FEWEST_TAXIING)
        finished = ~_is_thin(ended.sum(0), (usual * shown).sum(0), FEWEST_ENDED)
        return cls(
            now,
            own_way=shown[0],
            other_way=shown[1],
            queue=queue & shown[0],
            finished=finished & shown[0],
            weather=np.ones(len(now), bool),
            lateness=now == asked.start,
        )

    @classmethod
    def full(cls, now: Array) -> Self:
        return cls(now, *np.ones((len(fields(cls)) - 1, len(now)), bool))

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(**{name: value[rows] for name, value in vars(self).items()})

    @property
    def live(self) -> Array:
        return self.queue & self.finished

    def hiding(self, **hidden: Array) -> Self:
        return replace(self, **{name: getattr(self, name) & ~rows for name, rows in hidden.items()})


def _count(history: TrafficHistory, asked: Flights, now: Array, same: bool) -> Array:
    """Aircraft taxiing, flights ended in the last hour, and how many taxiing those imply."""
    started, gone, ended = (
        history.past(k, asked, now, same=same) for k in ("start", "gone", "end")
    )
    last, taxi_s = ended.place(), np.nan_to_num(history.flights.taxi_s).astype(np.int64)
    spent = ended.events.running(taxi_s)
    busy = (spent[last] - spent[ended.place(_QUEUE_S)]) / _QUEUE_S  # Little's law
    return np.stack([started.place() - gone.place(), last - ended.place(HOUR), busy])


def _is_thin(seen: Array, expected: Array, fewest: float) -> Array:
    return (expected >= fewest) & (seen < THIN_SHARE * expected)
