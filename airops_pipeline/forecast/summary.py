"""A forecast's futures, summed up as the rows of `sector_forecast`."""

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Mask
from airops_pipeline.forecast.draws import FUTURES
from airops_pipeline.forecast.forecast import Forecast
from airops_pipeline.warehouse.tables.forecast import SECTOR_FORECAST

BEYOND_RANGE = FUTURES // 10  # futures on either side of the 80% range


def sector_forecast(forecast: Forecast) -> pl.DataFrame:
    """By sector and then minute."""
    ahead = forecast.ahead
    aircraft = np.sort(forecast.counts.aircraft[:, ahead], axis=2)
    expected, entries = aircraft.mean(axis=2), forecast.entries_from(ahead)

    def chance(is_above: Mask, threshold: str) -> Floats:
        has_none = np.isnan(forecast.threshold(threshold)[:, 0])
        return np.where(has_none, np.nan, is_above.mean(axis=2))

    figures = {
        "aircraft": expected,
        # An aircraft that is unlikely to come still counts in the mean, which the range must hold.
        "low": np.minimum(aircraft[:, :, BEYOND_RANGE], expected),
        "high": np.maximum(aircraft[:, :, -1 - BEYOND_RANGE], expected),
        "level": forecast.levels,
        "peak_chance": chance(forecast.is_above_peak[:, ahead], "peak"),
        "sustained_chance": chance(forecast.is_sustained[:, ahead], "sustained"),
        "entries": entries.mean(axis=2),
        "entries_chance": chance(entries > forecast.threshold("entries"), "entries"),
    }
    known = (
        pl.Series(name, np.where(forecast.is_known, values, np.nan).ravel(), nan_to_null=True)
        for name, values in figures.items()
    )
    sectors = forecast.thresholds.select("sector")
    minutes = pl.DataFrame({"minute": forecast.times[ahead], "basis": forecast.basis})
    rows = sectors.join(minutes, how="cross", maintain_order="left_right")
    return SECTOR_FORECAST.conform(rows.with_columns(*known, issued_at=forecast.issued_at))
