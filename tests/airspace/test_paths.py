from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import shapely

from airops_pipeline.airspace.paths import paths
from airops_pipeline.airspace.snapshots import snapshots
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS, SECTOR_VISITS

NO_MOTION = dict.fromkeys(("groundspeed", "track", "vertical_rate"))


def stays(sky, warehouse, start=None):
    """Entry and exit of each visit, in seconds from the start."""
    times = warehouse.read(SECTOR_VISITS).select("entry_time", "exit_time").rows()
    return [tuple((t - (start or sky.noon)).total_seconds() for t in own) for own in times]


@pytest.mark.parametrize("meridian", [0, 180])
@pytest.mark.parametrize("before_midnight", [720, 10])
def test_a_sector_crossed_between_two_reports(sky, meridian, before_midnight):
    start = sky.noon + timedelta(minutes=720 - before_midnight)
    longitudes = (np.array([-1.25, 1.25]) + meridian + 180) % 360 - 180
    flight = sky.flight("a", [0, 1200], start, longitude=longitudes, **NO_MOTION)
    sector = sky.sector(rings=[sky.ring(meridian - 0.45, -1, meridian + 0.45, 1)])
    warehouse = sky.run([flight], [sector])
    assert stays(sky, warehouse, start) == [(384, 816)]  # an eighth of a degree in a minute
    assert warehouse.read(COMPLEXITY_FACTORS)["aircraft"].to_list() == [0] * 7 + [1] * 7 + [0] * 7


def test_a_long_leg_is_a_great_circle(sky):
    flight = sky.flight("a", [0, 4800], longitude=[-10.0, 10], latitude=60, **NO_MOTION)
    halfway = paths(flight).row(40, named=True)
    vertex = np.degrees(np.arctan(np.tan(np.radians(60)) / np.cos(np.radians(10))))
    assert (halfway["latitude"], halfway["track"]) == pytest.approx((vertex, 90))
    assert halfway["groundspeed"] == pytest.approx(448.3, abs=0.1)


def test_a_corner_clipped_between_two_dense_reports_is_a_visit(sky):
    flight = sky.flight("a", [0, 20], longitude=[0.97, 1.01], latitude=[1.01, 0.97])
    assert stays(sky, sky.run([flight])) == [(5, 15)]


def test_a_band_climbed_through_between_two_reports_is_a_visit(sky):
    flight = sky.flight("a", [0, 600], longitude=[-0.5, 0.5], altitude=[25000, 45000])
    assert stays(sky, sky.run([flight])) == [(150, 450)]


@pytest.mark.parametrize(
    "flight",
    [
        {"seconds": [0, 300, 600], "longitude": [0, 0.1, 0.2], "onground": [False, True, False]},
        {"seconds": [0, 3000], "longitude": [0, 0.4], "altitude": 3000, **NO_MOTION},
        {"seconds": [0, 4200], "longitude": [0, 2.7], "altitude": 10000, "groundspeed": 280},
        {"seconds": [0, 5400], "longitude": [0, 2], **NO_MOTION},
        {"seconds": [0, 1800], "longitude": [0, 3.75], "callsign": ["ABC1", "ABC2"]},
        {"seconds": [0, 14400], "longitude": [0, 30]},
        {"seconds": [0, 120], "longitude": [0, 9]},
        {"seconds": [0, 400], "longitude": 0},
    ],
    ids=["ground", "stop", "stop on the way", "back", "renamed", "hours", "jump", "stale"],
)
def test_what_is_not_bridged(sky, flight):
    points = paths(sky.flight("a", **flight))
    assert points.height <= 2
    assert not points["continues"].any()


def test_a_holding_pattern_is_bridged(sky):
    assert paths(sky.flight("a", [0, 300], longitude=[0, 0.02])).height == 6


def test_uneven_points_leave_no_aircraft_unheard(sky):
    seconds = np.cumsum([0, 40, 95, 30, 200, 120, 1900, 310, 45, 150, 60])
    states = snapshots(paths(sky.flight("a", seconds, longitude=seconds / 480)))
    assert states["unheard"].to_list() == [False] * 51


def test_one_lost_aircraft_flies_on_while_others_are_heard(sky):
    seconds = np.arange(0, 1200, 10)
    heard = seconds[(seconds < 200) | (seconds > 1000)]
    flights = [
        sky.flight(name, own, longitude=own / 480 - 1.25, altitude=altitude)
        for name, own, altitude in (("lost", heard, 35000), ("low", seconds, 20000))
    ]
    warehouse = sky.run(flights)
    assert stays(sky, warehouse) == [(120, 1080)]
    assert warehouse.read(COMPLEXITY_FACTORS)["aircraft"][3:18].to_list() == [1] * 15


@pytest.mark.parametrize("seed", range(3))
def test_time_inside_equals_shapelys_length_inside(sky, seed):
    rng = np.random.default_rng(seed)
    angles, radii = np.sort(rng.uniform(0, 2 * np.pi, 30)), rng.uniform(0.02, 0.25, 30)
    star = shapely.Polygon(np.c_[radii * np.cos(angles), radii * np.sin(angles)])
    ends = rng.uniform(-0.15, 0.15, (60, 2, 2))
    flights = [
        sky.flight(f"a{n:02}", [0, 60], longitude=own[:, 0], latitude=own[:, 1])
        for n, own in enumerate(ends)
    ]
    sector = sky.sector(rings=[shapely.get_coordinates(star).tolist()])
    visits = sky.run(flights, [sector]).read(SECTOR_VISITS).sort("aircraft")
    expected = []
    for line in shapely.linestrings(ends):
        crossed = shapely.points(shapely.get_coordinates(line.intersection(star)))
        if len(crossed):
            expected.append(60 * np.ptp(shapely.line_locate_point(line, crossed, normalized=True)))
    assert visits["duration_s"].to_list() == pytest.approx(expected, abs=0.002)


def test_no_airborne_report_gives_no_path(sky):
    assert snapshots(paths(sky.flight("a", [0, 10], onground=True))).is_empty()
    assert paths(sky.flight("a", altitude=pl.Series([None], dtype=float))).is_empty()
