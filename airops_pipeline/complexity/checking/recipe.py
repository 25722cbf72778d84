"""How `rating_faults` is kept up to date."""

from datetime import date

import polars as pl

from airops_pipeline.complexity.checking.faults import find_faults
from airops_pipeline.complexity.checking.load import LOAD_FACTORS, LoadHistory
from airops_pipeline.complexity.checking.zones import local_zone, offset_minutes, zone_with
from airops_pipeline.complexity.usable import KEY, readable_volumes, with_factors
from airops_pipeline.home import Home
from airops_pipeline.warehouse.recipe import Recipe, around, fingerprint
from airops_pipeline.warehouse.store import ALL, WHOLE, Warehouse
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from airops_pipeline.warehouse.tables.complexity import RATING_FAULTS, SHIFTED
from airops_pipeline.warehouse.tables.ingest import DELIVERIES, RATINGS

NEARBY_DAYS = 2  # either way: as far as the longest shift can reach


def rating_faults(home: Home) -> Recipe:
    """`rating_faults`. Reads `ratings`, `complexity_factors` and `deliveries`."""
    warehouse = Warehouse(home)

    def nearby_factors() -> dict[date, str]:
        rated, factors = warehouse.digests(RATINGS), warehouse.digests(COMPLEXITY_FACTORS)
        days = {near for day in rated for near in around(day, NEARBY_DAYS, NEARBY_DAYS)}
        return {day: digest for day, digest in factors.items() if day in days}

    def fingerprints() -> dict[date, str]:
        if not (factors := nearby_factors()):
            return {}
        ratings = warehouse.digests(RATINGS)
        return {WHOLE: fingerprint([*ratings.items()], [*factors.items()], _files(home).rows())}

    def compute(_: date) -> list[pl.DataFrame]:
        ratings = warehouse.read(RATINGS, ALL)
        factors = warehouse.read(
            COMPLEXITY_FACTORS,
            ALL,
            nearby_factors(),
            columns=[*KEY, *LOAD_FACTORS],
            where=pl.col("sector").is_in(ratings["sector"].unique().implode()),
        )
        if factors.is_empty():
            return [RATING_FAULTS.empty()]
        ratings = with_factors(warehouse, ratings, "left")
        volumes = readable_volumes(home)
        zones = ["UTC", local_zone(volumes)] if volumes else ["UTC"]
        ratings = ratings.join(_files(home), "delivery", "left", maintain_order="left")
        return [_faults(ratings, LoadHistory(factors), zones)]

    return Recipe((RATING_FAULTS,), ALL, fingerprints, compute)


def _files(home: Home) -> pl.DataFrame:
    """Each delivery of ratings, its `file`, and the `zone` in which that is read now."""
    is_ratings = pl.col("kind") == "ratings"
    files = Warehouse(home).read(DELIVERIES, columns=["delivery", "file"], where=is_ratings)
    zones = [home.settings.ingest.rule_for(file).timezone or "UTC" for file in files["file"]]
    return files.with_columns(zone=pl.Series(zones, dtype=pl.String)).unique(
        "delivery", maintain_order=True
    )


def _faults(ratings: pl.DataFrame, history: LoadHistory, zones: list[str]) -> pl.DataFrame:
    in_own_zone = (
        pl.when(zone=zone).then(offset_minutes(zone))
        for zone in ratings["zone"].drop_nulls().unique()
    )
    ratings = ratings.with_columns(offset=pl.coalesce(*in_own_zone, 0))
    zone_shifts = ratings.select(
        (pl.col("offset") - offset_minutes(zone)).alias(str(place))
        for place, zone in enumerate(zones)
    )
    faults = find_faults(ratings, history, zone_shifts.to_numpy())

    # A rule can give a zone only to a whole file.
    cures = {}
    for (file,), shifted in faults.filter(fault=SHIFTED).drop_nulls("file").group_by("file"):
        if shifted.height == ratings.filter(file=file).height:
            right = shifted.select("minute", offset=pl.col("offset") - pl.col("shift_minutes"))
            cures[file] = zone_with(right, zones)
    timezone = pl.col("file").replace_strict(cures, default=None, return_dtype=pl.String)
    return faults.with_columns(timezone=timezone)
