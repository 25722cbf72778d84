"""How a flight's deviation from its plan goes on, from earlier flights in a like situation.

A situation is a flight at a point of its plan. Its outcome is how the deviation changed from there
to each of some knots on the rest of the plan. A draw takes the outcome of a like situation, and
corrects it by a linear regression for what the two do not have in common.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from airops_pipeline.arrays import Floats, Ints
from airops_pipeline.forecast.draws import FUTURES
from airops_pipeline.forecast.matching import ABOVE, ASIDE, DELAY, Matches
from airops_pipeline.forecast.routes import Routes

KNOTS = np.linspace(0, 1, 13) ** 1.5  # shares of the rest of a plan; closer where more is known
RECENT_MINUTES = 12
ANALOGUES = 64  # like situations, among which a flight's draws are shared out
RIDGE = 30.0  # as so many situations in which nothing changed
# Differences that make two situations equally unlike.
ALIKE_LOG_MINUTES, ALIKE_CLIMB_FT, ALIKE_SEEN_MINUTES = 0.6, 2000, 10
ALIKE_ASIDE_NM, ALIKE_ABOVE_FT = 15, 250


@dataclass(frozen=True)
class Situations:
    plan: Ints
    progress: Floats
    deviation: Floats  # (3, situations)
    likeness: Floats  # coordinates in which like situations lie close, (situations, coordinates)
    predictors: Floats  # what foretells each kind of change, (3, situations, predictors)

    @classmethod
    def in_flight(cls, plans: Routes, matches: Matches, point: Ints) -> Self:
        match, progress = matches.match[point], matches.progress[point]
        plan, deviation = matches.plan[match], matches.deviation[:, point]
        first = matches.first[match]
        seen = progress - matches.progress[first]
        remaining = (plans.end[plan] - progress).clip(1)
        # The deviation's change of late and since the first report, and its mean since then.
        recent = deviation - matches.deviation_at(match, progress - RECENT_MINUTES)
        overall = deviation - matches.deviation[:, first]
        sums = np.cumsum(matches.deviation, axis=1)
        mean = (sums[:, point] - sums[:, first] + matches.deviation[:, first]) / (point - first + 1)
        pace = overall[DELAY] / (seen + RECENT_MINUTES)  # shrunk to 0 while little has been seen
        # In minutes, NM and thousands of ft, so that one ridge suits them all.
        predictors = [
            [pace * remaining, recent[DELAY] * remaining / 60, recent[DELAY]],
            [deviation[ASIDE], recent[ASIDE], mean[ASIDE]],
            np.array([deviation[ABOVE], recent[ABOVE], mean[ABOVE]]) / 1000,
        ]
        likeness = _likeness(plans, plan, progress, deviation, seen)
        return cls(plan, progress, deviation, likeness, np.array(predictors).transpose(0, 2, 1))

    @classmethod
    def before_flight(cls, plans: Routes, plan: Ints, delay: Floats) -> Self:
        """Flights that have not been seen, and will start so many minutes late."""
        nothing, progress = np.zeros(len(plan)), plans.start[plan]
        deviation = np.stack([delay, nothing, nothing])
        likeness = _likeness(plans, plan, progress, deviation, seen=nothing)
        return cls(plan, progress, deviation, likeness, np.zeros((3, len(plan), 3)))

    def knots(self, plans: Routes) -> Floats:
        """The progress at each knot, (situations, knots)."""
        remaining = (plans.end[self.plan] - self.progress).clip(0)
        return np.asarray(self.progress[:, None] + remaining[:, None] * KNOTS)


@dataclass(frozen=True)
class Outcomes:
    """What became of some earlier situations."""

    index: KDTree
    slopes: Floats  # (3, predictors, knots)
    residuals: Floats  # (3, situations, knots)

    @classmethod
    def of(cls, plans: Routes, matches: Matches, match: Ints, earlier: Situations) -> Self:
        knots = earlier.knots(plans)
        later = matches.deviation_at(np.repeat(match, len(KNOTS)), knots.ravel())
        changes = later.reshape(3, *knots.shape) - earlier.deviation[:, :, None]
        transposed = earlier.predictors.transpose(0, 2, 1)
        slopes: Floats = np.linalg.solve(
            transposed @ earlier.predictors + RIDGE * np.eye(3), transposed @ changes
        ).astype(float)
        return cls(KDTree(earlier.likeness), slopes, changes - earlier.predictors @ slopes)

    def changes(self, now: Situations, share: Floats) -> Floats:
        """For `each_future` of some situations, the change by each knot, (3, draws, knots)."""
        expected = np.repeat(now.predictors @ self.slopes, FUTURES, axis=1)
        if not (count := min(ANALOGUES, self.index.n)):
            return expected
        _, analogues = self.index.query(now.likeness, range(1, count + 1))
        rank = (share * count).astype(np.intp).reshape(-1, FUTURES)
        return expected + self.residuals[:, np.take_along_axis(analogues, rank, 1).ravel()]


def _likeness(
    plans: Routes, plan: Ints, progress: Floats, deviation: Floats, seen: Floats
) -> Floats:
    """From the time to go, the phase of flight, the deviation, and the minutes it was seen for."""
    highest = np.maximum.reduceat(plans.altitude, plans.first)[plan]
    below_top = highest - plans.place_at(plan, progress)[1]
    return np.column_stack(
        [
            np.log((plans.end[plan] - progress).clip(1)) / ALIKE_LOG_MINUTES,
            np.sqrt(below_top.clip(0) / ALIKE_CLIMB_FT),
            deviation[ASIDE] / ALIKE_ASIDE_NM,
            deviation[ABOVE] / ALIKE_ABOVE_FT,
            np.log1p(seen / ALIKE_SEEN_MINUTES),
        ]
    )
