"""Which ratings of a minute stand."""

import polars as pl

from airops_pipeline.ingest.merging import DELIVERED, REPLACED, Merged, contest, parted


def merge_ratings(rows: pl.DataFrame) -> Merged:
    """A rater's last word on a minute holds. Unnamed ratings in one file are different raters'.

    A sheet supersedes ordinary ratings in whatever order the files come, and the sheets and trusted
    ratings that were there before it. A rating dates from the first delivery that held it, so a
    file that is delivered again changes nothing.
    """
    key = ["sector", "minute", "rater", "reviewed"]
    since = pl.col("delivery").min().over(*key, "level", "trusted")
    rows = rows.sort(DELIVERED).with_columns(since=since)
    is_latest = pl.col("delivery") == pl.col("delivery").max().over(key)
    voice = pl.when(is_latest).then("level").otherwise(pl.col("level").last().over(key))
    rows = rows.with_columns(voice=pl.when(pl.col("rater").is_null()).then(voice))
    rows = contest(rows, [*key, "voice"], ["level", "trusted"], REPLACED.format("rating"))
    turn = 2 * pl.col("since") + pl.col("reviewed")  # within a delivery, a sheet comes last
    rank = pl.when(pl.col("reviewed") | pl.col("trusted")).then(turn).otherwise(0)
    sheet = pl.when("reviewed", pl.col("reason").is_null()).then(rank).max()
    rows = rows.with_columns(superseded=(rank < sheet.over("sector", "minute")).fill_null(False))
    return parted(rows, ["minute", "sector", "rater", "reviewed", "level"])
