"""The served taxi-time model. It needs nothing but its own folder."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from airops_pipeline.errors import AirOpsError
from airops_pipeline.surface.routing import Router
from airops_pipeline.taxi.average import Average
from airops_pipeline.taxi.basis import with_notes
from airops_pipeline.taxi.blend import Blend
from airops_pipeline.taxi.estimates import Estimates, Query
from airops_pipeline.taxi.forecasts import NO_FORECASTS, flow_forecasts
from airops_pipeline.taxi.inputs.flights import MINUTE, SCORED_S, Flights, Site
from airops_pipeline.taxi.inputs.history import MEMORY_S
from airops_pipeline.taxi.inputs.lost_ends import EVIDENCE_S
from airops_pipeline.taxi.inputs.visibility import LONGEST_AHEAD_S
from airops_pipeline.taxi.inputs.weather import Weather
from airops_pipeline.taxi.names import without_unknown_names
from airops_pipeline.taxi.ranges import RECENT_FLIGHTS, RecentErrors
from airops_pipeline.taxi.traffic import BEGINS, merged
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS
from airops_pipeline.warehouse.tables.taxi import PREDICTION_COLUMNS

FILE_NAME = "taxi.json"
FORMAT = 2  # raise it when the files or the network change their meaning


@dataclass(frozen=True)
class _Card:
    format: int
    description: str
    learned_until: datetime
    has_blend: bool
    has_router: bool
    airport: str
    timezone: str
    longest_s: int
    gap_s: float


@dataclass(frozen=True)
class TaxiModel:
    average: Average
    blend: Blend | None  # with none, the average answers
    site: Site
    description: str
    learned_until: datetime  # every flight that it learned from or was tuned on had ended by then

    @property
    def airport(self) -> str:
        return self.site.airport

    @property
    def timezone(self) -> str:
        return self.site.timezone

    def predict(
        self,
        flights: pl.DataFrame,
        *,
        history: pl.DataFrame | None = None,
        weather: pl.DataFrame | None = None,
        ahead_minutes: int = 0,
    ) -> pl.DataFrame:
        """A row of PREDICTION_COLUMNS for each flight, from what was known before it started.

        The flights are also each other's traffic, together with those of `history` that they do
        not repeat. One that has not started is predicted for its target or scheduled time.
        """
        if not 0 <= ahead_minutes * MINUTE <= LONGEST_AHEAD_S:
            raise AirOpsError(f"ahead_minutes is {ahead_minutes}. Ask for 0 to 60 minutes ahead.")
        if flights.is_empty():
            return PREDICTION_COLUMNS.to_frame()
        asked = flights.select(list(FLIGHT_COLUMNS))
        if asked.select((BEGINS.is_null() | pl.col("direction").is_null()).any()).item():
            raise AirOpsError(
                "Each flight needs a direction, and a start_time, target_time or scheduled_time."
            )
        known = merged(asked, history, timedelta(seconds=self.site.longest_s))
        count, ahead_s = asked.height, round(ahead_minutes * MINUTE)
        known = _that_matter(known, asked, ahead_s, self.site.longest_s)
        rows, unknown_names = without_unknown_names(
            pl.concat([asked, known]), self._estimator.has_learnt, self.site.router
        )
        both = Flights.of(rows, self.site)
        own, traffic = both[:count], both[count:]

        # Its errors on flights that it learned from would flatter it.
        unseen = traffic.start >= self.learned_until.timestamp()
        recent = RecentErrors(traffic, unseen, own, own.start - ahead_s)
        estimated = both[np.append(np.arange(count), count + recent.rows)]
        query = Query(estimated, traffic, Weather.of(weather), self.site, ahead_s, wanted=count)
        found = self._checked_estimates(query, recent)

        answers = {
            "predicted_s": found.median_s,
            "low_s": found.median_s - found.below_s,
            "high_s": found.median_s + found.above_s,
        }
        basis = with_notes(pl.Series(found.basis.tolist()), unknown_names[:count])
        return _answer(asked, answers, basis)

    @property
    def _estimator(self) -> Blend | Average:
        return self.blend or self.average

    def _checked_estimates(self, query: Query, recent: RecentErrors) -> Estimates:
        """The wanted flights' estimates, in the light of the errors on those that finished last.

        Sparse traffic is read both as a lull and as a part of the usual traffic. The second
        reading serves where it has clearly been the better one.
        """
        wanted, finished = slice(query.wanted), slice(query.wanted, None)
        actual_s = query.asked.taxi_s[finished]
        as_lull = self._estimator.estimate(query)
        found = recent.adapted(as_lull[wanted], as_lull[finished], actual_s)
        if not found.sparse.any():
            return found

        sparse = np.flatnonzero(as_lull.sparse)
        again = replace(query, asked=query.asked[sparse], wanted=found.sparse.sum(), as_part=True)
        as_part = as_lull.with_rows(sparse, self._estimator.estimate(again))
        errors_s = [np.abs(actual_s - own.median_s[finished]) for own in (as_lull, as_part)]
        better = found.sparse & recent.is_clear_gain(np.subtract(*errors_s))
        return found.with_rows(
            better, recent.adapted(as_part[wanted], as_part[finished], actual_s)[better]
        )

    def average_s(self, flights: pl.DataFrame) -> pl.Series:
        """The historical average of the same training flights: the figure to beat."""
        mean_s = self.average.mean_s(Flights.of(flights, replace(self.site, router=None)))
        return pl.Series("ha_s", mean_s.round(1), nan_to_null=True)

    def baseline_s(self, flights: pl.DataFrame) -> pl.Series:
        """The figure to beat."""
        return self.average_s(flights).alias("baseline_s")

    def forecast_flows(
        self, traffic: pl.DataFrame, first: datetime, last: datetime
    ) -> pl.DataFrame:
        """Flow forecasts between two moments; none from a model that makes none."""
        if self.blend is None:
            return NO_FORECASTS
        flights = Flights.of(traffic, self.site)
        history = self.blend.encoder.history(flights, Weather.of(None), self.site)
        return flow_forecasts(self.blend, history, int(first.timestamp()), int(last.timestamp()))

    def save(self, folder: Path) -> None:
        site = self.site
        card = _Card(
            format=FORMAT,
            description=self.description,
            learned_until=self.learned_until,
            has_blend=self.blend is not None,
            has_router=site.router is not None,
            airport=site.airport,
            timezone=site.timezone,
            longest_s=site.longest_s,
            gap_s=site.gap_s,
        )
        (folder / FILE_NAME).write_bytes(TypeAdapter(_Card).dump_json(card, indent=2))
        for part in (self.average, self.blend, site.router):
            if part:
                part.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = TypeAdapter(_Card).validate_json((folder / FILE_NAME).read_bytes())
        if card.format > FORMAT:
            raise AirOpsError(
                f"This model has format {card.format}, and this AirOps reads up to {FORMAT}. "
                "Use the version of AirOps that trained it."
            )
        router = Router.load(folder) if card.has_router else None
        site = Site(card.airport, card.timezone, card.longest_s, card.gap_s, router)
        blend = Blend.load(folder) if card.has_blend else None
        return cls(Average.load(folder), blend, site, card.description, card.learned_until)


def _that_matter(
    known: pl.DataFrame, asked: pl.DataFrame, ahead_s: int, longest_s: int
) -> pl.DataFrame:
    """Without the flights that ended too long ago to change any answer. This only saves time."""
    end = pl.col("end_time").dt.epoch("s")
    first_s = asked.select(BEGINS.dt.epoch("s").min()).item() - ahead_s
    ends = known.filter(end < first_s, pl.col("taxi_s").is_between(*SCORED_S)).select(
        "direction", end
    )
    oldest_s = first_s
    for direction in asked["direction"].unique():
        own = ends.filter(direction=direction)["end_time"]
        # The oldest error that the ranges will read.
        oldest_s = min(oldest_s, own.top_k(RECENT_FLIGHTS).to_numpy().min(initial=first_s))
    earliest_moment_s = oldest_s - SCORED_S[1] - LONGEST_AHEAD_S
    since_s = earliest_moment_s - MEMORY_S - longest_s - EVIDENCE_S
    return known.filter(end.is_null() | (end >= since_s))


def _answer(asked: pl.DataFrame, seconds: dict[str, np.ndarray], basis: pl.Series) -> pl.DataFrame:
    predicted = pl.col("predicted_s")
    unlearnt = pl.format("no prediction: the model has learnt from no {}s", "direction")
    columns = [
        pl.Series(name, values.round(1), nan_to_null=True) for name, values in seconds.items()
    ]
    return asked.with_columns(*columns, basis=basis).select(
        *seconds,
        predicted_end_time=BEGINS + pl.duration(seconds=predicted.round().cast(pl.Int64)),
        basis=pl.when(predicted.is_null()).then(unlearnt).otherwise("basis"),
        **{name: pl.lit(None, kind) for name, kind in list(PREDICTION_COLUMNS.items())[5:]},
    )
