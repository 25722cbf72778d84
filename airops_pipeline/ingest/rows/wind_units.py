"""The unit of a column of wind speeds. Any of them looks like knots, so its range tells little."""

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats
from airops_pipeline.ingest.rows.wrong_units import AGREEING_SHARE, are_multiples
from airops_pipeline.ingest.values.cells import Cells
from airops_pipeline.settings.units import SPEEDS

REPORTED_IN = "kt", "m/s"  # observers give whole numbers of these, and exports convert them
FEWEST_SPEEDS = 8  # so many different ones do not fall on such steps by chance
BREEZE_KT, FEWEST_PAIRS = 5, 6  # a lighter wind is too coarsely reported to compare
RATIO_TOLERANCE = 0.07  # half the way from knots to miles an hour
# In three weeks of hours, nearly every airport has some wind over the first, and is mostly
# under the second.
CLIMATE_OBSERVATIONS, SOME_WIND_KT, USUAL_WIND_KT = 500, 11, 18


def wrong_wind_units(cells: Cells, wind: pl.Series, reported_kt: pl.Series) -> list[str]:
    """The unit of a column that was read as knots and is not. A mere suspicion is a doubt."""
    speeds = wind.filter(wind > 0).to_numpy()
    unit = _unit_of_reports(wind, reported_kt) or _unit_of_steps(np.unique(speeds))
    if unit:
        return [] if unit == "kt" else [unit]
    if len(speeds) >= CLIMATE_OBSERVATIONS and np.quantile(speeds, 0.99) < SOME_WIND_KT:
        cells.style.doubts["wind_kt"] = "it is so light for so long that it may be in m/s"
    elif len(speeds) >= CLIMATE_OBSERVATIONS and np.median(speeds) > USUAL_WIND_KT:
        cells.style.doubts["wind_kt"] = "it is so strong for so long that it may be in km/h"
    elif "wind_kt" in cells.style.mapped:
        cells.style.doubts["wind_kt"] = "neither its heading nor its values show a unit"
    return []


def _unit_of_reports(wind: pl.Series, reported_kt: pl.Series) -> str | None:
    """The unit in which the speeds are those of their rows' METARs."""
    ratios = (reported_kt / wind).filter((reported_kt >= BREEZE_KT) & (wind > 0)).to_numpy()
    if len(ratios) < FEWEST_PAIRS:
        return None
    factor = np.median(ratios)
    fitting = (
        name for name, unit in SPEEDS.items() if abs(factor / unit.factor - 1) < RATIO_TOLERANCE
    )
    return next(fitting, None)


def _unit_of_steps(speeds: Floats) -> str | None:
    """Whole knots are 0.5, 1.0, 1.5, 2.1 in m/s, and 1.9, 3.7, 5.6 in km/h."""
    if len(speeds) < FEWEST_SPEEDS or are_multiples(speeds, 0.5).all():
        return None
    fitting = {
        name
        for name, unit in SPEEDS.items()
        for reported in REPORTED_IN
        if are_multiples(speeds, SPEEDS[reported].factor / unit.factor, rounding=0.05).mean()
        >= AGREEING_SHARE
    }
    return fitting.pop() if len(fitting) == 1 else None
