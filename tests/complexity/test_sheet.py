import json

import openpyxl
import polars as pl
import pytest

from airops_pipeline.airspace.recipes import complexity_factors
from airops_pipeline.complexity.sheet import choose_minutes, export_sheet
from airops_pipeline.complexity.usable import rated_minutes
from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest import recipes
from airops_pipeline.ingest.deliveries import inbox
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse

SECTOR = "=1+1"
SECTORS = {
    "type": "Feature",
    "properties": {"name": SECTOR, "min_fl": 300, "max_fl": 400},
    "geometry": {"type": "Polygon", "coordinates": [[[7, 46], [9, 46], [9, 48], [7, 46]]]},
}
TRACKS = "timestamp,icao24,latitude,longitude,altitude,groundspeed,track\n" + "".join(
    f"2024-03-05T12:0{minute}:00Z,abc123,{46.2 + minute / 8},8.9,35000,450,0\n"
    for minute in range(6)
)


def take_in(home):
    inbox.receive(home)
    for recipe in (recipes.tracks, recipes.ratings, complexity_factors):
        refresh(Warehouse(home), recipe(home))


@pytest.fixture
def home(make_home):
    files = {"sectors.geojson": json.dumps(SECTORS), "inbox/tracks/day.csv": TRACKS}
    home = make_home('[airspace]\nsectors = "sectors.geojson"', files)
    take_in(home)
    return home


def test_a_first_sheet_goes_back_into_the_inbox_as_it_is(home, tmp_path):
    assert export_sheet(home, None, tmp_path / "sheet.xlsx", 200) == 6
    book = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    sheet = book.active
    assert [image.anchor._from.row for image in sheet._images] == [1, 2, 3, 4, 5, 6]
    assert (sheet["A2"].value, sheet["A2"].data_type) == (SECTOR, "s")

    sheet["C2"], sheet["D2"] = 4, "ann"
    (home.inbox / "ratings").mkdir()
    book.save(home.inbox / "ratings/sheet.xlsx")
    earlier = f"sector,time,level,rater\n{SECTOR},{sheet['B2'].value},1,bob\n"
    (home.inbox / "ratings/earlier.csv").write_text(earlier)
    take_in(home)
    ratings = rated_minutes(Warehouse(home)).select("sector", "level", "rater", "reviewed")
    assert ratings.rows() == [(SECTOR, 4, "ann", True)]
    assert export_sheet(home, None, tmp_path / "next.xlsx", 200) == 5


def test_a_sheet_is_never_overwritten(home, tmp_path):
    (tmp_path / "sheet.xlsx").write_text("an expert's morning")
    with pytest.raises(AirOpsError, match="exists"):
        export_sheet(home, None, tmp_path / "sheet.xlsx", 5)
    assert (tmp_path / "sheet.xlsx").read_text() == "an expert's morning"


@pytest.mark.parametrize(
    ("name", "minutes", "sectors", "message"),
    [
        ("a.csv", 5, [], r"a\.xlsx"),
        ("a.xlsx", 0, [], "1 to 2000"),
        ("a.xlsx", 5, ["B"], "no factors for B"),
        ("a.xlsx", 5, [], "airops run --only tables"),
    ],
)
def test_a_sheet_that_cannot_be_made_says_why(make_home, tmp_path, name, minutes, sectors, message):
    with pytest.raises(AirOpsError, match=message):
        export_sheet(make_home(), None, tmp_path / name, minutes, sectors)


def test_a_first_sheet_spans_every_sector_from_quiet_to_busy(world):
    skewed = (pl.col("aircraft") * pl.col("crossing_pairs")) ** 2 // 1000 + 1
    rows = pl.concat(world.minutes(900, n, name) for n, name in enumerate("AB"))
    rows = rows.with_columns(aircraft=skewed)
    assert (rows["aircraft"] > 6).mean() < 0.1
    chosen = choose_minutes(Warehouse(world.home(rows.clear(), rows)), None, 60)
    chosen = chosen.join(rows, ["sector", "minute"])
    assert chosen["sector"].value_counts()["count"].min() >= 25
    assert (chosen["aircraft"] > 6).mean() > 0.3


def test_chosen_minutes_mend_twice_as_many_as_random_ones(world, noisy, champion):
    unrated = [world.minutes(300, 1, "B"), world.minutes(300, 2, "ALL")]
    unrated[1] = unrated[1].with_columns(pl.col("aircraft") + 12)
    warehouse = Warehouse(world.home(noisy, pl.concat(unrated)))
    chosen = choose_minutes(warehouse, champion, 100)
    wrong = noisy.filter(pl.col("level") != pl.col("truth"))
    assert chosen.join(wrong, ["sector", "minute"]).height > 2 * 100 * wrong.height / noisy.height
    assert chosen.tail(10).select("sector", "why").unique().rows() == [("B", "model unsure")]
    assert set(choose_minutes(warehouse, champion, 9, ["ALL"])["sector"]) == {"ALL"}


def test_a_reviewed_minute_is_not_asked_again(world, noisy, champion):
    reviewed = noisy.with_columns(reviewed=pl.int_range(pl.len()) >= 20)
    chosen = choose_minutes(Warehouse(world.home(reviewed)), champion, 100)
    assert set(chosen["minute"]) == set(noisy["minute"].head(20))
