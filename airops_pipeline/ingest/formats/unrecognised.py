"""Sheets and members that no reader fits: notes that came with the data, or data that is lost."""

from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from airops_pipeline.ingest.files.sources import ROW, Source
from airops_pipeline.ingest.formats.recognise import Match

LISTED_NAMES = 15
SAMPLE_ROWS = 100
FEWEST_COLUMNS = 3  # a cover sheet has two, names and values
FEWEST_TIMES = 2  # one is when the export was made
# 13:45, or all digits: seconds or milliseconds since 1970, and 202401311345.
TIME_OF_DAY = r"\d:\d\d|^[12]\d{9,13}(\.\d+)?$"


@dataclass(frozen=True)
class PassedOver:
    """The members of a file that are taken to be notes."""

    names: list[str]

    @property
    def note(self) -> str:
        more = len(self.names[LISTED_NAMES:])
        listed = ", ".join(self.names[:LISTED_NAMES]) + (f" and {more:,} more" if more else "")
        return f"not read, as they fit no format: {listed}"


def looks_like_data(source: Source, nearest: Match) -> bool:
    """Whether it has some of a format's headings, or a column of times, as all our data has."""
    if len(nearest.labels) > 1:
        return True
    if len(nearest.heading.names) < FEWEST_COLUMNS:
        return False
    rows = next(source.batches(nearest.heading, ()), pl.DataFrame({ROW: []})).head(SAMPLE_ROWS)
    columns = rows.drop(ROW, cs.binary(), cs.nested())
    times = [column.cast(pl.String).str.contains(TIME_OF_DAY).sum() for column in columns]
    return sum(count for count in times if 2 * count >= rows.height) >= FEWEST_TIMES
