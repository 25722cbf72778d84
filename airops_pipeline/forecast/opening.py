"""The sectors to open in the half hours ahead, and the risk that they are overloaded."""

from collections.abc import Collection
from datetime import datetime

import numpy as np
import polars as pl

from airops_pipeline.airspace.counts import ENTRY_STEP
from airops_pipeline.airspace.opening import PERIOD, opening_scheme, period_of
from airops_pipeline.airspace.overlap import openable
from airops_pipeline.airspace.paths import MINUTE
from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.errors import AirOpsError
from airops_pipeline.forecast.counting import Tally
from airops_pipeline.forecast.draws import HOUR_MINUTES
from airops_pipeline.forecast.forecast import Forecast
from airops_pipeline.warehouse.tables.forecast import OPENING_FORECAST

KEY = ["period_start", "sector"]


def to_end_of_period(at: datetime, minutes: int) -> int:
    """The minutes ahead of `at` that fill every half hour that begins within so many."""
    return max(1, minutes - 1 + -(at.minute + minutes) % (PERIOD // MINUTE))


def opening_forecast(
    forecast: Forecast, accepted_risk: float, open_now: Collection[str] = ()
) -> pl.DataFrame:
    """Rows of `opening_forecast`. A sector counts as overloaded where the chance is too high."""
    parts = openable(forecast.volumes, forecast.settings)
    if unknown := sorted(set(open_now) - parts.keys()):
        raise AirOpsError(
            f"{unknown[0]} is no sector that can be opened. These are: {', '.join(sorted(parts))}."
        )
    minutes = pl.DataFrame({"minute": forecast.times[forecast.ahead], "basis": forecast.basis})
    periods = (
        minutes.with_row_index("first")
        .group_by(period_start=period_of(pl.col("minute")), maintain_order=True)
        .agg(pl.first("first", "basis"))
    )
    first = periods["first"].to_numpy().astype(np.intp)
    excess = np.add.reduceat(_excess(forecast), first, axis=1)  # (sectors, periods, futures)
    rows = _by_period(forecast, periods, first, excess, accepted_risk)
    # Where nothing at all is known, there is no scheme.
    rows = rows.filter(pl.col("overload").is_not_null().any().over("period_start"))

    scheme = opening_scheme(rows, parts, forecast.settings.opening, open_now)
    rows = scheme.join(rows, KEY, maintain_order="left")
    is_any_overloaded = np.zeros(excess.shape[1:], bool)
    sector, period = rows.select("sector_index", "period_index").to_numpy().T
    np.logical_or.at(is_any_overloaded, period, excess[sector, period] > 0)
    is_known = pl.col("overload_chance").is_not_null().all().over("period_start")
    risk = pl.when(is_known).then(pl.Series(is_any_overloaded.mean(axis=1)[period]))
    return OPENING_FORECAST.conform(
        rows.with_columns(scheme_overload_chance=risk, issued_at=forecast.issued_at)
    )


def _by_period(
    forecast: Forecast, periods: pl.DataFrame, first: Ints, excess: Ints, accepted_risk: float
) -> pl.DataFrame:
    """A row for each sector and period. `first` is the first of each period's minutes ahead."""
    chance = (excess > 0).mean(axis=2)
    overload = np.where(chance > accepted_risk, np.ceil(excess.mean(axis=2)), 0)
    if highest := forecast.settings.opening.highest_level:
        overload = np.maximum(overload, np.add.reduceat(forecast.levels > highest, first, axis=1))
    occupancy = np.maximum.reduceat(forecast.counts.occupancy[:, forecast.ahead], first, axis=1)
    figures: dict[str, Floats] = {
        "overload": overload,
        "overload_chance": chance,
        "peak_occupancy": occupancy.mean(axis=2),
    }
    is_known = np.logical_and.reduceat(forecast.is_known, first, axis=1)
    sectors = forecast.thresholds.select("sector").with_row_index("sector_index")
    return sectors.join(
        periods.with_row_index("period_index"), how="cross", maintain_order="left_right"
    ).with_columns(
        pl.Series(name, np.where(is_known, values, np.nan).ravel(), nan_to_null=True)
        for name, values in figures.items()
    )


def _excess(forecast: Forecast) -> Tally:
    """Aircraft too many in each minute ahead. A full hour counts as one, as in hindsight."""
    occupancy, excess = forecast.counts.occupancy, _in_full_hour(forecast).astype(np.int16)
    for name, is_over in (("peak", forecast.is_above_peak), ("sustained", forecast.is_sustained)):
        threshold = np.nan_to_num(forecast.threshold(name)).astype(np.int16)
        np.maximum(excess, (occupancy - threshold) * is_over, out=excess)
    return excess[:, forecast.ahead]


def _in_full_hour(forecast: Forecast) -> Mask:
    """Whether each minute is in an hour of `sector_entries` that is above the capacity."""
    starts = forecast.times[:-HOUR_MINUTES]
    is_full = np.zeros(forecast.counts.entered.shape, bool)
    for column in np.flatnonzero(starts == starts.dt.truncate(ENTRY_STEP)):
        entries = forecast.entries_from(np.array([column]))
        is_full[:, column : column + HOUR_MINUTES] |= entries > forecast.threshold("entries")
    return is_full
