"""Four simulated hours of traffic, told in other ways and with parts of it unheard."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

from airops_pipeline.airspace import counts
from airops_pipeline.airspace.area import Area
from airops_pipeline.airspace.coverage import seen_minutes
from airops_pipeline.airspace.factors import sector_factors
from airops_pipeline.airspace.passages import passages
from airops_pipeline.airspace.paths import MOTION, paths
from airops_pipeline.airspace.sectors import Volume
from airops_pipeline.airspace.snapshots import snapshots

START = datetime(2024, 3, 5, 8, tzinfo=UTC)
SECOND = (pl.col("timestamp") - START).dt.total_seconds()
MINUTE = (pl.col("minute") - START).dt.total_minutes()
BOXES = {
    "WEST": (-1.4, -1, 0, 1),
    "EAST": (0, -1, 1.4, 1),
    "BOTH": (-1.4, -1, 1.4, 1),
    "BESIDE": (2.2, -1, 4, 1),
    "MOSTLY_BEYOND": (0, -1, 12, 9),
    "FAR": (30, -1, 32, 1),
}
VOLUMES = [Volume(name, Area([shapely.box(*box)]), 30000, 40000) for name, box in BOXES.items()]
VOLUMES.append(Volume("EMPTY_BAND", VOLUMES[0].area, 50000, 60000))


@cache
def traffic(seed, aircraft=300, east=0, minutes=240):
    """Gently curving flights across a circle of 120 NM, with a report every 10 s."""
    rng, elapsed = np.random.default_rng(seed), np.arange(0, 1920, 10)
    shape = (aircraft, 1)
    heading = rng.uniform(0, 2 * np.pi, shape)
    track = heading + rng.normal(0, 0.2, shape) * (elapsed / 1920 - 0.5)
    aside = rng.uniform(-0.8, 0.8, shape)
    rate = rng.choice([0, 0, 600, -600], shape) * (
        np.abs(elapsed - rng.uniform(0, 1920, shape)) < 300
    )
    columns = {
        "second": 10 * rng.integers(-192, 6 * minutes, shape) + elapsed,
        "number": np.arange(aircraft)[:, None] + 0 * elapsed,
        "longitude": np.sin(track).cumsum(1) / 48 - 2 * np.sin(heading) + aside * np.cos(heading),
        "latitude": np.cos(track).cumsum(1) / 48 - 2 * np.cos(heading) - aside * np.sin(heading),
        "altitude": 1000 * rng.integers(31, 40, shape) + rate.cumsum(1) / 6,
        "track": np.degrees(track) % 360,
        "vertical_rate": rate.astype(float),
    }
    return (
        pl.DataFrame({name: values.ravel() for name, values in columns.items()})
        .filter(pl.col("second").is_between(0, 60 * minutes))
        .with_columns(
            pl.col("longitude") + east,
            timestamp=START + pl.duration(seconds="second"),
            aircraft=pl.format(f"{east}-{{}}", "number"),
            callsign=pl.lit("ANY"),
            groundspeed=450.0,
            onground=False,
        )
    )


def tables(reports):
    points = paths(reports)
    states = snapshots(points)
    seen = seen_minutes(states, VOLUMES)
    visits = counts.visits(passages(points, VOLUMES, seen))
    return sector_factors(states, VOLUMES, 999, seen), visits.filter(sector="BOTH").drop("visit")


@cache
def whole(seed):
    return tables(traffic(seed))


def unknown(factors, sector):
    return sorted(set(range(241)) - set(factors.filter(sector=sector).select(MINUTE).to_series()))


def thinned(reports, spacing_s, on_one_tick=False):
    second = pl.col("second")
    first, last = second.min().over("aircraft"), second.max().over("aircraft")
    is_due = (second - (0 if on_one_tick else first)) % spacing_s == 0
    return reports.filter(is_due | (second == first) | (second == last))


@pytest.mark.parametrize("seed", range(3))
def test_sectors_in_the_cover_are_always_seen_and_the_others_never(seed):
    factors, _ = whole(seed)
    assert dict(factors.group_by("sector").len().rows()) == dict.fromkeys(
        ("WEST", "EAST", "BOTH", "EMPTY_BAND"), 241
    )
    assert factors.filter(sector="EMPTY_BAND")["aircraft"].max() == 0


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("way", ["120 s", "300 s", "240 s on one tick", "uneven", "mixed"])
def test_thinned_tracks_give_the_traffic_within_two_percent(seed, way):
    reports, is_odd = traffic(seed), pl.col("number") % 2 == 1
    is_drawn = pl.Series(np.random.default_rng(seed).random(reports.height) < 0.05)
    sparse = {
        "120 s": lambda: thinned(reports, 120),
        "300 s": lambda: thinned(reports, 300),
        "240 s on one tick": lambda: thinned(reports, 240, on_one_tick=True),
        "uneven": lambda: pl.concat([thinned(reports, 9999), reports.filter(is_drawn)]).unique(),
        "mixed": lambda: pl.concat([thinned(reports.filter(is_odd), 300), reports.filter(~is_odd)]),
    }[way]().with_columns(pl.lit(None, float).alias(name) for name in MOTION)
    (factors, visits), (full_factors, full_visits) = tables(sparse), whole(seed)
    assert factors.height == full_factors.height
    assert factors["aircraft"].mean() == pytest.approx(full_factors["aircraft"].mean(), rel=0.02)
    assert visits.height == pytest.approx(full_visits.height, rel=0.02)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("way", ["shuffled", "with far traffic"])
def test_order_and_far_traffic_change_nothing(seed, way):
    reports = traffic(seed).sample(fraction=1, shuffle=True, seed=seed)
    if way == "with far traffic":
        reports = pl.concat([traffic(seed), traffic(9, east=-30, minutes=400)])
    for table, expected in zip(tables(reports), whole(seed), strict=True):
        assert_frame_equal(table, expected)


@pytest.mark.parametrize(("spacing_s", "minutes"), [(10, 10), (10, 60), (60, 10), (120, 20)])
def test_an_outage_is_not_bridged(spacing_s, minutes):
    is_out = SECOND.is_between(6000, 6000 + 60 * minutes, closed="none")
    factors, visits = tables(thinned(traffic(0), spacing_s, on_one_tick=True).filter(~is_out))
    assert unknown(factors, "BOTH") == list(range(101, 100 + minutes))
    begin, end = (START + timedelta(minutes=m) for m in (100, 100 + minutes))
    assert visits.filter(pl.col("exit_time") > begin, pl.col("entry_time") < end).is_empty()


@pytest.mark.parametrize("minutes", [10, 30, 120])
def test_one_of_two_receivers_fails(minutes):
    is_out = SECOND.is_between(3600, 3600 + 60 * minutes, closed="none") & (pl.col("longitude") < 0)
    factors, _ = tables(traffic(1).filter(~is_out))
    assert unknown(factors, "EAST") == []
    for sector in ("WEST", "BOTH"):
        assert set(range(61, 60 + minutes)) <= set(unknown(factors, sector))
        assert len(unknown(factors, sector)) <= minutes + 3


@pytest.mark.parametrize("goes_on", ["far away", "out of the sector"])
def test_the_tracks_end_while_one_aircraft_goes_on(goes_on):
    origin = -30 if goes_on == "far away" else 12
    lone = (
        traffic(0)
        .unique("timestamp")
        .with_columns(aircraft=pl.lit("lone"), longitude=origin - SECOND / 480, latitude=0.0)
    )
    factors, _ = tables(pl.concat([traffic(0).filter(SECOND <= 7200), lone]))
    assert unknown(factors, "WEST") == list(range(121, 241))


def test_a_trickle_from_another_feed_does_not_hide_an_outage():
    is_out = SECOND.is_between(3600, 10800, closed="none") & (pl.col("number") % 15 != 0)
    assert unknown(tables(traffic(2).filter(~is_out))[0], "BOTH") == list(range(61, 180))


def test_an_outage_in_a_feed_of_uneven_points():
    reports = traffic(0, aircraft=600)
    is_drawn = pl.Series(np.random.default_rng(0).random(reports.height) < 0.03)
    reports = reports.filter(is_drawn, ~SECOND.is_between(6000, 6600, closed="none"))
    missing = [minute for minute in unknown(tables(reports)[0], "BOTH") if 5 < minute < 235]
    assert missing == list(range(101, 110))


def test_a_quiet_sector_is_a_zero_whenever_its_cover_is_heard():
    reports = traffic(0, aircraft=8)
    factors = tables(reports)[0].filter(sector="WEST")
    assert factors.height == snapshots(paths(reports))["minute"].n_unique()
    assert (factors["aircraft"] == 0).mean() > 0.5


def seen_sectors(reports, *volumes):
    return set(seen_minutes(snapshots(paths(reports)), list(volumes))["sector"])


@pytest.mark.parametrize(("edge", "seen"), [(0.4, set()), (1.3, {"BOTH", "UNDER"})])
def test_a_sector_that_the_cover_ends_in_is_unseen_unless_little_is_lost(edge, seen):
    under = Volume("UNDER", VOLUMES[2].area, 24000, 26000)
    assert seen_sectors(traffic(0).filter(pl.col("longitude") < edge), VOLUMES[2], under) == seen


def test_levels_that_a_feed_leaves_out_are_unseen():
    bands = {"FAR_BELOW": (0, 19500), "CUT": (30000, 35000), "ABOVE": (35000, 40000)}
    volumes = [Volume(name, VOLUMES[2].area, *levels) for name, levels in bands.items()]
    reports = traffic(0, aircraft=600).filter(pl.col("altitude") >= 34500)
    assert seen_sectors(reports, *volumes) == {"ABOVE"}


def test_a_failure_in_a_corner_of_a_sector_is_found():
    is_out = SECOND.is_between(3600, 7200, closed="none") & (pl.col("longitude") > 0.6)
    factors, full = (
        one[0].filter(sector="BOTH") for one in (tables(traffic(0).filter(~is_out)), whole(0))
    )
    beside = factors.join(full, "minute")
    assert (beside["aircraft"] >= 0.7 * beside["aircraft_right"]).all()
    assert set(unknown(factors, "BOTH")) <= set(range(60, 125))


def test_flights_that_are_lost_all_day_here_and_there_are_no_failure():
    is_lost = (pl.col("number") % 8 == 0) & (pl.int_range(pl.len()).over("number") > 96)
    assert unknown(tables(traffic(1).filter(~is_lost))[0], "BOTH") == []


def test_a_merged_sector_is_unseen_while_a_part_is():
    merged = [replace(VOLUMES[n], sector="MERGED", part=VOLUMES[n].sector) for n in (1, 3)]
    assert seen_sectors(traffic(0), *VOLUMES[1:4:2], *merged) == {"EAST"}
