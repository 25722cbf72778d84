"""What a day's tracks show of each sector, so that the two can be checked against each other."""

from datetime import date

import numpy as np
import polars as pl
import shapely

from airops_pipeline.airspace.containment import rows_over
from airops_pipeline.airspace.sectors import Volume, outlines
from airops_pipeline.warehouse.tables.airspace import SECTOR_COVERAGE

CORNER_DECIMALS = 3  # of a degree; neighbours' corners agree within about 100 m


def sector_coverage(
    day: date,
    reports: pl.DataFrame,
    states: pl.DataFrame,
    factors: pl.DataFrame,
    volumes: list[Volume],
) -> pl.DataFrame:
    """A row for each sector, from one day's reports, snapshots and factors."""
    by_sector = outlines(volumes)
    if not by_sector or (reports.is_empty() and states.is_empty()):
        return SECTOR_COVERAGE.empty()

    def aircraft_over(rows: pl.DataFrame, east: str, north: str) -> list[int]:
        position = np.stack([rows[east].to_numpy(), rows[north].to_numpy()])
        over = rows_over(set(by_sector.values()), position)
        counts = {outline: rows["aircraft"][own].n_unique() for outline, own in over.items()}
        return [counts[outline] for outline in by_sector.values()]

    no_altitude = reports.filter(~pl.col("onground"), pl.col("altitude").is_null())
    never_placed = no_altitude.join(states, "aircraft", "anti")
    rows = pl.DataFrame(
        {
            "sector": list(by_sector),
            "day": day,
            "aircraft_over": aircraft_over(states, "longitude", "latitude"),
            "aircraft_without_altitude": aircraft_over(never_placed, "longitude", "latitude"),
            "aircraft_if_swapped": aircraft_over(states, "latitude", "longitude"),
        }
    )
    seen = factors.group_by("sector").len("seen_minutes")
    return rows.join(seen, "sector", "left", maintain_order="left").fill_null(0)


def swapped_sectors(totals: pl.DataFrame, volumes: list[Volume]) -> list[str]:
    """The sectors that have traffic only if latitude and longitude are swapped.

    `totals` is `sector_coverage` summed by sector. A sector that hangs together with one that
    has traffic is where it belongs: on a map of the world, Somalia's mirror image is in the Alps.
    """
    is_empty = pl.col("aircraft_over") + pl.col("aircraft_without_altitude") == 0
    is_suspect = is_empty & (pl.col("aircraft_if_swapped") > 0)
    if totals.filter(is_suspect).is_empty():
        return []
    grouped = totals.join(_neighbourhoods(volumes), "sector")
    return (
        grouped.filter(is_suspect, is_empty.all().over("neighbourhood"))["sector"].sort().to_list()
    )


def _neighbourhoods(volumes: list[Volume]) -> pl.DataFrame:
    """A number for each sector, which is the same for all that are linked by shared corners."""
    from scipy.sparse import coo_array  # slow to import, and seldom needed
    from scipy.sparse.csgraph import connected_components

    corners, volume = shapely.get_coordinates([v.area.shape for v in volumes], return_index=True)
    names, sector = np.unique([v.sector for v in volumes], return_inverse=True)
    _, corner = np.unique(corners.round(CORNER_DECIMALS), axis=0, return_inverse=True)
    has_corner = coo_array((np.ones(len(corner)), (sector[volume], corner))).tocsr()
    _, neighbourhood = connected_components(has_corner @ has_corner.T, directed=False)
    return pl.DataFrame({"sector": names, "neighbourhood": neighbourhood})
