"""The outline of a volume, and a quick, exact test of which positions lie in it."""

from functools import cached_property
from threading import Lock

import numpy as np
import shapely
from numpy.typing import NDArray

from airops_pipeline.arrays import Floats, Ints, Mask

CELLS = 128  # along each side of the grid; about a tenth of them then touch the outline
OUTSIDE, INSIDE, ON_EDGE = 0, 1, 2


def near(longitude: Floats, meridian: float) -> Floats:
    """The same longitudes, written within 180 degrees of a meridian."""
    return np.asarray(longitude - 360 * np.rint((longitude - meridian) / 360))


def unwrapped(polygon: shapely.Polygon, meridian: float) -> shapely.Polygon:
    """The polygon in one piece beside a meridian, even if it was drawn across the 180th."""

    def ring(line: shapely.LinearRing) -> Floats:
        points: Floats = shapely.get_coordinates(line)
        turns = np.rint(np.diff(points[:, 0], prepend=points[0, 0]) / 360).cumsum()
        points[:, 0] -= 360 * (turns + np.rint((points[0, 0] - meridian) / 360))
        return points

    west, _, east, _ = polygon.bounds
    if east - west == 360 and not shapely.Polygon(ring(polygon.exterior)).is_valid:
        return polygon  # it really does go round the world
    return shapely.Polygon(ring(polygon.exterior), [ring(hole) for hole in polygon.interiors])


class Area:
    """Polygons in degrees. Holes and the outline itself are outside."""

    def __init__(self, polygons: list[shapely.Polygon]) -> None:
        meridian = polygons[0].exterior.coords[0][0]
        pieces = [unwrapped(polygon, meridian) for polygon in polygons]
        # Published outlines often cross themselves by a hair, which a union would refuse.
        valid = shapely.make_valid(pieces, method="structure", keep_collapsed=False)
        self.shape = shapely.union_all(valid)
        shapely.prepare(self.shape)
        self._lock = Lock()  # GEOS lets only one thread at a time use a prepared shape
        self.west, self.south, self.east, self.north = self.shape.bounds
        self._outline = self.shape.boundary
        self.meridian = (self.west + self.east) / 2

    def contains(self, longitude: Floats, latitude: Floats) -> Mask:
        """A grid answers for most positions, and the polygon for those near its outline."""
        longitude = near(longitude, self.meridian)
        kind = self._grid.take(self._cell(longitude, latitude))
        inside: Mask = kind == INSIDE
        unsure = np.flatnonzero(kind == ON_EDGE)
        inside[unsure] = self._exactly(longitude[unsure], latitude[unsure])
        return inside

    def _exactly(self, longitude: Floats, latitude: Floats) -> Mask:
        with self._lock:
            return np.asarray(shapely.contains_xy(self.shape, longitude, latitude))

    def _cell(self, longitude: Floats, latitude: Floats) -> Ints:
        """The flat index in the grid, which has a rim of one cell for all that lies beyond."""

        def step(values: Floats, low: float, high: float) -> Ints:
            # The far bound must fall short of the rim, as the near one does.
            scale = (CELLS - 1) / (high - low)
            return np.clip((values - low) * scale + 1.5, 0, CELLS + 1).astype(np.intp)

        row = step(latitude, self.south, self.north)
        return row * (CELLS + 2) + step(longitude, self.west, self.east)

    @cached_property
    def _grid(self) -> NDArray[np.uint8]:
        across = np.linspace(self.west, self.east, CELLS)
        along = np.linspace(self.south, self.north, CELLS)
        centres = self._exactly(across[None], along[:, None])
        grid = np.pad(centres.astype(np.uint8), 1, constant_values=OUTSIDE).ravel()
        # Points of the outline lie at most a cell apart, so the cells that it cuts are all within
        # half a cell of one of them.
        width, height = across[1] - across[0], along[1] - along[0]
        in_cells = shapely.transform(self._outline, lambda xy: xy / [width, height])
        x, y = shapely.get_coordinates(shapely.segmentize(in_cells, 0.9)).T
        for east in (-0.49, 0.49):
            for north in (-0.49, 0.49):
                grid[self._cell((x + east) * width, (y + north) * height)] = ON_EDGE
        return grid
