"""Writing rows to the file that `--out` names."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import polars as pl
import polars.selectors as cs

from airops_pipeline.errors import AirOpsError
from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.warehouse.catalog import converted, to_frame

SUFFIXES = (".csv", ".parquet", ".json", ".xlsx")
# What a spreadsheet would run. A sign before nothing but digits and marks is a number or a zone.
FORMULA = r"^(\s*(?:[=@]|[+-][\d.,:]*[^\d.,:]))"

Rows = duckdb.DuckDBPyRelation | pl.DataFrame


def check_target(path: Path, home: Home, suffixes: Sequence[str] = SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise AirOpsError(f"Cannot write {path}: end its name with one of {', '.join(suffixes)}.")
    if any(path.resolve().is_relative_to(own) for own in (home.inbox, home.tables, home.state)):
        raise AirOpsError(f"{path} would be read back as data. Write it to another folder.")


def export(rows: Rows, path: Path, home: Home) -> None:
    check_target(path, home)
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".csv":
            _without_formulas(rows).write_csv(str(draft))
        elif suffix == ".parquet":
            rows.write_parquet(str(draft))
        else:
            frame = rows if isinstance(rows, pl.DataFrame) else to_frame(rows)
            (frame.write_json if suffix == ".json" else lambda to: _sheet(frame, to))(draft)


def _without_formulas(rows: Rows) -> Rows:
    """An apostrophe before a text tells a spreadsheet that it is text."""
    if isinstance(rows, pl.DataFrame):
        return rows.with_columns(cs.string().str.replace(FORMULA, "'$1"))
    guarded = {"VARCHAR": f"regexp_replace({{}}, '{FORMULA}', '''\\1')"}
    return converted(rows, guarded)


def _sheet(frame: pl.DataFrame, path: Path) -> None:
    from airops_pipeline.report.sheets import without_zones, workbook

    with workbook(path) as opened:
        without_zones(frame).write_excel(opened)
