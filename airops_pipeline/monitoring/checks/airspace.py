"""Checks of the sectors against the tracks."""

from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks.check import Check, Problem
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import TRACKS


def _idle_tracks(home: Home) -> list[Problem]:
    settings = home.settings
    is_used = settings.airspace.sectors or any(own.layout for own in settings.airports.values())
    if is_used or not Warehouse(home).digests(TRACKS):
        return []
    cure = "In airops.toml, name a sectors file under [airspace], or a layout under an airport."
    return [Problem("tracks", "Nothing is made of the tracks.", cure)]


CHECKS = (Check("in_use", TRACKS, "Sectors or a layout make use of the tracks.", _idle_tracks),)
