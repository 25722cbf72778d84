"""Silences of a region that its traffic cannot explain: its receiver was down.

The surprise of a silence is minus the logarithm of its chance. If n aircraft were due and they
come at random, that is n. Aircraft that vanish as it begins, or appear as it ends, add theirs.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from airops_pipeline.arrays import Floats, Ints, Mask

OUTAGE_SURPRISE = 30  # traffic comes in bunches, so the lulls of real feeds reach about 25
SHORTEST_MINUTES = 5  # in a shorter one the aircraft are only unheard, and their paths show it
RECENT_MINUTES = 20  # traffic does not die away, or build up, in less
EBB_MINUTES = 60  # the quickest that all traffic falls to 1/e, or rises from it
NEARBY_MINUTES = 60  # the flows of traffic shift from hour to hour
COLLAPSE_SHARE = 0.5  # of a region's aircraft; fewer may be one small feed among several
FEWEST_RETURNING = 3  # aircraft that appear at once, to show that a receiver is back


@dataclass(frozen=True)
class Heard:
    """A row for each aircraft and minute in which it was heard, path by path."""

    minute: Ints  # from 0
    step: Ints  # counts up by one while an aircraft is heard in every minute
    appears: Mask
    vanishes: Mask

    def only(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def arrives(self) -> Mask:
        """The rows whose aircraft is not among these rows a minute earlier."""
        return np.asarray(np.diff(self.step, prepend=-2) != 1)


def load_of(minute: Ints, minutes: int) -> Floats:
    """How many aircraft are flying in each minute. Where it falls off a cliff, they fly on."""
    fading = np.arange(minutes) / EBB_MINUTES
    level = np.log(np.bincount(minute, minlength=minutes).clip(1e-9))
    since = np.maximum.accumulate(level + fading) - fading
    until = np.maximum.accumulate((level - fading)[::-1])[::-1] + fading
    return np.asarray(np.exp(np.maximum(since, until)))


def collapses(heard: Heard, minutes: int) -> Mask:
    """The minutes after most of a region's aircraft vanish at once, or before they appear.

    A few may still be heard through another feed. It lasts until the traffic is back.
    """
    present = np.bincount(heard.minute, minlength=minutes)
    appear, vanish = (
        np.bincount(heard.minute, w, minutes) for w in (heard.appears, heard.vanishes)
    )
    is_down = np.zeros(minutes, bool)
    for way, lost, found in ((1, vanish, appear), (-1, appear, vanish)):
        usual = max(lost.sum(), 1) / len(heard.minute)
        is_fall = (lost > COLLAPSE_SHARE * present) & (-np.log(usual) * lost >= OUTAGE_SURPRISE)
        is_return = (found > COLLAPSE_SHARE * present) & (found >= FEWEST_RETURNING)
        for minute in np.flatnonzero(is_fall):
            later = np.arange(minute + way, minutes if way > 0 else -1, way)
            is_back = is_return[later] | (present[later] >= COLLAPSE_SHARE * present[minute])
            is_down[later[is_back.cumsum() == 0]] = True
    return is_down


def outages(heard: Heard, region: Ints, load: Floats) -> tuple[Ints, Ints, Ints]:
    """The region, first minute and end of each silence that is too surprising to be a lull.

    `region` numbers the rows from 0, and `load` comes from `load_of` all the traffic round them.
    Aircraft are due at the rate just before or after the silence, or in the region's usual
    proportion to the load. So a night is no outage, because the traffic ebbs everywhere.
    """
    minutes, rows = len(load), np.bincount(region)
    span = minutes + 2  # one clock for all regions, each after the last
    clock = region * span + heard.minute
    arrives = heard.arrives | (np.diff(region, prepend=-1) != 0)
    present, arrivals, appearances, vanishings = (
        np.sort(clock[which]) for which in (slice(None), arrives, heard.appears, heard.vanishes)
    )
    zeros = np.flatnonzero(rows) * span
    bounds = np.sort(np.r_[present, zeros - 1, zeros + minutes], kind="stable")
    gaps = np.flatnonzero(np.diff(bounds) > SHORTEST_MINUTES)
    silent, first = np.divmod(bounds[gaps] + 1, span)
    end = bounds[gaps + 1] - silent * span
    load_so_far = np.r_[0, load.cumsum()]

    def count(events: Ints, begin: Ints, stop: Ints) -> Ints:
        before, until = np.searchsorted(events, silent * span + np.clip([begin, stop], 0, minutes))
        return np.asarray(until - before)

    def aircraft(begin: Ints, stop: Ints) -> Ints:
        return count(present, begin, begin + 1) + count(arrivals, begin + 1, stop)

    def in_proportion(reach: int) -> Floats:
        begin, stop = (first - reach).clip(0), (end + reach).clip(max=minutes)
        meanwhile = load_so_far[end] - load_so_far[first]
        otherwise = load_so_far[stop] - load_so_far[begin] - meanwhile
        came = count(arrivals, begin, stop)
        return np.asarray((came - np.sqrt(came)) * meanwhile / otherwise)  # a few prove no rate

    def surprise(events: Ints, minute: Ints) -> Floats:
        """Where paths often end, at an airport or the edge of the cover, one more says little."""
        usual = np.bincount(events // span, minlength=len(rows))[silent].clip(1) / rows[silent]
        return np.asarray(-np.log(usual) * count(events, minute, minute + 1))

    recent = np.minimum(end - first, RECENT_MINUTES)
    at_recent_rate = np.maximum(aircraft(first - recent, first), aircraft(end, end + recent))
    due = np.maximum(at_recent_rate, np.minimum(*map(in_proportion, (NEARBY_MINUTES, minutes))))
    is_outage = (
        due + surprise(vanishings, first - 1) + surprise(appearances, end) >= OUTAGE_SURPRISE
    )
    return silent[is_outage], first[is_outage], end[is_outage]
