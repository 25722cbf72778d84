"""Stand names as logs and layouts write them, and the user's groups of stands."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from airops_pipeline.errors import AirOpsError
from airops_pipeline.files import open_named
from airops_pipeline.home import Home

StandGroups = Mapping[str, Sequence[str]]


def stand_key(name: str) -> str:
    """A stand's name as it is compared: `Gate m-04` is `M4`, and `512.0` is `512`."""
    name = unicodedata.normalize("NFKC", name).upper()
    name = re.sub(r"^\s*(GATE|STAND|RAMP|PARKING)\b|\.0+\s*$", "", name)
    parts = re.findall(r"\d+|[^\W\d_]+", name)
    joined = " ".join(part.lstrip("0") or "0" for part in parts)
    return re.sub(r"(?<!\d) | (?!\d)", "", joined)  # 1-11 and 11-1 stay apart


def group_of_each(names: Iterable[str], groups: StandGroups) -> dict[str, str]:
    """The group of each name that has one. A group's own name belongs to that group."""
    known = {
        stand_key(name): group for group, stands in groups.items() for name in (group, *stands)
    }
    return {name: known[stand_key(name)] for name in names if stand_key(name) in known}


def stand_groups(home: Home, airport: str) -> dict[str, list[str]]:
    """The stands of each of an airport's groups; empty if its settings name no file."""
    path = home.airport(airport).stand_groups
    return read_stand_groups(home.resolve(path)) if path else {}


def read_stand_groups(path: Path) -> dict[str, list[str]]:
    """The stands of each group, from a CSV file with the columns group and stand."""
    try:
        with open_named(path) as file:
            lines = file.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise AirOpsError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    for delimiter in ",;\t|":
        rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter))
        for header in rows:  # titles may stand above it
            names = [cell.lower() for cell in header]
            if "group" in names and "stand" in names:
                groups: dict[str, list[str]] = {}
                for row in (dict(zip(names, row, strict=False)) for row in rows):
                    if row.get("group") and row.get("stand"):
                        groups.setdefault(row["group"], []).append(row["stand"])
                if groups:
                    return groups
    raise AirOpsError(f"{path} needs the columns group and stand, and a row for each stand.")
