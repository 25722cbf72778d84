"""How late the flights that have not been seen yet will be, from how late the earlier ones were.

A plan is due when it comes to where aircraft are heard. Its lag is from then to its first report.
A flight that is overdue can only be like those whose lag was longer still.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from airops_pipeline.airspace.cells import cell_of
from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.forecast.known import Known
from airops_pipeline.forecast.matching import DELAY, Matches
from airops_pipeline.forecast.routes import Routes

# Until the home has flights of its own: four in five keep to the tolerance of a take-off slot.
ASSUMED_DELAYS_MINUTES = np.r_[-5:11, 15, 25, 40, 70]
ASSUMED_FLIGHTS = 3  # together they count as so many
LAYER_FT, LAYERS = 10_000, 4  # receivers hear further the higher an aircraft is
FEWEST_HEARD_POINTS = 4  # a plan that only touches the cover may well be flown outside it


@dataclass(frozen=True)
class Departures:
    due: Floats  # for each plan; inf for one that would not be seen
    lags: Floats  # of the earlier flights, in order
    delays: Floats  # of the same, at the start of their plans
    shares: Floats  # of all plans, up to each of those; the rest are never flown

    @classmethod
    def of(cls, known: Known, matches: Matches) -> Self:
        plans, due = known.plans, _due(known)
        seen, delay = np.full(len(plans), np.inf), np.full(len(plans), np.nan)
        first = matches.earliest
        plan = matches.plan[first]
        seen[plan] = known.tracks.start[matches.track[first]]
        delay[plan] = matches.deviation_at(first, plans.start[plan])[DELAY]
        due = np.where(np.isinf(due), seen - np.nan_to_num(delay), due)

        # A flight tells only if the feed was running when it was due, and its plan came before it.
        watched_until = known.recordings.end_of(np.minimum(due, seen))
        tells = (np.minimum(due, seen) <= watched_until) & ~(plans.issued > seen)
        tells &= ~np.isin(seen, known.recordings.start)

        assumed = len(ASSUMED_DELAYS_MINUTES)
        lags = np.r_[np.minimum(seen, watched_until)[tells] - due[tells], ASSUMED_DELAYS_MINUTES]
        delays = np.r_[delay[tells], ASSUMED_DELAYS_MINUTES]
        has_come = np.r_[(seen <= watched_until)[tells], np.ones(assumed, bool)]
        weights = np.r_[np.ones(tells.sum()), np.full(assumed, ASSUMED_FLIGHTS / assumed)]
        order = np.argsort(lags, kind="stable")
        return cls(due, lags[order], delays[order], _shares(has_come[order], weights[order]))

    def draw(self, plan: Ints, share: Floats, heard_until: float) -> Floats:
        """Delays at some shares of their distribution; inf for a flight that never comes."""
        passed = np.searchsorted(self.lags, heard_until - self.due[plan], "right")
        gone = np.r_[0, self.shares][passed]
        drawn = np.searchsorted(self.shares, gone + share * (1 - gone), "right")
        return np.asarray(np.append(self.delays, np.inf)[drawn])


def _due(known: Known) -> Floats:
    """When each plan first is where aircraft have been heard; inf if it hardly or never is."""
    plans = known.plans
    heard = np.flatnonzero(np.isin(_block_of(plans), _block_of(known.tracks)))
    due = np.full(len(plans), np.inf)
    np.minimum.at(due, plans.route[heard], plans.minute[heard])
    is_long_enough = np.bincount(plans.route[heard], minlength=len(plans)) >= FEWEST_HEARD_POINTS
    return np.where(is_long_enough, due, np.inf)


def _block_of(routes: Routes) -> Ints:
    """A number for the cell and the layer that each point is in."""
    layer = (routes.altitude // LAYER_FT).clip(0, LAYERS - 1).astype(np.intp)
    return cell_of(routes.position.real, routes.position.imag) * LAYERS + layer


def _shares(has_come: Mask, weights: Floats) -> Floats:
    """Kaplan and Meier's estimate, in which a flight that is awaited counts as later still."""
    awaited = np.cumsum(weights[::-1])[::-1]
    return 1 - np.cumprod(1 - weights * has_come / awaited)
