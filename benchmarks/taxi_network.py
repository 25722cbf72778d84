"""The paper preset's throughput beside the dense network's, from saved arrays, on any device.

python -m benchmarks.taxi_speed --save FOLDER     where AirOps is installed
python -m benchmarks.taxi_network FOLDER          needs only torch and NumPy; uses a GPU if any
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from airops_pipeline.taxi.network import arrays, loop
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.design import PRESETS
from airops_pipeline.taxi.network.model import TaxiNetwork
from benchmarks.common import print_table, shared

DENSE_BATCHES = {"cpu": (2, 4), "cuda": (32, 64, 128)}
OUR_BATCHES = {"cpu": (64,), "cuda": (64, 1024, 4096)}
TIMED_FLIGHTS = {"cpu": 4000, "cuda": 30_000}


def dense(device):
    """Its best figures over its batch sizes."""
    command = [sys.executable, shared("baselines/dense_mtdstgan.py"), "--device", device.type]
    command += ["--links", "950", "--route", "21", "--runs", "5", "--batch"]
    runs = [
        json.loads(subprocess.check_output([*command, str(n)])) for n in DENSE_BATCHES[device.type]
    ]
    return {
        name: (min if name.endswith("_ms") else max)(run[name] for run in runs) for name in runs[0]
    }


def flights_per_s(work, rows):
    work(rows[: len(rows) // 8])  # the first steps allocate and compile
    began = time.perf_counter()
    work(rows)
    return len(rows) / (time.perf_counter() - began)


def throughput(examples, schema, device, theirs):
    """Whole passes over successive flights, with the planning of their batches."""
    feed, rows = (
        Feed(examples, schema, device),
        np.arange(len(examples))[-TIMED_FLIGHTS[device.type] :],
    )
    found = []
    for size in OUR_BATCHES[device.type]:
        network = TaxiNetwork(replace(PRESETS["paper"], batch_flights=size), schema)
        rate = flights_per_s(loop.Trainer(network, feed, flows=True, seed=0).epoch, rows)
        found.append((f"training in batches of {size}", rate, theirs["train_flights_per_s"]))
    rate = flights_per_s(lambda some: loop.predict(network, feed, some), rows)
    found.append(("prediction", rate, theirs["predict_flights_per_s"]))
    return [
        {
            "Task": f"Paper preset, {task} ({device.type}, flights/s)",
            "AirOps": f"{ours:,.0f}",
            "Dense": f"{rival:,.1f}",
            "Ratio": f"{ours / rival:.0f}x",
        }
        for task, ours, rival in found
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    device = loop.best_device()
    print_table(throughput(*arrays.load(parser.parse_args().folder), device, dense(device)))


if __name__ == "__main__":
    main()
