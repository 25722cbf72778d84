"""Cleaning surveillance tracks: impossible reports are rejected, and missing speeds derived."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from airops_pipeline.ingest.checks import TRACK_NUMBERS
from airops_pipeline.ingest.merging import REPLACED, contest

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

REPORT_VALUES = ["icao24", "callsign", *TRACK_NUMBERS, "onground"]
ALTITUDES_FT = (-2_000, 66_000)  # the lowest airport under high pressure; balloons and spy planes
FASTEST_KT = 1_000  # an airliner in the strongest jet stream makes about 750
STEEPEST_FT_MIN = 12_000  # an emergency descent is about 8,000
JITTER_S = 2  # how far receivers' clocks disagree
POSITION_NOISE_NM = 0.25
ALTITUDE_NOISE_FT = 500
SILENCE_S = 300  # after a longer silence an aircraft may be anywhere
LASTING_S, LASTING_REPORTS = 120, 10  # a run of reports that is longer than both is no glitch
FROZEN_S = 5  # a flying aircraft's position may be repeated for so long before it misleads
TAXI_KT = 60  # nothing taxis faster, and no aeroplane flies slower
LIFT_OFF_KT = 220  # nothing on the ground is faster
HIGHEST_AIRPORT_FT = 15_000
BASELINE_S = 5  # speeds are derived from this far before to this far after, to even out jitter
LONGEST_BASELINE_S = 120

ABSURD = f"the altitude is outside {ALTITUDES_FT[0]} to {ALTITUDES_FT[1]} ft"
JUMP = "the position jumps"
SPIKE = "the altitude jumps"
FROZEN = "the position is frozen in flight"


@dataclass
class Reports:
    """Reports in order of aircraft and time, as arrays. A missing value is NaN."""

    frame: pl.DataFrame

    def __getitem__(self, name: str) -> Floats:
        return self.frame[name].to_numpy()

    @cached_property
    def seconds(self) -> Floats:
        """A clock that jumps ahead between aircraft, as if each were one after a long silence."""
        seconds: Floats = self.frame["timestamp"].dt.epoch("us").to_numpy() / 1e6
        span = np.ptp(seconds) + 10 * SILENCE_S
        return seconds - seconds.min() + span * self.frame["number"].to_numpy()

    @cached_property
    def on_ground(self) -> Mask:
        return self.frame["onground"].fill_null(False).to_numpy()

    @cached_property
    def position(self) -> tuple[Floats, Floats]:
        return self["latitude"], self["longitude"]

    def offset_nm(self, first: Indices, second: Indices) -> tuple[Floats, Floats]:
        """East and north, from some reports to others."""
        latitude, longitude = self.position
        turn = longitude[second] - longitude[first]
        turn -= 360 * np.rint(turn / 360)
        scale = np.cos(np.radians((latitude[first] + latitude[second]) / 2))
        return 60 * turn * scale, 60 * (latitude[second] - latitude[first])

    def distance_nm(self, first: Indices, second: Indices) -> Floats:
        east, north = self.offset_nm(first, second)
        return np.sqrt(east**2 + north**2)

    def first_seen(self) -> Indices:
        """For each report, the first of the unbroken run of reports at exactly its position."""
        latitude, longitude = self.position
        is_new = np.ones(len(latitude), dtype=bool)
        is_new[1:] = (
            (np.diff(latitude) != 0)
            | (np.diff(longitude) != 0)
            | (np.diff(self.seconds) > SILENCE_S)
        )
        return np.maximum.accumulate(np.arange(len(latitude)) * is_new)


def clean(rows: pl.DataFrame) -> pl.DataFrame:
    """Staged reports in order of aircraft and time: the good ones mended, then the others, each
    with a reason. Identical reports count once."""
    rows = _once_each(rows.with_columns(aircraft=pl.coalesce("icao24", "callsign")))
    rejected = []
    for find, reason in [
        (None, ""),
        (_absurd, ABSURD),
        (_jumps, JUMP),
        (_frozen, FROZEN),
        (_spikes, SPIKE),
    ]:
        if find and rows.height and (is_bad := pl.Series(find(Reports(rows)))).any():
            # A report from the ground is worth its position, whatever its altitude.
            is_spared = is_bad & rows["onground"].fill_null(False) & (reason in (ABSURD, SPIKE))
            rows = rows.with_columns(
                altitude=pl.when(~is_spared).then("altitude"),
                reason=pl.when(is_bad & ~is_spared).then(pl.lit(reason)),
            )
        if rows["reason"].count():
            rejected.append(rows.drop_nulls("reason"))
            rows = rows.filter(pl.col("reason").is_null())
    return pl.concat([_completed(rows) if rows.height else rows, *rejected])


def _once_each(rows: pl.DataFrame) -> pl.DataFrame:
    names = rows["aircraft"].unique().sort()
    rows = rows.with_columns(
        number=pl.col("aircraft").cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    )
    if rows.is_empty():
        return rows
    # One integer sorts several times faster than a text and a time; it holds 2^40 µs, or 12 days.
    time = rows["timestamp"].dt.epoch("us").to_numpy()
    keys = (rows["number"].to_numpy() << 40) + (time - time.min())
    order = pl.Series(keys).arg_sort().to_numpy()
    rows, keys = rows[order], keys[order]
    repeats = np.diff(keys) == 0
    if not repeats.any():
        return rows
    is_contested = pl.Series(np.r_[repeats, False] | np.r_[False, repeats])
    rows = rows.with_columns(key=keys)
    # Within a delivery the values decide, so that the order of a file's rows does not.
    contested = rows.filter(is_contested).sort("key", "delivery", *REPORT_VALUES, "member", "row")
    decided = contest(contested, ["key"], REPORT_VALUES, REPLACED.format("aircraft and time"))
    return rows.filter(~is_contested).merge_sorted(decided, "key").drop("key")


def _absurd(reports: Reports) -> Mask:
    altitude = reports["altitude"]
    return (altitude < ALTITUDES_FT[0]) | (altitude > ALTITUDES_FT[1])


def _jumps(reports: Reports) -> Mask:
    # A repeated position says nothing new, so the aircraft has had all that time to move on.
    since = reports.seconds[reports.first_seen()]

    def is_reachable(first: Indices, second: Indices) -> Mask:
        seconds = np.minimum(reports.seconds[second] - since[first], 2 * SILENCE_S) + JITTER_S
        return reports.distance_nm(first, second) <= FASTEST_KT * seconds / 3600 + POSITION_NOISE_NM

    return _glitches(np.arange(len(since)), reports.seconds, is_reachable)


def _spikes(reports: Reports) -> Mask:
    altitude = reports["altitude"]
    is_new = np.r_[True, altitude[1:] != altitude[:-1]]
    # Likewise a repeated altitude may be a stale one, though not for long.
    since = reports.seconds[np.maximum.accumulate(np.arange(len(altitude)) * is_new)]
    since = np.maximum(since, reports.seconds - 10)

    def is_reachable(first: Indices, second: Indices) -> Mask:
        seconds = reports.seconds[second] - since[first] + JITTER_S
        reach = STEEPEST_FT_MIN * seconds / 60 + ALTITUDE_NOISE_FT
        return np.abs(altitude[second] - altitude[first]) <= reach

    return _glitches(np.flatnonzero(~np.isnan(altitude)), reports.seconds, is_reachable)


def _glitches(
    among: Indices, seconds: Floats, is_reachable: Callable[[Indices, Indices], Mask]
) -> Mask:
    """Reports that do not fit their track.

    A track breaks into runs wherever a report cannot be reached from the one before. The longest
    run is trusted. Going outwards from it, a run is kept if it can be reached from the last that
    was kept, or if it lasts. So a glitch never takes the next good report with it.
    """
    is_bad = np.zeros(len(seconds), dtype=bool)
    is_silent = np.diff(seconds[among]) > SILENCE_S
    breaks = np.flatnonzero(~is_reachable(among[:-1], among[1:]) & ~is_silent) + 1
    bounds = np.r_[0, np.flatnonzero(is_silent) + 1, len(among)]
    for track in np.unique(np.searchsorted(bounds, breaks, side="right")):
        begin, end = bounds[track - 1], bounds[track]
        inner = breaks[np.searchsorted(breaks, begin) : np.searchsorted(breaks, end)]
        runs = [among[first:last] for first, last in pairwise([begin, *inner, end])]
        longest = int(np.argmax([len(run) for run in runs]))
        for side in (runs[longest + 1 :], runs[:longest][::-1]):
            kept = runs[longest]
            for run in side:
                earlier, later = (kept, run) if kept[0] < run[0] else (run, kept)
                lasts = (
                    len(run) > LASTING_REPORTS and seconds[run[-1]] - seconds[run[0]] > LASTING_S
                )
                if lasts or is_reachable(earlier[-1], later[0]):
                    kept = run
                else:
                    is_bad[run] = True
    return is_bad


def _frozen(reports: Reports) -> Mask:
    """Receivers repeat the last position of an aircraft that they have lost. A parked one is real."""
    seconds, first = reports.seconds, reports.first_seen()
    is_frozen = (seconds - seconds[first] > FROZEN_S) & ~reports.on_ground
    stale = np.flatnonzero(is_frozen)
    stop = first[stale]
    before = first[
        np.maximum(np.searchsorted(seconds, seconds[stop] - 2 * BASELINE_S, "right") - 1, 0)
    ]
    elapsed = seconds[stop] - seconds[before]
    is_seen_coming = (elapsed > 0) & (elapsed <= SILENCE_S)
    came_fast = 3600 * reports.distance_nm(before, stop) > TAXI_KT * elapsed
    # A reported speed can be stale too, so it counts only where the positions say nothing.
    said_kt = reports["groundspeed"][stale]
    was_flying = np.where(is_seen_coming, came_fast & ~(said_kt <= TAXI_KT), said_kt > TAXI_KT)
    is_high = (reports["altitude"][stale] > HIGHEST_AIRPORT_FT) & (said_kt != 0)
    is_frozen[stale] = was_flying | is_high
    return is_frozen


def _completed(rows: pl.DataFrame) -> pl.DataFrame:
    """Derive the speeds that are absent or impossible, and tell ground from air."""
    speed, track, rate = pl.col("groundspeed"), pl.col("track"), pl.col("vertical_rate")
    altitude, on_ground = pl.col("altitude"), pl.col("onground")
    rows = rows.with_columns(
        groundspeed=pl.when(speed.is_between(0, FASTEST_KT)).then(speed),
        track=pl.when(track.is_between(-360, 360)).then(track % 360),
        vertical_rate=pl.when(rate.abs() <= STEEPEST_FT_MIN).then(rate),
    )
    is_doubtful = on_ground & ((speed > LIFT_OFF_KT) | (altitude > HIGHEST_AIRPORT_FT))
    is_wanted = pl.any_horizontal(speed.is_null(), track.is_null(), rate.is_null(), is_doubtful)
    moved_kt, moved_track, moved_rate = _motion(
        Reports(rows), rows.select(is_wanted.arg_true()).to_series()
    )
    rows = rows.with_columns(
        groundspeed=speed.fill_null(moved_kt),
        track=track.fill_null(moved_track),
        vertical_rate=rate.fill_null(moved_rate),
    )
    is_flying = (
        (speed > LIFT_OFF_KT) & (moved_kt > LIFT_OFF_KT) & altitude.is_not_null()
    ).fill_null(False)
    is_slow = (
        pl.when(altitude.is_null())
        .then(speed.fill_null(0) < TAXI_KT)
        .otherwise((speed < TAXI_KT) & (altitude < HIGHEST_AIRPORT_FT))
    )
    return rows.with_columns(onground=(on_ground & ~is_flying).fill_null(is_slow).fill_null(False))


def _motion(reports: Reports, wanted: pl.Series) -> list[pl.Series]:
    """Speed, track and vertical rate as the positions show them; null but for the wanted reports."""
    motion = np.full((3, reports.frame.height), np.nan)
    if len(wanted):
        at, seconds = wanted.to_numpy().astype(np.intp), reports.seconds
        first_seen = reports.first_seen()
        before, after = _baseline(seconds, at)
        east, north = reports.offset_nm(before, after)
        # A position that was repeated for a moment is as old as its first report.
        when = np.maximum(seconds[first_seen], seconds - FROZEN_S)
        elapsed = np.where(
            after > before, np.maximum(when[after] - when[before], JITTER_S / 2), np.nan
        )
        motion[0, at] = 3600 * np.hypot(east, north) / elapsed
        motion[1, at] = np.where(
            motion[0, at] > 0, np.degrees(np.arctan2(east, north)) % 360, np.nan
        )
        climb = reports["altitude"][after] - reports["altitude"][before]
        elapsed = np.where(
            after > before, np.maximum(seconds[after] - seconds[before], JITTER_S / 2), np.nan
        )
        motion[2, at] = 60 * climb / elapsed
        motion[0, motion[0] > FASTEST_KT] = np.nan
        motion[2, np.abs(motion[2]) > STEEPEST_FT_MIN] = np.nan
    return [pl.Series(values, nan_to_null=True) for values in motion]


def _baseline(seconds: Floats, at: Indices) -> tuple[Indices, Indices]:
    """The nearest reports at least BASELINE_S before and after, or as far as the track goes."""
    track = np.r_[0, np.cumsum(np.diff(seconds) > LONGEST_BASELINE_S)]
    before = np.searchsorted(seconds, seconds[at] - BASELINE_S, "right") - 1
    after = np.searchsorted(seconds, seconds[at] + BASELINE_S)
    first, last = np.searchsorted(track, track[at]), np.searchsorted(track, track[at], "right") - 1
    return np.maximum(before, first), np.minimum(after, last)
