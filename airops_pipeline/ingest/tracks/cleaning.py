"""Cleaning surveillance tracks: impossible reports are rejected, and missing speeds derived."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.ingest.merging import REPLACED, contest
from airops_pipeline.ingest.rows.tracks import TRACK_NUMBERS
from airops_pipeline.ingest.tracks.motion import BASELINE_S, FROZEN_S, SILENCE_S, Reports

REPORT_VALUES = ["icao24", "callsign", *TRACK_NUMBERS, "onground"]
ALTITUDES_FT = (-2_000, 66_000)  # the lowest airport under high pressure; the top of the airspace
FASTEST_KT = 1_000  # an airliner in the strongest jet stream makes about 750
STEEPEST_FT_MIN = 12_000  # an emergency descent is about 8,000
JITTER_S = 2  # how far receivers' clocks disagree
POSITION_NOISE_NM = 0.25
ALTITUDE_NOISE_FT = 1_500  # coarse encoders, and an altitude that is a few seconds stale
LASTING_S, LASTING_REPORTS = 120, 10  # a run of reports that is longer than both is no glitch
TAXI_KT = 60  # nothing taxis faster, and no aeroplane flies slower
LIFT_OFF_KT = 220  # nothing on the ground is faster
HIGHEST_AIRPORT_FT = 15_000
NEAR_GROUND_S = 30  # nothing gets from the ground to above the highest airport so quickly

ABSURD = f"the altitude is outside {ALTITUDES_FT[0]} to {ALTITUDES_FT[1]} ft"
JUMP = "the position jumps"
SPIKE = "the altitude jumps"
FROZEN = "the position is frozen in flight"


def clean(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The good reports, mended and in order of aircraft and time; and the others, with reasons.

    Identical reports count once.
    """
    rows = rows.rechunk().with_columns(aircraft=pl.coalesce("icao24", "callsign"))
    if rows.is_empty():
        return rows, rows
    reports, losers = _once_each(rows)
    rejected = [losers]
    rules = {ABSURD: _absurd, JUMP: _jumps, FROZEN: _frozen, SPIKE: _spikes}
    for reason, find in rules.items():
        if len(reports.rows) and (is_bad := find(reports)).any():
            if reason in (ABSURD, SPIKE):  # a report from the ground is worth its position
                reports.altitude[is_bad & reports.on_ground] = np.nan
                is_bad &= ~reports.on_ground
            rejected.append(rows[reports.rows[is_bad]].with_columns(reason=pl.lit(reason)))
            reports = reports.without(is_bad)
    return _completed(rows[reports.rows], reports), pl.concat(rejected)


def _once_each(rows: pl.DataFrame) -> tuple[Reports, pl.DataFrame]:
    """One report for each aircraft and time, and the rows that lost to another."""
    names = pl.Enum(rows["aircraft"].unique().sort())
    numbers = rows["aircraft"].cast(names).to_physical().to_numpy().astype(np.int64)
    times_us = rows["timestamp"].dt.epoch("us").to_numpy()
    times_us = times_us - times_us.min()
    # One integer sorts several times faster than a text and a time.
    clock_us = numbers * (times_us.max() + 10 * SILENCE_S * 10**6) + times_us
    order = np.argsort(clock_us, kind="stable")
    repeats, losers = np.diff(clock_us[order]) == 0, rows.clear()
    if repeats.any():
        places = order[np.r_[repeats, False] | np.r_[False, repeats]]
        contested = rows[places].with_columns(clock=clock_us[places], place=places)
        # Within a delivery the values decide, so that the order of a file's rows does not.
        contested = contested.sort("clock", "delivery", *REPORT_VALUES, "member", "row")
        decided = contest(contested, ["clock"], REPORT_VALUES, REPLACED.format("aircraft and time"))
        losers = decided.drop_nulls("reason").drop("clock", "place")
        is_kept = np.ones(rows.height, dtype=bool)
        is_kept[places] = False
        is_kept[decided.filter(pl.col("reason").is_null())["place"].to_numpy()] = True
        order = order[is_kept[order]]
    values = rows.select(
        "latitude", "longitude", "altitude", "groundspeed", pl.col("onground").fill_null(False)
    )
    return Reports(order, clock_us[order] / 1e6, *(v.to_numpy()[order] for v in values)), losers


def _absurd(reports: Reports) -> Mask:
    return (reports.altitude < ALTITUDES_FT[0]) | (reports.altitude > ALTITUDES_FT[1])


def _jumps(reports: Reports) -> Mask:
    # A repeated position says nothing new, so the aircraft has had all that time to move on.
    since = reports.seconds[reports.first_seen]

    def is_reachable(first: Ints, second: Ints) -> Mask:
        seconds: Floats = np.minimum(reports.seconds[second] - since[first], 2 * SILENCE_S)
        reach_nm = FASTEST_KT / 3600 * (seconds + JITTER_S) + POSITION_NOISE_NM
        return reports.distance_nm(first, second) <= reach_nm

    return _glitches(np.arange(len(since)), reports.seconds, is_reachable)


def _spikes(reports: Reports) -> Mask:
    altitude, seconds = reports.altitude, reports.seconds

    def is_reachable(first: Ints, second: Ints) -> Mask:
        reach = STEEPEST_FT_MIN / 60 * (seconds[second] - seconds[first] + JITTER_S)
        return np.abs(altitude[second] - altitude[first]) <= reach + ALTITUDE_NOISE_FT

    # On the ground most transponders give no altitude, so garbled ones have nothing to break from.
    is_garbled = np.zeros(len(altitude), dtype=bool)
    if reports.on_ground.any():
        grounded, high = seconds[reports.on_ground], np.flatnonzero(altitude > HIGHEST_AIRPORT_FT)
        first, last = np.searchsorted(grounded, seconds[high] + [[-NEAR_GROUND_S], [NEAR_GROUND_S]])
        near = high[last > first]
        is_garbled[near] = ~(reports.motion(near)[0] > LIFT_OFF_KT)
    among = np.flatnonzero(~np.isnan(altitude) & ~is_garbled)
    return is_garbled | _glitches(among, seconds, is_reachable)


def _glitches(among: Ints, seconds: Floats, is_reachable: Callable[[Ints, Ints], Mask]) -> Mask:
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
                lasts = len(run) > LASTING_REPORTS and np.ptp(seconds[run]) > LASTING_S
                if lasts or is_reachable(earlier[-1], later[0]):
                    kept = run
                else:
                    is_bad[run] = True
    return is_bad


def _frozen(reports: Reports) -> Mask:
    """Receivers repeat the last position of an aircraft that they have lost. Parking is real."""
    seconds, first_seen = reports.seconds, reports.first_seen
    is_frozen = (seconds - seconds[first_seen] > FROZEN_S) & ~reports.on_ground
    stale = np.flatnonzero(is_frozen)
    stop = first_seen[stale]
    earlier = np.searchsorted(seconds, seconds[stop] - 2 * BASELINE_S, "right") - 1
    before = first_seen[np.maximum(earlier, 0)]
    elapsed = seconds[stop] - seconds[before]
    is_seen_coming = (elapsed > 0) & (elapsed <= SILENCE_S)
    came_fast = 3600 * reports.distance_nm(before, stop) > TAXI_KT * elapsed
    # A reported speed can be stale too, so it convicts only where the positions say nothing.
    said_kt = reports.groundspeed[stale]
    was_flying = np.where(is_seen_coming, came_fast & ~(said_kt <= TAXI_KT), said_kt > TAXI_KT)
    is_frozen[stale] = was_flying | (reports.altitude[stale] > HIGHEST_AIRPORT_FT)
    return is_frozen


def _completed(rows: pl.DataFrame, reports: Reports) -> pl.DataFrame:
    """Derive the speeds that are absent or impossible, and tell ground from air."""
    said = [rows[name].to_numpy() for name in ("groundspeed", "track", "vertical_rate")]
    ranges = (0, FASTEST_KT), (-360, 360), (-STEEPEST_FT_MIN, STEEPEST_FT_MIN)

    def possible(motion: list[Floats]) -> list[Floats]:
        pairs = zip(motion, ranges, strict=True)
        return [np.where((one >= low) & (one <= high), one, np.nan) for one, (low, high) in pairs]

    speed, track, rate = said = possible(said)
    at = np.flatnonzero(np.isnan(speed + track + rate) | reports.on_ground & (speed > LIFT_OFF_KT))
    is_flying = np.zeros(rows.height, dtype=bool)
    if len(at):
        shown = possible(list(reports.motion(at)))
        for values, derived in zip(said, shown, strict=True):
            values[at] = np.where(np.isnan(values[at]), derived, values[at])
        is_fast = np.minimum(speed[at], shown[0]) > LIFT_OFF_KT
        is_flying[at] = is_fast & ~np.isnan(reports.altitude[at])
    track[(track < 0) | (track == 360)] %= 360
    is_low = ~(reports.altitude >= HIGHEST_AIRPORT_FT)
    is_slow = (speed < TAXI_KT) | np.isnan(speed) & np.isnan(reports.altitude)
    mended = {"altitude": reports.altitude, "groundspeed": speed, "track": track}
    return rows.with_columns(
        *(pl.Series(name, values, nan_to_null=True) for name, values in mended.items()),
        vertical_rate=pl.Series(rate, nan_to_null=True),
        onground=(rows["onground"] & pl.Series(~is_flying)).fill_null(pl.Series(is_low & is_slow)),
    )
