"""Typing the columns of a file, with a reason for each row that cannot be typed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest import values
from airops_pipeline.ingest.times import Times, read_clock, read_times
from airops_pipeline.settings.ingest import DateOrder, DecimalMark

ENCODING_CURE = (
    'Set its encoding in airops.toml, such as encoding = "cp1252" or "gbk" under [ingest].'
)
UNDECODED = "\N{REPLACEMENT CHARACTER}"


@dataclass
class Style:
    """How one file writes its values. What its first rows reveal holds for the rest."""

    zone: str
    date_order: DateOrder | None = None
    usual_date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    words: Mapping[str, str] = field(default_factory=dict)


class Cells:
    """Some rows of a file. Each method types columns, and an absent column is all null."""

    def __init__(self, frame: pl.DataFrame, style: Style) -> None:
        self.frame = frame
        self.style = style
        self.reasons = self._column("reason").cast(pl.String)

    def reject(self, where: pl.Series | None, reason: str) -> None:
        """Give rows a reason, unless they have one."""
        if where is not None and where.any():
            is_new = where.fill_null(False) & self.reasons.is_null()
            self.reasons = self.reasons.scatter(is_new.arg_true(), reason)

    def has(self, name: str) -> bool:
        return name in self.frame and self.frame[name].count() > 0

    def texts(self, name: str, convert: Callable[[str], str | None] = values.code) -> pl.Series:
        def decoded(cell: str) -> str | None:
            if UNDECODED in cell:
                raise AirOpsError(f"'{cell}' in {name} is in another encoding. {ENCODING_CURE}")
            return convert(cell)

        if not self.has(name):
            return self._nulls(name, pl.String())
        return values.each(self.frame[name], decoded, pl.String)

    def flags(self, name: str) -> pl.Series:
        if not self.has(name):
            return self._nulls(name, pl.Boolean())
        return self._checked(name, values.flags(self.frame[name], self.style.words), "yes or no")

    def clocks(self, name: str) -> pl.Series:
        parsed = values.each(self._column(name), read_clock, pl.Duration("us"))
        return self._checked(name, parsed, "a time of day")

    def numbers(self, names: Iterable[str]) -> dict[str, pl.Series]:
        found = {name: self._nulls(name, pl.Float64()) for name in names}
        given = [self.frame[name] for name in found if self.has(name)]
        parsed, self.style.decimal = values.numbers(given, self.style.decimal)
        return found | {one.name: self._checked(one.name, one, "a number") for one in parsed}

    def times(self, names: Iterable[str]) -> dict[str, Times]:
        nothing = self._nulls("", pl.Datetime("us"))
        found = dict.fromkeys(names, Times(nothing, nothing))
        given = [self.frame[name] for name in found if self.has(name)]
        style = self.style
        parsed, style.date_order = read_times(given, style.date_order, style.usual_date_order)
        for column, times in zip(given, parsed, strict=True):
            self._checked(column.name, times.either, "a time")
            found[column.name] = times
        return found

    def _checked(self, name: str, parsed: pl.Series, wanted: str) -> pl.Series:
        self.reject(values.unread(self._column(name), parsed), f"{name} is not {wanted}")
        return parsed

    def _column(self, name: str) -> pl.Series:
        return self.frame[name].clone() if name in self.frame else self._nulls(name, pl.String())

    def _nulls(self, name: str, dtype: pl.DataType) -> pl.Series:
        return pl.Series(name, dtype=dtype).clear(self.frame.height)
