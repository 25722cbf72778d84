from collections import Counter
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airops_pipeline.settings.airports import AirportSettings
from airops_pipeline.surface.flows import airport_flow, link_flow, runway_throughput
from tests.surface.airfield import NOON, log

DAY, SETTINGS = NOON.date(), AirportSettings()


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def flow_by_minute(flights, settings=SETTINGS):
    rows = airport_flow(flights, DAY, settings).rows()
    return {(end - NOON) // timedelta(minutes=1): flow for end, flow in rows}


def test_a_flight_counts_in_each_slot_that_its_closed_interval_touches():
    flights = log({"minutes": 5}, {"start_time": at(4), "minutes": 0.5}, {"start_time": at(21)})
    assert flow_by_minute(flights) == {5: 2, 10: 1, 15: 0, 20: 0, 25: 1, 30: 1, 35: 1}


@pytest.mark.parametrize(("quiet_minutes", "slots"), [(60, 14), (61, 2)])
def test_only_a_quiet_time_longer_than_the_setting_is_a_gap(quiet_minutes, slots):
    flights = log({"minutes": 4.5}, {"start_time": at(5 + quiet_minutes - 0.5), "minutes": 1})
    assert len(flow_by_minute(flights, AirportSettings(gap_hours=1))) == slots


def test_an_unfinished_flight_taxis_until_the_data_ends_unless_its_end_was_lost():
    lost, taxiing = {"start_time": at(-300), "minutes": None}, {"minutes": None}
    flow = flow_by_minute(log(lost, taxiing, {"start_time": at(11), "minutes": 1}))
    assert {minute: n for minute, n in flow.items() if n} == {-295: 1, 5: 1, 10: 1, 15: 2}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.integers(-2000, 2000),
            st.integers(1, 240),
            st.none() | st.lists(st.integers(0, 3), max_size=5),
        ),
        max_size=8,
    )
)
def test_flows_equal_a_brute_force_count(flights):
    frame = log(*({"start_time": at(start), "minutes": minutes} for start, minutes, _ in flights))
    links = pl.Series("links", [links for *_, links in flights], pl.List(pl.Int64))
    spans = [(start, start + minutes) for start, minutes, _ in flights]
    expected_af, expected_tf = {}, Counter()
    for end in range(-715, 725, 5):
        inside = [f for f in flights if f[0] < end and f[0] + f[1] >= end - 5]
        before = [last for _, last in spans if last < end - 5]
        after = [first for first, _ in spans if first >= end]
        if inside or (before and after and min(after) - max(before) <= 12 * 60):
            expected_af[end] = len(inside)
        expected_tf.update((at(end), link) for *_, route in inside for link in set(route or ()))
    assert flow_by_minute(frame) == expected_af
    found = link_flow(frame.with_columns(links), DAY, SETTINGS).rows()
    assert {(end, link): flow for end, link, flow in found} == expected_tf


def test_runways_count_take_offs_at_the_end_and_landings_at_the_start():
    flights = log(
        {"minutes": 15},
        {"direction": "arrival", "start_time": at(14)},
        {"direction": "arrival", "start_time": at(31), "runway": None},
        {"minutes": None},
    )
    table = runway_throughput(flights, DAY, airport_flow(flights, DAY, SETTINGS))
    assert set(
        table.select("period_minutes", "runway", "period_start", "takeoffs", "landings").rows()
    ) == {
        (15, "09L", at(0), 0, 1),
        (15, "09L", at(15), 1, 0),
        (15, "09L", at(30), 0, 0),
        (15, None, at(0), 0, 0),
        (15, None, at(15), 0, 0),
        (15, None, at(30), 0, 1),
        (60, "09L", at(0), 1, 1),
        (60, None, at(0), 0, 1),
    }
