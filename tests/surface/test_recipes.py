from datetime import date, timedelta

import polars as pl
import pytest

from airops_pipeline.surface.routing import Router
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables import TABLES
from tests.surface.airfield import (
    CODE,
    NOON,
    SETTINGS,
    STANDS,
    TAXIWAYS,
    apt_dat,
    arrival,
    departure,
    log,
    on_approach,
    on_stand,
    refresh_all,
    store,
    taxiway_names,
)

MIDNIGHT, MINUTE, DAY = NOON + timedelta(hours=12), timedelta(minutes=1), timedelta(days=1)


@pytest.fixture
def home(make_home):
    return make_home(SETTINGS, {"apt.dat": apt_dat()})


def run(home, flights=None, tracks=()):
    store(home, flights=flights, tracks=pl.concat(t.frame() for t in tracks) if tracks else None)
    return refresh_all(home)


def read(home, name, *columns):
    table = Warehouse(home).read(TABLES[name])
    return table.select(columns).rows() if columns else table


def from_intersection(**details):
    track = on_stand(**details).wait(30).push_back()
    track.taxi((1000, 500), (1000, 200), (900, 200), (900, 0)).go((2500, 0), 150)
    return track.go((7000, 0), 170, feet=2500)


def test_a_taxi_across_midnight_is_one_flight_in_the_flows_of_both_days(home):
    run(home, log({"start_time": MIDNIGHT - 5 * MINUTE, "minutes": 15}))
    assert read(home, "flights").height == 1
    slots = [MIDNIGHT + minutes * MINUTE for minutes in (0, 5, 10, 15)]
    assert read(home, "airport_flow", "slot_end", "flow") == [(end, 1) for end in slots]
    [(links,)] = read(home, "flight_routes", "links")
    assert set(read(home, "link_flow", "slot_end", "link_id")) == {
        (end, link) for end in slots for link in links
    }


def test_a_missing_local_day_across_two_utc_days_has_no_flow_rows(home):
    hours = [hour for hour in range(-12, 60) if not 4 <= hour < 28]
    run(home, log(*({"start_time": NOON + timedelta(hours=hour)} for hour in hours)))
    ends = read(home, "airport_flow")["slot_end"]
    assert ends.diff().value_counts().drop_nulls().sort("count").row(0) == (
        timedelta(hours=24, minutes=50),
        1,
    )
    assert Warehouse(home).read(TABLES["airport_flow"], CODE, [NOON.date()]).height == 15 * 12 + 3


def test_an_airport_with_no_layout_gets_flights_and_airport_flow(make_home):
    home = make_home(f'[airports.{CODE}]\ntimezone = "UTC"')
    run(home, log({"stand": None, "runway": None}, {"minutes": 0, "implausible": True}))
    assert read(home, "flights", "callsign") == [("LOG0",)]
    assert read(home, "implausible_flights", "callsign") == [("LOG1",)]
    assert read(home, "airport_flow", "flow") == [(1,), (1,), (1,)]
    assert read(home, "taxi_lookup", "minutes", "basis") == [(10, "airport")]
    assert read(home, "link_flow").is_empty()


def test_only_changed_days_and_their_neighbours_are_recomputed(home):
    run(home, log(*({"start_time": NOON + n * DAY} for n in range(8))))
    assert not any(refresh_all(home).values())
    redone = run(home, log({"start_time": NOON + 3 * DAY, "minutes": 20}))
    assert redone["flights"] == redone["flight_routes"] == [date(2024, 3, 8)]
    assert redone["flows"] == [date(2024, 3, day) for day in (7, 8, 9)]
    assert redone["taxi_links"] == []


def test_a_changed_layout_gives_new_routes(home):
    run(home, log({}))
    (home.root / "apt.dat").write_text(apt_dat([t for t in TAXIWAYS if t[0] != "A1"]))
    refresh_all(home)
    [(links,)] = read(home, "flight_routes", "links")
    assert taxiway_names(read(home, "taxi_links"), links) == "- B A A2"


def test_a_reference_looks_back_twelve_months_and_never_ahead(home):
    days = {NOON.replace(year=2023): 3, NOON.replace(year=2023, month=4): 5, NOON: 9}
    rows = [{"start_time": day, "minutes": minutes} for day, minutes in days.items()] * 10
    run(home, log(*rows))
    assert read(home, "additional_taxi_months", "month", "additional_s") == [
        (date(2023, 3, 1), 0),
        (date(2023, 4, 1), 120),
        (date(2024, 3, 1), 240),
    ]


def test_gaps_of_the_layout_are_listed(make_home):
    island = ("X", "twoway taxiway_C", [(0, 1500), (100, 1500)])
    text = apt_dat([*TAXIWAYS, island], STANDS | {"X1": (100, 1520)})
    home = make_home(SETTINGS, {"apt.dat": text})
    run(home, log({"stand": "77"}, {"stand": "77"}, {"stand": "N3A", "runway": "08L"}, {}))
    gaps = read(home, "layout_gaps", "kind", "name", "problem", "used_instead", "flights")
    assert gaps[:-1] == [
        ("runway", "08L", "not in the layout", "09L", 1),
        ("stand", "77", "not in the layout", None, 2),
        ("stand", "N3A", "not in the layout", "N3", 1),
        ("stand", "X1", "no legal path from any runway", None, 0),
        ("stand", "X1", "no legal path to any runway", None, 0),
    ]
    assert gaps[-1][2] == "joined to no runway"


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        (apt_dat(taxiways=[]), "taxi network"),
        ("\n".join(row for row in apt_dat().splitlines() if not row.startswith("100 ")), "runways"),
        (apt_dat(stands={}), "stands"),
    ],
    ids=["no-taxiways", "no-runways", "no-stands"],
)
def test_an_incomplete_layout_says_so_and_stops_nothing(make_home, text, lacking):
    home = make_home(SETTINGS, {"apt.dat": text})
    run(home, log({"start_time": NOON - 60 * MINUTE, "route": "B A"}), [arrival()])
    assert read(home, "layout_gaps", "kind", "name") == [("layout", lacking)]
    assert read(home, "flights").height == (1 if lacking == "runways" else 2)


def test_tracks_alone_give_flights_and_flows_also_across_midnight(home):
    late = departure(begins=MIDNIGHT - 8 * MINUTE)
    lost = on_approach(begins=MIDNIGHT + 30 * MINUTE, icao24="012345", callsign=None).land()
    run(home, tracks=[late, lost])
    columns = ("callsign", "airline", "source", "partial", pl.col("taxi_s").is_null())
    assert read(home, "flights", *columns) == [
        ("ABC256", "ABC", "tracks", False, False),
        ("012345", None, "tracks", True, True),
    ]
    assert read(home, "flight_routes", "route_source") == [("observed",), ("observed",)]
    assert {(MIDNIGHT, 1), (MIDNIGHT + 5 * MINUTE, 1)} < set(
        read(home, "airport_flow", "slot_end", "flow")
    )


@pytest.mark.parametrize(
    ("logged", "late_minutes", "is_same"),
    [("TAP23", 5, True), ("TP1234", 1, True), ("TP1234", 5, False), ("DLH23", 0, False)],
)
def test_a_logged_flight_keeps_its_times_and_takes_the_route_of_its_track(
    home, logged, late_minutes, is_same
):
    track = departure(callsign="TAP023  ")
    start = track.marks["airborne"] + (late_minutes - 10) * MINUTE
    run(home, log({"callsign": logged, "start_time": start, "stand": None}), [track])
    flights = read(home, "flights").join(read(home, "flight_routes"), on="callsign")
    assert flights.height == (1 if is_same else 2)
    own = flights.filter(callsign=logged).select("start_time", "taxi_s", "stand", "route_source")
    assert own.row(0) == (start, 600, *(("1", "observed") if is_same else (None, None)))
    assert read(home, "track_matches", "logged", "tracked", "match_rate") == [(1, 1, is_same)]


@pytest.mark.parametrize(("runway", "flights"), [("08L", 1), (None, 1), ("09R", 2), ("27L", 2)])
def test_time_alone_pairs_flights_only_on_what_may_be_one_runway(home, runway, flights):
    track = departure()
    run(
        home,
        log(
            {
                "callsign": "AB1",
                "start_time": track.marks["airborne"] - 10 * MINUTE,
                "runway": runway,
            }
        ),
        [track],
    )
    assert read(home, "flights").height == flights


def test_a_log_and_a_track_on_either_side_of_midnight_are_one_flight(home):
    track = departure(begins=MIDNIGHT - 3 * MINUTE)
    run(home, log({"callsign": "ABC256", "start_time": MIDNIGHT - MINUTE}), [track])
    assert read(home, "flights", "source") == [("both",)]
    assert read(home, "flight_routes", "route_source") == [("observed",)]


def test_a_track_mends_a_logged_flight_that_has_no_end_or_an_impossible_one(home):
    left, landed = departure(), arrival(icao24="012345", callsign="XYZ1")
    broken = {"callsign": "XYZ1", "direction": "arrival", "minutes": 0, "implausible": True}
    unfinished = {"callsign": "ABC256", "start_time": NOON + 3 * MINUTE, "minutes": None}
    run(home, log(unfinished, broken), [left, landed])
    taxi_s = dict(read(home, "flights", "callsign", "taxi_s"))
    assert taxi_s == {
        "ABC256": pytest.approx((left.marks["airborne"] - NOON).seconds - 180, abs=3),
        "XYZ1": pytest.approx((landed.marks["in"] - landed.marks["landed"]).seconds, abs=8),
    }
    assert read(home, "implausible_flights").is_empty()


def test_the_commonest_observed_route_is_usual_from_the_next_day(home):
    makes = (from_intersection, from_intersection, departure)
    tracks = [make(begins=NOON + 30 * n * MINUTE, icao24=f"{n:06}") for n, make in enumerate(makes)]
    run(home, log({"start_time": NOON + 300 * MINUTE}, {"start_time": NOON + DAY}), tracks)
    links = read(home, "taxi_links")
    assert [
        (source, taxiway_names(links, route))
        for source, route in read(home, "flight_routes", "route_source", "links")[-2:]
    ] == [("shortest", "- B A A1"), ("usual", "- B A A2")]
    assert read(home, "usual_routes", "flights", "share") == [(2, pytest.approx(2 / 3))]
    as_inputs = Router.of(home, CODE).assign(read(home, "flights"))
    assert as_inputs["route_source"].to_list() == ["shortest"] * 4 + ["usual"]


def test_a_new_day_of_tracks_leaves_earlier_days_alone(home):
    run(home, tracks=[departure(begins=NOON + n * DAY) for n in range(4)])
    redone = run(home, tracks=[from_intersection(begins=NOON + 4 * DAY)])
    for name in ("movements", "flights", "usual_routes", "flight_routes", "flows"):
        assert min(redone[name]) >= date(2024, 3, 8)
