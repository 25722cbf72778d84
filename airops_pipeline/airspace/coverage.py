"""Where and when the receivers could see, as far as the paths themselves show it.

No traffic in a sector is a zero only if aircraft would have been heard there. That takes four
things: the sector lies within the cover, its patch of the cover is being heard, no part of it has
fallen silent, and few of its flights were lost in mid-air.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce

import numpy as np
import polars as pl

from airops_pipeline.airspace import cells
from airops_pipeline.airspace.area import Outline, samples_of
from airops_pipeline.airspace.containment import rows_over
from airops_pipeline.airspace.lost_flights import without_losses
from airops_pipeline.airspace.outages import Heard, collapses, load_of, outages
from airops_pipeline.airspace.paths import MINUTE_US
from airops_pipeline.airspace.runs import spread, windows
from airops_pipeline.airspace.sectors import Volume, outlines
from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.warehouse.table import TIME

NEVER = np.zeros(0, np.intp)

BLOCK_CELLS = (1, 2, 4)  # a silence is tested on several scales: the wider, the sooner it shows
LOST_SHARE = 0.2  # of a sector's traffic; with more of it out of sight, a minute is unknown
FEWEST_UNHEARD = 3  # one or two aircraft that fall silent are their transponders' fault
LULL_MINUTES = 15  # for so long before and after an outage, some of its cells are merely empty
HEIGHT_SHARE = 0.95  # an outage has begun once its cells are as good as all silent

FRINGE_ENDS, FRINGE_MINUTES = 6, 3  # paths that stop short of a sector, or so soon within it
FRINGE_SHARE = 0.9  # of such a sector must lie in cells with traffic
EDGE_ENDS = 20  # where so many paths begin or end inside a sector, the cover may end there too
EDGE_SHARE = 0.5  # of such a sector must lie near traffic; even a busy one has empty corners

FLOOR_FLIGHTS = 200  # if none of so many flies lower, the feed probably leaves out all that do
BELOW_FLOOR_FT = 5000  # a band just under the traffic may well be empty


@dataclass(frozen=True)
class Footprint:
    """The cells under an outline."""

    cells: Ints
    shares: Floats  # of the outline's area, in each of them
    surroundings: Ints  # those cells and their neighbours


@dataclass(frozen=True)
class Patch:
    """Cells of the cover that hang together, minute by minute."""

    is_live: Mask  # whether anybody is heard in it
    load: Floats
    is_out: dict[int, Mask]  # for each cell that has an outage


@lru_cache(4096)
def footprint_of(outline: Outline) -> Footprint:
    under, count = np.unique(cells.cell_of(*samples_of(outline)), return_counts=True)
    return Footprint(under, count / count.sum(), np.unique(cells.around(under)))


def seen_minutes(states: pl.DataFrame, volumes: list[Volume]) -> pl.DataFrame:
    """Each `sector` and `minute` whose traffic these snapshots show, in that order.

    A merged sector is seen while all its parts are.
    """
    if states.is_empty() or not volumes:
        return pl.DataFrame(schema={"sector": pl.String, "minute": TIME})
    parts_of: dict[str, set[str]] = defaultdict(set)
    for volume in sorted(volumes, key=lambda volume: volume.sector):
        parts_of[volume.sector].add(volume.part or volume.sector)
    parts = [
        *{replace(volume, sector=volume.part or volume.sector, part=None) for volume in volumes}
    ]
    by_part = outlines(parts)
    cover = Cover(states)
    heard = cover.seen(set(by_part.values()))
    high_enough = {part.sector for part in parts if not cover.lies_above(part)}
    seen = {name: heard[own] if name in high_enough else NEVER for name, own in by_part.items()}
    seen = without_losses(seen, states, parts)
    in_both = partial(np.intersect1d, assume_unique=True)
    minutes = [reduce(in_both, [seen[part] for part in own]) for own in parts_of.values()]
    sector = np.repeat(np.arange(len(minutes)), [len(own) for own in minutes])
    return pl.DataFrame(
        {
            "sector": pl.Series(list(parts_of))[sector],
            "minute": pl.Series(np.concatenate(minutes) * MINUTE_US).cast(TIME),
        }
    )


class Cover:
    """The cells in which some snapshots were heard, and when."""

    def __init__(self, states: pl.DataFrame) -> None:
        step, is_unheard = states["step"].to_numpy(), states["unheard"].to_numpy()
        position = np.stack([states[f"point_{n}"].to_numpy() for n in ("longitude", "latitude")])
        minute = states["minute"].dt.epoch("us").to_numpy() // MINUTE_US
        self.first_minute, self.minutes = minute[0], minute[-1] - minute[0] + 1
        self.unheard_position = position[:, is_unheard]
        self.unheard_minute = minute[is_unheard] - self.first_minute

        row_at_step = np.full(step.max() + 1, -1)
        row_at_step[step[~is_unheard]] = np.flatnonzero(~is_unheard)
        step = np.flatnonzero(row_at_step >= 0)
        rows, appears = row_at_step[step], np.diff(step, prepend=-2) != 1
        self.heard = Heard(minute[rows] - self.first_minute, step, appears, np.roll(appears, -1))
        self.position = position.take(rows, axis=1)

        self.cells, self.cell = cells.numbered(cells.cell_of(*self.position))
        self.patch = cells.patches(self.cells)
        self.is_end = self.heard.appears | self.heard.vanishes
        self.ends = np.bincount(self.cell[self.is_end], minlength=len(self.cells))
        self._patches: dict[int, Patch] = {}

        patch = self.patch[self.cell]
        lowest_ft = np.full(self.patch.max() + 1, np.inf)
        np.minimum.at(lowest_ft, patch, states["altitude"].to_numpy()[rows])
        flights = np.bincount(patch, self.heard.appears)
        self.floor_ft = np.where(flights >= FLOOR_FLIGHTS, lowest_ft - BELOW_FLOOR_FT, -np.inf)

    def lies_above(self, volume: Volume) -> bool:
        """Whether the volume is far below all that is heard, as under a feed of overflights."""
        if volume.ceiling_ft > self.floor_ft.max():
            return False
        nearby = cells.find(footprint_of(frozenset([volume.area])).surroundings, self.cells)
        return bool((volume.ceiling_ft <= self.floor_ft[self.patch[nearby[nearby >= 0]]]).all())

    def seen(self, some: set[Outline]) -> dict[Outline, Ints]:
        """The minutes since 1970 in which each outline was seen."""
        heard, unheard = rows_over(some, self.position), rows_over(some, self.unheard_position)
        return {
            one: np.flatnonzero(self._is_seen(one, heard[one], unheard[one])) + self.first_minute
            for one in some
        }

    def _is_seen(self, outline: Outline, rows: Ints, unheard: Ints) -> Mask:
        """For each minute, given the heard and the unheard rows that lie over the outline."""
        footprint = footprint_of(outline)
        nearby = cells.find(footprint.surroundings, self.cells)
        nearby = nearby[nearby >= 0]
        if not (len(nearby) or len(rows)) or not self._reaches(footprint, nearby, rows):
            return np.zeros(self.minutes, bool)
        numbers = np.flatnonzero(np.bincount(self.patch[np.r_[nearby, self.cell[rows]]]))
        patches = [self._patch(number) for number in numbers.tolist()]
        is_seen: Mask = np.any([patch.is_live for patch in patches], axis=0)
        is_seen &= ~self._is_losing(rows, unheard)
        if len(rows):
            is_seen &= ~self._is_silent(rows, patches) & ~self._has_silent_cells(rows, patches)
        return is_seen

    def _reaches(self, footprint: Footprint, nearby: Ints, rows: Ints) -> bool:
        """Whether enough of a sector lies within the cover.

        Paths that fly across or past it show that it does, however few they are. Where they
        stop, it matters how much of the sector has traffic.
        """
        heard, ends = self.heard.only(rows), self.is_end[rows].sum()
        crossings = 2 * heard.arrives.sum() - heard.appears.sum() - heard.vanishes.sum()
        only_dip_in = len(rows) <= FRINGE_MINUTES * min(ends, crossings)
        if only_dip_in and self.ends[nearby].sum() >= FRINGE_ENDS:
            has_traffic = cells.find(footprint.cells, self.cells) >= 0
            return bool(footprint.shares @ has_traffic >= FRINGE_SHARE)
        if ends >= EDGE_ENDS:
            is_near = (cells.find(cells.around(footprint.cells), self.cells) >= 0).any(axis=1)
            return bool(footprint.shares @ is_near >= EDGE_SHARE)
        return True

    def _is_losing(self, rows: Ints, unheard: Ints) -> Mask:
        """The minutes in which many aircraft over a sector fly on unheard."""
        lost = np.bincount(self.unheard_minute[unheard], minlength=self.minutes)
        flying = lost + np.bincount(self.heard.minute[rows], minlength=self.minutes)
        return (lost >= FEWEST_UNHEARD) & (lost > LOST_SHARE * flying)

    def _is_silent(self, rows: Ints, patches: list[Patch]) -> Mask:
        """The minutes of outage in a sector as a whole."""
        heard, load = self.heard.only(rows), np.sum([patch.load for patch in patches], axis=0)
        is_silent = collapses(heard, self.minutes)
        _, first, end = outages(heard, np.zeros_like(rows), load)
        is_silent[spread(first, end - first)[1]] = True
        return is_silent

    def _has_silent_cells(self, rows: Ints, patches: list[Patch]) -> Mask:
        """The minutes of outage in the cells that carry much of a sector's traffic."""
        shares = np.bincount(self.cell[rows], minlength=len(self.cells)) / len(rows)
        lost = np.zeros(self.minutes)
        for patch in patches:
            for cell, is_out in patch.is_out.items():
                if shares[cell]:
                    lost += shares[cell] * is_out
        nearby = windows(lost, LULL_MINUTES, "edge")
        is_within = nearby.min(axis=1) > LOST_SHARE
        is_at_height = (lost > LOST_SHARE) & (lost >= HEIGHT_SHARE * nearby.max(axis=1))
        return np.asarray(is_within | is_at_height)

    def _patch(self, number: int) -> Patch:
        """Each is judged by its own traffic, and only if a sector lies in it."""
        if number not in self._patches:
            is_own = self.patch == number
            rows = np.flatnonzero(is_own[self.cell])
            heard, load = self.heard.only(rows), load_of(self.heard.minute[rows], self.minutes)
            is_out: dict[int, Mask] = defaultdict(lambda: np.zeros(self.minutes, bool))
            for size in BLOCK_CELLS:
                block = np.full(len(self.cells), -1)
                _, block[is_own] = cells.numbered(cells.block_of(self.cells[is_own], size))
                found = outages(heard, block[self.cell[rows]], load)
                for silent, first, end in zip(*found, strict=True):
                    for cell in np.flatnonzero(block == silent).tolist():
                        is_out[cell][first:end] = True
            is_live = np.bincount(heard.minute, minlength=self.minutes) > 0
            self._patches[number] = Patch(is_live, load, dict(is_out))
        return self._patches[number]
