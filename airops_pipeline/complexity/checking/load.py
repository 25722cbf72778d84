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
RATINGS_PER_BATCH = 5000  # bounds the memory: each is looked up at some 200 shifts
EPOCH_MINUTE = pl.col("minute").dt.epoch("s") // 60


class LoadHistory:
    """Each sector's load minute by minute, and its mean over the hours around."""

    def __init__(self, factors: pl.DataFrame) -> None:
        rows = factors.select("sector", minute=EPOCH_MINUTE, load=LOAD).sort("minute")
        background = pl.mean("load").rolling(
            "minute", period=f"{BACKGROUND_MINUTES}i", offset=f"-{BACKGROUND_MINUTES // 2}i"
        )
        self._by_sector = {
            sector: own.with_columns(background=background)
            for (sector,), own in rows.group_by("sector")
        }

    def at(self, ratings: pl.DataFrame, shift_minutes: Ints) -> tuple[Floats, Floats]:
        """The load and its background, (ratings, shifts). NaN where that minute was not seen."""
        load, background = np.full((2, *shift_minutes.shape), np.nan, np.float32)
        rated = ratings.select("sector", minute=EPOCH_MINUTE).with_row_index("row")
        for sector, history in self._by_sector.items():
            minutes = history["minute"].to_numpy()
            for batch in rated.filter(sector=sector).iter_slices(RATINGS_PER_BATCH):
                rows = batch["row"].to_numpy()
                wanted = batch["minute"].to_numpy()[:, None] + shift_minutes[rows]
                place = minutes.searchsorted(wanted).clip(max=len(minutes) - 1)
                is_seen = minutes[place] == wanted
                for name, found in (("load", load), ("background", background)):
                    found[rows] = np.where(is_seen, history[name].to_numpy()[place], np.nan)
        return load, background
