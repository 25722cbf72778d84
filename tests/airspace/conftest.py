import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from airops_pipeline.airspace import hindsight, recipes
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.airspace import OPENING_SCHEME
from airops_pipeline.warehouse.tables.ingest import TRACKS


class Sky:
    """Builds homes of sectors and clean tracks."""

    noon = datetime(2024, 3, 5, 12, tzinfo=UTC)

    def __init__(self, make_home):
        self.make_home, self.homes = make_home, 0

    @staticmethod
    def ring(west, south, east, north):
        return [[west, south], [east, south], [east, north], [west, north], [west, south]]

    def sector(self, name="A", rings=None, **properties):
        return {
            "type": "Feature",
            "properties": {"name": name, "min_fl": 300, "max_fl": 400, **properties},
            "geometry": {"type": "Polygon", "coordinates": rings or [self.ring(-1, -1, 1, 1)]},
        }

    def flight(self, aircraft, seconds=(0,), start=None, **state):
        """Reports at some seconds after the start. A state is one value, or one for each."""
        usual = {
            "callsign": aircraft.upper(),
            "icao24": aircraft,
            "longitude": 0.0,
            "latitude": 0.0,
            "altitude": 35000.0,
            "groundspeed": 450.0,
            "track": 90.0,
            "vertical_rate": 0.0,
            "onground": False,
        }
        moments = [(start or self.noon) + timedelta(seconds=float(s)) for s in seconds]
        columns = {"timestamp": moments, "aircraft": aircraft, **usual, **state}
        return TRACKS.conform(pl.DataFrame(columns, strict=False))

    def scatter(self, seed, aircraft=40, longitude=0.0):
        """Ten minutes of unrelated reports, in and around the usual sector."""
        rng = np.random.default_rng(seed)
        return [
            self.flight(
                f"a{number}",
                np.cumsum(rng.integers(40, 61, 12)) - 40,
                longitude=(rng.uniform(-2, 2, 12) + longitude + 180) % 360 - 180,
                latitude=rng.uniform(-2, 2, 12),
                altitude=rng.uniform(28000, 42000, 12),
                groundspeed=rng.uniform(200, 520, 12),
                track=rng.uniform(0, 360, 12),
                vertical_rate=rng.choice([0, 250, -400, 500, -1800, 2500], 12),
            )
            for number in range(aircraft)
        ]

    def run(self, flights, sectors=None, settings=""):
        self.homes += 1
        collection = {"type": "FeatureCollection", "features": sectors or [self.sector()]}
        home = self.make_home(
            f'[airspace]\nsectors = "sectors.geojson"\n{settings}',
            {"sectors.geojson": json.dumps(collection)},
            name=f"home{self.homes}",
        )
        warehouse = Warehouse(home)
        self.add(warehouse, flights)
        return warehouse

    @staticmethod
    def scheme(warehouse):
        refresh(warehouse, hindsight.opening_scheme(warehouse.home))
        return warehouse.read(OPENING_SCHEME)

    @staticmethod
    def add(warehouse, flights):
        """Replace the days of these flights, and return the days that each recipe recomputed."""
        tracks = pl.concat([TRACKS.empty(), *flights]).sort("aircraft", "timestamp")
        for (day,), rows in tracks.group_by(pl.col("timestamp").dt.date()):
            warehouse.write(TRACKS, ALL, day, rows)
        both = (recipes.complexity_factors, recipes.sector_counts)
        return [refresh(warehouse, recipe(warehouse.home)) for recipe in both]


@pytest.fixture
def sky(make_home):
    return Sky(make_home)
