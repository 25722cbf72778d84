"""Ratings beside their minutes' factors, and their division by stretches of time."""

import hashlib

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.warehouse.tables.airspace import FACTORS

# Neighbouring minutes are near copies until the aircraft have crossed the sector. Shorter
# stretches serve only where the ratings span too little time for the longest.
STRETCH_MINUTES = (20, 5, 1)
ENOUGH_STRETCHES = 10
LEAST_RATINGS = 30  # fewer cannot be split into parts to learn from, validate and test on
HELD_OUT = 0.2
HELD_OUT_LEAST, HELD_OUT_MOST = 0.15, 0.3  # of the ratings, however the stretches' lots fall
ENOUGH_TRUSTED = 30  # fewer cannot tell two models apart, so noisy ratings join them in the test
ENOUGH_NOISY = 300  # on 40, the count alone beat a far better model in one test of seven

VETTED = pl.col("trusted") | pl.col("reviewed")


def factor_matrix(rows: pl.DataFrame) -> Floats:
    return rows.select(pl.col(FACTORS).cast(pl.Float64)).to_numpy(order="c")


def with_stretches(examples: pl.DataFrame) -> pl.DataFrame:
    """Add `stretch`, the start of the stretch of time that each rating lies in."""
    for minutes in STRETCH_MINUTES:
        stretch = examples["minute"].dt.truncate(f"{minutes}m")
        if stretch.n_unique() >= ENOUGH_STRETCHES:
            return examples.with_columns(stretch=stretch)
    raise NotEnoughDataError(
        f"The ratings cover only {examples['minute'].n_unique()} different minutes. "
        f"Rate at least {ENOUGH_STRETCHES}, spread over the day."
    )


def _lots(examples: pl.DataFrame, purpose: str) -> Floats:
    """A number in [0, 1) for each rating's stretch, the same in every training there will be."""
    stretches, index = np.unique(examples["stretch"].dt.epoch("s"), return_inverse=True)
    digests = (hashlib.sha256(f"{purpose}{start}".encode()).digest() for start in stretches)
    return np.array([int.from_bytes(digest[:4]) / 2**32 for digest in digests])[index]


def held_out(examples: pl.DataFrame, purpose: str) -> Mask:
    """About a fifth of the ratings, in whole stretches, and never all of them."""
    lots = _lots(examples, purpose)
    least, most = np.quantile(lots, [HELD_OUT_LEAST, HELD_OUT_MOST], method="lower")
    return np.asarray((lots <= np.clip(HELD_OUT, least, most)) & (lots < lots.max()))


def folds(examples: pl.DataFrame, count: int) -> Ints:
    """Each rating's fold. Stretches are dealt in turn, so every fold sees all times of day."""
    return np.unique(examples["stretch"].to_numpy(), return_inverse=True)[1] % count


def learning_and_test(examples: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The test set is the trusted ratings, or held-out stretches where those are too few."""
    trusted = examples["trusted"]
    enough = trusted.sum() >= ENOUGH_TRUSTED
    test = trusted if enough else trusted | pl.Series(held_out(examples, "test"))
    marked = examples.with_columns(test=test)
    # Keep the test's neighbours out too, unless it is spread over most of the rated time.
    for together, least in ((["stretch"], examples.height / 2), (["sector", "minute"], 0)):
        learning = marked.filter(~pl.col("test").any().over(together)).drop("test")
        if learning.height >= least:
            break
    if learning.height < LEAST_RATINGS / 2 or learning["stretch"].n_unique() < ENOUGH_STRETCHES / 2:
        # Nearly all is trusted, so some of it must be learned from.
        test = pl.Series(held_out(examples, "test"))
        learning = examples.filter(~test)
    return learning, examples.filter(test)


def further_tests(learning: pl.DataFrame, test: pl.DataFrame) -> list[pl.DataFrame]:
    """More fifths to hold out, one at a time, until a noisy test is large enough to decide."""
    if test["trusted"].sum() >= ENOUGH_TRUSTED:
        return []
    fifth = _lots(learning, "test") // HELD_OUT
    parts: list[pl.DataFrame] = []
    for number in np.unique(fifth):
        if test.height + sum(part.height for part in parts) < ENOUGH_NOISY:
            parts.append(learning.filter(fifth == number))
    return parts
