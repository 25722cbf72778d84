"""How far a taxiing aircraft has come: its time so far, and its place among the others."""

import numpy as np

from airops_pipeline.taxi.inputs.effects import GroupEffects
from airops_pipeline.taxi.inputs.events import overlaps
from airops_pipeline.taxi.inputs.flights import HOUR, UNKNOWN, Flights
from airops_pipeline.taxi.inputs.history import TrafficHistory
from airops_pipeline.taxi.inputs.input_names import Inputs, Names
from airops_pipeline.taxi.inputs.numbers import further_numbers
from airops_pipeline.taxi.inputs.question import Question
from airops_pipeline.taxi.inputs.queues import QueueFeatures
from airops_pipeline.taxi.network.arrays import Array

ORDERED: tuple[Names, ...] = (), ("runway",), ("fix",), ("sid",), ("city",)  # that take turns
LAST_FINISHERS = 1, 4  # they show how far the queue has got


def progress_numbers(history: TrafficHistory, effects: GroupEffects, question: Question) -> Inputs:
    """For flights seen after their start. Each is a part of the traffic that it sees."""
    asked, now = question.asked, question.visibility.now
    usual_s, gone_s = effects.usual_s(asked), now - asked.start
    numbers = further_numbers(QueueFeatures(history, asked, usual_s, question.visibility), effects)
    numbers |= {
        "departure": asked.departure,
        "distance_m": asked.distance_m,
        "gone_s": gone_s,
        "due_in_s": usual_s - gone_s,
        "share_gone": np.log1p(gone_s / usual_s),
    }
    for names in ORDERED:
        unknown = np.where(asked.key(names) == UNKNOWN, np.nan, 0)
        order = _order(history, asked, usual_s, now, names)
        numbers |= {"_".join([*names, name]): values + unknown for name, values in order.items()}
    return numbers


def taxiing_before(history: TrafficHistory, asked: Flights, now: Array, names: Names) -> Array:
    """How many of each flight's group started before it, and are still taxiing."""
    row, other = overlaps(now, history.flights.start, history.gone)
    is_before = history.flights.start[other] < asked.start[row]
    in_group = history.flights.key(names)[other] == asked.key(names)[row]
    return np.bincount(row[is_before & in_group], minlength=len(asked))


def _order(
    history: TrafficHistory, asked: Flights, usual_s: Array, now: Array, names: Names
) -> Inputs:
    ends = history.past("end", asked, now, names)
    last, starts = ends.place(), history.flights.start
    numbers = {
        "taxiing_before": taxiing_before(history, asked, now, names),
        "ended_since_start": last - ends.events.before(asked.key(names), asked.start).place(),
    }
    times = {
        "started": (asked.start, ends.events.running(starts)),
        "due": (asked.start + usual_s, ends.events.running(starts + history.usual_s)),
    }
    for most in LAST_FINISHERS:
        first = np.maximum(last - most, ends.place(HOUR))
        count = np.where(last > first, last - first, np.nan)
        for name, (own, sums) in times.items():
            numbers[f"{name}_after_last_{most}"] = own - (sums[last] - sums[first]) / count
    return numbers
