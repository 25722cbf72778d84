"""Position reports as arrays, and the motion that their positions show."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from airops_pipeline.arrays import Floats, Ints, Mask

SILENCE_S = 300  # after a longer silence an aircraft may be anywhere
FROZEN_S = 5  # a flying aircraft's position may be repeated for so long before it misleads
BASELINE_S = 5  # motion is measured from this far before to this far after, to even out jitter
SHORTEST_BASELINE_S = 1  # two receivers may stamp one message a few milliseconds apart
LONGEST_BASELINE_S = 120


@dataclass(frozen=True)
class Reports:
    """Reports in order of aircraft and time. A missing value is NaN."""

    rows: Ints  # where each lies in the frame that it came from
    seconds: Floats  # jumps ahead between aircraft, as if each came after a long silence
    latitude: Floats
    longitude: Floats
    altitude: Floats
    groundspeed: Floats
    on_ground: Mask  # as reported

    def without(self, dropped: Mask) -> Self:
        if not dropped.any():
            return self
        kept = ~dropped
        return type(self)(*(getattr(self, field.name)[kept] for field in fields(self)))

    @cached_property
    def first_seen(self) -> Ints:
        """For each report, the first of the unbroken run of reports at exactly its position."""
        has_moved = (np.diff(self.latitude) != 0) | (np.diff(self.longitude) != 0)
        is_new = np.r_[True, has_moved | (np.diff(self.seconds) > SILENCE_S)]
        return np.maximum.accumulate(np.arange(len(is_new)) * is_new)

    def offset_nm(self, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """East and north, from some reports to others."""
        turn = self.longitude[second] - self.longitude[first]
        turn -= 360 * np.rint(turn / 360)
        south, north = self.latitude[first], self.latitude[second]
        return 60 * turn * np.cos(np.radians((south + north) / 2)), 60 * (north - south)

    def distance_nm(self, first: Ints, second: Ints) -> Floats:
        east, north = self.offset_nm(first, second)
        return np.sqrt(east**2 + north**2)

    def motion(self, at: Ints) -> tuple[Floats, Floats, Floats]:
        """Speed (kt), track (degrees) and vertical rate (ft/min) around some of the reports."""
        before, after = self._baseline(at)

        def elapsed(first_s: Floats, second_s: Floats) -> Floats:
            seconds = np.maximum(second_s - first_s, SHORTEST_BASELINE_S)
            return np.where(after > before, seconds, np.nan)

        def fixed_s(ends: Ints) -> Floats:
            """A position that was repeated for a moment is as old as its first report."""
            return np.maximum(self.seconds[self.first_seen[ends]], self.seconds[ends] - FROZEN_S)

        east, north = self.offset_nm(before, after)
        speed = 3600 * np.hypot(east, north) / elapsed(fixed_s(before), fixed_s(after))
        track = np.where(speed > 0, np.degrees(np.arctan2(east, north)) % 360, np.nan)
        climb = self.altitude[after] - self.altitude[before]
        return speed, track, 60 * climb / elapsed(self.seconds[before], self.seconds[after])

    def _baseline(self, at: Ints) -> tuple[Ints, Ints]:
        """The nearest reports at least BASELINE_S before and after, or as far as the track goes."""
        seconds = self.seconds
        starts = np.flatnonzero(np.diff(seconds) > LONGEST_BASELINE_S) + 1
        bounds, track = np.r_[0, starts, len(seconds)], np.searchsorted(starts, at, "right")
        before = np.searchsorted(seconds, seconds[at] - BASELINE_S, "right") - 1
        after = np.searchsorted(seconds, seconds[at] + BASELINE_S)
        return np.maximum(before, bounds[track]), np.minimum(after, bounds[track + 1] - 1)
