"""How closely levels follow a measure of the traffic, and how sure that is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats

ALIKE = "5m"  # a sector's minutes within this hold much the same aircraft, so they count once
FEWEST_INDEPENDENT = 8  # ratings; fewer say nothing
CLOSEST = 0.95  # a few ratings can agree perfectly by luck, which must not count as certainty
CONSTANT = 1e-6  # a sum of squares below this is rounding


@dataclass(frozen=True)
class Correlation:
    """Of the levels with each of some columns. It is 0 where the ratings cannot tell."""

    r: Floats
    independent: Floats  # ratings behind each

    @classmethod
    def of(
        cls,
        ratings: pl.DataFrame,
        columns: Floats,
        apart_from: Floats | None = None,
        alike: str = ALIKE,
    ) -> Self:
        """`columns` is (ratings, columns), NaN where unknown. `apart_from` is partialled out."""
        known = ~np.isnan(columns)
        count = known.sum(axis=0).clip(1)

        def centred(values: Floats) -> Floats:
            values = np.where(known, values, 0)
            return np.where(known, values - values.sum(axis=0) / count, 0)

        level, traffic = centred(ratings["level"].to_numpy()[:, None]), centred(columns)
        if apart_from is not None:
            other = centred(apart_from)
            level, traffic = (
                values - other * _dot(values, other) / _dot(other, other).clip(CONSTANT)
                for values in (level, traffic)
            )
        squares = _dot(level, level), _dot(traffic, traffic)
        weight = 1 / pl.len().over("sector", pl.col("minute").dt.truncate(alike))
        independent = ratings.select(weight).to_series().to_numpy() @ known
        tells = (independent >= FEWEST_INDEPENDENT) & (np.minimum(*squares) > CONSTANT)
        r = _dot(level, traffic) / np.sqrt(squares[0] * squares[1]).clip(CONSTANT)
        return cls(np.where(tells, r, 0), np.where(tells, independent, 0))

    def z_score(self, other: Floats | float = 0) -> Floats:
        """By how many standard errors each lies above another correlation (Fisher's z)."""
        ours, theirs = (np.arctanh(np.clip(r, -CLOSEST, CLOSEST)) for r in (self.r, other))
        return np.asarray((ours - theirs) * np.sqrt((self.independent - 3).clip(0)))


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("nc,nc->c", first, second))
