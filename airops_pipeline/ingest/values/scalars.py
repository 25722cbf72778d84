"""Text, numbers and flags, as people and their programs write them."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Literal

import polars as pl
from polars.datatypes import DataTypeClass

from airops_pipeline.errors import AirOpsError
from airops_pipeline.settings.ingest import DecimalMark

# What R, pandas, databases and spreadsheets put in a cell that has no value.
NO_VALUE = ("", "-", "--", "NA", "N/A", "#N/A", "<NA>", "NAN", "NAT", "NULL", "NONE", "\\N")
FLAGS = dict.fromkeys(["true", "t", "yes", "y", "x", "-1"], True) | dict.fromkeys(
    ["false", "f", "no", "n"], False
)
FEW_VALUES = 64  # up to here, converting each value is quicker than finding the distinct ones
REMEMBERED_CODES = 2**16  # the same callsigns and addresses come in batch after batch
EVIDENCE_ROWS = 5000  # enough of a column to tell its decimal mark

# Per decimal mark: a number with the other mark between its thousands.
GROUPED = {
    ",": r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
    ".": r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
}
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class UnclearError(AirOpsError):
    """Values can be read in two ways. `rewriting` is the cure where no setting applies."""

    def __init__(self, cause: str, cure: str, rewriting: str) -> None:
        super().__init__(f"{cause}. {cure}.")
        self.cause = cause
        self.rewriting = rewriting


def nulls(length: int, dtype: pl.DataType | DataTypeClass, name: str = "") -> pl.Series:
    return _null(dtype).new_from_index(0, length).alias(name)


@cache
def _null(dtype: pl.DataType | DataTypeClass) -> pl.Series:
    """Polars takes far longer to make a typed series than to repeat one."""
    return pl.Series([None], dtype=dtype)


def blanked(values: pl.Series, where: pl.Series) -> pl.Series:
    """With nulls in some places."""
    return values.zip_with(~where, _null(values.dtype))


def each(
    values: pl.Series, convert: Callable[[str], object], dtype: pl.DataType | DataTypeClass
) -> pl.Series:
    """Convert every value, taken as text. Each distinct value is converted once."""
    values = values.cast(pl.String)
    if len(values) <= FEW_VALUES:
        given = values.to_list()
        few = [value if value is None else convert(value) for value in given]
        is_unchanged = dtype == pl.String and few == given
        return values if is_unchanged else pl.Series(values.name, few, dtype)
    distinct = values.unique().drop_nulls()
    converted = pl.Series([convert(value) for value in distinct], dtype=dtype)
    if converted.equals(distinct, check_dtypes=True):
        return values
    return values.replace_strict(distinct, converted, default=None, return_dtype=dtype)


def tidy(value: str) -> str:
    """A cell without padding, invisible characters or full-width letters."""
    if value.isascii() and value.isprintable():
        return value.strip()
    return _single_spaced(value, "NFKC")


def _single_spaced(value: str, form: Literal["NFC", "NFKC"]) -> str:
    words = unicodedata.normalize(form, value).split()
    return " ".join(filter(None, ("".join(filter(str.isprintable, word)) for word in words)))


def text(value: str) -> str | None:
    """A tidy cell, or None if it stands for no value."""
    value = tidy(value)
    return None if value.upper() in NO_VALUE else value


def label(value: str) -> str | None:
    """A name that people chose, such as a sector's. A rater may well be called NA."""
    # A spreadsheet's apostrophe keeps a name from being run as a formula, and is no part of it.
    return re.sub(r"^'(?=[=+\-@])", "", _single_spaced(value, "NFC")) or None


@lru_cache(REMEMBERED_CODES)
def code(value: str) -> str | None:
    """A callsign, stand or the like. `5.12E+02` and `1,312` have been in a column of numbers."""
    found = bare_code(value)
    if found and (parts := re.fullmatch(r"(\d)[.,](\d+)E\+(\d\d?)", found)):
        digits, length = parts[1] + parts[2], int(parts[3]) + 1
        if len(digits.rstrip("0")) <= length <= len(digits):  # else digits have been lost
            return digits[:length]
    return found and re.sub(r"^([1-9])[, ](\d{3})$", r"\1\2", found)


def bare_code(value: str) -> str | None:
    """In capitals, without a full stop at its end or the decimals of `512.0`."""
    found = text(value)
    return (found and re.sub(r"^(\d+)[.,]0+$", r"\1", found.upper().rstrip(". "))) or None


def runway(value: str) -> str | None:
    """A designator with two digits: `1` is `01`, and `RWY 9l` is `09L`."""
    found = code(value)
    parts = re.fullmatch(r"(?:RWY?|RUNWAY)? ?(\d{1,2}) ?([A-Z]?)", found or "")
    return f"{parts[1]:0>2}{parts[2]}" if parts else found


def keyword(value: str, words: Mapping[str, str]) -> str:
    """A word in lower case, or the word of ours that the user's `words` give for it."""
    word = _word(value)
    return next((ours.casefold() for theirs, ours in words.items() if _word(theirs) == word), word)


def _word(value: str) -> str:
    return tidy(value).casefold().rstrip(".")


def flags(values: pl.Series, words: Mapping[str, str]) -> pl.Series:
    """Yes or no. An amount, such as millimetres of rain, is yes unless it is 0."""

    def flag(value: str) -> bool | None:
        word = keyword(value, words)
        if re.fullmatch(r"\d+([.,]\d+)?", word):
            return float(word.replace(",", ".")) > 0
        return FLAGS.get(word)

    return values if values.dtype == pl.Boolean else each(values, flag, pl.Boolean)


def unread(cells: pl.Series, parsed: pl.Series) -> pl.Series | None:
    """Where a cell has a value that could not be parsed; None if there is no such cell."""
    if parsed.null_count() == cells.null_count():
        return None
    lost = blanked(cells.cast(pl.String), parsed.is_not_null())
    return each(lost, text, pl.String).is_not_null()


def numbers(
    columns: list[pl.Series], mark: DecimalMark | None
) -> tuple[list[pl.Series], DecimalMark | None]:
    """Columns of one file as finite numbers, and the file's decimal mark if it is known.

    A column's own values tell its mark; else `mark` does, else the other columns.
    """
    columns = [c if c.dtype.is_numeric() else c.cast(pl.String) for c in columns]
    parsed = {column.name: column.cast(pl.Float64, strict=False) for column in columns}
    texts = [column for column in columns if column.dtype == pl.String]
    odd = [c for c in texts if parsed[c.name].null_count() > c.null_count()]
    if mark == "," or any(column.str.contains(",", literal=True).any() for column in odd):
        odd = texts
        mark = mark or _likely_mark(pl.concat(column.head(EVIDENCE_ROWS) for column in texts))
    for column in odd:
        parsed[column.name] = _written_numbers(column, mark)
    for column in texts:
        if mark is None and _has_thousands_points(column.head(EVIDENCE_ROWS)):
            parsed[column.name] = _written_numbers(column, ",")
    return [_finite(column) for column in parsed.values()], mark


def _has_thousands_points(cells: pl.Series) -> bool:
    """Whether it is like 900, 1.350, 35.000: a program that pads decimals would write 900.000."""
    if re.search(r"\.(?!\d{3}\b)", str(cells[0])):  # most columns show it at once
        return False
    has_point = cells.str.contains(".", literal=True)
    if not has_point.any() or has_point.all():
        return False
    pointed, whole = cells.filter(has_point), cells.filter(~has_point)
    whole = whole.cast(pl.Float64, strict=False).drop_nans().drop_nulls().abs()
    is_grouped = pointed.str.contains(GROUPED[","]).all() and pointed.str.ends_with("0").any()
    # Some write a bare 0 or -1 for no value, whatever their decimals.
    return is_grouped and (whole > 1).any() and (whole < 1000).all()


def _finite(values: pl.Series) -> pl.Series:
    return values if math.isfinite(values.sum()) else blanked(values, ~values.is_finite())


def _bare(cells: pl.Series) -> pl.Series:
    cells = cells.str.normalize("NFKC").str.strip_chars().str.replace("\N{MINUS SIGN}", "-")
    cells = cells.str.replace(r"^\((\d[^()]*)\)$|^(\d.*)-$", "-${1}${2}")  # as accountants write it
    return cells.str.replace_all(r"[ '\u2019](\d{3})\b", "$1")


def _likely_mark(cells: pl.Series) -> DecimalMark | None:
    """The decimal mark of most of the cells that can be read in only one way."""
    cells = _bare(cells.drop_nulls().gather_every(max(1, len(cells) // EVIDENCE_ROWS)))
    cells = cells.filter(~cells.str.contains(EITHER_WAY))
    commas = cells.str.contains(rf"^[+-]?\d*,\d+$|{GROUPED[',']}").sum()
    points = cells.str.contains(rf"^[+-]?\d*\.\d+$|{GROUPED['.']}").sum()
    return None if commas == points else "," if commas > points else "."


def _written_numbers(cells: pl.Series, file_mark: DecimalMark | None) -> pl.Series:
    mark = _likely_mark(cells) or file_mark
    cells = _bare(cells)
    if mark is None:
        doubtful = cells.filter(cells.str.contains(EITHER_WAY) & cells.str.contains(","))
        if len(doubtful):
            raise UnclearError(
                f"in {cells.name}, the comma of '{doubtful[0]}' may mark decimals or thousands",
                'Set decimal = "," or decimal = "." under [ingest] in airops.toml',
                "Write numbers like 1234.5",
            )
    ungrouped = cells.str.replace_all("." if mark == "," else ",", "", literal=True)
    cells = ungrouped.zip_with(cells.str.contains(GROUPED[mark or "."]), cells)
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
