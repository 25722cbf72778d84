import json

import numpy as np
import pytest
import shapely

from airops_pipeline.airspace.area import Area
from airops_pipeline.airspace.sectors import read_volumes, sector_names
from airops_pipeline.errors import AirOpsError


def read(tmp_path, document, encoding="utf-8"):
    path = tmp_path / "sectors.geojson"
    path.write_text(document if isinstance(document, str) else json.dumps(document), encoding)
    return read_volumes(path)


@pytest.mark.parametrize("seed", range(20))
def test_the_grid_agrees_with_shapely_also_beside_the_outline(seed):
    rng = np.random.default_rng(seed)
    angles, radii = np.sort(rng.uniform(0, 2 * np.pi, 40)), rng.uniform(0.05, 3, 40)
    star = shapely.Polygon(
        np.c_[radii * np.cos(angles) * rng.uniform(0.1, 5), radii * np.sin(angles)]
    )
    outline = shapely.get_coordinates(shapely.segmentize(star.exterior, 0.01))
    x, y = np.vstack(
        [outline + rng.normal(0, 0.02, outline.shape), rng.uniform(-9, 9, (5000, 2))]
    ).T
    assert (Area([star]).contains(x, y) == shapely.contains_xy(star, x, y)).all()


def test_a_box_round_the_world_holds_every_longitude():
    longitudes = np.linspace(-179.9, 179.9, 50)
    assert Area([shapely.box(-180, -60, 180, 60)]).contains(longitudes, np.zeros(50)).all()


def test_an_outline_round_a_pole_holds_what_is_nearer_to_it():
    area = Area([shapely.Polygon([(-120, 80), (-30, 82), (60, 80), (150, 82)])])
    longitudes = np.linspace(-179, 179, 50)
    assert area.contains(longitudes, np.full(50, 85.0)).all()
    assert not area.contains(longitudes, np.full(50, 79.0)).any()


def test_the_seam_of_a_split_sector_is_inside():
    halves = [shapely.box(179, 0, 180, 2), shapely.box(-180, 0, -179, 2)]
    assert Area(halves).contains(np.array([180.0, -180, 0]), np.ones(3)).tolist() == [
        True,
        True,
        False,
    ]


def test_properties_as_a_gis_saves_them(sky, tmp_path):
    feature = sky.sector(rings=[[[*point, 0] for point in sky.ring(0, 0, 1, 1)]])
    feature["properties"] = {"NAME": 12, "MIN_FL": "095", "Max_FL": 245.0, "valid_to": None}
    (volume,) = read(tmp_path, feature, "utf-8-sig")
    assert (volume.sector, volume.floor_ft, volume.ceiling_ft) == ("12", 9500, 24500)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"min_fl": "low"}, "min_fl"),
        ({"min_fl": 400}, "min_fl must be below max_fl"),
        ({"min_fl": 24500, "max_fl": 46000}, "probably feet. Write min_fl = 245 and max_fl = 460 "),
        ({"min_fl": 0, "max_fl": 3500}, "probably feet. Write max_fl = 35 "),
        ({"min_fl": 500, "max_fl": 3500}, "Write min_fl = 5 and max_fl = 35 "),
        ({"min_fl": 195, "max_fl": 24500}, "Write max_fl = 245 "),
        ({"min_fl": 1500, "max_fl": 9999}, "Write min_fl = 15 "),
        ({"min_fl": 2500, "max_fl": 195}, "Write min_fl = 25 "),
        ({"min_fl": 7468, "max_fl": 10668}, "probably metres.*min_fl = 245 and max_fl = 350 if"),
        ({"rings": [[[35, 139], [36, 139], [36, 140], [35, 139]]]}, "axes are probably swapped"),
        ({"valid_from": "01/02/2024"}, "valid_from: write a day"),
        ({"valid_from": 20240201}, "valid_from"),
        ({"valid_from": "2024-02-02", "valid_to": "2024-02-01"}, "not be after"),
        ({"rings": [[[0, 0], [1, 0], [1, 1]]]}, "closed rings"),
        ({"rings": [[[6e5, 2e5], [7e5, 2e5], [7e5, 3e5], [6e5, 2e5]]]}, "in degrees"),
    ],
)
def test_a_sector_with_a_faulty_feature_is_named_and_left_out(sky, tmp_path, fault, message):
    features = [sky.sector("B"), sky.sector("B", **fault)]
    with pytest.raises(AirOpsError, match=f"Sector B: Mend feature 2 .*{message}"):
        read(tmp_path, {"features": features})
    assert sector_names(read(tmp_path, {"features": [*features, sky.sector()]})) == ["A"]


@pytest.mark.parametrize("ceiling", [660, 999, 9999, 99999])
def test_an_unlimited_ceiling_is_no_fault(sky, tmp_path, ceiling):
    assert read(tmp_path, sky.sector(max_fl=ceiling))[0].ceiling_ft == 100 * ceiling


def test_names_that_differ_only_in_their_spaces_are_one(sky, tmp_path):
    features = [sky.sector(name) for name in ("UPPER EAST", "UPPER\xa0EAST ", "UPPER  EAST", " ")]
    assert sector_names(read(tmp_path, {"features": features})) == ["UPPER EAST"]


def test_a_file_without_names_lists_its_properties(sky, tmp_path):
    with pytest.raises(AirOpsError, match=r"min_fl, max_fl, designator\. Set name_property"):
        read(tmp_path, sky.sector(None, DESIGNATOR="X"))


@pytest.mark.parametrize("depth", [50, 900, 100_000])
def test_deep_nesting_is_refused(sky, tmp_path, depth):
    text = json.dumps(sky.sector(rings="DEEP")).replace('"DEEP"', "[" * depth + "]" * depth)
    with pytest.raises(AirOpsError, match=r"levels deep|must be a Polygon"):
        read(tmp_path, text)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"features": []}', '{"features": [1]}'])
def test_a_file_without_sectors_is_refused(tmp_path, text):
    with pytest.raises(AirOpsError, match="GeoJSON"):
        read(tmp_path, text)


def test_skyguide_is_one_sector_of_19_volumes(shared):
    volumes = read_volumes(shared / "data/formats/skyguide_level_slices.geojson")
    assert (sector_names(volumes), len(volumes)) == (["Skyguide"], 19)
