"""Which rows are one flight, and which of them stands."""

from datetime import timedelta
from itertools import combinations

import polars as pl

from airops_pipeline.ingest.merging import DELIVERED, REPLACED, Merged, contest, parted
from airops_pipeline.ingest.values.callsigns import comparable
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS

FLIGHT_VALUES = [name for name in FLIGHT_COLUMNS if name != "airport"]
NO_TIME = "the flight lasts no time"
TOO_LONG = "the flight lasts over {} minutes"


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
    winners, losers = parted(rows, ["start_time", "callsign", "direction"])
    too_long = pl.lit(TOO_LONG.format(longest_minutes))
    fault = pl.when(pl.col("taxi_s") <= 0).then(pl.lit(NO_TIME)).otherwise(too_long)
    return winners, pl.concat([losers, winners.filter("implausible").with_columns(reason=fault)])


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
