"""Silences of a region that its traffic cannot explain: its receiver was down."""

import numpy as np

from airops_pipeline.arrays import Floats, Ints, Mask

MISSED_AIRCRAFT = 15  # chance alone does not keep so many away, though traffic comes in bunches
RECENT_MINUTES = 20  # traffic does not die away, or build up, in less


def outages(region: Ints, minute: Ints, is_new: Mask, load: Floats) -> tuple[Ints, Ints, Ints]:
    """The region, first minute and end of each silence in which many aircraft were due.

    The first three arguments have a row for each aircraft heard in a minute; `is_new` marks its
    first minute in the region. `load` is the number heard anywhere, for each minute from 0.
    Aircraft are due at the rate just before or after the silence, and also in the region's usual
    proportion to the load. So a night is no outage, because the traffic ebbs everywhere.
    """
    span = len(load) + 2 * RECENT_MINUTES  # one clock for all regions, each after the last
    clock = region * span + minute
    heard, arrivals = np.sort(clock), np.sort(clock[is_new])
    starts = np.unique(heard // span) * span
    bounds = np.sort(np.r_[heard, starts - 1, starts + len(load)])
    gaps = np.flatnonzero(np.diff(bounds) > 1)
    gaps = gaps[bounds[gaps] % span != len(load)]
    first, end = bounds[gaps] + 1, bounds[gaps + 1]
    start = first // span * span

    def count(events: Ints, begin: Ints, stop: Ints) -> Ints:
        return np.searchsorted(events, stop) - np.searchsorted(events, begin)

    def aircraft(begin: Ints, stop: Ints) -> Ints:
        return count(heard, begin, begin + 1) + count(arrivals, begin + 1, stop)

    recent = np.minimum(end - first, RECENT_MINUTES)
    at_recent_rate = np.maximum(aircraft(first - recent, first), aircraft(end, end + recent))
    so_far = np.r_[0, load.cumsum()]
    meanwhile = so_far[end - start] - so_far[first - start]
    in_proportion = count(arrivals, start, start + len(load)) * meanwhile / (so_far[-1] - meanwhile)
    is_outage = np.maximum(at_recent_rate, in_proportion) >= MISSED_AIRCRAFT
    return (start // span)[is_outage], (first - start)[is_outage], (end - start)[is_outage]
