import json

import pytest

from airops_pipeline.errors import AirOpsError
from airops_pipeline.surface.geometry import Plane
from airops_pipeline.surface.layouts.files import read_layout
from airops_pipeline.surface.network import Network
from tests.surface.airfield import CODE, PLANE, apt_dat, layout

WAYS = [
    ({"aeroway": "runway", "ref": "9/27", "width": "150 ft"}, [(2000, 0), (1000, 0), (300, 0)]),
    ({"aeroway": "runway", "runway": "displaced_threshold"}, [(0, 0), (300, 0)]),
    ({"aeroway": "stopway"}, [(2000, 0), (2200, 0)]),
    ({"aeroway": "taxiway", "ref": "A"}, [(0, 0), (0, 200), (1500, 200)]),
    ({"aeroway": "taxiway", "ref": "B", "oneway": "-1"}, [(1000, 195), (1000, 0)]),  # stops short
    ({"aeroway": "parking_position", "ref": "7"}, [(500, 300), (500, 230)]),  # drawn outwards
    ({"aeroway": "apron"}, [(0, 250), (900, 250), (900, 400), (0, 250)]),
    ({"aeroway": "runway", "ref": "18/36"}, [(9000, 0), (9000, 600)]),  # another airfield
    ({"aeroway": "parking_position", "ref": "8"}, [(700, 260)]),
]


def overpass(inline):
    elements = []
    for number, (tags, points) in enumerate(WAYS):
        places = [{"lon": lon, "lat": lat} for lon, lat in PLANE.unproject(points).tolist()]
        ids = [100 * number + index for index in range(len(places))]
        if len(places) == 1:
            elements.append({"type": "node", "id": ids[0], "tags": tags, **places[0]})
        elif inline:
            elements.append({"type": "way", "nodes": ids, "tags": tags, "geometry": places})
        else:
            elements.append({"type": "way", "nodes": ids, "tags": tags})
            elements += [{"type": "node", "id": i, **at} for i, at in zip(ids, places, strict=True)]
    return json.dumps({"elements": elements})


def geojson(ways=WAYS):
    features = []
    for tags, points in ways:
        places = PLANE.unproject(points).tolist()
        kind, coordinates = ("LineString", places) if len(places) > 1 else ("Point", places[0])
        features.append(
            {"properties": tags, "geometry": {"type": kind, "coordinates": coordinates}}
        )
    return json.dumps({"type": "FeatureCollection", "features": features})


@pytest.fixture
def read(tmp_path):
    def read(content, airport=CODE):
        path = tmp_path / "layout"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_layout(path, airport)

    return read


def test_two_runways_on_one_line_stay_two(read):
    ways = [
        ({"aeroway": "runway", "ref": "09L/27R"}, [(0, 0), (2000, 0)]),
        ({"aeroway": "taxiway"}, [(2000, 0), (3000, 0)]),
        ({"aeroway": "runway", "ref": "09R/27L"}, [(3000, 0), (4000, 0)]),
        ({"aeroway": "runway"}, [(4100, 0), (4500, 0)]),
    ]
    lengths = {strip.name: round(strip.length_m) for strip in Network(read(geojson(ways))).strips}
    assert lengths == pytest.approx({"09L": 2000, "27R": 2000, "09R": 1500, "27L": 1500}, abs=2)


def test_the_plane_has_the_true_lengths_of_a_degree():
    assert Plane(0, 45).metres_per_degree == pytest.approx((78_847, 111_132), abs=1)


def test_links_run_from_junction_to_junction():
    links = Network(layout()).table(CODE)
    lengths = links.group_by("name").agg("length_m").rows()
    assert {name: sorted(round(m) for m in metres) for name, metres in lengths} == {
        "09L/27R": [900, 1000, 1100],
        "09R/27L": [900, 2100],
        "A": [100, 800, 900, 1200],
        "A1": [200],
        "A2": [200],
        "A4": [200],
        "B": [200, 200, 700, 700],
        "C": [600],
        "R": [361],
        None: [70, 70, 70],
    }
    described = set(links.select("name", "kind", "width_m", "one_way").rows())
    assert {("R", "taxiway", 23, True), ("A1", "taxiway", 25, False)} < described
    assert {("09L/27R", "runway", 45, False), (None, "stand", 15, False)} < described


def test_successors_obey_one_way_rules_and_turn_limits():
    links = Network(layout()).table(CODE)
    rapid = links.filter(name="R").row(0, named=True)
    onward = links[rapid["successors"]].select(
        "name", links["length_m"][rapid["successors"]].round()
    )
    assert sorted(onward.rows()) == [("A", 800), ("B", 700)]  # not back along A, at 146 degrees
    leading_in = links.filter(links["successors"].list.contains(rapid["link_id"]))
    assert leading_in["name"].to_list() == ["09L/27R"]


def test_openstreetmap_gives_one_layout_in_all_three_forms(read):
    found = read(overpass(inline=True))
    assert found == read(overpass(inline=False)) == read(geojson())
    network = Network(found)
    assert {(s.name, round(s.axis[0]), round(s.length_m)) for s in network.strips} == {
        ("09", 1, 2000),
        ("27", -1, 2000),
    }
    assert found.runways[0].width_m == pytest.approx(45.72)
    stands = {stand.name: PLANE.project(stand.position).round().tolist() for stand in found.stands}
    assert stands == {"7": [500, 300], "8": [700, 260]}
    assert network.is_connected.all()
    [one_way] = [line for line in found.lines if line.one_way]
    assert PLANE.project(one_way.points)[[0, -1]].round().tolist() == [[1000, 0], [1000, 200]]


def test_an_airport_is_picked_from_many_by_either_of_its_codes(read):
    other = "1 10 0 0 XAB1 Other\n1302 icao_code ABCD\n1300 1 2 0 gate jets Gate 9\n"
    assert read(other + apt_dat()) == layout()
    assert [stand.name for stand in read(other + apt_dat(), "ABCD").stands] == ["Gate 9"]
    with pytest.raises(AirOpsError, match=r"LFPO is not among its 2 airports \(XAB1, TEST\)"):
        read(other + apt_dat(), "LFPO")


def test_a_heliport_pasted_into_an_airport_does_not_take_its_taxiways(read):
    assert read(apt_dat().replace("1201", "17 0 0 0 H1 Pad\n1201", 1)) == layout()


def test_windows_line_ends_a_byte_order_mark_and_latin_1_change_nothing(read):
    text = apt_dat().replace("\n", "\r\n").replace("Made up", "Zürich")
    assert read(text.encode("utf-8-sig")) == read(text.encode("latin-1")) == layout()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no airport"),
        (apt_dat().replace("1202 0 1 ", "1202 0 999 "), r"line \d+ .*1202 0 999"),
        (geojson()[:-20], "not valid JSON"),
        (geojson().encode("utf-16"), "UTF-8"),
        ('{"features": []}', "no lines tagged"),
        ('{"elements": [], "remark": "runtime error: Query timed out"}', "timed out"),
        ('{"elements": [{"type": "way", "nodes": [1], "tags": {"aeroway": "x"}}]}', "out geom"),
        (geojson().replace("[8.", "[800000."), "EPSG:4326"),
        (apt_dat().replace("1300 47.", "1300 nan 47.", 1), "bad number"),
    ],
    ids=[
        "empty",
        "lost-node",
        "cut",
        "utf-16",
        "no-ways",
        "timeout",
        "no-positions",
        "metres",
        "nan",
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, content, cause):
    with pytest.raises(AirOpsError, match=f"layout.*{cause}"):
        read(content)


@pytest.mark.parametrize(
    ("file", "airport", "has_links", "runways", "stands"),
    [
        ("beijing/apt.dat", "ZBAA", True, "01 18L 18R 19 36L 36R", 340),
        ("formats/many_airports_apt.dat", "KBJC", True, "03 12L 12R 21 30L 30R", 37),
        ("formats/OTBD_no_taxi_routes_apt.dat", "OTBD", False, "15 33", 13),
        ("formats/OTHH_taxiways.geojson", "OTHH", True, "", 104),
        ("barcelona/LEBL.overpass.json", "LEBL", True, "02 07L 07R 20 25L 25R", 152 + 41 + 71),
    ],
)
def test_real_layouts(shared, file, airport, has_links, runways, stands):
    found = read_layout(shared / "data" / file, airport)
    assert (Network(found).table(airport).height > 0) == has_links
    assert sorted(runway.name for runway in found.runways) == runways.split()
    assert len(found.stands) == stands
