"""Sectors, read from GeoJSON. Features that share a name are the volumes of one sector."""

import json
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import shapely
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from airops_pipeline.airspace.area import Area, Outline
from airops_pipeline.arrays import Floats, Mask
from airops_pipeline.errors import AirOpsError
from airops_pipeline.files import open_named
from airops_pipeline.home import Home

FEET_PER_FLIGHT_LEVEL = 100
HIGHEST_FLIGHT_LEVEL = 9999  # "unlimited" is written 999 or 9999; anything higher is in feet
DATE_HINT = "write a day, such as 2024-01-25"


class Extent(BaseModel):
    """A feature's properties. Both dates are UTC days, and both are included."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    name: str = Field(min_length=1)
    min_fl: float
    max_fl: float
    valid_from: date = date.min
    valid_to: date = date.max

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_fl >= self.max_fl:
            raise ValueError("min_fl must be below max_fl")
        if self.max_fl > HIGHEST_FLIGHT_LEVEL:
            raise ValueError("min_fl and max_fl are flight levels, in hundreds of feet")
        if self.valid_from > self.valid_to:
            raise ValueError("valid_from must not be after valid_to")
        return self


@dataclass(frozen=True)
class Volume:
    """Inside means in the area, and floor <= altitude < ceiling."""

    sector: str
    area: Area  # the very same object for volumes with one outline, which is then tested once
    floor_ft: float
    ceiling_ft: float
    valid_from: date = date.min
    valid_to: date = date.max

    def meets(self, from_ft: Floats, to_ft: Floats) -> Mask:
        """Whether each change of altitude is within the levels at some point."""
        is_high_enough = (from_ft >= self.floor_ft) | (to_ft >= self.floor_ft)
        return is_high_enough & ((from_ft < self.ceiling_ft) | (to_ft < self.ceiling_ft))


def volumes_of(home: Home) -> list[Volume]:
    """The volumes of the home's sectors; none if it names no file."""
    path = home.settings.airspace.sectors
    return [] if path is None else read_volumes(home.resolve(path))


def valid_on(volumes: list[Volume], day: date) -> list[Volume]:
    return [volume for volume in volumes if volume.valid_from <= day <= volume.valid_to]


def sector_names(volumes: list[Volume]) -> list[str]:
    return sorted({volume.sector for volume in volumes})


def outlines(volumes: list[Volume]) -> dict[str, Outline]:
    """The areas of each sector, in order of name."""
    areas = defaultdict(set)
    for volume in volumes:
        areas[volume.sector].add(volume.area)
    return {name: frozenset(areas[name]) for name in sorted(areas)}


def read_volumes(path: Path) -> list[Volume]:
    pieces: dict[Extent, list[shapely.Polygon]] = defaultdict(list)
    for number, feature in enumerate(_features(path), 1):
        try:
            pieces[_extent(feature)] += _polygons(feature)
        except ValueError as error:
            raise AirOpsError(f"Mend feature {number} of {path}: {error}.") from None

    areas: dict[tuple[bytes, ...], Area] = {}
    volumes = []
    for extent, polygons in pieces.items():
        outline = tuple(shapely.to_wkb(polygons))
        if outline not in areas:
            areas[outline] = Area(polygons)
        if areas[outline].shape.is_empty:
            raise AirOpsError(f"Mend sector {extent.name} of {path}: its outline has no area.")
        floor, ceiling = (FEET_PER_FLIGHT_LEVEL * fl for fl in (extent.min_fl, extent.max_fl))
        volumes.append(
            Volume(extent.name, areas[outline], floor, ceiling, extent.valid_from, extent.valid_to)
        )
    return volumes


def _features(path: Path) -> list[dict[str, Any]]:
    try:
        with open_named(path) as file:
            document = json.load(file)
    except ValueError as error:
        raise AirOpsError(f"{path} is not JSON ({error}). Save it as GeoJSON, in UTF-8.") from None
    match document:
        case {"type": "Feature"}:
            return [document]
        case {"features": [_, *_] as features} if all(isinstance(f, dict) for f in features):
            return list(features)
    raise AirOpsError(f"{path} holds no sectors. It must be a GeoJSON FeatureCollection.")


def _extent(feature: dict[str, Any]) -> Extent:
    properties = feature.get("properties")
    # A GIS writes names in capitals, and an empty field as null or "".
    given = {
        key.strip().lower(): value
        for key, value in (properties if isinstance(properties, dict) else {}).items()
        if value not in (None, "")
    }
    try:
        return Extent.model_validate(given)
    except ValidationError as error:
        faults = [
            ": ".join(
                [*map(str, fault["loc"]), DATE_HINT if "date" in fault["type"] else fault["msg"]]
            )
            for fault in error.errors()
        ]
        raise ValueError("; ".join(faults)) from None


def _polygons(feature: dict[str, Any]) -> list[shapely.Polygon]:
    shape = shapely.from_geojson(json.dumps(feature.get("geometry")), on_invalid="ignore")
    if not isinstance(shape, shapely.Polygon | shapely.MultiPolygon) or shape.is_empty:
        raise ValueError("its geometry must be a Polygon or MultiPolygon with closed rings")
    west, south, east, north = shape.bounds
    if max(-south, north) > 90 or max(-west, east) > 360:
        raise ValueError("its coordinates must be longitude then latitude, in degrees (WGS 84)")
    return [part for part in shapely.get_parts(shapely.force_2d(shape)) if not part.is_empty]
