"""Which sectors to open in each half hour: an exact cover of the airspace, by integer programming.

It knows only how overloaded each sector would be, so it serves hindsight and forecasts alike.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from airops_pipeline.arrays import Floats, Mask
from airops_pipeline.errors import AirOpsError
from airops_pipeline.settings.airspace import OpeningRules
from airops_pipeline.warehouse.table import TIME

PERIOD = timedelta(minutes=30)


def period_of(minute: pl.Expr) -> pl.Expr:
    """The start of the half hour to which a `minute` belongs."""
    return minute.dt.truncate(PERIOD)


def opening_scheme(
    overloads: pl.DataFrame,
    parts: Mapping[str, frozenset[str]],
    rules: OpeningRules,
    open_before: Collection[str] = (),
) -> pl.DataFrame:
    """`period_start` and `sector` of each sector to open, for every period of `overloads`.

    `overloads` has `period_start`, `sector` and `overload`: a whole number or a boolean, with 0
    for none. A null or a missing row is unknown, and counts as the worst of its period. `parts`
    gives what each sector that can be opened is made of.

    Every part lies in exactly one open sector. Within the positions available, the scheme has
    the least overload, counted once for each part that suffers it; then the fewest sectors; then
    the fewest that were not open in the period before, or at first in `open_before`.
    """
    periods, names = overloads["period_start"].unique().sort(), sorted(parts)
    if periods.is_empty() or not names:
        return pl.DataFrame(schema={"period_start": TIME, "sector": pl.String})
    every_part = sorted(frozenset().union(*parts.values()))
    holds = np.array([[part in parts[name] for name in names] for part in every_part], float)
    burden = _overload_matrix(overloads, periods, names) * holds.sum(axis=0)

    best = np.array(
        [
            _best_cover(holds, own, start, rules.most_positions(start))
            for start, own in zip(periods, burden, strict=True)
        ]
    )
    is_open = _steadiest(holds, burden, best, np.isin(names, [*open_before]))
    period, sector = np.nonzero(is_open)
    return pl.DataFrame({"period_start": periods[period], "sector": pl.Series(names)[sector]})


def _overload_matrix(overloads: pl.DataFrame, periods: pl.Series, names: list[str]) -> Floats:
    """(periods, sectors), with nothing left unknown."""
    overload = pl.col("overload").cast(pl.Float64)
    worst = overload.max().over("period_start").fill_null(1).clip(1)
    return (
        periods.to_frame()
        .join(pl.DataFrame({"sector": names}), how="cross", maintain_order="left_right")
        .join(overloads, ["period_start", "sector"], "left", maintain_order="left")
        .select(overload.fill_null(worst))
        .to_numpy()
        .reshape(len(periods), len(names))
    )


def _best_cover(holds: Floats, burden: Floats, start: datetime, positions: int | None) -> Mask:
    """One period's sectors with the least burden, and then the fewest."""
    parts, sectors = holds.shape
    covers_once = LinearConstraint(holds, 1, 1)
    is_staffed = LinearConstraint(np.ones(sectors), 0, positions or parts)
    # No cover has more sectors than parts, so any burden outweighs any number of sectors.
    chosen = _minimise(burden * parts + 1, [covers_once, is_staffed], np.ones(sectors, bool))
    if chosen is None:
        raise AirOpsError(
            f"No sectors cover the airspace on the {positions} positions allowed at {start:%H:%M} "
            "UTC. In airops.toml, allow more under [airspace.opening], or add larger sectors "
            "under [airspace.merged]."
        )
    return chosen


def _steadiest(holds: Floats, burden: Floats, best: Mask, was_open: Mask) -> Mask:
    """Of all schemes that are as good as `best`, (periods, sectors), the one that changes least.

    There are two variables for each period and sector: it is open, and it is newly opened.
    """
    periods, size = len(best), best.size
    least_burden, fewest = (burden * best).sum(axis=1), best.sum(axis=1)
    each_period = sparse.eye_array(periods)

    def on_open(rows: sparse.sparray, low: Floats | int, high: Floats | int) -> LinearConstraint:
        return LinearConstraint(sparse.hstack([rows, sparse.coo_array(rows.shape)]), low, high)

    rise = sparse.eye_array(size) - sparse.eye_array(size, k=-len(was_open))
    constraints = [
        on_open(sparse.kron(each_period, holds), 1, 1),
        on_open(sparse.block_diag(burden[:, None]), 0, least_burden),
        on_open(sparse.kron(each_period, np.ones((1, len(was_open)))), fewest, fewest),
        LinearConstraint(
            sparse.hstack([rise, -sparse.eye_array(size)]),
            ub=np.pad(was_open, (0, size - len(was_open))),
        ),
    ]
    may_open = (burden <= least_burden[:, None]).ravel()
    chosen = _minimise(np.repeat([0.0, 1.0], size), constraints, np.tile(may_open, 2))
    assert chosen is not None  # `best` itself is a solution
    return chosen[:size].reshape(best.shape)


def _minimise(cost: Floats, constraints: Sequence[LinearConstraint], allowed: Mask) -> Mask | None:
    """The choices of yes or no with the least cost; None if the constraints cannot be met."""
    result = milp(
        cost,
        constraints=constraints,
        integrality=1,
        bounds=Bounds(0, allowed),
        options={"mip_rel_gap": 0},
    )
    return np.asarray(result.x > 0.5) if result.success else None
