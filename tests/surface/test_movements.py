from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from airops_pipeline.surface.geometry import Plane
from airops_pipeline.surface.movements.finding import find_movements, near_airport
from airops_pipeline.surface.network import Network
from tests.surface.airfield import (
    NOON,
    STANDS,
    Track,
    arrival,
    departure,
    layout,
    on_approach,
    on_stand,
    taxiway_names,
)

NETWORK = Network(layout())
LINKS = NETWORK.table("TEST")


def find(tracks, network=NETWORK):
    tracks = tracks.frame() if isinstance(tracks, Track) else tracks
    near = tracks.filter(near_airport(network))
    return find_movements(near, network, NOON.date(), timedelta(hours=4)).to_dicts()


def assert_whole(movement, track, within_s=8):
    is_arrival = movement["direction"] == "arrival"
    start, end = (track.marks[m] for m in (("landed", "in") if is_arrival else ("off", "airborne")))
    assert abs(movement["start_time"] - start).total_seconds() <= within_s
    assert abs(movement["end_time"] - end).total_seconds() <= within_s
    assert movement["taxi_s"] == (movement["end_time"] - movement["start_time"]).total_seconds()
    assert not movement["partial"]


def shaken(frame, metres, seed=0):
    east, north = np.random.default_rng(seed).normal(0, metres, (2, frame.height))
    return frame.with_columns(
        pl.col("longitude") + east / 76_000, pl.col("latitude") + north / 111_000
    )


def test_a_departure_runs_from_push_back_to_lift_off():
    track = departure()
    [found] = find(track)
    assert_whole(found, track)
    assert [found[name] for name in ("direction", "stand", "runway")] == ["departure", "1", "09L"]
    assert taxiway_names(LINKS, found["links"]) == "- B A A1 09L/27R"
    assert found["distance_m"] == pytest.approx(70 + 400 + 300 + 1000 + 200, abs=1)
    assert (found["icao24"], found["on_route_share"]) == ("4e1234", 1)


def test_an_arrival_runs_from_touchdown_to_the_stand():
    track = arrival()
    [found] = find(track)
    assert_whole(found, track)
    assert [found[name] for name in ("direction", "stand", "runway")] == ["arrival", "1", "09L"]
    assert taxiway_names(LINKS, found["links"]) == "09L/27R R B -"


@pytest.mark.parametrize("make", [departure, arrival])
@pytest.mark.parametrize(
    "change",
    [
        {"track": 58.0, "groundspeed": 140.0},
        {"altitude": pl.col("altitude") - 400},
        {"altitude": pl.col("altitude") + 4000 + 400},
        {"onground": pl.col("onground") & (pl.int_range(pl.len()) % 7 != 0)},
        {"onground": True},
    ],
    ids=["stuck-speed", "low-pressure", "high-airport", "flickering-flag", "flag-stuck-on"],
)
def test_only_positions_and_differences_of_height_count(make, change):
    frame = make().frame()
    assert find(frame.with_columns(**change)) == find(frame) != []


def test_a_ground_flag_high_over_the_runway_is_no_landing():
    over = Track((-6000, 0), feet=10_000).go((9000, 0), 250, feet=10_000, steady=True)
    assert find(over.frame().with_columns(onground=True)) == []


@pytest.mark.parametrize("make", [departure, arrival])
@pytest.mark.parametrize(
    ("spoil", "within_s"),
    [
        (lambda frame: frame.sample(fraction=1, shuffle=True, seed=1), 8),
        (lambda frame: frame.gather_every(10), 20),
        (lambda frame: frame.with_columns(altitude=pl.lit(None, pl.Float64)), 8),
        (lambda frame: shaken(frame, 8), 15),
    ],
    ids=["shuffled", "every-10-s", "no-altitude", "noisy"],
)
def test_poor_tracks_give_the_same_route_and_nearly_the_same_times(make, spoil, within_s):
    track = make()
    [clean], [found] = find(track), find(spoil(track.frame()))
    assert_whole(found, track, within_s)
    off_runway = [
        [link for link in m["links"] if not NETWORK.is_runway[link]] for m in (clean, found)
    ]
    assert off_runway[0] == off_runway[1]


def test_an_hour_of_heavy_jitter_on_the_stand_is_not_taxiing():
    track = on_stand().wait(3600).push_back().line_up().take_off()
    frame = track.frame()
    [found] = find(pl.concat([shaken(frame[:3600], 30), frame[3600:]]))
    assert_whole(found, track, within_s=30)


@pytest.mark.parametrize("silent_minutes", [0, 80])
def test_a_turnaround_is_one_arrival_and_one_departure_under_their_own_callsigns(silent_minutes):
    track = arrival().silence(silent_minutes * 60).wait(10 if silent_minutes else 400)
    track.callsign = "ABC257"
    landed, left = find(track.push_back().line_up().take_off())
    assert (landed["callsign"], left["callsign"]) == ("ABC256", "ABC257")
    assert_whole(landed, track)
    assert_whole(left, track)


def test_a_movement_with_no_callsign_is_kept():
    [found] = find(arrival(callsign=None))
    assert (found["callsign"], found["icao24"], found["partial"]) == (None, "4e1234", False)


def test_a_long_queue_on_a_taxiway_is_taxi_time():
    track = on_stand().wait(30).push_back().taxi((1000, 500), (1000, 200), (400, 200)).wait(2700)
    [found] = find(track.taxi((0, 200), (0, 0)).take_off())
    assert_whole(found, track)


@pytest.mark.parametrize(
    "track",
    [
        Track((0, 0)).wait(20).take_off(),
        Track((1000, 200)).taxi((0, 200), (0, 0)).take_off(),
        on_stand().wait(100).silence(400).go((1000, 300), 9999).line_up().take_off(),
        on_approach().land(),
        on_approach().land().taxi((2200, 500)).wait(300),
        Track((1200, 0))
        .go((1300, 0), 90, steady=True)
        .go((1900, 0), 45)
        .go((2200, 200), 15)
        .park(),
    ],
    ids=["on-runway", "on-taxiway", "push-back-unheard", "lost", "position-frozen", "rolling-out"],
)
def test_a_movement_seen_in_part_is_marked_and_has_no_taxi_time(track):
    [found] = find(track)
    assert (found["partial"], found["taxi_s"]) == (True, None)


def test_an_aircraft_first_seen_at_800_feet_is_no_movement():
    assert find(Track((3200, 0), feet=800).go((7000, 0), 170, feet=2500, steady=True)) == []


@pytest.mark.parametrize(("make", "mark"), [(departure, "airborne"), (arrival, "landed")])
def test_a_runway_time_in_a_hole_of_the_cover_is_estimated(make, mark):
    track = make()
    unheard = (pl.col("timestamp") - track.marks[mark]).abs() < timedelta(seconds=35)
    [found] = find(track.frame().filter(~unheard))
    assert_whole(found, track, within_s=10)


def test_a_go_around_and_then_a_landing_is_one_arrival():
    track = on_approach().go((0, 0), 140, feet=50, steady=True).go((6000, 0), 160, feet=2000)
    for corner in ((6000, 4000), (-5000, 4000), (-5000, 0)):
        track.go(corner, 180, feet=900)
    [found] = find(track.land().park())
    assert_whole(found, track)


def test_a_rejected_take_off_is_no_departure_but_the_second_try_is():
    track = on_stand().wait(30).push_back().line_up().go((450, 0), 70).go((900, 0), 10)
    track.taxi((900, 200), (0, 200))
    assert find(track) == []
    [found] = find(track.taxi((0, 0)).take_off())
    assert_whole(found, track)
    assert taxiway_names(LINKS, found["links"]) == "- B A A1 09L/27R A2 A A1 09L/27R"


def test_tows_and_vehicles_are_nothing():
    tow = on_stand().wait(60).push_back().taxi((1800, 500), (1800, 575), knots=5).wait(60)
    car = Track((0, 200)).taxi((0, 0)).go((500, 0), 60).go((2500, 0), 60).go((3000, 0), 10)
    assert find(tow) == find(car.taxi((3000, 200), (2200, 200)).park()) == []


def test_a_car_on_a_road_in_line_with_the_runway_does_not_land():
    car = Track((-3000, 100)).go((-500, 100), 55, steady=True).go((-200, 100), 10)
    assert find(car.taxi((0, 200), (2200, 200)).park()) == []


def test_a_light_aircraft_lands_at_the_speed_of_a_car():
    track = Track((-3000, 0), feet=500).go((400, 0), 60, steady=True).mark("landed")
    [found] = find(track.go((900, 0), 10).taxi((900, 200), (2200, 200)).park())
    assert_whole(found, track, within_s=10)


def test_a_tow_before_boarding_is_not_part_of_the_departure():
    track = Track((1800, 575)).wait(60).taxi((1800, 500), (1400, 500), (1400, 575), knots=4)
    [found] = find(track.wait(1800).push_back().line_up().take_off())
    assert_whole(found, track)
    assert found["stand"] == "1"


def test_a_stand_that_the_layout_lacks_still_gives_a_taxi_time():
    track = on_approach().land().taxi((2200, 350)).taxi((2300, 350), knots=4).mark("in").wait(30)
    [found] = find(track)
    assert_whole(found, track)
    assert found["stand"] is None


def test_a_layout_without_taxiways_gives_times_but_no_route():
    track = departure()
    [found] = find(track, Network(layout(taxiways=[], stands=STANDS)))
    assert_whole(found, track)
    assert (found["stand"], found["links"]) == ("1", None)


def test_an_airport_on_the_180th_meridian():
    plane, track = Plane(179.99, -16.7), arrival()
    [found] = find(track.frame(plane), Network(layout(plane=plane)))
    assert_whole(found, track)


@pytest.mark.parametrize("seed", range(5))
def test_any_scraps_of_tracks_never_fail_or_give_a_short_taxi(seed):
    rng = np.random.default_rng(seed)
    tracks = [make(icao24=f"{n:06}") for n, make in enumerate([departure, arrival] * 20)]
    scraps = []
    for track in tracks:
        frame = track.frame()
        first, last = np.sort(rng.integers(0, frame.height, 2))
        scraps.append(
            frame[first : last + 1] if rng.random() < 0.5 else frame[:first].vstack(frame[last:])
        )
    found = find(pl.concat(scraps))
    assert len({movement["icao24"] for movement in found}) == len(found) > 10
    for movement in found:
        if not movement["partial"]:
            assert_whole(movement, tracks[int(movement["icao24"])], within_s=125)


@pytest.mark.parametrize("rows", [0, 1, 2, 4])
def test_next_to_no_reports_give_no_movements(rows):
    assert find(arrival().frame().head(rows + 2).tail(rows)) == []
