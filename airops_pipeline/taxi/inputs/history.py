"""The traffic and the weather around some flights."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from airops_pipeline.taxi.inputs.events import Events, Past
from airops_pipeline.taxi.inputs.flights import HOUR, NEVER, Flights, Site
from airops_pipeline.taxi.inputs.weather import Weather
from airops_pipeline.taxi.network.arrays import Array

MEMORY_S = 3 * HOUR  # no input looks further back than this from its moment


@dataclass(frozen=True)
class TrafficHistory:
    """Flights that have started, in order of start, callsign and direction."""

    flights: Flights
    usual_s: Array
    weather: Weather
    site: Site
    _events: dict[tuple[str, tuple[str, ...]], Events] = field(default_factory=dict)

    @cached_property
    def gone(self) -> Array:
        """A flight is taxiing until its end is known or the longest taxi time has passed."""
        return np.asarray(np.minimum(self.flights.end, self.flights.start + self.site.longest_s))

    @cached_property
    def moments(self) -> Array:
        """The time of every start and end, in order, between two that are far away."""
        return np.sort(np.concatenate([[-NEVER, NEVER], self.flights.start, self.flights.end]))

    def past(
        self,
        kind: str,
        asked: Flights,
        now: Array,
        names: tuple[str, ...] = (),
        *,
        same: bool = True,
    ) -> Past:
        """The `start`, `end` or `gone` events of flights that share names with those asked."""
        if (kind, names) not in self._events:
            times = self.gone if kind == "gone" else getattr(self.flights, kind)
            self._events[kind, names] = Events(self.flights.key(names), times)
        return self._events[kind, names].before(asked.key(names, opposite=not same), now)
