"""The time of a whole training beside one fit of cleanlab's CleanLearning.

Larger sets are the Swiss ratings again on further days, with every factor jittered by 5%.

python -m benchmarks.complexity_speed
"""

import time
from datetime import timedelta

import numpy as np
import polars as pl
from cleanlab.classification import CleanLearning
from xgboost import XGBClassifier

from airops_pipeline.complexity.examples import factor_matrix
from airops_pipeline.warehouse.tables.airspace import FACTORS
from benchmarks.common import print_table
from benchmarks.complexity_swiss import KEY, band_factors, read_levels, train_rows


def repeated(rated, count):
    days = range(count // rated.height + 1)
    rows = pl.concat(rated.with_columns(pl.col("minute") + timedelta(day)) for day in days)[:count]
    jitter = np.random.default_rng(0).lognormal(0, 0.05, (len(FACTORS), count))
    return rows.with_columns(
        pl.col(name) * own for name, own in zip(FACTORS[2:], jitter, strict=False)
    )


def ours(rows):
    challenge = train_rows(rows)
    challenge.refit(challenge.challenger)


def theirs(rows):
    rival = CleanLearning(XGBClassifier(), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    rival.fit(factor_matrix(rows), rows["level"].to_numpy() - 1)


def seconds(work, rows):
    began = time.perf_counter()
    work(rows)
    return time.perf_counter() - began


def main():
    rated = band_factors().join(read_levels("ratings_random"), KEY, maintain_order="left")
    table = []
    for count in (500, 2000, 20_000):
        their_s, our_s = (seconds(work, repeated(rated, count)) for work in (theirs, ours))
        table.append(
            {
                "Ratings": count,
                "One CleanLearning fit, s": f"{their_s:.1f}",
                "AirOps, s": f"{our_s:.1f}",
                "Ratio": f"{our_s / their_s:.1f}",
                "AirOps, ms per rating": f"{1000 * our_s / count:.1f}",
            }
        )
    print_table(table)


if __name__ == "__main__":
    main()
