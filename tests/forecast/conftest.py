"""Flights along the equator at a degree every ten minutes, through sectors a degree wide."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

import polars as pl
import pytest
import shapely

from airops_pipeline.api import AirOps
from airops_pipeline.ingest import recipes
from airops_pipeline.ingest.deliveries import inbox
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
SECTORS = {"A": (2, 3, 300, 360), "UP": (2, 3, 360, 460), "B": (3, 4, 300, 460)}
MERGED = '[airspace.merged]\nAB = ["A", "B"]\nALL = ["AB", "UP"]\n'


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def flight(callsign, start, *, minutes=range(61), altitude=35000.0, north=0.0, pace=1.0):
    """It is in A from 21 to 30 minutes after its start, and in B for the next ten."""
    rows = [(at(start + m * pace), m / 10 - 0.05) for m in minutes]
    return pl.DataFrame(rows, ["timestamp", "longitude"], orient="row").with_columns(
        callsign=pl.lit(callsign), latitude=north, altitude=altitude
    )


def plan(callsign, start, **options):
    return flight(callsign, start, minutes=[0, 30, 60], **options)


def history(count=30, *, delay=0, **flown):
    """Tracks and plans of flights that have all landed by noon."""
    starts = {f"OLD{n}": -120 - 7 * n for n in range(count)}
    tracks = [flight(name, start + delay, **flown) for name, start in starts.items()]
    return tracks, [plan(name, start) for name, start in starts.items()]


def series(rows, sector, column="aircraft"):
    """By minutes after noon."""
    own = rows.filter(sector=sector)
    return dict(zip((own["minute"] - NOON).dt.total_minutes(), own[column], strict=True))


@pytest.fixture
def centre(make_home):
    """Make a home whose tracks and plans are loaded."""
    numbers = count()

    def make(tracks=(), plans=(), settings="", east=0):
        features = [
            {
                "properties": {"name": name, "min_fl": floor, "max_fl": ceiling},
                "geometry": shapely.box(
                    wrapped(w + east), -0.5, wrapped(e + east), 0.5
                ).__geo_interface__,
            }
            for name, (w, e, floor, ceiling) in SECTORS.items()
        ]
        files = {"sectors.json": json.dumps({"type": "FeatureCollection", "features": features})}
        for kind, frames in (("tracks", tracks), ("plans", plans)):
            if len(frames):
                rows = pl.concat(frames).with_columns(wrapped(pl.col("longitude") + east))
                files[f"inbox/{kind}/all.csv"] = rows.write_csv()
        toml = f'[airspace]\nsectors = "sectors.json"\n{MERGED}{settings}'
        home = make_home(toml, files, f"home{next(numbers)}")
        inbox.receive(home)
        for recipe in (recipes.tracks, recipes.plans):
            refresh(Warehouse(home), recipe(home))
        return AirOps(home.root)

    return make


def wrapped(longitude):
    return (longitude + 180) % 360 - 180
