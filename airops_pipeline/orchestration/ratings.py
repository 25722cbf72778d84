"""Ingest knows nothing of sectors, so the ratings are handed their names here."""

from airops_pipeline.airspace.sectors import sector_names
from airops_pipeline.complexity.usable import readable_volumes
from airops_pipeline.home import Home
from airops_pipeline.ingest import recipes
from airops_pipeline.warehouse.recipe import Recipe


def ratings(home: Home) -> Recipe:
    return recipes.ratings(home, sector_names(readable_volumes(home)))
