"""The network's throughput beside the dense one's, and what a step asks of a device.

python -m benchmarks.taxi_speed --save FOLDER     where AirOps is installed
python -m benchmarks.taxi_network FOLDER          needs only torch and NumPy; uses a GPU if any
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode  # as "Extending PyTorch" imports it

from airops_pipeline.taxi.network import arrays
from airops_pipeline.taxi.network.batches import STEPS_AHEAD, Feed
from airops_pipeline.taxi.network.design import PRESETS
from airops_pipeline.taxi.network.devices import training_device
from airops_pipeline.taxi.network.inference import predict
from airops_pipeline.taxi.network.model import TaxiNetwork
from airops_pipeline.taxi.network.trainer import Trainer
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


def epoch(trainer, rows):
    trainer.run(rows, trainer.steps_an_epoch(rows))


def throughput(examples, schema, device, theirs):
    """Whole passes over successive flights, with the planning of their batches."""
    feed, rows = (
        Feed(examples, schema, device),
        np.arange(len(examples))[-TIMED_FLIGHTS[device.type] :],
    )
    found = []
    for size in OUR_BATCHES[device.type]:
        network = TaxiNetwork(replace(PRESETS["paper"], batch_flights=size), schema)
        rate = flights_per_s(partial(epoch, Trainer(network, feed, seed=0)), rows)
        found.append((f"training in batches of {size}", rate, theirs["train_flights_per_s"]))
    rate = flights_per_s(lambda some: predict(network, feed, some), rows)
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


class Launches(TorchDispatchMode):
    """Counts the operations that compute something. A view launches no kernel."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += not operation.is_view
        return operation(*args, **(kwargs or {}))


class Copies(TorchFunctionMode):
    """Counts the tensors that are sent to the device, even where that is the CPU."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += function is torch.Tensor.to and isinstance(args[-1], torch.device)
        return function(*args, **(kwargs or {}))


def step_costs(examples, schema, device):
    feed, default = Feed(examples, schema, device), PRESETS["default"]
    designs = {
        "Default": default,
        "Default with link delays": replace(default, link_delays=True),
        "Default with attention too": replace(default, link_delays=True, attends=True),
        "Paper preset": PRESETS["paper"],
    }
    found, rows = [], np.arange(len(examples))[-TIMED_FLIGHTS["cpu"] :]
    for name, design in designs.items():
        trainer = Trainer(TaxiNetwork(replace(design, batch_flights=64), schema), feed, seed=0)
        trainer.run(rows, 1)  # which allocates Adam's state
        with Launches() as launches, Copies() as copies:
            trainer.run(rows, STEPS_AHEAD)
        found.append(
            {
                "A training step": name,
                "Operations": round(launches.count / STEPS_AHEAD),
                "Copies to the device": f"{copies.count / STEPS_AHEAD:.2f}",
            }
        )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    saved, device = arrays.load(parser.parse_args().folder), training_device()
    print_table(throughput(*saved, device, dense(device)))
    print_table(step_costs(*saved, device))


if __name__ == "__main__":
    main()
