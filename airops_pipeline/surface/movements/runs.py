"""Take-offs and landings: fast runs along a runway that join the ground to the air.

A run with ground on both sides is a rejected take-off or a vehicle. One with air on both sides is
a go-around, a touch-and-go or an overflight. Heights are taken only within a run, so neither the
airport's elevation nor the day's pressure matters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from airops_pipeline.surface.geometry import Floats, Ints
from airops_pipeline.surface.movements.reports import CONTACT_S, Reports
from airops_pipeline.surface.network import OVERRUN_M, Strip

KNOT = 0.5144  # metres per second
TAXI_SPEED = 40 * KNOT  # nothing taxis faster, and nothing with wings flies slower
AIRCRAFT_SPEED = 80 * KNOT  # no vehicle is this fast
LIFT_OFF_SPEED = 110 * KNOT  # an airliner this fast is within seconds of flying
ALIGNED = np.cos(np.radians(25))
CORRIDOR_M = 75.0  # from the centre line: allows for poor positions, yet excludes taxiways
CORRIDOR_SPREAD = 0.15  # beyond the runway's ends
APPROACH_M = 5000.0  # how far beyond them aircraft are followed
SHORTEST_RUN_M = 200.0
AIRBORNE_FT = 100.0  # above the lowest altitude of the run; well over the noise of a roll
LEVEL_FT = 25.0  # one step of a transponder's altitude
ROLL_SPEED_SHARE = 0.85  # below this share of its speed over the runway, an aircraft is rolling
UNHEARD_S = 600.0  # the longest silence between a run and the taxiing that goes with it
# Where wheels usually touch and leave, as shares of the runway, for when that was not seen.
TOUCHDOWN_SHARE, LIFT_OFF_SHARE = 0.15, 0.6
LONGEST_GUESS_S = 45.0

_Side = Literal["air", "ground", "unknown"]


@dataclass(frozen=True)
class RunwayUse:
    """A landing or a take-off."""

    arriving: bool
    strip: Strip
    run: Ints  # its reports, from the air to the ground
    roll: int  # the first of them that is on the ground; else the one that follows the run
    time: float
    is_timed: bool  # false if the moment itself was out of sight


def runway_uses(reports: Reports, strips: Sequence[Strip]) -> list[RunwayUse]:
    """Every landing and take-off of which some part on the ground was seen, in the reports' order."""
    uses = []
    for strip, run in _runs(reports, strips):
        if np.ptp(strip.along(reports.points[run])) < SHORTEST_RUN_M:
            continue
        before, after = _side(reports, strip, run[::-1], -1), _side(reports, strip, run, 1)
        if _comes_down(reports, strip, run, before, after):
            uses.append(_timed(reports, strip, run, before, arriving=True))
        elif _comes_down(reports, strip, run[::-1], after, before):
            uses.append(_timed(reports, strip, run[::-1], after, arriving=False))
    return uses


def _runs(reports: Reports, strips: Sequence[Strip]) -> Iterator[tuple[Strip, Ints]]:
    """Stretches of fast reports in line with a runway, each with the runway it comes closest to."""
    fast = np.flatnonzero(reports.speed > TAXI_SPEED)
    points, heading = reports.points[fast], reports.velocity[fast] / reports.speed[fast, None]
    misfit = np.empty((len(strips), len(fast)))  # 1 at the edge of a runway's corridor
    for row, strip in zip(misfit, strips, strict=True):
        beyond_m = _beyond_m(strip, points)
        row[:] = strip.aside(points) / (CORRIDOR_M + CORRIDOR_SPREAD * beyond_m)
        row[(heading @ strip.axis < ALIGNED) | (beyond_m > APPROACH_M)] = np.inf
    inside = misfit.min(axis=0) <= 1
    fast, nearest = fast[inside], misfit.argmin(axis=0)[inside]
    axes = np.array([strip.axis for strip in strips])[nearest]
    ends = (
        (np.diff(reports.aircraft[fast]) != 0)
        | (np.diff(reports.since[fast]) > CONTACT_S)
        | ((axes[1:] * axes[:-1]).sum(axis=1) < ALIGNED)
    )
    for run in np.split(np.arange(len(fast)), np.flatnonzero(ends) + 1):
        if len(run) > 1:
            # Far out, parallel runways share a corridor, so the reports nearest the ground decide.
            slowest = run[np.argsort(reports.speed[fast[run]])[:5]]
            yield strips[np.bincount(nearest[slowest]).argmax()], fast[run]


def _beyond_m(strip: Strip, points: Floats) -> Floats:
    """How far before or after the runway points are; 0 beside it."""
    return np.maximum(np.abs(strip.along(points) - strip.length_m / 2) - strip.length_m / 2, 0)


def _side(reports: Reports, strip: Strip, run: Ints, step: int) -> _Side:
    """Where the aircraft is past the last of these reports, going forwards (1) or backwards (-1)."""
    last, following = run[-1], run[-1] + step
    silence_s = np.inf
    if (
        0 <= following < len(reports.since)
        and reports.aircraft[following] == reports.aircraft[last]
        and reports.speed[following] <= TAXI_SPEED
        and _beyond_m(strip, reports.points[following]) < APPROACH_M / 2
    ):
        silence_s = reports.since[max(last, following)] - reports.until[min(last, following)]
    from_middle_m = step * (strip.along(reports.points[last]) - strip.length_m / 2)
    if from_middle_m > strip.length_m / 2 + 2 * OVERRUN_M:
        return "air"
    heights = _heights(reports, run)
    is_high = np.any(heights[~np.isnan(heights)][-1:] > AIRBORNE_FT)
    if silence_s <= (CONTACT_S / 4 if is_high else UNHEARD_S):
        return "ground"
    return "air" if is_high else "unknown"


def _heights(reports: Reports, run: Ints) -> Floats:
    """Feet above the run's second lowest report, since the lowest may be a spike."""
    altitudes = reports.altitude[run]
    lowest = np.sort(altitudes)[:2]  # NaN sorts last
    return np.asarray(altitudes - (lowest[-1] if len(run) > 10 else lowest[0]))


def _comes_down(reports: Reports, strip: Strip, run: Ints, source: _Side, goal: _Side) -> bool:
    """Whether a run, read in this order, leads from the air to the ground."""
    speed = reports.speed[run]
    if goal == "ground":
        return source == "air" or (source == "unknown" and np.median(speed[:5]) > AIRCRAFT_SPEED)
    # Contact may end during the roll, which shows in the loss of speed.
    is_rolling = np.median(speed[-3:]) < 0.7 * np.median(speed)
    on_runway = _beyond_m(strip, reports.points[run[-1]]) == 0
    return bool(source == "air" and goal == "unknown" and is_rolling and on_runway)


def _timed(
    reports: Reports, strip: Strip, run: Ints, source: _Side, *, arriving: bool
) -> RunwayUse:
    """Find where the roll begins, in a run that is read from the air to the ground."""
    speed, heights = reports.speed[run], _heights(reports, run)
    over_runway = _beyond_m(strip, reports.points[run]) == 0
    if np.any(heights > AIRBORNE_FT / 2):
        is_down = over_runway & (heights <= LEVEL_FT)
    else:
        is_down = over_runway & reports.onground[run]
    if over_runway.any():
        flying_speed = np.median(speed[over_runway][:7])
        is_down |= (
            over_runway & (speed < ROLL_SPEED_SHARE * flying_speed) & ~(heights > AIRBORNE_FT)
        )
    is_down[:-1] &= is_down[1:]  # one report alone may be noise
    step = 1 if arriving else -1
    if is_down.any():
        roll = int(run[is_down.argmax()])
        is_timed = source == "air" or np.median(speed[:3]) > LIFT_OFF_SPEED
        if abs(reports.since[roll] - reports.since[run[max(is_down.argmax() - 1, 0)]]) < 15:
            return RunwayUse(arriving, strip, run, roll, reports.since[roll], bool(is_timed))
        last = run[is_down.argmax() - 1]
    else:
        roll, last = int(run[-1]) + step, run[-1]
    # The roll was out of sight: fly on from the last report in the air.
    usual_m = strip.length_m * (TOUCHDOWN_SHARE if arriving else LIFT_OFF_SHARE)
    to_go_m = max(step * (usual_m - float(strip.along(reports.points[last]))), 0)
    guess_s = min(to_go_m / reports.speed[last], abs(reports.since[roll] - reports.since[last]))
    time = reports.since[last] + step * guess_s
    return RunwayUse(arriving, strip, run, roll, time, bool(guess_s <= LONGEST_GUESS_S))
