"""How much airspace sectors have in common, and so which of them can be open together."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import shapely
from shapely.affinity import translate

from airops_pipeline.airspace.sectors import Volume
from airops_pipeline.settings.airspace import AirspaceSettings

SLIVER_SHARE = 0.1  # of a sector's volume; neighbours that were drawn separately overlap by less


def openable(volumes: list[Volume], settings: AirspaceSettings) -> dict[str, frozenset[str]]:
    """The sectors that an opening scheme chooses from, with their parts; none without merges.

    `volumes` are those of one day. A sector that is in no merge is always open, unless it overlaps
    those that are, or one before it in the file: it is then another cut of the same airspace.
    """
    in_use: dict[str, list[Volume]] = defaultdict(list)
    for volume in volumes:
        if not settings.is_proposed(volume.sector):
            in_use[volume.sector].append(volume)
    merged = {
        name: settings.parts_of(name).intersection(in_use)
        for name in in_use
        if name in settings.merged
    }
    if not merged:
        return {}
    parts = set().union(*merged.values())
    for name in in_use:
        if name not in parts and name not in merged:
            taken = [volume for part in parts for volume in in_use[part]]
            if shared_volume(in_use[name], taken) <= SLIVER_SHARE:
                parts.add(name)
    # Where a part is not valid on the day, a merge may be left with nothing to merge.
    real_merges = {name: own for name, own in merged.items() if len(own) > 1}
    return {part: frozenset([part]) for part in parts} | real_merges


def shared_volume(sector: Sequence[Volume], others: Sequence[Volume]) -> float:
    """The share of a sector's volume that lies in some other volumes."""
    meridian, whole, shared = sector[0].area.meridian, 0.0, 0.0
    for floor, ceiling in layers([*sector, *others]):
        own = area_at(sector, (floor + ceiling) / 2, meridian)
        if not own.is_empty:
            theirs = area_at(others, (floor + ceiling) / 2, meridian)
            whole += own.area * (ceiling - floor)
            shared += own.intersection(theirs).area * (ceiling - floor)
    return shared / whole


def layers(volumes: Sequence[Volume]) -> list[tuple[int, int]]:
    """The floors and ceilings, in ft, between which none of these volumes begins or ends."""
    heights = {round(ft) for one in volumes for ft in (one.floor_ft, one.ceiling_ft)}
    return list(pairwise(sorted(heights)))


def area_at(volumes: Sequence[Volume], height_ft: float, meridian: float) -> shapely.Geometry:
    """What some volumes cover at one height, drawn beside a meridian."""
    areas = {one.area for one in volumes if one.floor_ft <= height_ft < one.ceiling_ft}
    return shapely.union_all(
        [translate(area.shape, 360 * round((meridian - area.meridian) / 360)) for area in areas]
    )
