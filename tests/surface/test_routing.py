from datetime import timedelta

import polars as pl
import pytest

from airops_pipeline.errors import AirOpsError
from airops_pipeline.surface.routing import Router, RouterParts, UsualRoute
from airops_pipeline.surface.stand_groups import read_stand_groups
from airops_pipeline.surface.stands import stand_key
from tests.surface.airfield import CODE, NOON, TAXIWAYS, layout, log, taxiway_names

GROUPS = {"G01": ["1", "M02", "N3", "99"], "G02": ["98"]}
ROUTER = Router(RouterParts(CODE, layout(), GROUPS))


def route(router=ROUTER, **flight):
    return router.assign(log(flight)).row(0, named=True)


def said(router=ROUTER, **flight):
    return taxiway_names(router.links, route(router, **flight)["links"])


@pytest.mark.parametrize(
    ("direction", "runway", "expected", "metres"),
    [
        ("departure", "09L", "- B A A1", 70 + 700 + 100 + 900 + 200),  # full length, not from A2
        ("departure", "27R", "- B A A4", 70 + 1100 + 800 + 200),
        ("arrival", "09L", "R B -", 361 + 1100 + 70),  # A2 is nearer, but comes too soon
        ("arrival", "27R", "A2 A B -", 200 + 100 + 700 + 70),  # R points backwards
        ("departure", "09R", "- B A A2 C", 70 + 700 + 100 + 200 + 600),  # crosses 09L
    ],
)
def test_shortest_legal_routes(direction, runway, expected, metres):
    found = route(direction=direction, runway=runway)
    assert taxiway_names(ROUTER.links, found["links"]) == expected
    assert found["distance_m"] == pytest.approx(metres, abs=1)
    assert found["route_source"] == "shortest"


def test_a_one_way_taxiway_is_not_taken_backwards():
    inward = ("B", "oneway taxiway_E", [(1000, 200), (1000, 500), (1400, 500)])
    rest = ("B", "twoway taxiway_E", [(x, 500) for x in (1400, 1600, 1800, 2200)])
    taxiways = [*TAXIWAYS[:8], inward, rest, *TAXIWAYS[9:]]
    found = route(Router(RouterParts(CODE, layout(taxiways=taxiways))))
    assert found["distance_m"] == pytest.approx(70 + 1100 + 2200 + 200, abs=1)


def test_a_runway_is_taxied_along_only_where_nothing_else_leads_there():
    router = Router(RouterParts(CODE, layout(taxiways=[t for t in TAXIWAYS if t[0] != "A2"])))
    assert "09L/27R C" in said(router, runway="09R")


@pytest.mark.parametrize(
    ("logged", "mapped"),
    [
        ("m02", "M2"),
        ("Gate 1", "1"),
        ("1.0", "1"),
        ("\uff11", "1"),
        ("N3A", "N3"),
        ("G01", "M2"),
        ("99", "M2"),
    ],
)
def test_stands_are_found_as_logs_write_them(logged, mapped):
    assert route(stand=logged)["links"] == route(stand=mapped)["links"] is not None


def test_different_stands_stay_different():
    assert len({stand_key(name) for name in ("1-11", "11-1", "111", "A1", "1A", "10", "100")}) == 7


@pytest.mark.parametrize("runway", ["9L", "RWY 09l", "08L"])
def test_runways_are_found_as_logs_write_them_and_after_renumbering(runway):
    assert said(runway=runway) == "- B A A1"


@pytest.mark.parametrize(
    "flight",
    [{"stand": "X9"}, {"stand": "G02"}, {"stand": None}, {"runway": "18"}, {"runway": None}],
)
def test_an_unknown_stand_or_runway_has_no_route(flight):
    found = route(**flight)
    assert (found["links"], found["distance_m"], found["route_source"]) == (None, None, None)


@pytest.mark.parametrize(
    ("flight", "expected"),
    [
        ({"route": "B A A2"}, "- B A A2"),
        ({"route": "b-a-a-2, hold short 09L"}, "- B A A2"),
        ({"route": "A4>A>B", "direction": "arrival"}, "A4 A B -"),
        ({"route": "B A A2", "stand": None}, "B A A2"),
        ({"route": "B A A2", "runway": None}, "- B A A2"),
    ],
)
def test_a_logged_route_of_taxiway_names_is_followed(flight, expected):
    assert (said(**flight), route(**flight)["route_source"]) == (expected, "log")


def test_a_logged_route_of_link_ids_is_taken_as_it_is():
    links = route(runway="27R")["links"]
    found = route(route=str(links))
    assert (found["links"], found["route_source"]) == (links, "log")


@pytest.mark.parametrize("text", ["X Y Z", "0 9999", "0 19", "3", "?", "9" * 5000])
def test_a_logged_route_that_does_not_fit_the_layout_gives_way_to_the_shortest(text):
    assert route(route=text)["route_source"] == "shortest"


def test_a_usual_route_serves_only_from_the_day_after_it_was_learnt(tmp_path):
    links = route(route="B A A2")["links"]
    usual = [UsualRoute("departure", "1", "09L", NOON.date(), links)]
    Router(RouterParts(CODE, layout(), GROUPS, usual)).save(tmp_path)
    flights = log({}, {"start_time": NOON + timedelta(1)}, {"start_time": None, "minutes": None})
    routed = Router.load(tmp_path).assign(flights)
    assert routed["route_source"].to_list() == ["shortest", "usual", "usual"]
    assert routed["links"].to_list() == [route()["links"], links, links]
    assert Router.load(tmp_path).links.equals(ROUTER.links)


def test_no_flights_give_an_empty_typed_frame():
    assert ROUTER.assign(log()).schema["links"] == pl.List(pl.Int64)


def test_an_airport_with_no_layout_has_no_router(make_home):
    assert Router.of(make_home(), CODE) is None


@pytest.mark.parametrize(
    "text",
    [
        "group,stand\nG1,01\nG1,2\n",
        "\ufeffOur stands\r\n\r\nStand; Group\r\n01;G1\r\n;\r\n2;G1\r\n",
    ],
)
def test_stand_groups_as_people_save_them(tmp_path, text):
    (tmp_path / "groups.csv").write_text(text, encoding="utf-8")
    assert read_stand_groups(tmp_path / "groups.csv") == {"G1": ["01", "2"]}


def test_stand_groups_without_their_header_are_refused(tmp_path):
    (tmp_path / "groups.csv").write_text("G1,1\n")
    with pytest.raises(AirOpsError, match="columns group and stand"):
        read_stand_groups(tmp_path / "groups.csv")
