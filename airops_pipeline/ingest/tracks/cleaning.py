"""Cleaning surveillance tracks: one track for each aircraft, with no impossible report in it."""

import numpy as np
import polars as pl

from airops_pipeline.arrays import Floats, Ints, Mask
from airops_pipeline.ingest.merging import REPLACED, contest
from airops_pipeline.ingest.rows.tracks import REPORT_VALUES
from airops_pipeline.ingest.tracks import glitches
from airops_pipeline.ingest.tracks.branches import branches
from airops_pipeline.ingest.tracks.feeds import merged
from airops_pipeline.ingest.tracks.glitches import (
    ALTITUDES_FT,
    HIGHEST_AIRPORT_FT,
    LIFT_OFF_KT,
)
from airops_pipeline.ingest.tracks.identity import identify
from airops_pipeline.ingest.tracks.motion import (
    DENSE_S,
    LONGEST_GAP_S,
    POSSIBLE,
    STEEPEST_FT_MIN,
    TAXI_KT,
    Reports,
    as_numbers,
)
from airops_pipeline.ingest.tracks.names import named
from airops_pipeline.ingest.tracks.strands import strands_of

SPARSE_S, SPARSE_SHARE = 60, 0.1  # of the steps: clusters of reports do not make a track dense
# An aircraft that is this much lower within this time was holding, and not on the ground.
LOWER_FT, LOWER_WITHIN_S = 1_000, 1_200

__all__ = ["REPORT_VALUES", "clean"]

ABSURD = f"the altitude is outside {ALTITUDES_FT[0]} to {ALTITUDES_FT[1]} ft"
JUMP = "the position jumps"
SPIKE = "the altitude jumps"
FROZEN = "the position is frozen in flight"
RULES = {
    ABSURD: glitches.absurd,
    JUMP: glitches.jumps,
    FROZEN: glitches.frozen,
    SPIKE: glitches.spikes,
}


def clean(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The good reports, mended and in order of aircraft and time; and the others, with reasons.

    A report that is in neither says nothing new: it is a copy, or another feed covers its time.
    """
    if rows.is_empty():
        rows = rows.with_columns(aircraft=pl.col("icao24"))
        return rows, rows
    rows, reports = _by_aircraft(rows.rechunk())
    reports, losers = _once_each(rows, reports)
    reports = reports.without(glitches.echoes(reports))
    rejected = [losers]
    for reason, find in RULES.items():
        if len(reports.rows) and (is_bad := find(reports)).any():
            if reason in (ABSURD, SPIKE):
                # A report from the ground is worth its position, and so is one of only a few.
                is_spared = reports.on_ground | (reason == SPIKE and _is_sparse(reports))
                reports.altitude[is_bad & is_spared] = np.nan
                is_bad &= ~is_spared
            rejected.append(rows[reports.rows[is_bad]].with_columns(reason=pl.lit(reason)))
            reports = reports.without(is_bad)
    return _completed(rows[reports.rows], reports), pl.concat(rejected)


def _by_aircraft(rows: pl.DataFrame) -> tuple[pl.DataFrame, Reports]:
    """The rows with their `aircraft`, and as reports in its order."""
    found = named(rows)
    branch = branches(found)
    if not (branch.any() or found.may_be_doubled()):
        return found.rows, found.reports
    rows = merged(found, identify(strands_of(found, branch)))
    return rows.drop("feed"), Reports.of(rows, as_numbers(rows["aircraft"]))


def _once_each(rows: pl.DataFrame, reports: Reports) -> tuple[Reports, pl.DataFrame]:
    """One report for each aircraft and time, and the rows that lost to another."""
    repeats = reports.elapsed_s == 0
    if not repeats.any():
        return reports, rows.clear()
    is_dropped = np.r_[repeats, False] | np.r_[False, repeats]
    places = np.flatnonzero(is_dropped)
    contested = rows[reports.rows[places]].with_columns(clock=reports.seconds[places], place=places)
    # Within a delivery the values decide, so that the order of a file's rows does not.
    contested = contested.sort("clock", "delivery", *REPORT_VALUES, "member", "row")
    decided = contest(contested, ["clock"], REPORT_VALUES, REPLACED.format("aircraft and time"))
    is_dropped[decided.filter(pl.col("reason").is_null())["place"].to_numpy()] = False
    return reports.without(is_dropped), decided.drop_nulls("reason").drop("clock", "place")


def _is_sparse(reports: Reports) -> Mask:
    """Whether each report's aircraft often goes a minute or more without one."""
    steps_s = np.where(reports.elapsed_s <= LONGEST_GAP_S, reports.elapsed_s, 0)
    is_long = np.r_[steps_s >= SPARSE_S, False]
    is_sparse = np.bincount(reports.aircraft, is_long) >= SPARSE_SHARE * np.bincount(
        reports.aircraft
    )
    return np.asarray(is_sparse[reports.aircraft])


def _completed(rows: pl.DataFrame, reports: Reports) -> pl.DataFrame:
    """Derive the speeds that are absent, and tell ground from air."""
    speed, track, rate = said = [rows[name].to_numpy(writable=True) for name in POSSIBLE]
    at = np.flatnonzero(np.isnan(speed + track + rate) | reports.on_ground & (speed > LIFT_OFF_KT))
    is_flying = np.zeros(rows.height, dtype=bool)
    if len(at):
        shown = [
            np.where((values >= low) & (values <= high), values, np.nan)
            for values, (low, high) in zip(reports.motion(at), POSSIBLE.values(), strict=True)
        ]
        for values, derived in zip(said, shown, strict=True):
            values[at] = np.where(np.isnan(values[at]), derived, values[at])
        is_fast = np.minimum(speed[at], shown[0]) > LIFT_OFF_KT
        is_flying[at] = is_fast & ~np.isnan(reports.altitude[at])
    _rates_across_holes(reports, rate)
    track[(track < 0) | (track == 360)] %= 360
    was_spike = np.isnan(reports.altitude) & rows["altitude"].is_not_null().to_numpy()
    is_low = ~(reports.altitude >= HIGHEST_AIRPORT_FT) & ~was_spike
    is_slow = (speed < TAXI_KT) | np.isnan(speed) & np.isnan(reports.altitude)
    doubtful = np.flatnonzero(is_low & is_slow & rows["onground"].is_null().to_numpy())
    is_slow[doubtful] = ~_is_holding(reports, doubtful)
    mended = {"altitude": reports.altitude, "groundspeed": speed, "track": track}
    return rows.with_columns(
        *(pl.Series(name, values, nan_to_null=True) for name, values in mended.items()),
        vertical_rate=pl.Series(rate, nan_to_null=True),
        onground=(rows["onground"] & pl.Series(~is_flying)).fill_null(pl.Series(is_low & is_slow)),
    )


def _rates_across_holes(reports: Reports, rate: Floats) -> None:
    """Fill in the vertical rates of reports whose neighbours have no altitude."""
    has_altitude = ~np.isnan(reports.altitude)
    lacking = np.isnan(rate) & has_altitude & ~reports.on_ground
    if lacking.any():
        shown = reports.taken(has_altitude).motion(np.flatnonzero(lacking[has_altitude]))[2]
        rate[lacking] = np.where(np.abs(shown) <= STEEPEST_FT_MIN, shown, np.nan)


def _is_holding(reports: Reports, at: Ints) -> Mask:
    """Sparse reports of an aircraft that circles make it seem slow, but it goes on to descend."""
    is_holding = np.zeros(len(at), dtype=bool)
    elapsed_s = np.r_[np.inf, reports.elapsed_s, np.inf]
    is_sparse = np.maximum(elapsed_s[at], elapsed_s[at + 1]) >= DENSE_S
    seconds, altitude = reports.seconds, reports.altitude
    windows = np.searchsorted(
        seconds, seconds[at[is_sparse], None] + [-LOWER_WITHIN_S, LOWER_WITHIN_S]
    )
    if len(windows):
        lowest = np.fmin.reduceat(np.r_[altitude, np.nan], windows.ravel())[::2]
        is_holding[is_sparse] = altitude[at[is_sparse]] - lowest > LOWER_FT
    return is_holding
