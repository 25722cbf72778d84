"""A world-wide grid, on which the receivers' cover is worked out. A cell is one number."""

import numpy as np

from airops_pipeline.arrays import Floats, Ints

CELL_DEGREES = 0.5  # 30 NM from south to north: four minutes of flight
COLUMNS = round(360 / CELL_DEGREES)


def cell_of(longitude: Floats, latitude: Floats, degrees: float = CELL_DEGREES) -> Ints:
    """Cells of another size can be `numbered` and found, but have no blocks or neighbours."""
    row, columns = np.floor((latitude + 90) / degrees).astype(np.intp), round(360 / degrees)
    return row * columns + np.floor(longitude / degrees).astype(np.intp) % columns


def numbered(cells: Ints) -> tuple[Ints, Ints]:
    """The different cells in order, and where each of those given is among them."""
    offset = cells - cells.min()
    is_there = np.bincount(offset) > 0
    return np.flatnonzero(is_there) + cells.min(), (np.cumsum(is_there) - 1)[offset]


def block_of(cells: Ints, size: int) -> Ints:
    """The square of `size` by `size` cells that each lies in, named by its first cell."""
    row, column = np.divmod(cells, COLUMNS)
    return np.asarray(row // size * size * COLUMNS + column // size * size)


def around(cells: Ints) -> Ints:
    """Each cell and its eight neighbours, (cells, 9)."""
    row, column = np.divmod(cells[:, None], COLUMNS)
    north, east = np.mgrid[-1:2, -1:2].reshape(2, 9)
    return np.asarray((row + north) * COLUMNS + (column + east) % COLUMNS)


def find(cells: Ints, among: Ints) -> Ints:
    """Where each cell is among some sorted ones; -1 if it is not."""
    at = np.searchsorted(among, cells).clip(max=len(among) - 1)
    return np.where(among[at] == cells, at, -1)


def patches(cells: Ints) -> Ints:
    """For some sorted cells, a number from 0 that is the same for all that hang together."""
    neighbours = find(around(cells), cells)
    first = np.arange(len(cells))  # the first cell that each is known to hang together with
    neighbours = np.where(neighbours >= 0, neighbours, first[:, None])
    while ((lowest := first[neighbours].min(axis=1)) < first).any():
        first = lowest[lowest]
    return numbered(first)[1]
