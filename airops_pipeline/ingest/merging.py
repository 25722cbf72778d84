"""Who wins when deliveries say different things about one flight, observation or rating.

Each `merge_` function takes staged rows that have no reason yet. It returns the rows of its table,
and the rejected ones with their reasons. A loser that says nothing new is in neither.
"""

from collections.abc import Sequence
from datetime import timedelta
from itertools import combinations

import polars as pl

from airops_pipeline.ingest.values.callsigns import comparable
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, WEATHER

Merged = tuple[pl.DataFrame, pl.DataFrame]

DELIVERED = ["delivery", "member", "row"]  # the order in which rows came
FLIGHT_VALUES = [name for name in FLIGHT_COLUMNS if name != "airport"]
WEATHER_VALUES = [name for name in WEATHER.columns if name != "airport"]
REPLACED = "another row of the same {} replaces it"
NO_TIME = "the flight lasts no time"
TOO_LONG = "the flight lasts over {} minutes"


def contest(
    rows: pl.DataFrame, key: Sequence[str], values: Sequence[str], reason: str
) -> pl.DataFrame:
    """Of the rows that share a key, the last wins. Identical rows count once."""
    if rows.n_unique(key) == rows.height:
        return rows
    rows = rows.unique(
        [*key, *(v for v in values if v not in key)], keep="last", maintain_order=True
    )
    has_won = pl.struct(key).is_last_distinct()
    differs = pl.any_horizontal(
        pl.col(name).is_not_null() & pl.col(name).ne_missing(pl.col(name).last().over(key))
        for name in values
    )
    rows = rows.with_columns(reason=pl.when(~has_won).then(pl.lit(reason)))
    return rows.filter(has_won | differs)


def merge_flights(rows: pl.DataFrame, longest_minutes: int) -> Merged:
    """A finished row beats an unfinished one, and else the later wins.

    A flight that lasts no time or too long is no correction of a sound one. If it wins, it is
    rejected and also kept as `implausible`, for it was traffic all the same.
    """
    is_plausible = pl.col("taxi_s").is_between(0, 60 * longest_minutes, closed="right")
    rows = rows.with_columns(implausible=~is_plausible.fill_null(True))
    worth = pl.col("end_time").is_not_null(), ~pl.col("implausible")
    rows = rows.sort(*worth, *DELIVERED)
    rows = rows.with_columns(flight=_flight_numbers(rows, timedelta(minutes=longest_minutes)))
    rows = contest(rows, ["flight"], FLIGHT_VALUES, REPLACED.format("flight"))
    winners, losers = _parted(rows, ["start_time", "callsign", "direction"])
    too_long = pl.lit(TOO_LONG.format(longest_minutes))
    fault = pl.when(pl.col("taxi_s") <= 0).then(pl.lit(NO_TIME)).otherwise(too_long)
    return winners, pl.concat([losers, winners.filter("implausible").with_columns(reason=fault)])


def _parted(rows: pl.DataFrame, order: Sequence[str]) -> Merged:
    return rows.filter(pl.col("reason").is_null()).sort(order), rows.drop_nulls("reason")


def _flight_numbers(rows: pl.DataFrame, longest: timedelta) -> pl.Series:
    """One number for the rows of each flight. `rows` are in order, the strongest last.

    Rows with one key are one flight. So are two keys with one callsign and direction that overlap
    in time, unless some delivery lists both: then they are two flights, as that delivery says.
    """
    key = ["callsign", "direction", "start_time"]
    rows = rows.with_row_index("place").with_columns(flight=pl.col("place").max().over(key))
    if rows["delivery"].n_unique() == 1 == rows["member"].n_unique():
        return rows["flight"]
    start, end = pl.col("start_time"), pl.col("end_time")
    keys = rows.group_by("flight").agg(
        pl.col(key).last(),
        until=pl.min_horizontal(end, start + longest).last(),
        listed_in=pl.struct("delivery", "member").unique(),
    )
    keys = keys.with_columns(
        name=comparable(pl.col("callsign")),
        until=pl.max_horizontal("until", start + timedelta(microseconds=1)),
    ).sort("start_time")
    is_apart = (start >= pl.col("until").cum_max().shift()).fill_null(True)
    keys = keys.with_columns(cluster=is_apart.cum_sum().over("name", "direction"))
    clusters = keys.filter(pl.len().over("name", "direction", "cluster") > 1)
    winners: dict[int, int] = {}
    for cluster in clusters.sort("flight", descending=True).partition_by(
        "name", "direction", "cluster"
    ):
        for stronger, weaker in combinations(cluster.to_dicts(), 2):
            overlap = (
                stronger["start_time"] < weaker["until"]
                and weaker["start_time"] < stronger["until"]
            )
            are_two = any(delivery in weaker["listed_in"] for delivery in stronger["listed_in"])
            if overlap and not are_two and stronger["flight"] not in winners:
                winners.setdefault(weaker["flight"], stronger["flight"])
    return rows["flight"].replace(winners)


def merge_weather(rows: pl.DataFrame) -> Merged:
    rows = contest(rows.sort(DELIVERED), ["time"], WEATHER_VALUES, REPLACED.format("time"))
    return _parted(rows, ["time"])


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
    return _parted(rows, ["minute", "sector", "rater", "reviewed", "level"])
