"""What `airops run --only taxi` costs beside the expert's script, on the same flights.

    python -m benchmarks.taxi_night [--period march_april]

The first training has the tables of the flights that ended before the test days. Each night then
reads one more day. The script gets the whole file, as in its own instructions.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.common import airops, print_table, shared, timed
from benchmarks.taxi_beijing import AIRPORT, PERIODS, make_home

NIGHTS = 3


def train(root):
    return airops(root, "run", "--only", "taxi")


def costs(folder, period):
    home = make_home(folder / "home", period, with_test_days=False)
    airops(home.root, "run", "--only", "tables")
    copies = [shutil.copytree(home.root, folder / name) for name in ("one", "other")]
    yield "First training", train(home.root)
    with ThreadPoolExecutor() as pool:
        yield "Two of them at once", max(pool.map(train, copies), key=lambda cost: cost.seconds)
    log = pl.read_csv(period.file, infer_schema=False)
    for night in range(NIGHTS):
        day = date.fromisoformat(period.test_from) + timedelta(night)
        export = log.filter(pl.col("end_time").str.starts_with(str(day)))
        export.write_csv(home.inbox / "flights" / AIRPORT / f"{day}.csv")
        yield f"One more day, {day}", train(home.root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--period", choices=PERIODS, default="march_april")
    period = PERIODS[parser.parse_args().period]
    script = shared("baselines/taxi_scoreboard.py"), period.file, "--test-from", period.test_from
    rival = timed(sys.executable, *script)
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            [
                {
                    "Run": name,
                    "Seconds": f"{cost.seconds:.1f}",
                    "CPU (s)": f"{cost.cpu_seconds:.1f}",
                    "Peak (MB)": f"{cost.peak_mb:.0f}",
                    "Of the script's time": f"{cost.seconds / rival.seconds:.2f}",
                }
                for name, cost in [("The expert's script", rival), *costs(Path(folder), period)]
            ]
        )


if __name__ == "__main__":
    main()
