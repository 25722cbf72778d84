"""What is usual for a stand, a runway, an airline and so on: additive effects on log taxi time.

Two sets are fitted. `PLACE` is net of what was happening on the runway in that half hour, so a snow
day leaves no mark on the stands in use. `TIMETABLE` is net of the queue at the start, so it holds
what the queue does not show, such as the rush that is about to begin.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from airops_pipeline.taxi.inputs.flights import DAY, HOUR, UNKNOWN, Flights, find
from airops_pipeline.taxi.inputs.input_names import EffectNames, Inputs, Names
from airops_pipeline.taxi.network.arrays import ABSENT, Array

Effects = dict[tuple[str, ...], float]  # by names: the number of flights that halves the shrinkage

GEOMETRY: Effects = {
    (): 0.01,
    ("runway",): 1,
    ("distance",): 3,
    ("apron", "runway"): 3,
    ("pier", "runway"): 4,
    ("stand", "runway"): 8,
    ("stand",): 8,
}
PLACE: Effects = GEOMETRY | {
    ("airline",): 10,
    ("airline", "wake"): 15,
    ("airline", "runway"): 20,
    ("wake",): 5,
    ("aircraft_type",): 15,
    ("sid",): 20,
    ("city",): 25,
    ("callsign",): 15,
}
CLOCK: Effects = {("half_hour",): 30, ("hour", "runway"): 30, ("hour", "fix"): 40}
TIMETABLE: Effects = PLACE | CLOCK | {("city",): 40, ("callsign",): 25}

FOLDS = 5  # a learnt flight reads effects that were fitted without its fold of the days
CONTROL_PRIOR = 3.0
PASSES = 10
OUTLIER = 0.35  # in log time: a larger error counts only by its sign (Huber)
FITTED_S = 90, 2700  # times are clipped to this, so one stuck flight does not brand its stand


@dataclass(frozen=True)
class GroupEffects:
    keys: Array  # ascending: codes of all effects' groups
    place: Array  # (fold, key). The last fold left nothing out
    timetable: Array
    flights: Array  # (fold, key): how many were seen
    level: Array  # (1,): the mean log time
    folding: Array  # the length of a fold's stretches, and the end of what was learnt
    names: EffectNames

    @classmethod
    def fit(cls, flights: Flights, queue: Array) -> Self:
        """`queue` is how many were taxiing to each flight's runway when it started."""
        target = np.log(flights.taxi_s.clip(*FITTED_S))
        stretch = DAY if len(np.unique(flights.start // DAY)) >= 3 else 2 * HOUR
        fold = flights.start // stretch % FOLDS
        names = EffectNames(tuple(TIMETABLE), geometry=tuple(GEOMETRY), clock=tuple(CLOCK))
        codes = _codes(flights, names)
        keys = np.unique(codes[codes != UNKNOWN])
        groups = dict(zip(TIMETABLE, find(keys, codes), strict=True))

        def fitted(effects: Effects, controls: list[Array]) -> Array:
            terms = [(groups[effect], prior) for effect, prior in effects.items()]
            return np.stack([
                _backfit(target - target.mean(), terms, controls, fold != left_out, len(keys))
                for left_out in range(FOLDS + 1)
            ])  # fmt: skip

        lateness = np.round(2 * np.arcsinh(np.nan_to_num(flights.late_s) / 300)).astype(int)
        half_hour = flights.start // (HOUR // 2)
        runway_then = _groups(flights.departure, flights.names["runway"], half_hour)
        state = [_groups(flights.departure, values) for values in (queue, lateness)]
        seen = np.stack(list(groups.values()))
        counts = [
            np.bincount(seen[(seen != ABSENT) & (fold != left_out)], minlength=len(keys))
            for left_out in range(FOLDS + 1)
        ]
        return cls(
            keys=keys,
            place=fitted(PLACE, [runway_then]),
            timetable=fitted(TIMETABLE, state),
            flights=np.array(counts, np.int32),
            level=np.array([target.mean()]),
            folding=np.array([stretch, flights.start.max()]),
            names=names,
        )

    def usual_s(self, flights: Flights) -> Array:
        """In whole seconds, which add up to the same sums in any order."""
        effects = self._read(flights, self.place)[0]
        return np.asarray(np.exp(self.level + effects.sum(0)).round(), np.int64)

    def describe(self, flights: Flights) -> Inputs:
        read = self._read(flights, self.place, self.timetable, self.flights)
        place, timetable, seen = (dict(zip(self.names.fitted, rows, strict=True)) for rows in read)
        inputs = {f"effect_of_{'_'.join(names)}": own for names, own in place.items() if names}
        return inputs | {
            "usual_of_place": np.sum([place[names] for names in self.names.geometry], 0),
            "usual_of_timetable": np.sum(list(timetable.values()), 0),
            "usual_of_clock": np.sum([timetable[names] for names in self.names.clock], 0),
            "usual_of_service": timetable["city",] + timetable["callsign",],
            "seen_at_place": np.log1p(seen["stand", "runway"].clip(max=30)),
            "seen_on_apron": np.log1p(seen["apron", "runway"].clip(max=100)),
        }

    def flights_seen(self, keys: Array, names: Names) -> Array:
        """How many learnt flights had each of some keys, which `Flights.key` made of `names`."""
        if names not in self.names.fitted:
            return np.zeros(keys.shape, int)
        place = find(self.keys, _code(keys, self.names.fitted.index(names)))
        return np.where(place == ABSENT, 0, self.flights[FOLDS, place])

    def _read(self, flights: Flights, *tables: Array) -> list[Array]:
        """From each table, (effect, flight); 0 for a group that was not seen."""
        stretch, last = self.folding
        fold = np.where(flights.start <= last, flights.start // stretch % FOLDS, FOLDS)
        place = find(self.keys, _codes(flights, self.names))
        return [table[fold, place] * (place != ABSENT) for table in tables]


def _codes(flights: Flights, names: EffectNames) -> Array:
    """(effect, flight)."""
    return np.stack([_code(flights.key(own), number) for number, own in enumerate(names.fitted)])


def _groups(*columns: Array) -> Array:
    """A number for each row, which rows share if they are alike in every column."""
    frame = pl.DataFrame(list(columns), orient="col")
    return frame.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()


def _code(keys: Array, effect: int) -> Array:
    """Each effect multiplies by its own odd number, so no two share a code."""
    return keys * np.uint64(2**40 * effect + 1)


def _backfit(
    target: Array, terms: list[tuple[Array, float]], controls: list[Array], rows: Array, size: int
) -> Array:
    """Fit shrunken group effects in turn, each to what the others leave. Controls are dropped."""
    terms = [(groups[rows], prior) for groups, prior in terms]
    kept = len(terms)
    terms += [(np.unique(c[rows], return_inverse=True)[1], CONTROL_PRIOR) for c in controls]
    terms = [(groups + 1, prior) for groups, prior in terms]  # ABSENT becomes group 0
    residual = target[rows]
    effects = [np.zeros(max(size, groups.max(initial=0)) + 1) for groups, _ in terms]
    for done in range(PASSES):
        weight = OUTLIER / np.maximum(np.abs(residual) * (done > 1), OUTLIER)
        for (groups, prior), effect in zip(terms, effects, strict=True):
            mass = np.bincount(groups, weight, len(effect))
            pull = np.bincount(groups, weight * residual, len(effect))
            change = (pull - prior * effect) / (mass + prior)
            change[0] = 0
            effect += change
            residual = residual - change[groups]
    return np.asarray(sum(effect[1 : size + 1] for effect in effects[:kept]), np.float32)
