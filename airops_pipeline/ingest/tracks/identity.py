"""Which strands are one aircraft, and what it is called."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count, product

import numpy as np

from airops_pipeline.ingest.tracks.glitches import HIGHEST_AIRPORT_FT
from airops_pipeline.ingest.tracks.motion import LONGEST_GAP_S, offset_nm, reach_nm
from airops_pipeline.ingest.tracks.neighbours import neighbours
from airops_pipeline.ingest.tracks.paths import Comparison, compare_with_denser, quantile
from airops_pipeline.ingest.tracks.strands import Naming, Strand, pairs_within

# With no name in common, two strands must be closer than two aircraft ever stay.
AIR_NM, AIR_FT, AIR_OFFSET_S = 0.5, 500, 30  # landings follow each other by a minute or more
GROUND_NM, GROUND_OFFSET_S = 0.016, 3  # 30 m: in a queue, antennas are a fuselage apart
CORNER_FT_NM = 1_000  # a straight line between sparse reports cuts a level-off as it does a turn
CLOSE_SHARE = 0.75  # of the reports that are compared
SHORTEST_TOGETHER_S = 30  # aircraft that cross have parted by then
FEWEST_FLYING = 3  # reports; with as many, the flying ones decide
# With a name in common, it is enough that they are nearer than radar separation.
NAMED_NM, NAMED_OFFSET_S = 3, 120
LONGEST_HANDOVER_S = LONGEST_GAP_S / 2  # from one feed's last report to another's first
DAY_S = 86_400

Aircraft = list[Strand]


def identify(strands: list[Strand]) -> dict[str, Aircraft]:
    """The strands of each aircraft, by its name."""
    groups = {strand: [strand] for strand in strands}
    are_apart = cache(are_far_apart)

    def are_two(one: Strand, other: Strand) -> bool:
        if one.naming == other.naming == Naming.ADDRESS:
            return one.name != other.name or one.branch != other.branch
        return one.gap_s(other) <= 0 and (one.source == other.source or are_apart(one, other))

    for one, other in (*_twins(strands), *_namesakes(strands)):
        first, second = groups[one], groups[other]
        if first is not second and not any(are_two(*pair) for pair in product(first, second)):
            first += second
            groups.update(dict.fromkeys(second, first))

    by_name: dict[str, list[Aircraft]] = defaultdict(list)
    for group in {id(group): group for group in groups.values()}.values():
        by_name[surest(group).name].append(group)
    aircraft: dict[str, Aircraft] = defaultdict(list)
    for name, namesakes in by_name.items():
        for number, group in _numbered(namesakes):
            aircraft[f"{name}#{number}" if number > 1 else name] += group
    return aircraft


def surest(aircraft: Aircraft) -> Strand:
    """The strand that gives an aircraft its name. Both days see those that cross midnight."""
    return min(
        aircraft, key=lambda one: (one.naming, one.start_s >= _last_midnight_s(one.end_s), one.name)
    )


def are_far_apart(one: Strand, other: Strand) -> bool:
    """Whether two strands are not one aircraft even if they have one name."""
    if np.array_equal(one.path.position, other.path.position):
        return False
    both = compare_with_denser(one.path, other.path, NAMED_OFFSET_S)
    if not len(both.seconds):
        return not _is_within_reach(one, other)
    return quantile(both.miss_nm - 3 * both.corner_nm) > NAMED_NM


def _twins(strands: list[Strand]) -> list[tuple[Strand, Strand]]:
    """Pairs that are in one place at one time, the closest first."""
    pairs = neighbours(strands)
    scored = [
        (misfit, place)
        for place, pair in enumerate(pairs)
        if not _are_wingmen(*pair) and (misfit := _misfit(*pair)) <= 1
    ]
    return [pairs[place] for _, place in sorted(scored)]


def _are_wingmen(one: Strand, other: Strand) -> bool:
    """VIPER1 and VIPER2 are two. Unlike callsigns may be one feed's code for the other's."""

    def operators(strand: Strand) -> set[str]:
        return {found[0] for name in strand.callsigns if (found := re.match(r"[A-Z]{3,}", name))}

    return one.callsigns.isdisjoint(other.callsigns) and bool(operators(one) & operators(other))


def _misfit(one: Strand, other: Strand) -> float:
    """How far apart two strands are, where 1 is the most for one aircraft."""
    noise_nm = 2 * (one.path.scatter_nm + other.path.scatter_nm)
    both = compare_with_denser(one.path, other.path, AIR_OFFSET_S)
    counted, limit_nm = both.is_flying, AIR_NM
    if counted.sum() < min(FEWEST_FLYING, len(counted)) and not _is_high(one):
        both = compare_with_denser(one.path, other.path, GROUND_OFFSET_S)
        counted, limit_nm = np.ones(len(both.seconds), dtype=bool), GROUND_NM
    elif not counted.any():
        counted = ~counted
    if not _is_long_enough(both, min(len(one.path.rows), len(other.path.rows))):
        return np.inf
    misses = both.miss_nm / (limit_nm + min(noise_nm, 4 * limit_nm) + both.corner_nm)
    heights = both.height_ft / (AIR_FT + CORNER_FT_NM * both.corner_nm)
    return quantile(np.fmax(misses, heights)[counted], CLOSE_SHARE)


def _is_high(strand: Strand) -> bool:
    """A single report shows no speed, but its altitude may show that it is flying."""
    return bool(np.all(strand.path.altitude > HIGHEST_AIRPORT_FT))


def _is_long_enough(both: Comparison, fewest_reports: int) -> bool:
    """A strand of a few reports can do no more than lie wholly on the other."""
    compared = len(both.seconds)
    return compared > 0 and (
        np.ptp(both.seconds) >= SHORTEST_TOGETHER_S or compared >= max(1, fewest_reports - 1)
    )


def _namesakes(strands: list[Strand]) -> list[tuple[Strand, Strand]]:
    """Pairs with a callsign or number in common, where one may go on from the other."""
    by_name: dict[str, list[Strand]] = defaultdict(list)
    for strand in strands:
        for name in sorted({strand.name, *strand.callsigns}):
            by_name[name].append(strand)
    pairs = dict.fromkeys(
        (one, other)
        for namesakes in by_name.values()
        if any(strand.naming != Naming.ADDRESS for strand in namesakes)
        for one, other in pairs_within(namesakes, LONGEST_HANDOVER_S)
        if _may_go_on(one, other)
    )
    return sorted(pairs, key=lambda pair: (max(pair[0].gap_s(pair[1]), 0), _handover_nm(*pair)))


def _may_go_on(one: Strand, other: Strand) -> bool:
    has_callsign = not one.callsigns.isdisjoint(other.callsigns)
    if one.naming == other.naming == Naming.ADDRESS:
        return False
    if one.callsigns and other.callsigns and not has_callsign:
        return False  # a number that was given out again
    if one.source == other.source:
        is_same = (one.name, one.branch) == (other.name, other.branch)
        return is_same and (has_callsign or _is_within_reach(one, other))
    return one.gap_s(other) <= 0 or _is_within_reach(one, other)


def _handover_nm(one: Strand, other: Strand) -> float:
    """From the start of the later strand to where the earlier was then, or was last."""
    earlier, later = sorted([one.path, other.path], key=lambda path: path.seconds[0])
    return float(abs(offset_nm(earlier.position_at(later.seconds[:1]), later.position[:1])[0]))


def _is_within_reach(one: Strand, other: Strand) -> bool:
    earlier, later = sorted([one.path, other.path], key=lambda path: path.seconds[0])
    unseen_s = min(float(side[0]) for side in earlier.around(later.seconds[:1]))
    return bool(_handover_nm(one, other) <= reach_nm(unseen_s) + NAMED_NM)


def _numbered(namesakes: list[Aircraft]) -> Iterator[tuple[int, Aircraft]]:
    """Number the aircraft that have one name: each takes the lowest that is free at its time.

    Those that cross midnight choose first, from west to east, so that both days agree.
    """
    if len(namesakes) == 1:
        yield 1, namesakes[0]
        return
    taken: dict[int, Aircraft] = defaultdict(list)
    for group in sorted(namesakes, key=_turn):
        number = next(
            n for n in count(1) if not any(_clash(*pair) for pair in product(group, taken[n]))
        )
        taken[number] += group
        yield number, group


def _clash(one: Strand, other: Strand) -> bool:
    if one.naming == other.naming == Naming.ADDRESS:
        return one.branch != other.branch and one.gap_s(other) <= 0
    # A number means nothing outside its feed, so a path must not be drawn from one to the next.
    is_number = one.naming == other.naming == Naming.NUMBER
    return one.name == other.name and one.gap_s(other) <= (LONGEST_HANDOVER_S if is_number else 0)


def _turn(aircraft: Aircraft) -> tuple[float, float, float]:
    start_s, end_s = min(one.start_s for one in aircraft), max(one.end_s for one in aircraft)
    midnight_s = _last_midnight_s(end_s)
    crosses = start_s < midnight_s
    moment_s = midnight_s if crosses else start_s
    strand = min(aircraft, key=lambda one: max(one.start_s - moment_s, moment_s - one.end_s))
    position = strand.path.position[np.abs(strand.path.seconds - moment_s).argmin()]
    return 0 if crosses else start_s, position.real, position.imag


def _last_midnight_s(seconds: float) -> float:
    return seconds // DAY_S * DAY_S
