"""Runs of whole numbers, in arrays."""

import numpy as np

from airops_pipeline.arrays import Ints


def spread(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """`count` successive numbers from each `first`: which run each belongs to, and the number."""
    run = np.repeat(np.arange(len(first)), count)
    return run, np.arange(len(run)) + (first - (np.cumsum(count) - count))[run]
