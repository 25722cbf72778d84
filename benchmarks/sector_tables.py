"""The tables that need no ratings, for Bordeaux and for the whole SO6 day.

python -m benchmarks.sector_tables
"""

import shutil
import tempfile
import time
from pathlib import Path

import polars as pl

from airops_pipeline.airspace import hindsight, recipes
from airops_pipeline.airspace.opening import opening_scheme, period_of
from airops_pipeline.airspace.overlap import openable
from airops_pipeline.airspace.sectors import volumes_of
from airops_pipeline.api import AirOps
from airops_pipeline.home import Home
from benchmarks.common import airops, print_table, shared

STEPS = {
    "Factors, scores, pairs": recipes.complexity_factors,
    "Counts, hot spots": recipes.sector_counts,
    "Opening scheme": hindsight.opening_scheme,
}


def bordeaux(root: Path, merged: bool) -> Home:
    source = shared("data/bordeaux")
    shutil.copytree(source / "inbox/tracks", root / "inbox/tracks", copy_function=shutil.copyfile)
    shutil.copyfile(source / "sectors.geojson", root / "sectors.geojson")
    settings = (source / "airops.toml").read_text()
    (root / "airops.toml").write_text(settings if merged else settings.split("[airspace.")[0])
    return Home(root)


def europe(root: Path) -> Home:
    (root / "inbox/tracks").mkdir(parents=True)
    shutil.copy(shared("data/europe/sample_m3.so6.7z"), root / "inbox/tracks")
    regions = shared("data/europe/ir-524.geojson").resolve()
    (root / "airops.toml").write_text(f"[airspace]\nsectors = '{regions}'\nname_property = 'code'")
    return Home(root)


def measured(name: str, home: Home) -> dict[str, object]:
    """CPU seconds of the whole command, and of computing each step again."""
    cost = airops(home.root, "run", "--only", "tables")
    seen = AirOps(home.root).table("sector_occupancy")["sector"].n_unique()
    row = {"Input": name, "Sectors seen": seen, "Whole command": f"{cost.cpu_seconds:.1f}"}
    for step, make in STEPS.items():
        recipe, began = make(home), time.process_time()
        for day in recipe.fingerprints():
            recipe.compute(day)
        row[step] = f"{time.process_time() - began:.1f}"
    return row | {"Peak memory, MB": round(cost.peak_mb)}


def sector_periods(home: Home) -> dict[str, int]:
    """The size of the scheme, and what it would be if only the aircraft on the minute counted."""
    api, settings = AirOps(home.root), home.settings.airspace
    on_the_minute = (
        api.table("complexity_factors")
        .group_by("sector", period_start=period_of(pl.col("minute")))
        .agg(overload=pl.max("aircraft") > settings.thresholds_of("ALL").peak)
    )
    parts = openable(volumes_of(home), settings)
    return {
        "Sector-periods": api.table("opening_scheme").height,
        "By the aircraft on the minute": len(
            opening_scheme(on_the_minute, parts, settings.opening)
        ),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        homes = {
            "Bordeaux, no merges": bordeaux(folder / "plain", merged=False),
            "Bordeaux": bordeaux(folder / "merged", merged=True),
            "The SO6 day, in flight information regions": europe(folder / "europe"),
        }
        print_table([measured(name, home) for name, home in homes.items()])
        print_table([sector_periods(homes["Bordeaux"])])


if __name__ == "__main__":
    main()
