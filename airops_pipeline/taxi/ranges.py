"""80% ranges that widen and narrow with the errors of the flights that finished last."""

import numpy as np

from airops_pipeline.taxi.inputs.events import Events
from airops_pipeline.taxi.inputs.flights import DAY, Flights
from airops_pipeline.taxi.network.arrays import Array

COVERAGE = 0.8
NARROWEST_S = 10.0  # each side of a range
RECENT_FLIGHTS, RECENT_S = 200, DAY  # the errors that count: the last of the same direction
PRIOR_FLIGHTS = 40  # fewer errors than this say little
_CHUNK = 8192  # flights at a time, which bounds memory


def misses(actual_s: Array, median_s: Array, below_s: Array, above_s: Array) -> Array:
    """By what factor each range would have to grow to just hold its flight."""
    error = actual_s - median_s
    return np.asarray(np.maximum(error / above_s, -error / below_s))


class RecentErrors:
    """For each flight asked about, the last flights that a model can be checked on."""

    def __init__(self, traffic: Flights, usable: Array, asked: Flights, now: Array) -> None:
        rows = np.flatnonzero(usable & traffic.scored)
        events = Events(traffic.key(())[rows], traffic.end[rows])
        past = events.before(asked.key(()), now)
        last = past.place()
        first = np.maximum(past.place(RECENT_S), last - RECENT_FLIGHTS)
        change = np.bincount(first, minlength=len(rows) + 1) - np.bincount(
            last, minlength=len(rows) + 1
        )
        needed = change.cumsum()[:-1] > 0
        self.rows = rows[events.order[needed]]  # of the traffic: the flights to estimate
        self.first, self.count = np.append(0, needed.cumsum())[first], last - first

    def factors(self, missed: Array) -> Array:
        """What to multiply each range by, given the `misses` of `rows`."""
        missed = np.append(missed, np.full(RECENT_FLIGHTS, np.inf))
        step, recent = np.arange(RECENT_FLIGHTS), np.ones(len(self.first))
        for chunk in np.array_split(np.arange(len(recent)), len(recent) // _CHUNK + 1):
            count = self.count[chunk]
            own = np.where(step < count[:, None], missed[self.first[chunk, None] + step], np.inf)
            rank = np.minimum(np.ceil(COVERAGE * count).astype(int), count - 1)
            recent[chunk] = np.where(count, np.sort(own)[np.arange(len(chunk)), rank], 1)
        # Few errors move the range only part of the way, so one wild flight cannot blow it up.
        trust = (1 + PRIOR_FLIGHTS / RECENT_FLIGHTS) * self.count / (self.count + PRIOR_FLIGHTS)
        return np.asarray(recent.clip(0.1, 10) ** trust)
