from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from airops_pipeline.warehouse.tables.airspace import (
    HOT_SPOTS,
    SECTOR_ENCOUNTERS,
    SECTOR_ENTRIES,
    SECTOR_OVERLOADS,
)

MINUTE = timedelta(minutes=1)


def stay(sky, name, first, last, **state):
    return sky.flight(name, range(60 * first, 60 * last + 1, 60), **state)


def minutes(sky, rows, *columns):
    return rows.with_columns((pl.col(columns) - sky.noon).dt.total_minutes())


def test_a_hot_spot_names_its_flights_and_its_most_urgent_pair_first(sky):
    closing = np.arange(-5, 6) / 8  # degrees from the middle, at 450 kt
    flights = [
        stay(sky, "early", 0, 5, latitude=0.9),
        stay(sky, "long", 0, 30, latitude=-0.9),
        stay(sky, "east", 10, 20, longitude=closing),
        stay(sky, "west", 10, 20, longitude=-closing, track=270.0, latitude=0.05),
        stay(sky, "north", 11, 20, latitude=closing[1:] - 0.15, track=0.0, altitude=36000.0),
    ]
    warehouse = sky.run(flights, settings="[airspace.thresholds.A]\npeak = 2")
    spots = minutes(sky, warehouse.read(HOT_SPOTS), "start_time", "end_time", "peak_time")
    pairs = "EAST / WEST, EAST / NORTH, NORTH / WEST"
    assert spots.rows() == [("A", 9, 20, "peak", 11, 4, 4, "LONG, EAST, WEST, NORTH", 3, pairs)]
    head_on = warehouse.read(SECTOR_ENCOUNTERS).row(0, named=True)
    assert head_on["first_minute"] == sky.noon + 10 * MINUTE
    found = [head_on[name] for name in ("miss_nm", "miss_ft", "angle_deg")]
    assert found == pytest.approx([3, 0, 180])


@pytest.mark.parametrize(("again", "spans"), [(17, [(9, 19)]), (18, [(9, 12), (17, 20)])])
def test_a_short_respite_does_not_end_a_hot_spot(sky, again, spans):
    flights = [stay(sky, "a", 0, 30), stay(sky, "b", 10, 12), stay(sky, "c", again, again + 2)]
    spots = sky.run(flights, settings="[airspace.thresholds.default]\npeak = 1").read(HOT_SPOTS)
    ends = ("start_time", "end_time")
    assert minutes(sky, spots, *ends).select(ends).rows() == spans


@pytest.mark.parametrize(("crowd", "expected"), [(4, [("busiest", 5, 5)]), (3, [])])
def test_with_no_thresholds_the_busiest_minutes_are_hot_unless_they_are_quiet(sky, crowd, expected):
    flights = [stay(sky, "a", 0, 200), *(stay(sky, f"b{n}", 50, 55) for n in range(crowd))]
    spots = sky.run(flights).read(HOT_SPOTS)
    assert spots.select("cause", "peak_occupancy", "flights").rows() == expected


def test_entries_above_the_capacity(sky):
    flights = [stay(sky, "a", -1, 130), *(stay(sky, f"b{m}", m, m + 2) for m in (25, 45, 65))]
    warehouse = sky.run(flights, settings="[airspace.thresholds.default]\nentries = 2")
    hours = minutes(sky, warehouse.read(SECTOR_ENTRIES), "hour_start").filter(
        pl.col("hour_start").is_between(0, 80)
    )
    assert hours.select("entries", "capacity", "over_capacity").rows() == [
        (2, 2, False),
        (3, 2, True),
        (2, 2, False),
        (1, 2, False),
        (None, 2, None),
    ]
    overloads = minutes(sky, warehouse.read(SECTOR_OVERLOADS), "first_minute", "last_minute")
    assert overloads.rows() == [("A", "entries", 20, 79, 60, 2, 2, 1)]


def test_an_overload_of_several_days_loses_no_minute(sky):
    flights = [stay(sky, "a", 0, 4 * 1440)]
    warehouse = sky.run(flights, settings="[airspace.thresholds.A]\npeak = 0")
    assert warehouse.read(SECTOR_OVERLOADS)["minutes"].to_list() == [2160, 1440, 1440, 721]
    spots = warehouse.read(HOT_SPOTS)
    assert (spots["end_time"] - spots["start_time"]).sum() == (4 * 1440 + 1) * MINUTE
