"""One forecast: what each sector holds in each of the futures."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
from scipy.ndimage import grey_opening

from airops_pipeline.airspace.counts import threshold_table
from airops_pipeline.airspace.coverage import seen_minutes
from airops_pipeline.airspace.paths import MINUTE
from airops_pipeline.airspace.sectors import (
    Volume,
    check_names,
    sector_names,
    valid_on,
    volumes_of,
)
from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.errors import AirOpsError
from airops_pipeline.forecast import futures
from airops_pipeline.forecast.counting import Counts, Tally
from airops_pipeline.forecast.draws import DAY_MINUTES, HOUR_MINUTES, Draws
from airops_pipeline.forecast.known import Known, plans_in_force, reports_until
from airops_pipeline.forecast.levels import median_levels
from airops_pipeline.home import Home
from airops_pipeline.settings.airspace import AirspaceSettings

if TYPE_CHECKING:
    from airops_pipeline.complexity.scorer import Scorer

MOST_MINUTES = 2 * DAY_MINUTES


class NothingKnownError(AirOpsError):
    """Neither tracks nor plans say anything about the time that was asked for."""


@dataclass(frozen=True)
class Forecast:
    """Arrays are (sectors, counted minutes, futures) unless they say otherwise."""

    issued_at: datetime
    minutes: int  # ahead
    known: Known
    volumes: list[Volume]
    settings: AirspaceSettings
    scorer: "Scorer | None"  # the champion's, for the levels

    @classmethod
    def issue(cls, home: Home, at: datetime, minutes: int, scorer: "Scorer | None") -> Self:
        """`at` is in UTC."""
        if not 1 <= minutes <= MOST_MINUTES:
            raise AirOpsError(f"Ask for 1 to {MOST_MINUTES:,} minutes ahead, not {minutes:,}.")
        check_names(home)
        if not (volumes := valid_on(volumes_of(home), at.date())):
            raise NothingKnownError(
                f"This home has no sectors on {at:%Y-%m-%d}. Name a file of them as `sectors` "
                "under [airspace] in airops.toml."
            )
        waypoints = plans_in_force(home, at, at + minutes * MINUTE)
        known = Known.of(reports_until(home, at), waypoints, _whole_minute(at))
        forecast = cls(at, minutes, known, volumes, home.settings.airspace, scorer)
        if forecast.basis.is_null().all():
            raise NothingKnownError(
                f"No track or plan is near {at:%Y-%m-%d %H:%M} UTC. Choose another time, or put "
                f"them in {home.inbox / 'tracks'} or {home.inbox / 'plans'} and use `airops run`."
            )
        return forecast

    @cached_property
    def thresholds(self) -> pl.DataFrame:
        return threshold_table(self.settings, sector_names(self.volumes))

    def threshold(self, name: str) -> Floats:
        """Of each sector, (sectors, 1, 1). It is NaN, which nothing is above, if there is none."""
        return self.thresholds[name].cast(float).to_numpy()[:, None, None]

    @cached_property
    def counted(self) -> range:
        """The minutes ahead, and those round them that an overload or an hour's entries reach."""
        sustained = self.thresholds.drop_nulls("sustained")["sustained_minutes"].to_list()
        hour = [HOUR_MINUTES] if self.thresholds["entries"].count() else []
        before, after = max([0, *sustained, *hour]), max([HOUR_MINUTES, *sustained])
        return range(-before, self.minutes + after + 1)

    @property
    def ahead(self) -> Ints:
        """Where the minutes ahead lie among the counted ones."""
        return np.arange(1, self.minutes + 1) - self.counted.start

    @cached_property
    def times(self) -> pl.Series:
        origin, counted = _whole_minute(self.issued_at), self.counted
        first, last = origin + counted[0] * MINUTE, origin + counted[-1] * MINUTE
        return pl.datetime_range(first, last, MINUTE, eager=True)

    @cached_property
    def sources(self) -> list[Draws]:
        return futures.sample(self.known, self.volumes, self.counted)

    @cached_property
    def counts(self) -> Counts:
        first, last = self.counted[0], self.counted[-1]
        batches = (points for draws in self.sources for points in draws.points(first, last))
        return Counts.of(batches, self.volumes, self.counted)

    def entries_from(self, column: Ints) -> Tally:
        """In the hours that begin at some places among the counted minutes."""
        return self.counts.entered[:, column + HOUR_MINUTES] - self.counts.entered[:, column]

    @cached_property
    def is_above_peak(self) -> Mask:
        return self.counts.occupancy > self.threshold("peak")

    @cached_property
    def is_sustained(self) -> Mask:
        """Whether each minute is in a long enough run above `sustained`."""
        is_above = self.counts.occupancy > self.threshold("sustained")
        for sector in np.flatnonzero(is_above.any(axis=(1, 2))):
            shortest = self.thresholds["sustained_minutes"][int(sector)]
            is_above[sector] = grey_opening(is_above[sector], (shortest, 1), mode="constant")
        return is_above

    @cached_property
    def levels(self) -> Floats:
        """(sectors, minutes ahead); NaN without a scorer."""
        if self.scorer is None:
            return np.full(self.is_known.shape, np.nan)
        limit = self.settings.max_aircraft
        return median_levels(self.sources, self.volumes, self.minutes, self.scorer, limit)

    @cached_property
    def basis(self) -> pl.Series:
        """For each minute ahead; null where there is none."""
        minute = np.arange(1, self.minutes + 1)
        kind = self.known.tracks_tell(minute) + 2 * self.known.plans_tell(minute)
        return pl.Series([None, "tracks", "plans", "tracks and plans"])[kind]

    @cached_property
    def is_known(self) -> Mask:
        """(sectors, minutes ahead). Tracks alone say nothing of a sector that they never showed."""
        minute = np.arange(1, self.minutes + 1)
        plans_tell, tracks_tell = self.known.plans_tell(minute), self.known.tracks_tell(minute)
        is_shown = np.asarray(self.counts.aircraft.any(axis=(1, 2)))
        if not (is_shown.all() or plans_tell.all()):
            seen = seen_minutes(self.known.snapshots, self.volumes)["sector"]
            is_shown |= self.thresholds["sector"].is_in(seen.implode()).to_numpy()
        return np.asarray(plans_tell | is_shown[:, None] & tracks_tell)


def _whole_minute(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)
