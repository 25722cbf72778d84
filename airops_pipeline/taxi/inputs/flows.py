"""Link and airport flows (equations 39 and 40) in the slots around moments of prediction.

A window's history is the six slots that had closed by its moment. Whether a flight touched a closed
slot never depends on when it ends later, so one count serves every moment.
"""

import numpy as np

from airops_pipeline.taxi.inputs.flights import DAY, HOUR, MINUTE
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.network.arrays import ABSENT, Array
from airops_pipeline.taxi.network.design import HISTORY, STEPS

SLOT_S = 5 * MINUTE
WEEK_S = 7 * DAY
MOST_AIRCRAFT = 255  # flows are kept in one byte


def clock(local_s: Array) -> Array:
    """The time of day, the minute of the hour and the day of the week, on a new last axis."""
    day, week = 2 * np.pi * (local_s % DAY / DAY), 2 * np.pi * (local_s // DAY % 7 / 7)
    parts = np.sin(day), np.cos(day), local_s % HOUR / HOUR, np.sin(week), np.cos(week)
    return np.stack(parts, -1).astype(np.float32)


def renumbered(routes: Array, link_numbers: Array) -> Array:
    """Routes in the network's own numbering of links, which may leave some out."""
    return np.append(link_numbers, ABSENT).astype(np.int32)[routes]


def count_flows(history: TrafficHistory, slots: Array, link_numbers: Array) -> Array:
    """(slot, series) for ascending slots: each link that has a number, and last the airport."""
    links = link_numbers.max(initial=ABSENT) + 1
    first = slots.searchsorted(history.flights.start // SLOT_S)
    after = slots.searchsorted(history.gone // SLOT_S, "right")
    there = first < after
    first, after = first[there], after[there]
    routes = np.sort(renumbered(history.flights.routes[there], link_numbers))
    routes[np.diff(routes, prepend=ABSENT) == 0] = ABSENT  # once, even if it passes twice
    routes = np.pad(routes, ((0, 0), (0, 1)), constant_values=links)
    flight, position = np.nonzero(routes != ABSENT)
    series = routes[flight, position]

    change = np.zeros((len(slots) + 1, links + 1), np.int16)
    np.add.at(change, (first[flight], series), 1)
    np.add.at(change, (after[flight], series), -1)
    return change.cumsum(0, dtype=np.int16)[:-1].clip(max=MOST_AIRCRAFT).astype(np.uint8)


def window_slots(slot: Array) -> Array:
    """The slots (window, step) of windows whose moments lie in some slots."""
    return slot[:, None] + np.arange(-HISTORY, STEPS - HISTORY)


def is_recorded(history: TrafficHistory, slots: Array) -> Array:
    """Whether slots lie inside the log: not before it, after it or in a gap."""
    following = history.moments.searchsorted(slots * SLOT_S)
    silence = history.moments[following] - history.moments[following - 1]
    inside: Array = (slots + 1) * SLOT_S <= history.flights.start.max(initial=0)
    return inside & (silence <= history.site.gap_s)
