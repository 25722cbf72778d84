import pytest
from polars.testing import assert_frame_equal
from pydantic import ValidationError

from airops_pipeline.airspace.sectors import sectors_of
from airops_pipeline.errors import AirOpsError
from airops_pipeline.settings.airspace import AirspaceSettings
from airops_pipeline.warehouse.tables import TABLES


def test_a_merged_sector_equals_the_same_airspace_drawn_whole(sky):
    west, east = [sky.ring(-1, -1, 0, 1)], [sky.ring(0, -1, 1, 1)]
    sectors = [
        sky.sector("LOW", west, max_fl=350),
        sky.sector("HIGH", west, min_fl=350),
        sky.sector("EAST", east),
        sky.sector("WHOLE"),
    ]
    settings = '[airspace.merged]\nWEST = ["LOW", "HIGH"]\nMERGED = ["WEST", "EAST"]'
    seconds = range(0, 3600, 30)
    flights = [
        sky.flight(
            f"a{n}",
            seconds,
            longitude=[(-1) ** n * (second / 1200 - 1.41 - n / 50) for second in seconds],
            latitude=(n + 1) / 40,
            altitude=[33000.0 + 100 * n + second for second in seconds],
            track=90.0 + 180 * (n % 2),
            groundspeed=180.0,
        )
        for n in range(4)
    ]
    warehouse = sky.run(flights, sectors, f"{settings}\n[airspace.thresholds.default]\npeak = 2")
    filled = [t for t in TABLES.values() if t.group == "airspace" and warehouse.parts(t)]
    assert len(filled) == 10
    for table in filled:
        merged, whole = (warehouse.read(table).filter(sector=name) for name in ("MERGED", "WHOLE"))
        assert whole.height, table.name
        assert_frame_equal(merged.drop("sector"), whole.drop("sector"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('[airspace.merged]\nM = ["NORTH", "SUOTH"]', "names SUOTH.*is it SOUTH"),
        ('[airspace.merged]\nNORTH = ["SOUTH"]', "NORTH is both"),
        ('proposed = ["NEW"]', "proposed.*names NEW"),
    ],
)
def test_a_wrong_name_is_an_error(sky, settings, message):
    with pytest.raises(AirOpsError, match=message):
        sky.run([sky.flight("a")], [sky.sector("NORTH"), sky.sector("SOUTH")], settings)


def test_a_merge_cannot_hold_itself():
    with pytest.raises(ValidationError, match="among its own parts"):
        AirspaceSettings(merged={"M": ["N", "A"], "N": ["M"]})


def test_a_merge_with_a_faulty_part_is_left_out(sky):
    sectors = [sky.sector("A"), sky.sector("B", max_fl=41000)]
    found = sectors_of(sky.run([], sectors, '[airspace.merged]\nAB = ["A", "B"]').home)
    assert [volume.sector for volume in found.volumes] == ["A"]
    assert dict(found.faults)["AB"] == "Mend its part B."


def test_the_default_fills_in_what_a_sector_leaves_unsaid():
    default = {"peak": 10, "sustained": 8, "entries": 40}
    own = {"default": default, "BIG": {"peak": 20}, "SLOW": {"entries": 30}}
    settings = AirspaceSettings(thresholds=own)
    found = {name: settings.thresholds_of(name) for name in ("BIG", "SLOW", "OTHER")}
    assert {name: (own.peak, own.sustained, own.entries) for name, own in found.items()} == {
        "BIG": (20, None, 40),
        "SLOW": (10, 8, 30),
        "OTHER": (10, 8, 40),
    }
