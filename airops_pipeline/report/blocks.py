"""What a section of the report is made of. The template knows how to show each kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from airops_pipeline.report.charts import Chart

MOST_ROWS = 12
NARROW_CHARACTERS = 46  # the most that a table in one column of the page holds in a row


@dataclass(frozen=True)
class Listing:
    """A table. Its column names are its headings, with their units."""

    title: str
    caption: str
    frame: pl.DataFrame
    most_rows: int = MOST_ROWS

    @property
    def shape(self) -> str:
        longest = (max(map(len, column)) for column in zip(*self.rows(), strict=True))
        return "wide" if sum(max(size, 8) for size in longest) > NARROW_CHARACTERS else ""

    def rows(self) -> list[list[str]]:
        columns = (_cells(column) for column in self.frame.head(self.most_rows))
        return [list(row) for row in zip(*columns, strict=True)]

    def numeric(self) -> list[bool]:
        return [kind.is_numeric() for kind in self.frame.dtypes]


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    png: bytes


@dataclass(frozen=True)
class FlowMap:
    """Taxiways in metres east and south, with their mean flow in each hour of the day."""

    title: str
    caption: str
    width: int
    height: int
    runways: list[str]  # SVG points
    links: list[tuple[str, str]]  # the name, and SVG points
    flows: list[list[float]]  # by hour, then by link
    palette: list[str]
    busiest_hour: int

    @property
    def shape(self) -> str:
        return "tall" if self.height > self.width / 2 else ""


Block = Chart | Listing | Picture | FlowMap


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: Sequence[Block]


def _cells(column: pl.Series) -> list[str]:
    """A column of small numbers gets a second decimal."""
    decimals = 2 if column.dtype.is_float() and (column.abs() < 1).all() else 1
    return [_cell(value, decimals) for value in column]


def _cell(value: object, decimals: int) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:z,.{decimals}f}"
        case int():
            return f"{value:,}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
    return str(value)
