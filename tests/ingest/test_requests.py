from datetime import UTC, datetime

import polars as pl
import pytest

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.requests import parse_log, parse_weather, read_log
from airops_pipeline.settings.ingest import IngestSettings
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, WEATHER

ZONE = "Asia/Shanghai"
FLIGHT = {"callsign": "CCA1", "direction": "departure", "start_time": "2024-03-01 08:00"}
MIDNIGHT = datetime(2024, 3, 1, tzinfo=UTC)


def parsed(**changes):
    return parse_log(pl.DataFrame([FLIGHT | changes]), "ZBAA", ZONE).flights


@pytest.mark.parametrize("stand", [512, 512.0, "512", "512.0"])
def test_a_stand_is_one_stand_in_any_type(stand):
    flights = parsed(stand=stand, runway=1, end_time=float("nan"), sid=None, deiced=0)
    assert flights.drop("row", "reason", "note").schema == pl.Schema(FLIGHT_COLUMNS)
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


@pytest.mark.parametrize(
    ("column", "cell"),
    [("end_time", "#N/B!"), ("scheduled_time", "soon"), ("deiced", "twice"), ("estimated_s", "x")],
)
def test_a_bad_optional_cell_costs_that_cell_and_is_noted(column, cell):
    flight = parsed(stand="A1", **{column: cell}).row(0, named=True)
    assert (flight["reason"], flight[column], flight["stand"]) == (None, None, "A1")
    assert flight["note"].startswith(f"ignored: {column} is not ")


def test_a_bad_end_does_not_excuse_a_missing_start():
    assert parsed(start_time=None, end_time="x")["reason"].item() is not None


def test_a_frame_of_several_airports_gives_only_ours():
    frame = pl.DataFrame([FLIGHT | {"Airport": code} for code in ("ZSPD", "PEK", "ZBAA", None)])
    assert parse_log(frame, "ZBAA", ZONE).flights["row"].to_list() == [1, 2, 3]


def test_no_rows_give_no_flights():
    assert parse_log(pl.DataFrame([FLIGHT]).clear(), "ZBAA", ZONE).flights.height == 0


def test_weather():
    frame = pl.DataFrame({"time": ["2024-03-01 08:00"], "wind_kt": [7]})
    weather = parse_weather(frame, "ZBAA", ZONE).rows
    assert (weather.schema, weather["time"].item()) == (WEATHER.schema, MIDNIGHT)
    calm = parse_weather(frame.with_columns(wind_kt=pl.lit("calm")), "ZBAA", ZONE)
    assert calm.note == "ignored: the weather's wind_kt is not a number"
    with pytest.raises(AirOpsError, match="row 1 of the weather, time is not a time"):
        parse_weather(frame.with_columns(time=pl.lit("noon")), "ZBAA", ZONE)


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


def requested(folder, text):
    """Each flight's direction, its start or what stands in for it, and its reason."""
    (folder / "log.csv").write_text(text.replace("@", "2024-03-01 "))
    flights = read_log(folder / "log.csv", "ZBAA", "UTC", IngestSettings()).flights
    frame = pl.read_csv(folder / "log.csv", infer_schema=False)
    assert parse_log(frame, "ZBAA", "UTC").flights.equals(flights)
    moment = pl.coalesce("start_time", "target_time", "scheduled_time")
    clock = moment.dt.to_string("%d %H:%M")
    return flights.select("direction", clock, "reason").rows()


OUT, IN = ("departure", "01 10:00", None), ("arrival", "01 09:00", None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("callsign,direction,AOBT,ATOT\nA1,dep,@10:00,@10:10", [OUT]),
        ("callsign,direction,AOBT\nA1,dep,@10:00", [OUT]),
        ("callsign,direction,TOBT,stand\nA1,dep,@10:00,1", [OUT]),
        ("callsign,direction,start_time,SOBT,TOBT\nA1,dep,@10:00,@09:30,@09:40", [OUT]),
        ("callsign,direction,target_time,gate,ADEP\nA1,dep,@10:00,1,ZBAA", [OUT]),
        ("callsign,direction,start_date,target_time\nA1,dep,@,10:00", [OUT]),
        ("callsign,direction,start_date,scheduled_time\nA1,dep,@,1000", [OUT]),
        ("ARCID,TOBT,stand\nA1,@10:00,1", [OUT]),
        ("ARCID,start_date,TOBT\nA1,@,10:00", [OUT]),
        ("ARCID,ELDT\nA1,@09:00", [IN]),
        ("ARCID,SOBT,SIBT,AOBT,ATOT\nA1,@10:00,,,\nA2,,@09:00,,", [OUT, IN]),
        ("ARCID,ADEP,ADES,SIBT,SOBT\nA1,ZSPD,ZGGG,@09:00,@10:00", [IN, OUT]),
        ("ARCID,ADEP,ADES,SOBT,SIBT\nA1,ZBAA,ZGGG,@10:00,@13:00", [OUT]),
        ("ARCID,AOBT,SOBT,SIBT\nA1,@10:00,@09:50,@13:00", [OUT]),
        ("ARCID,ALDT,SOBT,SIBT\nA1,@09:00,@06:00,@09:10", [IN]),
    ],
)
def test_a_request_needs_only_a_time_that_tells_the_start(tmp_path, text, expected):
    assert requested(tmp_path, text) == expected


def test_a_schedule_that_names_neither_end_is_not_guessed(tmp_path):
    ((_, _, reason),) = requested(tmp_path, "ARCID,SOBT,SIBT\nA1,@10:00,@13:00")
    assert reason.startswith("it lands after it leaves")


def test_a_request_with_no_known_time_gets_the_mapping(tmp_path):
    with pytest.raises(AirOpsError, match=r"columns\.start_time"):
        requested(tmp_path, "callsign,direction,Off-block\nA1,dep,@10:00")


def test_a_schedule_lies_near_the_target_time():
    times = {"start_date": "2024-03-01", "target_time": "00:10", "scheduled_time": "23:50"}
    found = parsed(start_time=None, **times).select("scheduled_time", "target_time").row(0)
    assert found == tuple(datetime(2024, 2, 29, *t, tzinfo=UTC) for t in ((15, 50), (16, 10)))


@pytest.mark.parametrize(
    ("change", "cure"),
    [({"start_time": "01/02/2024 10:00"}, "2024-01-31"), ({"estimated_s": "1,200"}, "1234.5")],
)
def test_an_unclear_frame_is_not_sent_to_the_settings(change, cure):
    with pytest.raises(AirOpsError, match=cure) as raised:
        parsed(**change)
    assert "airops.toml" not in str(raised.value)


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
