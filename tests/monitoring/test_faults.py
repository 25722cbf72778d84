from datetime import date, timedelta

import polars as pl
import pytest

from airops_pipeline.demo import airport
from airops_pipeline.monitoring import faults
from airops_pipeline.warehouse.recipe import midnight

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


def test_a_broken_local_day_fails_both_of_its_utc_days(flights):
    local_day = pl.col("start_time").dt.convert_time_zone("Asia/Shanghai").dt.date()
    found = faults.implausible_times(
        spoilt(flights, local_day == DAYS[3], TAXI + 3600), "Asia/Shanghai"
    )
    assert sorted(found["day"]) == DAYS[2:4]


def test_beijings_snow_days_pass(shared):
    log = pl.read_csv(shared / "data/beijing/flights_february.csv", infer_schema=False)
    times = pl.col("start_time", "end_time").str.to_datetime().dt.replace_time_zone("Asia/Shanghai")
    real = with_taxi_s(log.with_columns(times.dt.convert_time_zone("UTC")))
    assert faults.implausible_times(real.filter(TAXI > 0), "Asia/Shanghai").is_empty()


def test_a_day_that_lost_over_a_quarter_of_its_rows_fails_until_it_is_replaced(flights):
    rejected = pl.DataFrame({"day": [DAYS[0]] * 200 + [DAYS[1]] * 50 + [None] * 500})
    thinned = flights.filter((DAYS[1] < DAY) | (pl.int_range(pl.len()).over(DAY) < 240))
    found = faults.too_many_rejected(thinned, rejected)
    assert found.rows() == [(DAYS[0], "200 of 440 rows were rejected")]
    assert faults.too_many_rejected(flights, rejected).is_empty()


def test_a_day_that_holds_its_flights_twice_stands_out(flights):
    assert faults.doubled_days(flights).is_empty()
    twice = pl.concat([flights, flights.filter(DAYS[-1] == DAY)])
    assert faults.doubled_days(twice)["day"].to_list() == [DAYS[-1]]


def test_only_busy_hours_can_be_missing(flights):
    assert faults.missing_hours(flights, "UTC").is_empty()
    hole = (DAYS[4] == DAY) & pl.col("start_time").dt.hour().is_in([2, 9, 10])
    found = faults.missing_hours(flights.filter(~hole, DAYS[6] != DAY), "UTC")
    assert found.rows() == [(DAYS[4], "no flight in 2 usually busy hour(s), from 09:00 UTC")]


def test_the_hours_beside_a_gap_between_files_are_not_missing(flights):
    start = pl.col("start_time")
    gap = start.is_between(*(midnight(day) + timedelta(hours=12) for day in (DAYS[3], DAYS[5])))
    assert faults.missing_hours(flights.filter(~gap), "UTC").is_empty()
