"""Which ratings of a minute stand."""

import polars as pl

from airops_pipeline.ingest.merging.deduplication import (
    DELIVERY_ORDER,
    REPLACED,
    Merged,
    mark_replaced,
    split_rejected,
)

KEY = ["sector", "minute", "rater", "reviewed"]


def merge_ratings(rows: pl.DataFrame) -> Merged:
    """A rater's last rating of a minute holds. Unnamed ratings in one file are different raters'.

    A sheet supersedes ordinary ratings in whatever order the files come, and the sheets and trusted
    ratings that were there before it. A rating dates from the first delivery that held it, so a
    file that is delivered again changes nothing.
    """
    first_delivery = pl.col("delivery").min().over(*KEY, "level", "trusted")
    rows = rows.sort(DELIVERY_ORDER).with_columns(
        first_delivery=first_delivery, unnamed_rater=_unnamed_rater()
    )
    key, values = [*KEY, "unnamed_rater"], ["level", "trusted"]
    rows = _with_superseded(mark_replaced(rows, key, values, REPLACED.format("rating")))
    return split_rejected(rows, ["minute", "sector", "rater", "reviewed", "level"])


def _unnamed_rater() -> pl.Expr:
    """Their levels tell the latest delivery's unnamed raters apart. Its last replaces the older."""
    is_latest = pl.col("delivery") == pl.col("delivery").max().over(KEY)
    level = pl.when(is_latest).then("level").otherwise(pl.col("level").last().over(KEY))
    return pl.when(pl.col("rater").is_null()).then(level)


def _with_superseded(rows: pl.DataFrame) -> pl.DataFrame:
    """Ordinary ratings rank lowest, and the others by delivery, in which a sheet comes last."""
    is_vetted = pl.col("reviewed") | pl.col("trusted")
    order = pl.struct("first_delivery", "reviewed").rank("dense")
    ranked = rows.with_columns(rank=pl.when(is_vetted).then(order).otherwise(0))
    newest_sheet = pl.when("reviewed", pl.col("reason").is_null()).then("rank").max()
    is_superseded = pl.col("rank") < newest_sheet.over("sector", "minute")
    return ranked.with_columns(superseded=is_superseded.fill_null(False)).drop("rank")
