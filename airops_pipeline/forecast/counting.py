"""The aircraft, occupancy and entries of each sector, in each future."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from airops_pipeline.airspace.containment import rows_over
from airops_pipeline.airspace.counts import SHORTEST_EXIT
from airops_pipeline.airspace.paths import MINUTE
from airops_pipeline.airspace.sectors import Volume, sector_names
from airops_pipeline.arrays import Ints
from airops_pipeline.forecast.draws import FUTURES, Points

Tally = NDArray[np.int16]  # (sectors, minutes, futures); the sectors are in order of name


@dataclass(frozen=True)
class Stays:
    """Runs of minutes in which a draw is in a sector, by sector, draw and minute."""

    sector: Ints
    draw: Ints
    future: Ints
    first: Ints
    last: Ints

    def joined(self, within_minutes: int) -> "Stays":
        """Each as one with those of its sector and draw that follow so soon."""
        is_another = (np.diff(self.sector, prepend=-1) != 0) | (np.diff(self.draw, prepend=-1) != 0)
        # Each sector and draw gets a time of its own, after that of the one before.
        apart = self.last.max(initial=0) - self.first.min(initial=0) + within_minutes + 1
        shift = np.cumsum(is_another) * apart
        last = np.maximum.accumulate(self.last + shift) - shift
        is_first = is_another | (self.first - np.roll(last, 1) > within_minutes)
        return Stays(
            sector=self.sector[is_first],
            draw=self.draw[is_first],
            future=self.future[is_first],
            first=self.first[is_first],
            last=last[np.roll(is_first, -1)],
        )


@dataclass(frozen=True)
class Counts:
    aircraft: Tally  # inside on the minute, as in `complexity_factors`
    occupancy: Tally  # as in `sector_occupancy`
    entered: Tally  # the visits that have begun by the minute

    @classmethod
    def of(cls, batches: Iterable[Points], volumes: list[Volume], minutes: range) -> Self:
        """The points must lie within the minutes."""
        length = len(minutes) + 2  # with room for the end of a visit that lasts to the end
        steps = np.zeros((3, len(sector_names(volumes)), length, FUTURES), np.int16)
        aircraft, occupancy, entered = steps

        def add(tally: Tally, stays: Stays, minute: Ints, step: int | Ints) -> None:
            cell = (stays.sector * length + minute - minutes.start) * FUTURES + stays.future
            np.add.at(tally.reshape(-1), cell, np.asarray(step, np.int16))

        for points in batches:
            stays = _stays(points, volumes).joined(1)
            add(aircraft, stays, stays.first, 1)
            add(aircraft, stays, stays.last + 1, -1)
            visits = stays.joined(SHORTEST_EXIT // MINUTE)
            add(occupancy, visits, visits.first, 1)
            add(occupancy, visits, visits.last + 2, -1)  # it leaves in the minute after its last
            # For every two visits that hold just one whole minute, a third falls between minutes.
            is_brief = visits.first == visits.last
            add(entered, visits, visits.first, 1 + is_brief * (np.cumsum(is_brief) % 2))
        return cls(*np.cumsum(steps, axis=2, out=steps)[:, :, : len(minutes)])


def _stays(points: Points, volumes: list[Volume]) -> Stays:
    """In one volume each. A volume is tested once, however many merged sectors have it."""
    number = {name: index for index, name in enumerate(sector_names(volumes))}
    sharing: dict[Volume, list[int]] = defaultdict(list)
    for volume in volumes:
        nameless = Volume("", volume.area, volume.floor_ft, volume.ceiling_ft)
        sharing[nameless].append(number[volume.sector])

    _, latitude, altitude = points.place
    is_near = altitude >= min(volume.floor_ft for volume in sharing)
    is_near &= latitude >= min(volume.area.south for volume in sharing)
    near = np.flatnonzero(is_near & (latitude <= max(volume.area.north for volume in sharing)))
    over = rows_over({frozenset([volume.area]) for volume in sharing}, points.place[:, near])
    is_next = np.diff(points.draw, prepend=-1) == 0
    runs = []
    for volume, sectors in sharing.items():
        rows = near[over[frozenset([volume.area])]]
        rows = rows[volume.meets(altitude[rows], altitude[rows])]
        is_first = (np.diff(rows, prepend=-2) != 1) | ~is_next[rows]
        first, last = rows[is_first], rows[np.roll(is_first, -1)]
        runs.append([np.repeat(sectors, len(first)), *np.tile([first, last], len(sectors))])
    sector, first, last = np.hstack(runs)
    order = np.argsort(sector * len(points.draw) + first)
    first, last = first[order], last[order]
    minute = points.minute
    return Stays(
        sector[order], points.draw[first], points.future[first], minute[first], minute[last]
    )
