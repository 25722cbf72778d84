"""Writing rows to the file that `--out` names."""

from pathlib import Path

import duckdb
import polars as pl
import polars.selectors as cs

from airops_pipeline.errors import AirOpsError
from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.warehouse.catalog import to_frame

SUFFIXES = (".csv", ".parquet", ".json", ".xlsx")


def check_target(path: Path, home: Home) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise AirOpsError(f"Cannot write {path}: end its name with one of {', '.join(SUFFIXES)}.")
    if any(path.resolve().is_relative_to(own) for own in (home.inbox, home.tables, home.state)):
        raise AirOpsError(f"{path} would be read back as data. Write it to another folder.")


def export(rows: duckdb.DuckDBPyRelation | pl.DataFrame, path: Path, home: Home) -> None:
    check_target(path, home)
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".csv":
            rows.write_csv(str(draft))
        elif suffix == ".parquet":
            rows.write_parquet(str(draft))
        else:
            frame = rows if isinstance(rows, pl.DataFrame) else to_frame(rows)
            (frame.write_json if suffix == ".json" else lambda to: _sheet(frame, to))(draft)


def _sheet(frame: pl.DataFrame, path: Path) -> None:
    """Text stays text, never a formula or a link. Excel knows no zones, so times are plain UTC."""
    from xlsxwriter import Workbook

    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    times = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    with Workbook(path, options) as workbook:
        frame.with_columns(times).write_excel(workbook)
