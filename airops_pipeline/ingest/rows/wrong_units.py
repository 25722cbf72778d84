"""Telling a column in another unit from a column with some bad cells."""

import re
from typing import cast

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Mask
from airops_pipeline.ingest.values.cells import Cells
from airops_pipeline.settings.ingest import rule_to_paste
from airops_pipeline.settings.units import UNITS, our_unit

AGREEING_SHARE = 0.9  # of a column's values are as expected, when it is read in its true unit
OUTLIER_DEVIATIONS = 4  # from the median, in median absolute deviations


def likely_units(
    cells: Cells, values: pl.Series, low: pl.Series | float, high: pl.Series | float
) -> list[str]:
    """The units in which a column is within bounds, if as it was read it is not.

    `values` and the bounds are in our unit. Values that no unit explains count for nothing.
    """
    units = UNITS[values.name]
    read_as = unit_of(cells, values.name)
    written = (values - units[read_as].offset) / units[read_as].factor
    fits = pl.DataFrame(
        {
            symbol: (written * unit.factor + unit.offset).is_between(low, high)
            for symbol, unit in units.items()
        }
    ).with_columns(written)
    fits = fits.filter(pl.any_horizontal(*units))
    if not _is_systematic(fits[values.name], ~fits[read_as]):
        return []
    return [symbol for symbol in units if fits[symbol].sum() >= AGREEING_SHARE * fits.height]


def _is_systematic(values: pl.Series, is_odd: pl.Series) -> bool:
    """Whether the odd values are many, and neither outliers nor one code for none, such as 99.9."""
    odd = values.filter(is_odd)
    if len(odd) <= (1 - AGREEING_SHARE) * len(values):
        return False
    deviations = (values - values.median()).abs()
    is_near = deviations <= OUTLIER_DEVIATIONS * cast(float, deviations.median())
    is_one_code = odd.n_unique() == 1 and len(odd) < AGREEING_SHARE * len(values)
    return (is_near & is_odd).any() and not is_one_code


def are_multiples(values: Floats, step: float, rounding: float = 0) -> Mask:
    """Whole steps of one unit show in values that were converted to another, and then rounded."""
    return np.abs(values - step * np.rint(values / step)) < rounding + 0.005


def unit_of(cells: Cells, name: str) -> str:
    """The unit in which a column was read: the stated one, or else ours."""
    return cells.style.units.get(name, our_unit(name))


def without_column(cells: Cells, values: pl.Series, units: list[str]) -> pl.Series:
    """No values at all, with the rule that would give them."""
    name = values.name
    rules = " or ".join(f'units.{name} = "{symbol}"' for symbol in units)
    reason = f"{name} seems to be in {' or '.join(units)}, not {unit_of(cells, name)} ({rules})"
    return cells.without(values, values.is_not_null(), reason)


def cure(reason: str, file: str) -> str | None:
    """What to do about the cells of an inbox file, if they were left empty for their unit."""
    rules = re.findall(r'units\.\w+ = "[^"]+"', reason)
    if not rules:
        return None
    others = "".join(f"  # or {rule}" for rule in rules[1:])
    rule = rule_to_paste(file, [rules[0] + others])
    return f"The column is left empty until you state its unit. Add to airops.toml:\n{rule}"
