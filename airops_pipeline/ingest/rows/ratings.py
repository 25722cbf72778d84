"""Complexity ratings, each with a reason if it is bad."""

import polars as pl

from airops_pipeline.ingest.rows.moments import moments
from airops_pipeline.ingest.values import clocks, scalars
from airops_pipeline.ingest.values.cells import Cells


def check_ratings(cells: Cells) -> pl.DataFrame:
    sector = cells.texts("sector", scalars.label)
    cells.reject(sector.is_null(), "sector is empty")
    minute = clocks.by_file_order(moments(cells, "time"), distinct=False).dt.round("1m")
    level = cells.numbers(["level"])["level"]
    cells.reject(level.is_null(), "level is empty")
    cells.reject(~level.is_in([1.0, 2.0, 3.0, 4.0, 5.0]), "level is not a whole number from 1 to 5")
    columns = {"sector": sector, "minute": minute, "level": level.cast(pl.Int64, strict=False)}
    flags = {name: cells.flags(name).fill_null(False) for name in ("trusted", "reviewed")}
    return pl.DataFrame({**columns, "rater": cells.texts("rater", scalars.label), **flags})
