"""Find the stands and runways of a flight log in a layout."""

import re

import numpy as np

from airops_pipeline.surface.geometry import norm, turn
from airops_pipeline.surface.layouts.layout import runway_name
from airops_pipeline.surface.network import Network, Strip
from airops_pipeline.surface.stands import StandGroups, stand_key


class Places:
    """Looks up names as logs write them."""

    def __init__(self, network: Network, groups: StandGroups) -> None:
        self._network = network
        self._stands: dict[str, int] = {}
        for index, stand in enumerate(network.layout.stands):
            for name in re.split("[;,]", stand.name or ""):
                self._stands.setdefault(stand_key(name), index)
        self._stands.pop("", None)
        self._groups = {stand_key(group): stands for group, stands in groups.items()}
        self._group_of = {stand_key(s): key for key, stands in self._groups.items() for s in stands}

    def stand(self, name: str | None) -> int | None:
        """The index of the layout's stand that a name means, or else of the best stand-in.

        A group, and a member that the layout lacks, get the group's most central stand. Half of a
        split stand, such as N104A, gets the whole stand.
        """
        key = stand_key(name or "")
        if key in self._groups:
            return self._centre(key)
        found = self._by_name(key)
        if found is None and key in self._group_of:
            return self._centre(self._group_of[key])
        return found

    def knows_stand(self, name: str) -> bool:
        """Whether the name is found as it is, with no stand-in."""
        key = stand_key(name)
        return key in self._stands or (key in self._groups and self._centre(key) is not None)

    def runway(self, name: str | None) -> Strip | None:
        """The runway of that name, or else the only one that it could have been renumbered from.

        Designators follow magnetic north, so over the years 07L becomes 06L.
        """
        name = runway_name(name or "")
        strips = self._network.strips
        if same := [strip for strip in strips if strip.name == name]:
            return same[0]
        close = [strip for strip in strips if _one_number_apart(strip.name, name)]
        return close[0] if len(close) == 1 else None

    def _by_name(self, key: str) -> int | None:
        whole = re.sub(r"(?<=\d)[A-Z]$", "", key)
        return self._stands.get(key, self._stands.get(whole))

    def _centre(self, group: str) -> int | None:
        found = (self._by_name(stand_key(name)) for name in self._groups[group])
        members = sorted({index for index in found if index is not None})
        if not members:
            return None
        points = self._network.project([self._network.layout.stands[i].position for i in members])
        return members[np.argmin(norm(points - points.mean(axis=0)))]


def _one_number_apart(first: str, second: str) -> bool:
    one, other = (re.fullmatch(r"(\d\d)([LRC]?)", name) for name in (first, second))
    if not (one and other):
        return False
    return one[2] == other[2] and bool(turn(int(one[1]) * 10, int(other[1]) * 10) == 10)
