"""Lengths of time of up to a few hours, such as taxi times, as people and programs write them."""

import re

import polars as pl

from airops_pipeline.ingest.values.scalars import each, tidy

DAY_S = 86_400
LONGEST_HOURS = 4  # no taxi time is as long, so 12:30 is minutes and seconds
# 0:12, 00:12:00, pandas' 0 days 00:12:00, and a spreadsheet's time on its day zero.
CLOCK = re.compile(
    r"(?:0 days? |1899-12-3[01][ t]|1900-01-00 )?(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
)
AMOUNT = r"(\d+(?:\.\d+)?) ?"
# ISO 8601's PT12M30S, and 12 min 30 s.
WORDS = re.compile(
    rf"(?:p(?:0d)?t)?(?:{AMOUNT}h(?:ours?|rs?)? ?)?(?:{AMOUNT}m(?:in(?:ute)?s?)?\.? ?)?"
    rf"(?:{AMOUNT}s(?:ec(?:ond)?s?)?)?"
)


def written_seconds(cells: pl.Series) -> pl.Series:
    """The seconds of the cells that show their own unit. A bare number is null."""
    leading = cells.cast(pl.String).str.extract(r"^\s*(\d+):\d\d\s*$").cast(pl.Int64, strict=False)
    has_no_hours = 2 * (leading >= LONGEST_HOURS).sum() > leading.count()
    return each(cells, lambda cell: _seconds(cell, has_no_hours=has_no_hours), pl.Float64)


def are_days(numbers: pl.Series) -> bool:
    """Whether bare numbers are a spreadsheet's durations that have lost their format."""
    positive = numbers.filter(numbers > 0)
    return len(positive) > 0 and bool((positive < LONGEST_HOURS / 24).all())


def _seconds(cell: str, *, has_no_hours: bool) -> float | None:
    cell = tidy(cell).lower().replace(",", ".")
    if clock := CLOCK.fullmatch(cell):
        parts = ("0", clock[1], clock[2]) if has_no_hours and not clock[3] else clock.groups("0")
    elif (words := WORDS.fullmatch(cell)) and any(words.groups()):
        parts = words.groups("0")
    else:
        return None
    hours, minutes, seconds = map(float, parts)
    return 3600 * hours + 60 * minutes + seconds
