"""Where and when the receivers could see, as far as the paths themselves show it.

No traffic in a sector is a zero only if aircraft would have been heard there. That takes three
things: the sector lies within the cover, its patch of the cover is being heard, and no part of
it has fallen silent. Levels play no part, so an empty band under a busy one is a zero.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from airops_pipeline.airspace import cells
from airops_pipeline.airspace.area import Outline, samples_of
from airops_pipeline.airspace.containment import rows_over
from airops_pipeline.airspace.outages import outages
from airops_pipeline.airspace.paths import MINUTE_US
from airops_pipeline.airspace.sectors import Volume, outlines
from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.warehouse.table import TIME

BLOCK_CELLS = (1, 2, 4)  # a silence is tested on several scales: the wider, the sooner it shows
LOST_SHARE = 0.2  # of a sector's traffic; with more of it out of sight, a minute is unknown
FEWEST_LOST = 3  # one or two aircraft that fall silent are their transponders' fault
EDGE_PATH_ENDS = 20  # where so many paths begin or end, the cover may end too
COVERED_SHARE = 1 / 3  # of a sector at the edge of the cover; even a busy one has empty corners

SEEN = pl.Schema({"sector": pl.String(), "minute": TIME})


def seen_minutes(states: pl.DataFrame, volumes: list[Volume]) -> pl.DataFrame:
    """Each `sector` and `minute` whose traffic these snapshots show, in that order."""
    if states.is_empty() or not volumes:
        return SEEN.to_frame()
    cover, by_sector = Cover(states), outlines(volumes)
    over = rows_over(set(by_sector.values()), cover.position)
    seen = {outline: cover.seen(outline, rows) for outline, rows in over.items()}
    minutes = [seen[outline] for outline in by_sector.values()]
    return pl.DataFrame(
        {
            "sector": pl.Series(list(by_sector)).gather(
                np.repeat(np.arange(len(minutes)), [len(own) for own in minutes])
            ),
            "minute": pl.Series(np.concatenate(minutes) * MINUTE_US).cast(TIME),
        }
    )


class Cover:
    """The cells in which aircraft were heard, and when. Its rows are snapshots, path by path."""

    def __init__(self, states: pl.DataFrame) -> None:
        step = states["step"].to_numpy()
        by_step = np.full(step.max() + 1, -1)
        by_step[step] = np.arange(len(step))
        order = by_step[by_step >= 0]
        self.position = np.stack([states[n].to_numpy()[order] for n in ("longitude", "latitude")])
        minute = states["minute"].dt.epoch("us").to_numpy()[order] // MINUTE_US
        self.first_minute = minute.min()
        self.minute = minute - self.first_minute
        self.is_heard = ~states["unheard"].to_numpy()[order]
        self.begins = np.diff(step[order], prepend=-2) > 1
        self.load = np.bincount(self.minute, self.is_heard)

        cell = cells.cell_of(*self.position)
        self.cells = np.unique(cell[self.is_heard])
        self.cell = cells.find(cell, self.cells)  # -1 only for rows that are unheard
        self.patch = cells.patches(self.cells)
        self.is_end = self.begins | np.roll(self.begins, -1)
        self.ends = np.bincount(self.cell[self.is_end & self.is_heard], minlength=len(self.cells))
        self.is_live = self._live_patches()
        self.is_out = self._cell_outages()

    def seen(self, outline: Outline, rows: Ints) -> Ints:
        """The minutes since 1970 in which an outline was seen, given the rows that are over it."""
        heard = rows[self.is_heard[rows]]
        footprint = _footprint(outline)
        if not self.reaches(footprint, heard):
            return np.array([], np.intp)
        nearby = np.r_[self._among(footprint.surroundings), self.cell[heard]]
        is_seen = self.is_live[np.bincount(self.patch[nearby], minlength=len(self.is_live)) > 0]
        is_seen = is_seen.any(axis=0) & ~self._is_lost(rows, heard)
        return np.asarray(np.flatnonzero(is_seen) + self.first_minute)

    def reaches(self, footprint: "Footprint", heard: Ints) -> bool:
        """Whether enough of a footprint lies in the cover, given the rows heard over it."""
        if len(heard):
            is_near = (cells.find(cells.around(footprint.cells), self.cells) >= 0).any(axis=1)
            is_at_edge = self.is_end[heard].sum() >= EDGE_PATH_ENDS
            return bool(not is_at_edge or footprint.shares @ is_near >= COVERED_SHARE)
        nearby = self._among(footprint.surroundings)
        is_crossed = cells.find(footprint.cells, self.cells) >= 0
        is_at_edge = self.ends[nearby].sum() >= FEWEST_LOST * 2
        return bool(len(nearby) and (not is_at_edge or footprint.shares @ is_crossed > 0.99))

    def _among(self, some: Ints) -> Ints:
        at = cells.find(some, self.cells)
        return at[at >= 0]

    def _live_patches(self) -> Mask:
        """Whether anybody is heard in each patch of the cover, (patches, minutes)."""
        is_live = np.zeros((self.patch.max() + 1, len(self.load)), bool)
        is_live[self.patch[self.cell[self.is_heard]], self.minute[self.is_heard]] = True
        return is_live

    def _cell_outages(self) -> dict[int, Mask]:
        """The minutes of outage, for each cell that has any."""
        cell, minute, begins = (v[self.is_heard] for v in (self.cell, self.minute, self.begins))
        is_out: dict[int, Mask] = defaultdict(lambda: np.zeros(len(self.load), bool))
        for size in BLOCK_CELLS:
            blocks = cells.block_of(self.cells, size)
            block = blocks[cell]
            is_new = begins | (np.diff(block, prepend=-1) != 0)
            for silent, first, end in zip(*outages(block, minute, is_new, self.load), strict=True):
                for own in np.flatnonzero(blocks == silent):
                    is_out[own][first:end] = True
        return dict(is_out)

    def _is_lost(self, rows: Ints, heard: Ints) -> Mask:
        """For each minute, whether much of the traffic over an outline was out of sight."""
        minutes = len(self.load)
        unheard = np.bincount(self.minute[rows], ~self.is_heard[rows], minutes)
        flying = np.bincount(self.minute[rows], minlength=minutes)
        is_lost: Mask = (unheard >= FEWEST_LOST) & (unheard > LOST_SHARE * flying)
        if not len(heard):
            return is_lost
        is_new = self.begins[heard] | (np.diff(heard, prepend=-2) > 1)
        _, firsts, ends = outages(np.zeros_like(heard), self.minute[heard], is_new, self.load)
        for first, end in zip(firsts, ends, strict=True):
            is_lost[first:end] = True
        shares = np.bincount(self.cell[heard], minlength=len(self.cells)) / len(heard)
        lost = sum(shares[c] * self.is_out[c] for c in np.flatnonzero(shares) if c in self.is_out)
        return is_lost | (lost > LOST_SHARE)


@dataclass(frozen=True)
class Footprint:
    """The cells under an outline."""

    cells: Ints
    shares: Floats  # of the outline's area, in each of them
    surroundings: Ints  # those cells and their neighbours

    @classmethod
    def of(cls, samples: Floats) -> "Footprint":
        """From longitudes and latitudes that are spread evenly over the outline."""
        under, count = np.unique(cells.cell_of(*samples), return_counts=True)
        return cls(under, count / count.sum(), np.unique(cells.around(under)))


@lru_cache(4096)
def _footprint(outline: Outline) -> Footprint:
    return Footprint.of(samples_of(outline))
