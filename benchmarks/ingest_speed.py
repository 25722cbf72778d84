"""Ingest beside DuckDB's bare copy of the same file to Parquet: time and peak memory.

    python -m benchmarks.ingest_speed [--days 30]

The Swiss day is repeated under new dates. Ingest is all of archiving, reading, checking, cleaning
and writing `tracks`. Each side runs in a process of its own, and its start-up is not counted.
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
from pathlib import Path

import duckdb
import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest import inbox, recipes
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import TRACKS
from benchmarks.common import print_table, shared, timed

DAY_MS = 86_400_000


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


INPUTS = {
    "CSV, our columns": ("tracks.csv", ours, pl.LazyFrame.sink_csv),
    "CSV, OpenSky": ("tracks.csv", opensky, pl.LazyFrame.sink_csv),
    "Parquet": ("tracks.parquet", ours, pl.LazyFrame.sink_parquet),
    "JSON lines": ("tracks.json", ours, pl.LazyFrame.sink_ndjson),
}


def write(root: Path, name: str, days: int) -> None:
    file, columns, sink = INPUTS[name]
    swiss = gzip.decompress(shared("data/switzerland/tracks.json.gz").read_bytes())
    day = pl.read_json(swiss).lazy()
    (root / "inbox/tracks").mkdir(parents=True)
    (root / "airops.toml").touch()
    later = (day.with_columns(pl.col("timestamp") + n * DAY_MS) for n in range(days))
    sink(pl.concat(map(columns, later)), root / "inbox/tracks" / file)


def copy(root: Path) -> int:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    query = f"COPY (FROM '{next(root.glob('inbox/tracks/*'))}') TO '{root / 'copy.parquet'}'"
    return connection.execute(query).fetchall()[0][0]


def ingest(root: Path) -> int:
    home = Home(root).open()
    inbox.receive(home)
    refresh(Warehouse(home), recipes.tracks(home))
    return sum(stamp.rows for stamp in Warehouse(home).stamps(TRACKS).values())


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
    assert own["rows"] > 0.99 * bare["rows"], "ingest lost reports"
    return {
        "Input": name,
        "Reports": f"{bare['rows']:,}",
        "Copy (s)": f"{bare['wall']:.1f}",
        "Ingest (s)": f"{own['wall']:.1f}",
        "Ratio": f"{own['wall'] / bare['wall']:.1f}",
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
