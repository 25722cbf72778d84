from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from airops_pipeline.demo import airport
from airops_pipeline.monitoring import faults
from airops_pipeline.monitoring.checks import problems
from airops_pipeline.warehouse.recipe import midnight
from airops_pipeline.warehouse.store import WHOLE, Warehouse
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS

DAYS = [date(2026, 1, 5) + timedelta(n) for n in range(8)]
TAXI, DAY = pl.col("taxi_s"), pl.col("start_time").dt.date()


def with_taxi_s(flights):
    return flights.with_columns(
        taxi_s=(pl.col("end_time") - pl.col("start_time")).dt.total_seconds()
    )


@pytest.fixture(scope="module")
def flights():
    return with_taxi_s(pl.concat(airport.flights(day, seed=1) for day in DAYS))


def spoilt(flights, where, value):
    return flights.with_columns(taxi_s=pl.when(where).then(value).otherwise(TAXI))


@pytest.mark.parametrize(
    "value",
    [TAXI + 3600, TAXI + 900, TAXI * 4, TAXI / 60, pl.lit(600), pl.int_range(pl.len()) * 37 % 7200],
    ids=["an hour late", "a quarter late", "fourfold", "minutes as seconds", "one value", "noise"],
)
def test_broken_end_times_fail_their_day_alone(flights, value):
    found = faults.implausible_times(spoilt(flights, DAYS[2] == DAY, value), "UTC")
    assert found["day"].to_list() == [DAYS[2]]


def test_a_broken_first_day_needs_no_history(flights):
    only = spoilt(flights.filter(DAYS[0] == DAY), True, TAXI + 3600)
    assert faults.implausible_times(only, "UTC")["day"].to_list() == [DAYS[0]]


@pytest.mark.parametrize("value", [TAXI + 3600, TAXI / 60])
def test_one_broken_day_of_two_does_not_fail_the_other(flights, value):
    two = spoilt(flights.filter(DAYS[1] >= DAY), DAYS[1] == DAY, value)
    assert faults.implausible_times(two, "UTC")["day"].to_list() == [DAYS[1]]


def test_a_mistyped_year_is_a_stray_day(flights):
    assert faults.stray_days(flights).is_empty()
    typo = flights.head(1).with_columns(pl.col("start_time").dt.offset_by("15y"))
    assert faults.stray_days(pl.concat([flights, typo]))["day"].to_list() == [date(2041, 1, 5)]


def blocked_hours(found):
    """When they begin and end, if they are one stretch."""
    assert found["from_time"][1:].to_list() == found["until_time"][:-1].to_list()
    return found["from_time"][0], found["until_time"][-1]


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/Chicago", "Asia/Kolkata"])
@pytest.mark.parametrize("is_cut_locally", [True, False], ids=["local", "UTC"])
@pytest.mark.parametrize("fault", ["late", "minutes as seconds", "one value", "twice"])
def test_only_the_hours_of_the_broken_log_are_blocked(flights, zone, is_cut_locally, fault):
    begins = datetime.combine(DAYS[3], time(), ZoneInfo(zone if is_cut_locally else "UTC"))
    hours = begins.astimezone(UTC), begins.astimezone(UTC) + timedelta(1)
    in_log = pl.col("start_time").is_between(*hours, closed="left")
    if fault == "twice":
        found = faults.doubled_days(pl.concat([flights, flights.filter(in_log)]), zone)
    else:
        value = {"late": TAXI + 3600, "minutes as seconds": TAXI / 60, "one value": 600}[fault]
        found = faults.implausible_times(spoilt(flights, in_log, value), zone)
    assert blocked_hours(found) == hours


def test_the_sound_hours_beside_a_rejected_local_day_are_spared(flights):
    begins = midnight(DAYS[3]) + timedelta(hours=10)  # midnight in Honolulu
    in_log = pl.col("start_time").is_between(begins, midnight(DAYS[4]), closed="left")
    rejected = flights.filter(in_log).select(day=DAY)
    found = faults.too_many_rejected(flights.filter(~in_log), rejected, "Pacific/Honolulu")
    assert blocked_hours(found) == (begins, midnight(DAYS[4]))


def test_beijings_snow_days_pass(shared):
    log = pl.read_csv(shared / "data/beijing/flights_february.csv", infer_schema=False)
    times = pl.col("start_time", "end_time").str.to_datetime().dt.replace_time_zone("Asia/Shanghai")
    real = with_taxi_s(log.with_columns(times.dt.convert_time_zone("UTC")))
    assert faults.implausible_times(real.filter(TAXI > 0), "Asia/Shanghai").is_empty()


def test_a_day_that_lost_over_a_quarter_of_its_rows_fails_until_it_is_replaced(flights):
    rejected = pl.DataFrame({"day": [DAYS[0]] * 200 + [DAYS[1]] * 50 + [None] * 500})
    thinned = flights.filter((DAYS[1] < DAY) | (pl.int_range(pl.len()).over(DAY) < 240))
    found = faults.too_many_rejected(thinned, rejected, "UTC")
    assert found["day", "detail"].rows() == [(DAYS[0], "200 of 440 rows were rejected")]
    assert faults.too_many_rejected(flights, rejected, "UTC").is_empty()


def test_a_day_that_holds_its_flights_twice_stands_out(flights):
    assert faults.doubled_days(flights, "UTC").is_empty()
    twice = pl.concat([flights, flights.filter(DAYS[-1] == DAY)])
    assert faults.doubled_days(twice, "UTC")["day"].to_list() == [DAYS[-1]]


def test_only_busy_hours_can_be_missing(flights):
    assert faults.missing_hours(flights, "UTC").is_empty()
    hole = (DAYS[4] == DAY) & pl.col("start_time").dt.hour().is_in([2, 9, 10])
    found = faults.missing_hours(flights.filter(~hole, DAYS[6] != DAY), "UTC")
    hours = [midnight(DAYS[4]) + timedelta(hours=hour) for hour in (9, 11)]
    assert found.rows() == [(DAYS[4], *hours, "no flight in hours that are usually busy")]


def test_a_hole_over_midnight_is_named_once(flights, make_home):
    home = make_home("[nightly]\nstale_after_days = 0")
    hole = midnight(DAYS[3]) + timedelta(hours=16), midnight(DAYS[4]) + timedelta(hours=16)
    found = faults.missing_hours(flights.filter(~pl.col("start_time").is_between(*hole)), "UTC")
    rows = found.sort("day").with_columns(
        airport=pl.lit("ZBAA"), check=pl.lit("missing_hours"), blocking=False
    )
    Warehouse(home).write(DAY_FAULTS, "ZBAA", WHOLE, rows)
    (problem,) = problems(home)
    assert problem.cause.startswith("The log of 2026-01-09 00:00 to 2026-01-09 23:59 (local) has a")


def test_the_hours_beside_a_gap_between_files_are_not_missing(flights):
    start = pl.col("start_time")
    gap = start.is_between(*(midnight(day) + timedelta(hours=12) for day in (DAYS[3], DAYS[5])))
    assert faults.missing_hours(flights.filter(~gap), "UTC").is_empty()
