"""The last weather observed before a moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from airops_pipeline.taxi.inputs.flights import HOUR
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.warehouse.tables.ingest import WEATHER

STALE_S = 3 * HOUR  # an older observation says too little
SNOW_LIES_S = 12 * HOUR  # de-icing and ploughing go on for about this long after snow

# Pressure is left out: in a few weeks of data it only tells one day from another.
OBSERVED = "temperature_c", "wind_kt", "visibility_m", "snow", "rain"


@dataclass(frozen=True)
class Weather:
    times: Array  # ascending
    columns: dict[str, Array]

    @classmethod
    def of(cls, frame: pl.DataFrame | None) -> Self:
        """`frame` has the columns of the table `weather`."""
        frame = WEATHER.empty() if frame is None else frame
        spread = pl.col("temperature_c") - pl.col("dew_point_c")
        frame = frame.drop_nulls("time").sort("time", maintain_order=True)
        columns = frame.select(*OBSERVED, dew_spread_c=spread).cast(pl.Float64)
        return cls(frame["time"].dt.epoch("s").to_numpy(), {c.name: c.to_numpy() for c in columns})

    def is_fresh(self, now: Array) -> Array:
        return self.times.searchsorted(now) > self.times.searchsorted(now - STALE_S)

    def at(self, now: Array, wanted: Array) -> dict[str, Array]:
        """NaN where nothing fresh was observed strictly before, or where it is not wanted."""
        last, fresh = self.times.searchsorted(now), wanted & self.is_fresh(now)
        inputs = {name: np.append(np.nan, own)[last * fresh] for name, own in self.columns.items()}
        snowy = np.append(0, (self.columns["snow"] > 0).cumsum())
        snowed = snowy[last] > snowy[self.times.searchsorted(now - SNOW_LIES_S)]
        return inputs | {"snowed": np.where(fresh, snowed, np.nan), "sees_weather": fresh}
