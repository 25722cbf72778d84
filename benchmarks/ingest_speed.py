"""Ingest beside DuckDB's bare copy of the same file to Parquet: time and peak memory.

    python -m benchmarks.ingest_speed [--days 30]

The Swiss day is repeated under new dates, or cut into small files. Ingest is all of archiving,
reading, checking, cleaning and writing the table. Each side runs in a process of its own, and its
start-up is not counted.
"""

import argparse
import gzip
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import duckdb
import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest import recipes
from airops_pipeline.ingest.deliveries import inbox
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse
from benchmarks.common import print_table, shared, timed

DAY_MS = 86_400_000
SMALL_FILES = 2_000


def ours(day: pl.LazyFrame) -> pl.LazyFrame:
    return day.with_columns(pl.from_epoch("timestamp", time_unit="ms"))


def opensky(day: pl.LazyFrame) -> pl.LazyFrame:
    seconds = pl.col("timestamp") // 1000
    return day.sort("timestamp").select(
        "icao24",
        "callsign",
        time=seconds,
        lat="latitude",
        lon="longitude",
        velocity=pl.col("groundspeed") * 1852 / 3600,
        heading="track",
        vertrate=pl.col("vertical_rate") * 0.00508,
        onground=False,
        alert=False,
        spi=False,
        squawk=1000,
        baroaltitude=pl.col("altitude") * 0.3048,
        geoaltitude=pl.col("altitude") * 0.3048 + 120,
        lastposupdate=seconds - 0.4,
        lastcontact=seconds - 0.1,
    )


def tracks(columns: Callable[[pl.LazyFrame], pl.LazyFrame], days: int) -> pl.LazyFrame:
    day = pl.read_json(gzip.decompress(shared("data/switzerland/tracks.json.gz").read_bytes()))
    later = (day.lazy().with_columns(pl.col("timestamp") + n * DAY_MS) for n in range(days))
    return pl.concat(map(columns, later))


def flights(repeats: int) -> pl.LazyFrame:
    """Beijing's two months, again and again. Six times is a year."""
    log = pl.scan_csv(shared("data/beijing/flights_march_april.csv"), infer_schema=False)
    times = pl.selectors.ends_with("_time").str.to_datetime()
    return pl.concat(log.with_columns(times + timedelta(days=62 * n)) for n in range(repeats))


def write_small_files(rows: pl.LazyFrame, time: str, folder: Path) -> None:
    """As a feed that saves a file every so often would."""
    part = pl.int_range(pl.len()) * SMALL_FILES // pl.len()
    for (number,), own in rows.sort(time).collect().group_by(part, maintain_order=True):
        own.write_csv(folder / f"a{number:04}.csv")


INPUTS: dict[str, Callable[[Path, int], object]] = {
    "Tracks, CSV": lambda path, days: tracks(ours, days).sink_csv(path / "a.csv"),
    "Tracks, OpenSky CSV": lambda path, days: tracks(opensky, days).sink_csv(path / "a.csv"),
    "Tracks, Parquet": lambda path, days: tracks(ours, days).sink_parquet(path / "a.parquet"),
    "Tracks, JSON": lambda path, days: tracks(ours, days).sink_ndjson(path / "a.json"),
    "Flights, CSV": lambda path, _: flights(6).sink_csv(path / "a.csv"),
    "Flights, 2,000 files": lambda path, _: write_small_files(flights(1), "start_time", path),
    "Tracks, 2,000 files": lambda path, _: write_small_files(tracks(ours, 1), "timestamp", path),
}


def write(root: Path, name: str, days: int) -> None:
    folder = root / ("inbox/tracks" if name.startswith("Tracks") else "inbox/flights/ZBAA")
    folder.mkdir(parents=True)
    (root / "airops.toml").touch()
    INPUTS[name](folder, days)


def copy(root: Path) -> int:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    first = next(root.glob("inbox/**/a*.*"))
    query = f"COPY (FROM '{first.with_stem('a*')}') TO '{root / 'copy.parquet'}'"
    return connection.execute(query).fetchall()[0][0]


def ingest(root: Path) -> int:
    home = Home(root).open()
    inbox.receive(home)
    warehouse = Warehouse(home)
    recipe = recipes.flight_log(home, "ZBAA") if home.airports() else recipes.tracks(home)
    refresh(warehouse, recipe)
    return sum(stamp.rows for stamp in warehouse.stamps(recipe.tables[0], recipe.scope).values())


def measure(root: Path, side: Callable[[Path], int]) -> None:
    began, cpu = time.perf_counter(), time.process_time()
    rows = side(root)
    cost = {"rows": rows, "wall": time.perf_counter() - began, "cpu": time.process_time() - cpu}
    (root / "cost.json").write_text(json.dumps(cost))


def best(root: Path, side: str, repeats: int) -> dict[str, float]:
    costs = []
    for _ in range(repeats):
        for folder in ("state", "tables"):
            shutil.rmtree(root / folder, ignore_errors=True)
        os.sync()  # or one side would wait for the other's writing
        peak = timed(sys.executable, "-m", __spec__.name, "--side", side, "--root", root).peak_mb
        costs.append(json.loads((root / "cost.json").read_text()) | {"peak": peak})
    return min(costs, key=lambda cost: cost["wall"])


def compare(name: str, days: int, repeats: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        options = ["--root", root, "--inputs", name, "--days", str(days)]
        timed(sys.executable, "-m", __spec__.name, "--side", "write", *options)
        bare, own = best(root, "copy", repeats), best(root, "ingest", repeats)
    assert own["rows"] > 0.99 * bare["rows"], "ingest lost rows"
    return {
        "Input": name,
        "Rows": f"{bare['rows']:,}",
        "Copy (s)": f"{bare['wall']:.1f}",
        "Ingest (s)": f"{own['wall']:.1f}",
        "Ratio": f"{own['wall'] / bare['wall']:.1f}",
        "Ingest (CPU s)": f"{own['cpu']:.1f}",
        "Ratio of CPU time": f"{own['cpu'] / bare['cpu']:.1f}",
        "Copy (MB)": f"{bare['peak']:.0f}",
        "Ingest (MB)": f"{own['peak']:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--side", choices=["write", "copy", "ingest"], help=argparse.SUPPRESS)
    parser.add_argument("--root", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.side == "write":
        write(given.root, given.inputs[0], given.days)
    elif given.side:
        measure(given.root, copy if given.side == "copy" else ingest)
    else:
        shared()
        print_table([compare(name, given.days, given.repeats) for name in given.inputs])


if __name__ == "__main__":
    main()
