"""Writing workbooks in which text stays text, never a formula or a link."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import polars as pl
import polars.selectors as cs
from xlsxwriter import Workbook


@contextmanager
def workbook(target: Path | BytesIO) -> Iterator[Workbook]:
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with Workbook(target, options) as opened:
        yield opened


def without_zones(frame: pl.DataFrame) -> pl.DataFrame:
    """Excel knows none, so times are plain UTC."""
    times = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return frame.with_columns(times)
