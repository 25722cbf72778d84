from datetime import UTC, datetime

import polars as pl
import pytest

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.requests import parse_log, parse_weather, read_log
from airops_pipeline.settings.ingest import IngestSettings
from airops_pipeline.warehouse.tables.ingest import FLIGHT_LOG, WEATHER

ZONE = "Asia/Shanghai"
FLIGHT = {"callsign": "CCA1", "direction": "departure", "start_time": "2024-03-01 08:00"}
MIDNIGHT = datetime(2024, 3, 1, tzinfo=UTC)


def parsed(**changes):
    return parse_log(pl.DataFrame([FLIGHT | changes]), "ZBAA", ZONE).flights


@pytest.mark.parametrize("stand", [512, 512.0, "512", "512.0"])
def test_a_stand_is_one_stand_in_any_type(stand):
    flights = parsed(stand=stand, runway=1, end_time=float("nan"), sid=None, deiced=0)
    assert flights.drop("row", "reason").schema == FLIGHT_LOG.schema
    found = flights.select("stand", "runway", "start_time", "end_time", "deiced", "reason").row(0)
    assert found == ("512", "01", MIDNIGHT, None, False, None)


def test_a_flight_that_has_not_started_needs_a_planned_time():
    assert parsed(start_time=None, target_time=MIDNIGHT)["reason"].item() is None
    assert parsed(start_time=None)["reason"].item() == "start_time is empty"
    assert (
        parsed(start_time="soon", target_time=MIDNIGHT)["reason"].item()
        == "start_time is not a time"
    )


def test_a_bad_request_names_the_field():
    for field in FLIGHT:
        with pytest.raises(AirOpsError, match=field):
            parse_log(pl.DataFrame([FLIGHT]).drop(field), "ZBAA", ZONE)
    with pytest.raises(AirOpsError, match="stand"):
        parsed(stand=[1, 2])


def test_no_rows_give_no_flights():
    assert parse_log(pl.DataFrame([FLIGHT]).clear(), "ZBAA", ZONE).flights.height == 0


def test_weather():
    frame = pl.DataFrame({"time": ["2024-03-01 08:00"], "wind_kt": [7]})
    weather = parse_weather(frame, "ZBAA", ZONE)
    assert (weather.schema, weather["time"].item()) == (WEATHER.schema, MIDNIGHT)
    with pytest.raises(AirOpsError, match="row 1 of the weather, wind_kt is not a number"):
        parse_weather(frame.with_columns(wind_kt=pl.lit("calm")), "ZBAA", ZONE)


def test_a_file_keeps_its_rows_as_given(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "Plan\nCallsign;Direction;Start time;Note\n"
        "a1;D;2024-03-01 08:00;007\n\nA2;X;2024-03-01 08:05;\nA3;A;2024-03-01 08:10;x\nEnd\n"
    )
    log = read_log(path, "ZBAA", ZONE, IngestSettings())
    assert log.given.columns == ["Callsign", "Direction", "Start time", "Note"]
    assert log.given.row(0) == ("a1", "D", "2024-03-01 08:00", "007")
    assert log.given.height == 3
    found = log.flights.select("row", "callsign", pl.col("reason").is_null()).rows()
    assert found == [(0, "A1", True), (1, "A2", False), (2, "A3", True)]
    with pytest.raises(AirOpsError, match="No such file"):
        read_log(tmp_path / "none.csv", "ZBAA", ZONE, IngestSettings())


def test_real_arrivals_of_a_year_agree_with_their_own_columns(shared):
    path = shared / "data/bts/JFK_Detailed_Statistics_Arrivals.csv"
    log = read_log(path, "KJFK", "America/New_York", IngestSettings())
    flights, given = log.flights, log.given[log.flights["row"]]
    assert (log.given.height, flights.height, flights["reason"].count()) == (4461, 4389, 0)
    assert (flights["taxi_s"] == given["Taxi-In time (Minutes)"].cast(int) * 60).all()
    landed = flights["start_time"].dt.convert_time_zone("America/New_York").dt.to_string("%H:%M")
    assert (landed == given["Wheels-on Time"].replace("24:00", "00:00")).all()
    planned = pl.DataFrame(
        {
            "due": flights["scheduled_time"],
            "minutes": given["Scheduled Elapsed Time (Minutes)"].cast(int),
        }
    )
    left = planned.select(pl.col("due") - pl.duration(minutes="minutes")).to_series()
    dates = left.dt.convert_time_zone("America/Los_Angeles").dt.to_string("%m/%d/%Y")
    assert (dates == given["Date (MM/DD/YYYY)"]).all()
