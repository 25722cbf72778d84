"""Layouts and stand groups as mappers and analysts really leave them."""

import bz2
import gzip
import zipfile

import polars as pl
import pytest

from airops_pipeline.errors import AirOpsError
from airops_pipeline.surface.layouts.files import read_layout
from airops_pipeline.surface.layouts.layout import Layout, Stand
from airops_pipeline.surface.network import Network
from airops_pipeline.surface.places import Places
from airops_pipeline.surface.stand_groups import group_of_each, read_stand_groups
from tests.surface.airfield import CODE, apt_dat, layout
from tests.surface.test_layouts import WAYS, geojson


def found(names, logged, groups=None):
    stands = tuple(Stand(name, (8 + n / 1000, 47)) for n, name in enumerate(names))
    index = Places(Network(Layout(stands=stands)), groups or {}).stand(logged)
    return None if index is None else names[index]


@pytest.fixture
def read(tmp_path):
    def read(ways):
        (tmp_path / "layout").write_text(geojson(ways))
        return read_layout(tmp_path / "layout", CODE)

    return read


@pytest.mark.parametrize(
    ("mapped", "logged"),
    [
        ("K03/K04", "K3 K04 K03/K04"),
        ("B33/35", "B33 B35"),
        ("12L/R", "12L 12R"),
        ("C85/86 C87/C88", "C85 C86 C87 C88"),
        ("R01-P42", "R1 P42"),
        ("Stand207", "207 stand_207"),
        ("GateB7", "B07"),
        ("A4 (no jetway)", "A4"),
        ("CargoStand427", "427"),
        ("Terminal 2 Gate 15 heavy", "15"),
        ("South apron S12", "S12"),
    ],
)
def test_a_stand_is_found_under_what_its_name_holds(mapped, logged):
    assert {found(["999", mapped], name) for name in logged.split()} == {mapped}


@pytest.mark.parametrize(
    ("names", "logged", "meant"),
    [
        (["K3/K4", "K4"], "K4", "K4"),
        (["Ramp1", "1"], "1", "1"),
        (["Gate 1", "Ramp 1"], "Ramp 1", "Ramp 1"),
        (["B33/35"], "35", None),
        (["1-11"], "11", None),
        (["Hold short 15", "Helipad #15"], "15", None),
        (["Cargo Ramp 2", "GA Ramp 2"], "2", None),
    ],
)
def test_a_stand_is_not_mistaken_for_another(names, logged, meant):
    assert found(names, logged) == meant


def test_a_group_named_like_a_stand_does_not_take_its_place():
    groups = {"Ramp1": ["7"], "Ramp2": ["1"]}
    assert [found(["1", "7"], name, groups) for name in ("1", "ramp 1")] == ["1", "7"]
    assert group_of_each(["1", "Ramp1"], groups) == {"1": "Ramp2", "Ramp1": "Ramp1"}


@pytest.mark.parametrize(
    "tags",
    [
        {"aeroway": "taxiway", "disused": "yes"},
        {"aeroway": "taxiway", "abandoned": "Yes"},
        {"aeroway": "taxiway", "disused:aeroway": "taxiway"},
        {"aeroway": "taxiway", "construction": "yes"},
        {"aeroway": "runway", "runway": "disused", "ref": "08/26"},
        {"aeroway": "runway", "name": "08/26 (closed)"},
        {"aeroway": "runway", "description": "FATO"},
        {"aeroway": "runway", "ref": "09H/27H"},
        {"aeroway": "runway", "ref": "08/26", "helicopter": "yes"},
    ],
)
def test_what_aeroplanes_cannot_use_changes_nothing(read, tags):
    assert read([*WAYS, (tags, [(1500, 200), (1900, 250)])]) == read(WAYS)


def test_what_only_mentions_disuse_or_helicopters_is_used(read):
    ways = [
        ({"aeroway": "taxiway", "disused:aeroway": "runway", "ref": "K"}, [(0, 200), (0, 900)]),
        (
            {"aeroway": "runway", "ref": "09L/27R", "note": "helicopters too"},
            [(0, 900), (1500, 900)],
        ),
        ({"aeroway": "runway", "ref": "08/26", "surface": "grass"}, [(0, 1200), (500, 1200)]),
        ({"aeroway": "runway"}, [(0, 1500), (450, 1500)]),  # short and unnamed: no runway
    ]
    airfield = read([*WAYS, *ways])
    assert sorted(runway.name for runway in airfield.runways) == [
        "08",
        "09",
        "09L",
        "26",
        "27",
        "27R",
    ]
    assert "K" in {line.name for line in airfield.lines}


def test_case_and_spaces_in_tags_change_nothing(read):
    retyped = [(tags | {"aeroway": f" {tags['aeroway'].title()}"}, points) for tags, points in WAYS]
    assert read(retyped) == read(WAYS)


def test_a_packed_layout_is_read_as_it_is(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(apt_dat().encode()))
    (tmp_path / "a.bz2").write_bytes(bz2.compress(apt_dat().encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as scenery:
        scenery.writestr("Pack/Airport notes.txt", "Fly safely")
        scenery.writestr("Pack/Earth nav data/apt.dat", apt_dat())
    assert {read_layout(path, CODE) for path in tmp_path.iterdir()} == {layout()}
    (tmp_path / "a.gz").write_bytes(gzip.compress(apt_dat().encode())[:-30])
    with pytest.raises(AirOpsError, match=r"a\.gz.*cut short"):
        read_layout(tmp_path / "a.gz", CODE)


@pytest.mark.parametrize(
    "text",
    [
        "group,stand\nG1,1\nG1,2\nG2,3\nTotal,3\n",
        "group,stand\nG1,1\ng01,2\nG1 Total,2\ngroup,stand\nG2,3.0\n,4\n",
        "Group\tStand\nG1\t1\n\t2\nG2\t3\n",
    ],
)
def test_stand_groups_with_totals_and_other_habits(tmp_path, text):
    (tmp_path / "groups").write_text(text)
    assert read_stand_groups(tmp_path / "groups") == {"G1": ["1", "2"], "G2": ["3"]}


def test_stand_groups_in_a_workbook(tmp_path):
    pl.DataFrame({"Stand": [1, 2], "Group": ["Süd", "Süd"]}).write_excel(tmp_path / "groups.xlsx")
    assert read_stand_groups(tmp_path / "groups.xlsx") == {"Süd": ["1", "2"]}


def test_real_layouts_with_odd_names(shared):
    paris = read_layout(shared / "data/formats/LFPG.overpass.json.gz", "LFPG")
    assert len(paris.runways) == 8
    assert all(map(Places(Network(paris), {}).knows_stand, ("U01", "U02", "T07")))
    leipzig = read_layout(shared / "data/formats/EDDP_apt.dat", "EDDP")
    assert all(map(Places(Network(leipzig), {}).knows_stand, ("104", "130", "427")))
