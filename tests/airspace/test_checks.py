import json
import re

import numpy as np
import pytest

from airops_pipeline.airspace.sectors import read_sectors, sector_names
from airops_pipeline.home import Home
from airops_pipeline.monitoring.checks.airspace import CHECKS
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS, SECTOR_VISITS

SECONDS = np.arange(0, 1500, 30)


def problems(warehouse):
    return [problem for check in CHECKS for problem in check.problems(warehouse.home)]


@pytest.fixture
def flight(sky):
    return sky.flight("a", SECONDS, longitude=10 + SECONDS / 400, latitude=50.5)


@pytest.fixture
def row(sky):
    """Four neighbours under that flight."""
    return [sky.sector(f"S{x}", [sky.ring(x, 50, x + 1, 51)]) for x in range(10, 14)]


def swap(feature):
    (ring,) = feature["geometry"]["coordinates"]
    feature["geometry"]["coordinates"] = [[point[::-1] for point in ring]]


def test_sound_sectors_have_no_problem(sky, flight, row):
    empty_band = sky.sector("LOW", [sky.ring(10, 50, 11, 51)], min_fl=0, max_fl=100)
    assert problems(sky.run([flight], [*row, empty_band])) == []


@pytest.mark.parametrize(("wrong", "subject"), [([2], "sector S12"), ([0, 1, 2, 3], "sectors S10")])
def test_swapped_axes_are_named(sky, flight, row, wrong, subject):
    for number in wrong:
        swap(row[number])
    (problem,) = problems(sky.run([flight], row))
    assert problem.subject.startswith(subject)
    assert "[longitude, latitude]" in problem.cure
    assert problem.fails_run


def test_a_sector_beyond_the_tracks_is_only_noted_even_if_its_mirror_image_has_traffic(
    sky, flight, row
):
    link = sky.sector("LINK", [[[14, 50], [50, 10], [50, 11], [14, 51], [14, 50]]])
    mirror = sky.sector("MIRROR", [sky.ring(50, 10, 51, 11)])
    (problem,) = problems(sky.run([flight], [*row, link, mirror]))
    assert (problem.subject, problem.fails_run) == ("sectors MIRROR", False)


def test_a_ceiling_in_feet_counts_no_overflight_and_its_cure_works(sky, flight, row):
    row[1]["properties"] |= {"min_fl": 0, "max_fl": 3500}
    warehouse = sky.run([flight], row, "[airspace.thresholds.S11]\npeak = 2")
    (problem,) = problems(warehouse)
    assert (problem.subject, problem.fails_run) == ("sector S11", True)
    assert warehouse.read(SECTOR_VISITS)["sector"].to_list() == ["S10", "S12", "S13"]

    row[1]["properties"]["max_fl"] = int(re.search(r"Write max_fl = (\d+)", problem.cure)[1])
    mended = sky.run([flight], row)
    assert problems(mended) == []
    assert mended.read(COMPLEXITY_FACTORS).filter(sector="S11")["aircraft"].max() == 0


def test_blank_names_are_skipped_and_another_property_can_name_the_sectors(sky, flight, row):
    for number, feature in enumerate(row):
        feature["properties"]["CODE"] = f"C{number}"
    row[2]["properties"]["name"] = ""
    warehouse = sky.run([flight], row)
    (problem,) = problems(warehouse)
    assert "numbers 3." in problem.cause
    assert problem.cure.endswith("all have: code.")

    with (warehouse.home.root / "airops.toml").open("a") as settings:
        settings.write('name_property = "code"')
    warehouse = Warehouse(Home(warehouse.home.root))
    sky.add(warehouse, [])
    assert problems(warehouse) == []
    assert warehouse.read(SECTOR_VISITS)["sector"].to_list() == ["C0", "C1", "C2", "C3"]


@pytest.mark.parametrize(
    ("state", "properties", "cause"),
    [
        ({"altitude": None}, {}, "have no altitude"),
        ({"latitude": -40}, {}, "do not cover A"),
        ({"onground": True}, {}, "do not cover A"),
        ({}, {"valid_to": "2020-01-01"}, "No sector is valid"),
    ],
)
def test_tracks_that_no_sector_can_use_fail_the_run(sky, state, properties, cause):
    flights = [sky.flight(f"a{number}", **state) for number in range(101)]
    (problem,) = problems(sky.run(flights, [sky.sector(**properties)]))
    assert cause in problem.cause
    assert problem.fails_run


def test_one_flight_elsewhere_is_only_noted(sky):
    (problem,) = problems(sky.run([sky.flight("a", latitude=-40)], [sky.sector()]))
    assert not problem.fails_run


def test_the_regions_of_the_world_load_and_raise_no_alarm(sky, flight, shared):
    path = shared / "data/europe/ir-524.geojson"
    assert len(sector_names(read_sectors(path, "code").volumes)) > 300
    warehouse = sky.run([flight], json.loads(path.read_bytes())["features"])
    assert [problem.fails_run for problem in problems(warehouse)] == [False, False]
    assert warehouse.read(SECTOR_VISITS).height
