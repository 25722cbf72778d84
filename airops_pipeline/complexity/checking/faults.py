"""Find the ratings that do not go with the traffic of their minutes.

Levels are compared with the load at their own minutes and at other times. Every hour of a morning
is busier than the night, so a shift is tested on the load apart from its background, which only
the right minutes share with the levels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Ints
from airops_pipeline.complexity.checking.correlation import FEWEST_INDEPENDENT, Correlation
from airops_pipeline.complexity.checking.load import LoadHistory
from airops_pipeline.warehouse.tables.airspace import FACTORS
from airops_pipeline.warehouse.tables.complexity import REVERSED, SHIFTED, UNRELATED

LONGEST_SHIFT_MINUTES = 26 * 60  # a day, and a zone
SHIFT_STEP_MINUTES = 15  # every zone is a multiple of this from UTC
SHIFTS = np.arange(-LONGEST_SHIFT_MINUTES, LONGEST_SHIFT_MINUTES + 1, SHIFT_STEP_MINUTES)

# Correlations. Ratings of which a third are wrong still reach 0.5, and sound ones 0.7 or more.
WEAK, CLEAR = 0.2, 0.35
LEAST_OF_USUAL = 0.7  # where all ratings follow the load closely, more is expected of each group
# Standard errors. The best of 200 shifts reaches 3 by luck alone.
LIKELY, SURE, SURE_OF_MANY = 2, 3, 4
# Of the spread of all rated counts. Who rates only quiet nights has nothing to tell apart.
LEAST_SPREAD = 0.6
MOST_SAMPLED = 5000  # ratings to try every shift on

# A mistake is made in a file, by a rater, on a day or for a sector. Large groups come first,
# because many small files with one mistake show it only together.
PARTS = "delivery", "rater", "day", "sector"
GROUPINGS = ("everything",), *((part,) for part in PARTS), *(("delivery", p) for p in PARTS[1:])


@dataclass(frozen=True)
class Fault:
    name: str
    shift_index: int  # the column of the shifts under which the ratings were tested
    correlation: float  # with the load, as they are
    mended_correlation: float | None


def find_faults(ratings: pl.DataFrame, history: LoadHistory, zone_shifts: Ints) -> pl.DataFrame:
    """The faulty ratings, with `fault`, `shift_minutes`, `correlation`, `mended_correlation`.

    `ratings` have their factors, or nulls. `zone_shifts` is (ratings, zones): the minutes by
    which each would move if read in some likely zones. Unlike `SHIFTS`, these follow summer time.
    """
    as_given = np.zeros((ratings.height, 1), int)
    shifts = np.hstack([as_given, zone_shifts, as_given + SHIFTS[SHIFTS != 0]])
    load, background = history.at(ratings, shifts)
    least_sound = max(CLEAR, LEAST_OF_USUAL * Correlation.of(ratings, load[:, :1]).r[0])
    tests = _FaultTests(load, background, ratings.select(FACTORS).to_numpy(), least_sound)
    remaining = ratings.with_row_index("place").with_columns(
        day=pl.col("minute").dt.date(), everything=0
    )
    found = [_labelled(remaining.clear(), Fault("", 0, 0, None), shifts)]
    for test, disagrees in (
        (tests.shifted, tests.fits_another_time),
        (tests.reversed, tests.follows_load),
        (tests.unrelated, tests.follows_load),
    ):
        for grouping in GROUPINGS:
            for rows, fault in _faulty_groups(remaining, grouping, test, disagrees):
                found.append(_labelled(rows, fault, shifts))
                remaining = remaining.join(rows, "place", "anti", maintain_order="left")
    return pl.concat(found).sort("place").drop("place", "day", "everything")


def _faulty_groups(
    ratings: pl.DataFrame,
    grouping: tuple[str, ...],
    test: Callable[[pl.DataFrame, float], Fault | None],
    disagrees: Callable[[pl.DataFrame, Fault], bool],
) -> Iterator[tuple[pl.DataFrame, Fault]]:
    """Each group that fails a test, without the parts of it that speak against the fault."""
    groups = [g for g in ratings.partition_by(grouping) if g.height >= FEWEST_INDEPENDENT]
    # The luckiest of n groups lies about sqrt(2 ln n) standard errors out.
    luck = np.sqrt(2 * np.log(max(len(groups), 1)))
    for group in groups:
        if not (fault := test(group, luck)):
            continue
        rows = group
        for column in PARTS:
            parts = (part for part in rows.partition_by(column) if not disagrees(part, fault))
            rows = pl.concat([rows.clear(), *parts])
        if (confirmed := test(rows, luck)) and confirmed.shift_index == fault.shift_index:
            yield rows, confirmed


def _labelled(rows: pl.DataFrame, fault: Fault, shifts: Ints) -> pl.DataFrame:
    return rows.with_columns(
        fault=pl.lit(fault.name),
        shift_minutes=shifts[rows["place"], fault.shift_index],
        correlation=pl.lit(fault.correlation, pl.Float64),
        mended_correlation=pl.lit(fault.mended_correlation, pl.Float64),
    )


@dataclass(frozen=True)
class _FaultTests:
    """Tests any group of the ratings. `luck`, in standard errors, raises the bar for a fault."""

    load: Floats  # (ratings, shifts of their times); shift 0 is as given
    background: Floats  # the same
    factors: Floats  # (ratings, factors), as given
    least_sound: float  # the correlation that a sound group can be expected to reach

    def shifted(self, rows: pl.DataFrame, luck: float) -> Fault | None:
        fit = self._without_background(rows)
        is_better = (fit.r > WEAK) & (fit.z_score() > np.hypot(SURE_OF_MANY, luck))
        is_better &= fit.z_score(fit.r[0]) > np.hypot(SURE, luck)
        if fit.independent[0] == 0:  # nothing speaks for the given times, or against them
            is_better &= fit.r > CLEAR
        if not is_better.any():
            return None
        best = int(np.where(is_better, fit.z_score(), 0).argmax())
        with_load = self._with_load(rows, [0, best]).r
        return Fault(SHIFTED, best, with_load[0], with_load[1])

    def reversed(self, rows: pl.DataFrame, luck: float) -> Fault | None:
        with_load = self._with_load(rows, [0])
        # Ratings that are half a day off are reversed too, but only in the background.
        without_background = self._without_background(rows, [0])
        falls = with_load.r < -WEAK and with_load.z_score() < -np.hypot(SURE_OF_MANY, luck)
        if falls and without_background.z_score() < -LIKELY:
            return Fault(REVERSED, 0, with_load.r[0], -with_load.r[0])
        return None

    def unrelated(self, rows: pl.DataFrame, luck: float) -> Fault | None:
        with_load, without_background = (
            self._with_load(rows, [0]),
            self._without_background(rows, [0]),
        )
        sure = np.hypot(SURE, luck)
        if not all(
            fit.r < WEAK and fit.z_score(self.least_sound) < -sure
            for fit in (with_load, without_background)
        ):
            return None
        by_factor = Correlation.of(rows, self.factors[rows["place"]])
        if ((abs(by_factor.r) > WEAK) & (abs(by_factor.z_score()) > SURE_OF_MANY)).any():
            return None  # these raters heed something else than the load
        aircraft = self.factors[:, FACTORS.index("aircraft")]
        is_varied = np.nanstd(aircraft[rows["place"]]) > LEAST_SPREAD * np.nanstd(aircraft)
        return Fault(UNRELATED, 0, with_load.r[0], None) if is_varied else None

    def fits_another_time(self, rows: pl.DataFrame, fault: Fault) -> bool:
        fit = self._without_background(rows)
        is_sound = fit.z_score() > SURE_OF_MANY
        is_sound[0] = fit.z_score()[0] > LIKELY
        return bool((is_sound & (fit.z_score(fit.r[fault.shift_index]) > LIKELY)).any())

    def follows_load(self, rows: pl.DataFrame, _: Fault) -> bool:
        fit = self._with_load(rows, [0])
        return bool(fit.z_score() > LIKELY and fit.r > WEAK)

    def _with_load(self, rows: pl.DataFrame, shifts: list[int]) -> Correlation:
        return Correlation.of(rows, self.load[rows["place"].to_numpy()[:, None], shifts])

    def _without_background(
        self, rows: pl.DataFrame, shifts: list[int] | None = None
    ) -> Correlation:
        rows = rows.gather_every(1 + rows.height // MOST_SAMPLED)
        place, columns = rows["place"].to_numpy(), shifts or slice(None)
        return Correlation.of(
            rows, self.load[place][:, columns], self.background[place][:, columns]
        )
