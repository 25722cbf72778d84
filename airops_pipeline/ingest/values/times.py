"""Dates and times, as people and their programs write them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import get_args

import polars as pl
import pyarrow as pa

from airops_pipeline.ingest.values.scalars import UnclearError, blanked, each, nulls, tidy
from airops_pipeline.settings.ingest import DateOrder

CLOCK = pl.Datetime("us")
# A bare time of day counts from this day's midnight: 24:00 and 00:30+01:00 lie on its neighbours.
NO_DATE = date(1800, 1, 2)
SHEET_NO_DATE, SHEET_NEXT_DAY = "1899-12-31", "1900-01-01"  # where a spreadsheet puts them
ISO_CURE = "Write dates as in ISO 8601, like 2024-01-31"
YEARS = (1970, 2099)  # outside them, digits have been taken for what they are not
SERIAL_DAYS = (32874, 55000)  # 1990 to 2050, in a spreadsheet's count of days
SERIAL_OF_1970 = 25569
EPOCH_SECONDS = (5e8, 4e9)  # 1985 to 2096, which leaves no doubt of the unit

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, month in enumerate(MONTHS.split(), 1)
    for spelling in (month, month[:3], month[:4])
}
ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?")
WRITTEN = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?:(?P<date>\d{8}|\d{1,4}[-/.年]\ ?\d{1,2}[-/.月]\ ?\d{1,4}
        |\d{1,4}[-/.\ ]*[a-z]{3,9}[-/.,\ ]*\d{1,4}|[a-z]{3,9}\.?\ \d{1,2},?\ \d{4})
        [日.]?(?:$|,?\ at\ |,?\ |[t_:]))?
    (?:(?P<hour>\d{1,2})(?:[:h.]|(?<=\d\d))(?P<minute>\d\d)
        (?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?\ ?(?P<half>[ap])?(?(half)\.?m\.?)
        \ ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?)?""",
    re.VERBOSE,
)
NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d+)?")
COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0+)?")


@dataclass(frozen=True)
class Times:
    """A column of times. A row is in at most one of the two series, neither of which has a zone."""

    local: pl.Series  # as a clock showed them; from NO_DATE where no date was given
    utc: pl.Series  # those that said how they relate to UTC

    @cached_property
    def either(self) -> pl.Series:
        return self.local.fill_null(self.utc) if self.utc.count() else self.local


def read_times(
    columns: list[pl.Series], stated: DateOrder | None, usual: DateOrder | None = None
) -> tuple[list[Times], DateOrder | None]:
    """Columns of one file as times, and the order of its dates if it is known.

    `stated` is the user's word on the order. `usual` holds only where the dates leave it open.
    """
    quick = [_read_quickly(column) for column in columns]
    rests = [_left_over(column, times) for column, times in zip(columns, quick, strict=True)]
    shapes = {cell: _shape(cell) for rest in rests if rest is not None for cell in _distinct(rest)}
    dates = {shape["date"] for shape in shapes.values() if shape and shape["date"]}
    order = _date_order(dates, stated, usual)
    days = {written: _date(written, order) for written in dates}
    if SHEET_NO_DATE in days:  # else 1900-01-01 is more likely a database's word for no time
        days |= {SHEET_NO_DATE: NO_DATE, SHEET_NEXT_DAY: NO_DATE + timedelta(days=1)}
    moments = {cell: _moment(shape, days) for cell, shape in shapes.items() if shape}
    return [
        times if rest is None else _completed(times, rest, moments)
        for times, rest in zip(quick, rests, strict=True)
    ], order


def read_clock(cell: str) -> timedelta | None:
    """The time since midnight of `13:45`, `1:45 PM` or `1345`. `24:00` is a whole day."""
    cell = re.sub(r"^1900-01-01 00:", "24:", tidy(cell))  # a spreadsheet's 24:00
    cell = re.sub(r"^([12])[., ](\d{3})(?!\d)", r"\1\2", cell)  # 2350 with a thousands mark
    if digits := re.fullmatch(r"(\d{1,4})([.,]0+)?", cell):
        cell = digits[1].zfill(4)
    shape = WRITTEN.fullmatch(cell.lower())
    return _time_of_day(shape) if shape and shape["hour"] else None


def _nothing(like: pl.Series) -> pl.Series:
    return nulls(len(like), CLOCK, like.name)


def _distinct(cells: pl.Series) -> list[str]:
    return cells.drop_nulls().unique().to_list()


def _left_over(cells: pl.Series, times: Times) -> pl.Series | None:
    read = 2 * len(cells) - times.local.null_count() - times.utc.null_count()
    if read == cells.count():
        return None
    return blanked(cells.cast(pl.String), times.either.is_not_null())


def _read_quickly(cells: pl.Series) -> Times:
    """What needs no look at single cells: typed times, numbers, and the first cell's ISO form."""
    nothing = _nothing(cells)
    if cells.dtype.is_numeric():
        return _from_numbers(cells.cast(pl.Float64))
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        return Times(nothing, _likely(cells.dt.epoch("us").cast(CLOCK)))
    if cells.dtype in (pl.Datetime, pl.Date):
        return Times(_likely(cells.cast(CLOCK)), nothing)
    cells = cells.cast(pl.String)
    first = (cells.drop_nulls() if cells.null_count() else cells).first()
    if iso := ISO.fullmatch(str(first)):
        return _read_quickly(_from_iso(cells, iso))
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    if numbers.count() < cells.count() / 2:  # among written dates, a 0 is no time of day
        numbers = numbers.set(numbers < SERIAL_DAYS[0], None)
    return _from_numbers(numbers)


def _from_iso(cells: pl.Series, first: re.Match[str]) -> pl.Series:
    separator, seconds, offset = first.groups("")
    try:  # Arrow is ten times as quick as Polars, but takes all cells or none
        return pl.Series(cells.to_arrow().cast(pa.timestamp("us", "UTC" if offset else None)))
    except pa.ArrowInvalid:
        form = f"%Y-%m-%d{separator}%H:%M{seconds and ':%S%.f'}{offset and '%#z'}"
        return cells.str.to_datetime(form, time_unit="us", strict=False)


def _likely(moments: pl.Series) -> pl.Series:
    ends = [end for end in (moments.min(), moments.max()) if isinstance(end, datetime)]
    if all(YEARS[0] <= end.year <= YEARS[1] for end in ends):
        return moments
    return blanked(moments, ~moments.dt.year().is_between(*YEARS))


def _from_numbers(numbers: pl.Series) -> Times:
    """Seconds to nanoseconds since 1970, a spreadsheet's days, or `hhmm`, told apart by size."""
    if not numbers.count():
        return Times(_nothing(numbers), _nothing(numbers))
    x = pl.first()
    is_compact = x.is_between(1.9e11, 2.1e11) | x.is_between(1.9e13, 2.1e13)  # 202401311345
    epoch_us = pl.coalesce(
        pl.when(~is_compact & (x / unit).is_between(*EPOCH_SECONDS)).then(x * (1e6 / unit))
        for unit in (1, 1e3, 1e6, 1e9)
    )
    # One value that is no `hhmm` is a slip; many mean a count of minutes, or something else.
    is_small = (x <= 2400) & (x >= 0) & (x == x.floor())
    is_hhmm = is_small & (x % 100 < 60) & ((x % 100 < 60).filter(is_small).mean() > 0.9)
    no_date_s = (NO_DATE - date(1970, 1, 1)).total_seconds()
    local_s = (
        pl.when(x.is_between(*SERIAL_DAYS))
        .then((x - SERIAL_OF_1970) * 86400)
        .when(x.is_between(0, 1) & x.is_between(0, 1, closed="none").any())
        .then(no_date_s + x * 86400)
        .when(is_hhmm)
        .then(no_date_s + (x // 100 * 60 + x % 100) * 60)
    )
    utc = numbers.to_frame().select(epoch_us.round().cast(pl.Int64).cast(CLOCK)).to_series()
    if utc.count() == numbers.count():
        return Times(_nothing(numbers), utc)
    local = numbers.to_frame().select((local_s.round().cast(pl.Int64) * 10**6).cast(CLOCK))
    return Times(local.to_series(), utc)


def _shape(cell: str) -> re.Match[str] | None:
    cell = tidy(cell).lower()
    if compact := COMPACT.fullmatch(cell):
        cell = f"{compact[1]} {compact[2] or ''}".strip()
    elif NUMBER.fullmatch(cell):
        return None
    return WRITTEN.fullmatch(cell) if cell else None


def _date(written: str, order: DateOrder | None) -> date | None:
    parts = re.findall(r"[a-z]+|\d+", written)
    if len(parts) == 1:
        parts = [written[:4], written[4:6], written[6:]]
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "year-first"
    elif parts[0].isalpha() or parts[1].isalpha():
        order = "month-first" if parts[0].isalpha() else "day-first"
    places = {"day-first": (2, 1, 0), "month-first": (2, 0, 1)}.get(order or "", (0, 1, 2))
    year, month, day = (parts[place] for place in places)
    try:
        century = {2: 1900 if year >= "70" else 2000, 4: 0}[len(year)]
        found = date(century + int(year), MONTH_NUMBERS.get(month) or int(month), int(day))
    except (KeyError, ValueError):
        return None
    return found if YEARS[0] <= found.year <= YEARS[1] or abs((found - NO_DATE).days) <= 1 else None


def _date_order(
    dates: Collection[str], stated: DateOrder | None, usual: DateOrder | None
) -> DateOrder | None:
    """The one order in which all the dates can be read. It is never a guess."""
    orders: tuple[DateOrder, ...] = get_args(DateOrder)
    readings = {written: {o: _date(written, o) for o in orders} for written in sorted(dates)}
    telling = {written: by for written, by in readings.items() if len(set(by.values())) > 1}
    if not telling:
        return stated
    cure = "under [ingest] or [[ingest.files]] in airops.toml"
    possible = [order for order in orders if all(by[order] for by in telling.values())]
    if stated and stated not in possible:
        odd = next(written for written, by in telling.items() if not by[stated])
        raise UnclearError(
            f"the date '{odd}' is not {stated}", f"Mend it, or date_order {cure}", ISO_CURE
        )
    if not possible:
        odd_ones = {next(w for w, by in telling.items() if not by[order]) for order in orders[:2]}
        raise UnclearError(
            f"its dates are not all in one order: {' and '.join(sorted(odd_ones))}",
            "Export it again, with dates like 2024-01-31",
            ISO_CURE,
        )
    if chosen := stated or (usual if usual in possible else None):
        return chosen
    for written, by in telling.items():
        if len({by[order] for order in possible}) > 1:
            settings = " or ".join(f'date_order = "{order}"' for order in possible)
            raise UnclearError(
                f"all its dates, such as '{written}', can be read {' or '.join(possible)}",
                f"Set {settings} {cure}",
                ISO_CURE,
            )
    return possible[0]


def _time_of_day(shape: re.Match[str]) -> timedelta | None:
    hour, minute = int(shape["hour"] or 0), int(shape["minute"] or 0)
    second = float((shape["second"] or "0").replace(",", "."))
    if minute > 59 or second >= 61 or (shape["half"] and hour > 12):
        return None
    if shape["half"]:
        hour = hour % 12 + 12 * (shape["half"] == "p")
    since_midnight = timedelta(hours=hour, minutes=minute, seconds=second)
    return since_midnight if since_midnight <= timedelta(days=1) else None


def _moment(shape: re.Match[str], days: dict[str, date | None]) -> tuple[datetime | None, bool]:
    """A cell's time, and whether that is UTC."""
    day = days[shape["date"]] if shape["date"] else NO_DATE
    clock = _time_of_day(shape)
    if day is None or clock is None:
        return None, False
    offset = timedelta(hours=int(shape["hours"] or 0), minutes=int(shape["minutes"] or 0))
    clock -= -offset if shape["sign"] == "-" else offset
    return datetime.combine(day, time()) + clock, bool(shape["utc"] or shape["sign"])


def _completed(
    times: Times, rest: pl.Series, moments: dict[str, tuple[datetime | None, bool]]
) -> Times:
    def those(are_utc: bool) -> pl.Series:
        known = {cell: moment for cell, (moment, is_utc) in moments.items() if is_utc == are_utc}
        return each(rest, known.get, CLOCK)

    return Times(times.local.fill_null(those(False)), times.utc.fill_null(those(True)))
