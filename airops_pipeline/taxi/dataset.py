"""The flights of one training, and their split into successive stretches of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from airops_pipeline.errors import NotEnoughDataError
from airops_pipeline.home import Home
from airops_pipeline.surface.routing import Router
from airops_pipeline.taxi.inputs.flights import DAY, HOUR, MINUTE, Flights, Site
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.inputs.weather import Weather
from airops_pipeline.taxi.network.arrays import Array
from airops_pipeline.taxi.traffic import read_days, with_lead_in

# Of the flights, the least share to hold out and to validate on, and a number that is plenty.
HELD_OUT, VALIDATION = (0.1, 800), (0.15, 6000)
ROUGH_TAXI_OUT_S, ROUGH_TAXI_IN_S = 15 * MINUTE, 8 * MINUTE  # at most airports, within a half
LEAST_TRAINING_SHARE = 0.5  # if whole days would leave less, the split goes by time of day


@dataclass(frozen=True)
class Split:
    """Ascending rows of a dataset. Those to learn from ended before those to judge on began."""

    training: Array
    validation: Array
    known: Array  # both of these, and any flight under way between them
    held_out: Array
    everything: Array


@dataclass(frozen=True)
class Dataset:
    frame: pl.DataFrame  # all traffic, in order of start
    weather: pl.DataFrame
    site: Site
    days: Sequence[date]  # that may be learnt from and scored on

    @classmethod
    def read(cls, home: Home, airport: str, days: Sequence[date]) -> Self:
        own = home.airport(airport)
        site = Site(
            airport,
            home.timezone(airport),
            longest_s=own.longest_taxi_minutes * MINUTE,
            gap_s=own.gap_hours * HOUR,
            router=Router.of(home, airport),
        )
        return cls(*read_days(home, airport, with_lead_in(days)), site, days)

    @cached_property
    def flights(self) -> Flights:
        return Flights.of(self.frame, self.site)

    @cached_property
    def history(self) -> TrafficHistory:
        """For counting only, before anything is fitted. Rough usual times tell the lost ends."""
        usual_s = np.where(self.flights.departure, ROUGH_TAXI_OUT_S, ROUGH_TAXI_IN_S)
        return TrafficHistory(self.flights, usual_s, Weather.of(self.weather), self.site)

    def split(self) -> Split:
        flights = self.flights
        days = np.array(self.days, "datetime64[D]").astype(int)
        # A flight that ends after the last day would keep the model from scoring the next one.
        usable = flights.scored & np.isin(flights.start // DAY, days)
        rows = np.flatnonzero(usable & (flights.end // DAY <= days.max(initial=0)))
        start, end = flights.start[rows], flights.end[rows]
        if not len(rows):
            raise NotEnoughDataError("No finished flight has a taxi time of 1 to 120 minutes yet.")
        validate_from, hold_from = _cuts(start)
        known = end < hold_from
        if not known.any():  # too few to hold any out
            return Split(
                training=rows, validation=rows[:0], known=rows, held_out=rows[:0], everything=rows
            )
        return Split(
            training=rows[end < validate_from],
            validation=rows[known & (start >= validate_from)],
            known=rows[known],
            held_out=rows[start >= hold_from],
            everything=rows,
        )


def _cuts(start: Array) -> tuple[int, int]:
    """When validation and the held-out flights begin: at midnights, if there are days enough."""

    def cuts(unit_s: int) -> tuple[int, int]:
        def back_from(count: int, share: float, plenty: int) -> int:
            wanted = int(np.ceil(min(share * len(start), plenty)))
            return int(start[max(count - wanted, 0)] // unit_s * unit_s)

        hold_from = back_from(len(start), *HELD_OUT)
        return back_from(int(start.searchsorted(hold_from)), *VALIDATION), hold_from

    by_day = cuts(DAY)
    return by_day if np.mean(start < by_day[0]) >= LEAST_TRAINING_SHARE else cuts(1)
