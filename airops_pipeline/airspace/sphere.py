"""Great circles, on a sphere with 60 NM to the degree. Positions and tracks are in degrees."""

import numpy as np

from airops_pipeline.arrays import Floats

NM_PER_DEGREE = 60


def near(longitude: Floats, meridian: float | Floats) -> Floats:
    """The same longitudes, written within 180 degrees of a meridian."""
    return np.asarray(longitude - 360 * np.rint((longitude - meridian) / 360))


def distance_nm(longitude: Floats, latitude: Floats, to_east: Floats, to_north: Floats) -> Floats:
    start, end, turn = np.radians([latitude, to_north, to_east - longitude])
    haversine = np.sin((end - start) / 2) ** 2 + np.cos(start) * np.cos(end) * np.sin(turn / 2) ** 2
    return np.asarray(2 * NM_PER_DEGREE * np.degrees(np.arcsin(np.sqrt(haversine.clip(0, 1)))))


def along(start: Floats, end: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    """Longitude, latitude and track at a share of the way. Both ends are (2, rows)."""
    first, last = _unit_vectors(start), _unit_vectors(end)
    angle = np.radians(distance_nm(*start, *end) / NM_PER_DEGREE).clip(1e-9)
    x, y, z = (first * np.sin((1 - share) * angle) + last * np.sin(share * angle)) / np.sin(angle)
    dx, dy, dz = last * np.cos(share * angle) - first * np.cos((1 - share) * angle)
    longitude, latitude, track = np.degrees(
        [np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)), np.arctan2(x * dy - y * dx, dz)]
    )
    return longitude, latitude, track % 360


def _unit_vectors(positions: Floats) -> Floats:
    east, north = np.radians(positions)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
