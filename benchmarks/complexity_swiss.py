"""The Swiss traffic and ratings, as the complexity benchmarks use them."""

import shutil

import polars as pl
from threadpoolctl import threadpool_limits

from airops_pipeline.airspace.factors import sector_factors
from airops_pipeline.airspace.paths import paths
from airops_pipeline.airspace.sectors import read_volumes
from airops_pipeline.airspace.snapshots import snapshots
from airops_pipeline.complexity.training import train_on
from airops_pipeline.home import Home
from airops_pipeline.settings.airspace import ComplexitySettings
from benchmarks.common import shared
from benchmarks.factors_speed import SWISS_SECTORS, recorded

KEY = ["sector", "minute"]
RATED_ROWS = 2073  # the minutes up to 16:30; the 990 after them are the test


def read_levels(name):
    path = shared(f"data/switzerland/{name}.csv")
    return pl.read_csv(path, try_parse_dates=True).rename({"time": "minute"})


def band_factors():
    """The factors of the three level bands, by minute."""
    tracks = recorded("switzerland").with_columns(aircraft="icao24", onground=False)
    factors = sector_factors(snapshots(paths(tracks)), read_volumes(shared(SWISS_SECTORS)), 99)
    return factors.filter(pl.col("sector") != "SWISS_ALL").sort("minute", "sector")


def make_home(root, ratings):
    (root / "inbox/tracks").mkdir(parents=True)
    (root / "inbox/ratings").mkdir()
    shutil.copy(shared("data/switzerland/tracks.json.gz"), root / "inbox/tracks")
    shutil.copy(shared(SWISS_SECTORS), root)
    ratings.rename({"minute": "time"}).write_csv(root / "inbox/ratings/ratings.csv")
    (root / "airops.toml").write_text('[airspace]\nsectors = "sectors.geojson"\n')
    return Home(root)


def train_rows(rows, **settings):
    """The product's training, on rows of factors with a `level` and a `rater`."""
    examples = rows.with_columns(trusted=False, reviewed=False)
    with threadpool_limits(1):
        return train_on(examples, ComplexitySettings(**settings))
