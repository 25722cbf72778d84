"""Speeds and heights are checked against the positions."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.rows.tracks import check_tracks
from airops_pipeline.ingest.values.cells import Cells, Style
from tests.ingest.traffic import MOTION, flight, traffic

METRES = pl.col("altitude") * 0.3048
LEVELS = pl.col("altitude") / 100
SPEED_M_S, SPEED_KM_H = pl.col("groundspeed") * 1852 / 3600, pl.col("groundspeed") * 1.852
RATE_M_S = pl.col("vertical_rate") * 0.00508


def suggested(reports, first_row=2):
    """The lines about units in the rule that a refusal suggests."""
    frame = reports.with_columns(row=pl.int_range(pl.len()) + first_row)
    try:
        check_tracks(Cells(frame, Style("UTC")))
    except AirOpsError as error:
        return [line.removeprefix("units.") for line in str(error).splitlines()[4:]]
    return []


def fleet(size=12, **course):
    return pl.concat(flight(f"a{n:02}fff", at=(40 + n, 3), **course) for n in range(size))


@pytest.mark.parametrize("step", [5, 300])
@pytest.mark.parametrize(
    ("change", "dropped", "rule"),
    [
        (SPEED_M_S, [], 'groundspeed = "m/s"'),
        (SPEED_KM_H, [], 'groundspeed = "km/h"'),
        (METRES, [], 'altitude = "m"'),
        (METRES.round(), MOTION, 'altitude = "m"'),
        (LEVELS, [], 'altitude = "FL"'),
        (LEVELS.round(), MOTION, 'altitude = "FL"'),
        (RATE_M_S, ["groundspeed"], 'vertical_rate = "m/s"'),
    ],
)
def test_a_wrong_unit_is_named(change, dropped, rule, step):
    assert suggested(traffic(9, step=step).with_columns(change).drop(dropped)) == [rule]


def test_one_flight_or_even_one_report_can_be_enough():
    assert suggested(flight().with_columns(LEVELS).drop(MOTION)) == ['altitude = "FL"']
    metric = flight().head(1).with_columns(METRES, SPEED_M_S)
    assert suggested(metric) == ['altitude = "m"', 'groundspeed = "m/s"']


SOUND = {
    "ground traffic with stuck speeds": fleet(knots=15, feet=350).with_columns(groundspeed=140),
    "light aircraft": fleet(knots=95, feet=1500, climb=130),
    "helicopters": fleet(knots=120, feet=500),
    "approaches in a gale": fleet(knots=400, feet=14000, climb=-1830, seconds=200),
    "a fighter": flight(knots=480, feet=9000),
    "a balloon": flight(knots=30, feet=60000),
    "one odd aircraft": pl.concat(
        [fleet(), flight(feet=350).with_columns(SPEED_M_S)], how="vertical_relaxed"
    ),
    "no altitudes but zeros": fleet(feet=0),
}


@pytest.mark.parametrize("kind", SOUND)
def test_no_false_alarm(kind):
    assert suggested(SOUND[kind]) == suggested(SOUND[kind].drop(MOTION)) == []


def test_a_small_last_batch_decides_nothing():
    odd = flight().with_columns(SPEED_M_S)
    assert suggested(odd)
    assert not suggested(odd, first_row=250_000)


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ([METRES, SPEED_KM_H, RATE_M_S], ""),
        ([], '[[ingest.files]]\nmatch = "tracks/*"\nunits.altitude = "m"\n'),
    ],
)
def test_the_suggested_rule_gives_the_same_table_as_our_own_units(new_desk, changes, settings):
    truth = traffic(10, flights=4, step=30)
    desk = new_desk().run({"tracks/a.csv": truth.with_columns(changes).write_csv()}, settings)
    assert desk["tracks"].is_empty()
    message = desk.problems["tracks/a.csv"]
    desk.run(settings=settings + message[message.index("[[ingest.files]]") :])
    assert desk.problems == {}
    assert_frame_equal(
        desk["tracks"], new_desk().run({"tracks/a.csv": truth.write_csv()})["tracks"]
    )


def test_an_impossible_speed_costs_only_its_cell():
    reports = flight().with_columns(row=pl.int_range(pl.len()))
    reports[5, "groundspeed"], reports[6, "track"] = 4095.0, 999.0
    cells = Cells(reports, Style("UTC"))
    rows = check_tracks(cells)
    assert cells.bad_cells[["row", "column"]].rows() == [(5, "groundspeed"), (6, "track")]
    assert (rows["groundspeed"][5], rows["track"][6], cells.reasons.count()) == (None, None, 0)


def test_the_word_ground_is_on_the_ground(desk):
    reports = flight(knots=80, seconds=50).with_columns(
        altitude=pl.Series(["ground"] * 2 + ["900"] * 4)
    )
    desk.run({"tracks/a.csv": reports.write_csv()})
    assert desk.rows("tracks", "altitude", "onground") == [(None, True)] * 2 + [(900, False)] * 4
