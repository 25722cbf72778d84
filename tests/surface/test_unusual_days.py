from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from airops_pipeline.monitoring.attention import unusual_notes
from airops_pipeline.surface.unusual_days import by_day, neighbours

FIRST = date(2024, 1, 1)


def hours_of(minutes, flights=20):
    """Days of two hours. The morning takes half as long again as the mean, and the evening half."""
    rows = [
        ("departure", FIRST + timedelta(n), hour, flights, 60.0 * mean * share)
        for n, mean in enumerate(minutes)
        for hour, share in ((8, 1.5), (20, 0.5))
    ]
    return pl.DataFrame(rows, ["direction", "day", "hour", "flights", "taxi_s"], orient="row")


@pytest.mark.parametrize(
    ("others", "day", "flights", "is_unusual"),
    [
        ([20] * 9, 26, 20, True),
        ([20] * 9, 25, 20, False),  # only a quarter more
        ([5] * 9, 7.5, 20, False),  # only two and a half minutes more
        ([16, 20, 24] * 3, 29, 20, False),  # the days vary as much
        ([16, 20, 24] * 3, 30, 20, True),
        ([20] * 9, 60, 4, False),  # too few flights
        ([20] * 4, 60, 20, False),  # too few days
        ([20] * 9, 10, 20, False),
    ],
)
def test_each_limit(others, day, flights, is_unusual):
    found = by_day(hours_of([*others, day], flights))["unusual"].to_list()
    assert found == [False] * len(others) + [is_unusual]


def test_half_a_day_is_compared_with_the_same_half_of_the_others():
    morning = by_day(hours_of([20] * 10).head(-1)).row(-1, named=True)
    assert (morning["taxi_s"], morning["usual_s"], morning["unusual"]) == (1800, 1800, False)


@pytest.mark.parametrize("count", [1, 29, 30, 90])
def test_the_neighbours_are_the_nearest_days_with_flights(count):
    numbers = np.sort(np.random.default_rng(count).choice(400, count, replace=False))
    days = [FIRST + timedelta(int(number)) for number in numbers]
    pairs = neighbours(pl.DataFrame({"direction": "arrival", "day": days, "flights": 1}))
    for day in days:
        found = sorted(abs(other - day) for other in pairs.filter(day=day)["other"])
        assert found == sorted(abs(other - day) for other in days)[1:29]


def test_a_year_of_ordinary_days_raises_no_flood_and_old_bad_days_share_a_line():
    minutes = np.random.default_rng(0).lognormal(np.log(18), 0.08, 365)
    assert unusual_notes("KIAH", by_day(hours_of(minutes))) == []
    minutes[[10, 50, 90, 130, 360]] = 30, 60, 31, 32, 40
    recent, earlier = unusual_notes("KIAH", by_day(hours_of(minutes)))
    assert recent.startswith("KIAH: 2024-12-26 was an unusual day: departures taxied 40.0 min")
    assert earlier.startswith("KIAH: 4 earlier days were unusual, most of all 2024-02-20 (60.0")
