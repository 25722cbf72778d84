"""Which row holds a file's headings, and which reader they call for."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from statistics import mode

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.files.sources import Heading
from airops_pipeline.ingest.formats.readers import Reader, plain
from airops_pipeline.ingest.values.cells import ENCODING_CURE, UNDECODED
from airops_pipeline.ingest.values.scalars import tidy
from airops_pipeline.settings.ingest import FileRule

LISTED_COLUMNS = 40

StandIns = Mapping[str, Sequence[str]]  # a needed column may be absent if one of these is there


class UnrecognisedError(AirOpsError):
    """No reader fits. `nearest` is the heading and the reader that come closest."""

    def __init__(self, message: str, nearest: "Match") -> None:
        super().__init__(message)
        self.nearest = nearest


@dataclass(frozen=True)
class Match:
    heading: Heading
    reader: Reader
    labels: dict[str, str]  # for each of the reader's columns that the file has, its label there
    constants: dict[str, str]

    def lacks(self, stand_ins: StandIns) -> list[str]:
        found = {*self.labels, *self.constants}
        excused = (name for name, others in stand_ins.items() if found.intersection(others))
        return self.reader.missing({*found, *excused})


def recognise(
    headings: Sequence[Heading],
    readers: Sequence[Reader],
    rule: FileRule,
    file: str,
    stand_ins: StandIns,
) -> Match:
    """The first heading that some reader fits, or else the best fit that stand-ins allow."""
    matches = []
    for heading in headings:
        places = _places(heading, rule)
        for reader in readers:
            match = _match(heading, places, reader, rule)
            if not match.lacks({}):
                return _without_repeats(match, rule)
            matches.append(match)
    if fitting := [match for match in matches if not match.lacks(stand_ins)]:
        best = min(fitting, key=lambda match: (len(match.lacks({})), -len(match.labels)))
        return _without_repeats(best, rule)
    raise _unrecognised(headings, matches, file, stand_ins)


def _places(heading: Heading, rule: FileRule) -> dict[str, list[str]]:
    """The labels that go by each plain name, once the user's mapping has renamed them."""
    given: dict[str, list[str]] = {}
    for name, label in zip(heading.names, heading.labels, strict=True):
        given.setdefault(plain(name), []).append(label)
    given.pop("", None)
    mapping = {plain(ours): plain(theirs) for ours, theirs in rule.columns.items()}
    hidden = {*mapping.values(), *(ours for ours, theirs in mapping.items() if not theirs)}
    renamed = {ours: given[theirs] for ours, theirs in mapping.items() if theirs in given}
    return {name: labels for name, labels in given.items() if name not in hidden} | renamed


def _match(heading: Heading, places: dict[str, list[str]], reader: Reader, rule: FileRule) -> Match:
    labels = {name: places[found][0] for name, found in reader.find(places).items()}
    values = {plain(name): value for name, value in rule.constants.items()}
    constants = {n: values[found] for n, found in reader.find(values).items() if n not in labels}
    return Match(heading, reader, labels, constants)


def _without_repeats(match: Match, rule: FileRule) -> Match:
    places = _places(match.heading, rule)
    for name, found in match.reader.find(places).items():
        if len(places[found]) > 1:
            raise AirOpsError(f"{' and '.join(places[found])} could each be {name}. Rename one.")
    return match


def _unrecognised(
    headings: Sequence[Heading], matches: Sequence[Match], file: str, stand_ins: StandIns
) -> UnrecognisedError:
    usual_width = mode([len(h.names) for h in headings if len(h.names) > 1] or [1])

    def likeness(match: Match) -> tuple[int, bool, bool]:
        met = match.reader.demands - len(match.lacks(stand_ins))
        is_full = len(match.heading.names) == usual_width and all(match.heading.names[1:-1])
        return met if met > 1 else 0, is_full, match.reader.is_ours

    nearest = max(matches, key=likeness)
    missing = nearest.lacks(stand_ins)
    names = [tidy(name) for name in nearest.heading.names if name.strip()]
    listed = ", ".join(name[:40] for name in names[:LISTED_COLUMNS]) or "none"
    lines = [
        f"its columns fit no format of {nearest.reader.kind}.",
        f"Found: {listed}{', ...' if len(names) > LISTED_COLUMNS else ''}",
        f"Missing for the nearest format ({nearest.reader.name}): {', '.join(missing)}",
    ]
    if UNDECODED in listed:
        lines.append(f"Some headings are in another encoding. {ENCODING_CURE}")
    lines.append("To read it, paste this into airops.toml and check each heading on the right:")
    lines += _mapping_to_paste(nearest, missing, file)
    return UnrecognisedError("\n".join(lines), nearest)


def _mapping_to_paste(nearest: Match, missing: list[str], file: str) -> list[str]:
    heading = nearest.heading
    unused = {
        plain(label): tidy(label)
        for label in heading.labels
        if label not in nearest.labels.values()
    }
    lines = ["[[ingest.files]]", f"match = {json.dumps(file, ensure_ascii=False)}"]
    for name in missing:
        # Only near spellings: a loose guess, pasted unread, would take a schedule for the facts.
        guess = get_close_matches(plain(name), unused, n=1, cutoff=0.88)
        guess += [theirs for theirs in unused if len(theirs) > 2 and plain(name).startswith(theirs)]
        theirs = unused.pop(guess[0]) if guess else "?"
        lines.append(f"columns.{name} = {json.dumps(theirs, ensure_ascii=False)}")
    return lines
