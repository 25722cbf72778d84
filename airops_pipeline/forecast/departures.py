"""When the flights that have not been seen yet will appear, from how late the earlier ones were.

A plan is due when it comes to where aircraft are heard. Its lag is from then to its first report.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from airops_pipeline.airspace.cells import cell_of
from airops_pipeline.arrays import Floats, Ints
from airops_pipeline.forecast.known import Known
from airops_pipeline.forecast.matching import Matches

# Until the home has flights of its own, lags fill the tolerance of a take-off slot.
SLOT_LAGS_MINUTES = np.linspace(-5, 10, 16)
SLOT_WEIGHT = 3  # they count as so many flights


@dataclass(frozen=True)
class Departures:
    due: Floats  # for each plan
    lag: Floats  # for each plan; inf for one that has not been seen
    lags: Floats  # the distribution: lags in order, and the share of flights up to each
    shares: Floats

    @classmethod
    def of(cls, known: Known, matches: Matches) -> Self:
        due, seen = _due(known), np.full(len(known.plans), np.inf)
        np.minimum.at(seen, matches.plan, known.tracks.start[matches.track])
        # One that was due while the feed was down says nothing, unless it came before it was due.
        watched_until = known.recordings.end_of(np.minimum(due, seen))
        is_watched = np.minimum(due, seen) <= watched_until
        is_watched &= ~np.isin(seen, known.recordings.start)
        waited = (np.minimum(seen, watched_until) - due)[is_watched]
        return cls(due, seen - due, *_distribution(waited, (seen <= watched_until)[is_watched]))

    def draw(self, plan: Ints, share: Floats, heard_until: float) -> Floats:
        """Lags at some shares of their distribution, given that the flights have not been seen.

        A lag is inf for a flight that never comes.
        """
        passed = np.searchsorted(self.lags, heard_until - self.due[plan], "right")
        gone = np.r_[0, self.shares][passed]
        drawn = np.searchsorted(self.shares, gone + share * (1 - gone))
        return np.asarray(np.append(self.lags, np.inf)[drawn])


def _due(known: Known) -> Floats:
    """When each plan first is in a cell with tracks; its start if it never is."""
    plans, flown = known.plans, known.tracks.position
    cells = cell_of(plans.position.real, plans.position.imag)
    is_heard = np.isin(cells, cell_of(flown.real, flown.imag), kind="table")
    due = np.full(len(plans), np.inf)
    np.minimum.at(due, plans.route[is_heard], plans.minute[is_heard])
    return np.where(np.isfinite(due), due, plans.start)


def _distribution(waited: Floats, has_come: Floats) -> tuple[Floats, Floats]:
    """Kaplan and Meier's estimate, in which a flight that is still awaited counts as later still.

    What the last share lacks of 1 is the share of plans that are never flown.
    """
    slots = len(SLOT_LAGS_MINUTES)
    weight = np.r_[np.ones(len(waited)), np.full(slots, SLOT_WEIGHT / slots)]
    waited, has_come = np.r_[waited, SLOT_LAGS_MINUTES], np.r_[has_come, np.ones(slots)]
    order = np.argsort(waited, kind="stable")
    awaited = np.cumsum(weight[order][::-1])[::-1]
    return waited[order], 1 - np.cumprod(1 - (weight * has_come)[order] / awaited)
