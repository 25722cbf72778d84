"""The last weather observed before a moment."""

import numpy as np
import polars as pl

from airops_pipeline.taxi.inputs.flights import HOUR
from airops_pipeline.taxi.network.arrays import Array

STALE_S = 3 * HOUR  # an older observation says too little
SNOW_LIES_S = 12 * HOUR  # de-icing and ploughing go on for about this long after snow

# Pressure is left out: in a few weeks of data it only tells one day from another.
OBSERVED = "temperature_c", "wind_kt", "visibility_m", "snow", "rain"


def weather_at(weather: pl.DataFrame, now: Array, wanted: Array) -> dict[str, Array]:
    """NaN where nothing fresh was observed strictly before, or where it is not wanted."""
    weather = weather.drop_nulls("time").sort("time", maintain_order=True)
    times = weather["time"].dt.epoch("s").to_numpy()
    columns = weather.select(
        *OBSERVED, dew_spread_c=pl.col("temperature_c") - pl.col("dew_point_c")
    ).cast(pl.Float64)
    last = times.searchsorted(now)
    fresh = wanted & (last > times.searchsorted(now - STALE_S))
    inputs = {c.name: np.append(np.nan, c.to_numpy())[last * fresh] for c in columns}
    snowy = np.append(0, (columns["snow"].to_numpy() > 0).cumsum())
    snowed = snowy[last] > snowy[times.searchsorted(now - SNOW_LIES_S)]
    return inputs | {"snowed": np.where(fresh, snowed, np.nan), "sees_weather": fresh}
