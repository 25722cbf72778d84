"""Telling apart the aircraft that one feed reports under one name."""

import math
from dataclasses import dataclass, field

import numpy as np

from airops_pipeline.arrays import Ints
from airops_pipeline.ingest.tracks.glitches import WIDEST_SCATTER_NM
from airops_pipeline.ingest.tracks.motion import (
    BASELINE_S,
    FASTEST_KT,
    SILENCE_S,
    STOPOVER_S,
    reach_nm,
)
from airops_pipeline.ingest.tracks.paths import Path
from airops_pipeline.ingest.tracks.strands import SILENT_STEPS, Named, Naming

FEWEST_JUMPS = 3  # a glitch makes two: away and back
# An aircraft is heard at least so often and so long, and it gets somewhere. Glitches do not.
FEWEST_REPORTS, SHORTEST_S, SHORTEST_NM = 3, 30, 0.2
STEADY_SHARE = 0.5  # of its reports come at its usual rate
OFF_COURSE_SHARE = 0.25  # of the way flown: after a silence, further off is another aircraft
NM_PER_FT = 1 / 1_000  # a flight level apart counts as much as a mile


def branches(named: Named) -> Ints:
    """For each place of `named.reports`, a number that is 0 unless its name is shared."""
    reports = named.reports
    branch = np.zeros(len(reports.rows), dtype=np.int64)
    distance_nm = reports.distance_nm(slice(None, -1), slice(1, None))
    is_jump = distance_nm > reach_nm(reports.elapsed_s) + WIDEST_SCATTER_NM / 3
    aircraft, jumps = np.unique(reports.aircraft[1:][is_jump], return_counts=True)
    for number in aircraft[jumps >= FEWEST_JUMPS]:
        own = np.arange(*np.searchsorted(reports.aircraft, [number, number + 1]))
        sources = named.source[reports.rows[own]]
        for source in np.unique(sources):
            places = own[sources == source]
            rows = reports.rows[places]
            callsigns = np.unique(named.callsign[rows])
            # With an address and a callsign that both agree, it is the positions that are wrong.
            if named.naming[rows[0]] == Naming.CALLSIGN or np.sum(callsigns >= 0) != 1:
                branch[places] = _followed(named.path(places))
    return branch


@dataclass
class _Branch:
    """An aircraft that is being followed from report to report."""

    seconds: float
    position: complex
    altitude: float
    velocity: complex = 0  # NM a second
    longest_silence_s: float = STOPOVER_S
    places: list[int] = field(default_factory=list)

    def miss_nm(self, seconds: float, position: complex, altitude: float) -> float:
        """How far a report is from where this aircraft should be; infinite if out of reach."""
        elapsed_s, moved = seconds - self.seconds, self._offset_nm(position)
        miss = abs(moved - self.velocity * elapsed_s)
        if abs(moved) > FASTEST_KT / 3600 * elapsed_s + WIDEST_SCATTER_NM / 3 or (
            elapsed_s > self.longest_silence_s and miss > OFF_COURSE_SHARE * abs(moved)
        ):
            return math.inf
        height_ft = abs(altitude - self.altitude)
        return miss + (NM_PER_FT * height_ft if height_ft > 0 else 0)

    def move(self, seconds: float, position: complex, altitude: float) -> None:
        elapsed_s = seconds - self.seconds
        if elapsed_s >= BASELINE_S:
            self.velocity = self._offset_nm(position) / elapsed_s
            self.longest_silence_s = max(SILENCE_S, SILENT_STEPS * elapsed_s)
            self.seconds, self.position, self.altitude = seconds, position, altitude

    def _offset_nm(self, position: complex) -> complex:
        """As `offset_nm`, which takes twenty times as long for a single position."""
        step = position - self.position
        east = math.remainder(step.real, 360) * math.cos(math.radians(position.imag))
        return 60 * complex(east, step.imag)


def _followed(path: Path) -> Ints:
    """A number for each report's aircraft. Glitches stay with the largest, which rejects them."""
    found: list[_Branch] = []
    live: list[_Branch] = []
    reports = zip(
        path.seconds.tolist(), path.position.tolist(), path.altitude.tolist(), strict=True
    )
    for place, report in enumerate(reports):
        misses = [branch.miss_nm(*report) for branch in live]
        if min(misses, default=math.inf) < math.inf:
            nearest = live[misses.index(min(misses))]
        else:
            found.append(nearest := _Branch(*report))
            live = [nearest, *(one for one in live if report[0] - one.seconds <= STOPOVER_S)]
        nearest.move(*report)
        nearest.places.append(place)
    numbers = np.zeros(len(path.rows), dtype=np.int64)
    found.sort(key=lambda branch: -len(branch.places))
    for number, branch in enumerate(found):
        if _is_aircraft(path.part(np.array(branch.places))):
            numbers[branch.places] = number
    return numbers


def _is_aircraft(path: Path) -> bool:
    """Whether some reports are enough to be an aircraft's, and no glitches of another's."""
    steps_s = np.diff(path.seconds)
    return bool(
        len(path.rows) >= FEWEST_REPORTS
        and steps_s.sum() >= SHORTEST_S
        and np.mean(steps_s <= 1.5 * path.step_s) > STEADY_SHARE
        and 60 * np.abs(path.position - path.position[0]).max() >= SHORTEST_NM
    )
