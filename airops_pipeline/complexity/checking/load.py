"""One number for how busy a sector is, by which ratings can be checked without a model."""

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Ints

LOAD_FACTORS = ["aircraft", "climbing", "descending", "crossing_pairs"]
# Traffic, level changes and conflicts. Roots, since each further one adds less to the work.
LOAD = (
    pl.col("aircraft").sqrt()
    + (pl.col("climbing") + pl.col("descending")).sqrt() / 3
    + pl.col("crossing_pairs").sqrt() / 3
)
BACKGROUND_MINUTES = 120  # long enough to hold the time of day, and none of the minute's own


class LoadHistory:
    """Each sector's load minute by minute, and its mean over the hours around."""

    def __init__(self, factors: pl.DataFrame) -> None:
        self._sectors = factors["sector"].unique().sort()
        rows = factors.select("sector", key=self._key(), load=LOAD).sort("key")
        window = f"{BACKGROUND_MINUTES}i"
        background = rows.rolling("key", period=window, offset=f"-{BACKGROUND_MINUTES // 2}i").agg(
            pl.mean("load")
        )
        self._keys = rows["key"].to_numpy()
        self._values = np.array([rows["load"], background["load"]], np.float32)

    def at(self, ratings: pl.DataFrame, shift_minutes: Ints) -> tuple[Floats, Floats]:
        """The load and its background, (ratings, shifts). NaN where that minute was not seen."""
        keys = ratings.select(self._key()).to_series().to_numpy()
        found = np.empty((2, *shift_minutes.shape), np.float32)
        for column, shift in enumerate(shift_minutes.T):
            place = self._keys.searchsorted(keys + shift).clip(max=len(self._keys) - 1)
            is_seen = self._keys[place] == keys + shift
            found[:, :, column] = np.where(is_seen, self._values[:, place], np.nan)
        return found[0], found[1]

    def _key(self) -> pl.Expr:
        """Minutes on one line, on which the sectors lie thousands of years apart."""
        count = len(self._sectors)
        sector = pl.col("sector").replace_strict(self._sectors, range(count), default=count)
        return sector.cast(pl.Int64) * 2**33 + pl.col("minute").dt.epoch("s") // 60
