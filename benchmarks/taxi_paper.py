"""Tables 4 and 5 of the taxi-time paper, on a week of Beijing: as much data as the paper had.

    python -m benchmarks.taxi_paper [--split random] [--max-epochs N] [--seed N]

Of the flights, 20% are for testing and 10% stop the networks' training. They are either the last
in time, as in AirOps, or drawn at random, as in the paper. The baselines learn from all but the
test flights.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import torch

from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi import fitting
from airops_pipeline.taxi.average import Average
from airops_pipeline.taxi.baselines import baselines
from airops_pipeline.taxi.findings import predicted
from airops_pipeline.taxi.lessons import Lessons
from airops_pipeline.taxi.network import loop
from airops_pipeline.taxi.network.batches import Feed
from airops_pipeline.taxi.network.model import Network
from airops_pipeline.taxi.training import model_of
from benchmarks.common import print_table
from benchmarks.taxi_beijing import FEBRUARY, figures, make_home, read_study, rows_between

WEEK_S = 7 * 86400
NETWORKS = {
    "MT-DSTGAN": {},
    "MT-DSTGAN_1: no time series block": {"forecast_links": False, "forecast_airport": False},
    "MT-DSTGAN_2: no link forecast": {"forecast_links": False},
    "MT-DSTGAN_3: no airport forecast": {"forecast_airport": False},
}


def paper_network(study, training, validation, test, settings):
    """The paper's task alone, with no flights asked about ahead of time. Seconds, and epochs."""
    judged = np.append(validation, test)
    lessons = Lessons.of(study, training, judged, settings)
    stopping, testing = np.split(lessons.validation, [len(validation)])
    torch.manual_seed(settings.seed)
    network = Network(fitting.design_of(settings), lessons.schema)
    feed = Feed(lessons.examples, lessons.schema, loop.best_device())
    trainer = loop.Trainer(network, feed, flows=True, seed=settings.seed)
    progress = loop.fit(trainer, lessons.training[: len(training)], settings.max_epochs, stopping)
    return loop.predict(network, feed, testing)[:, 0], progress.best_epoch


def tables(study, rows, settings):
    cuts = [round(share * len(rows)) for share in (0.7, 0.8)]
    training, validation, test = map(np.sort, np.split(rows, cuts))
    known, flights = np.sort(rows[: cuts[1]]), study.frame[test]

    def row(method, seconds, epochs=""):
        return {
            "Method": method,
            **figures(flights.with_columns(predicted_s=seconds)),
            "Best epoch": epochs,
        }

    found = [row("HA", Average.fit(study.flights[known]).mean_s(study.flights[test]))]
    found += [row(*pair) for pair in baselines(study, known, test, settings.seed).items()]
    for name, switches in NETWORKS.items():
        own = settings.model_copy(update={"preset": "paper", **switches})
        found.append(row(name, *paper_network(study, training, validation, test, own)))
    plan, _ = fitting.tune(study, training, validation, settings)
    model = model_of(study, known, fitting.learn(study, known, plan, settings))
    return [
        *found,
        row("AirOps default", predicted(model, study, test)["predicted_s"], plan.epochs),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-epochs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=["time", "random"])
    options = parser.parse_args()
    settings = TaxiSettings(max_epochs=options.max_epochs, seed=options.seed)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with tempfile.TemporaryDirectory() as folder:
        study = read_study(make_home(Path(folder), FEBRUARY, with_test_days=True))
    rows = rows_between(study, study.flights.start.max() - WEEK_S, np.inf)
    shuffled = np.random.default_rng(settings.seed).permutation(rows)
    for name, order in ("in time", rows), ("at random", shuffled):
        if options.split and options.split not in name:
            continue
        found = tables(study, order, settings)
        print(f"The last {len(rows):,} flights of February's file, split {name}:\n")
        print_table(found)


if __name__ == "__main__":
    main()
