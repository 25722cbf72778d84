"""Telling a day of broken records from a day of bad weather.

Snow and congestion stretch the slow flights, but some flights still get through quickly. A broken
clock or column moves the quickest ones too. So the tests look at the 10th percentile beside the
median, each against the airport's usual day.
"""

from datetime import timedelta

import polars as pl

FEWEST_FLIGHTS = 20  # of one direction in a day; the percentiles of fewer are noise
MOST_REJECTED = 0.25
# How much later than usual even the quickest tenth of flights may be. De-icing holds every
# departure, so they get more room than arrivals.
MOST_ADDED_S = {"departure": 25 * 60, "arrival": 12 * 60}
# Or: how many times their usual length both the quickest tenth and the median may take.
MOST_TIMES = {"departure": 3.0, "arrival": 2.3}
LEAST_SHARE_OF_MEDIAN = 1 / 3
# No airport's quickest tenth is usually slower, so the first days can be judged with no history.
SLOWEST_USUAL_S = {"departure": 20 * 60, "arrival": 10 * 60}
QUICKEST_USUAL_S = 60
SAME_VALUE_SHARE = 0.9  # of flights with one and the same taxi time: a filled-in default
BUSY_HOUR_FLIGHTS = 8  # an hour that usually has this many is not empty by chance
NEIGHBOURS = timedelta(days=7)  # either way, so that they hold the same day of the week
FEWEST_NEIGHBOURS = 5
BUSY_DAY_FLIGHTS = 200  # a smaller airport's traffic can double for an event
MOST_TRAFFIC = 1.45  # times a busy day's: a doubled local day puts half or more in one UTC day
FEWEST_MISSING = 30  # in one silence; fewer may be a holiday's early night
STRAY_DAYS = 7  # from the last day of real traffic

FAULT = pl.Schema({"day": pl.Date, "detail": pl.String})


def implausible_times(flights: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The UTC days that hold flights of an implausible day.

    Logs are cut at local or at UTC midnight, and a fault spoils a log, so both kinds are judged.
    """
    flights = flights.drop_nulls("taxi_s").with_columns(day=pl.col("start_time").dt.date())
    local_day = pl.col("start_time").dt.convert_time_zone(zone).dt.date()
    found = [_implausible(flights, period) for period in (pl.col("day"), local_day)]
    return pl.concat(found).unique("day", keep="first", maintain_order=True)


def _implausible(flights: pl.DataFrame, period: pl.Expr) -> pl.DataFrame:
    def limit(by_direction: dict[str, float] | dict[str, int]) -> pl.Expr:
        return pl.col("direction").replace_strict(by_direction, return_dtype=pl.Float64)

    def usual(name: str) -> pl.Expr:
        slowest = limit(SLOWEST_USUAL_S) + limit(MOST_ADDED_S)
        possible = (pl.col("quick") <= slowest) & (pl.col("median") >= QUICKEST_USUAL_S)
        return pl.col(name).filter(possible).median().over("direction").fill_null(pl.col(name))

    taxi, quick, median = pl.col("taxi_s"), pl.col("quick"), pl.col("median")
    usual_quick = pl.min_horizontal(usual("quick"), limit(SLOWEST_USUAL_S))
    periods = (
        flights.group_by("direction", period=period)
        .agg(
            pl.col("day").unique(),
            flights=pl.len(),
            quick=taxi.quantile(0.1),
            median=taxi.median(),
            same=taxi.unique_counts().max() / pl.len(),
        )
        .filter(pl.col("flights") >= FEWEST_FLIGHTS)
    )
    faulty = (
        (quick > usual_quick + limit(MOST_ADDED_S))
        | (
            (quick > usual_quick * limit(MOST_TIMES))
            & (median > usual("median") * limit(MOST_TIMES))
        )
        | (median < usual("median") * LEAST_SHARE_OF_MEDIAN)
        | ((pl.col("same") >= SAME_VALUE_SHARE) & (usual("same") < SAME_VALUE_SHARE / 2))
    )
    detail = pl.format(
        "the {}s of {} take a median of {} min and the quickest tenth {} min; usual are {} and {}",
        "direction",
        "period",
        *((s / 60).round(1) for s in (median, quick, usual("median"), usual_quick)),
    )
    judged = periods.with_columns(detail=detail).filter(faulty).sort("period", "direction")
    return judged.explode("day").select(*FAULT)


def stray_days(flights: pl.DataFrame) -> pl.DataFrame:
    """A few flights long after all the others have a mistyped date.

    A champion that learned them would have seen every day that could examine its challengers.
    """
    day, count = pl.col("day"), pl.col("flights")
    last_full_day = day.filter(count >= FEWEST_FLIGHTS).max()
    return (
        flights.group_by(day=pl.col("start_time").dt.date())
        .agg(flights=pl.len())
        .filter(
            count.filter(count >= FEWEST_FLIGHTS).sum() > count.sum() / 2,
            day > last_full_day + pl.duration(days=STRAY_DAYS),
        )
        .select("day", detail=pl.format("its {} flight(s) come long after all others", count))
    )


def doubled_days(flights: pl.DataFrame) -> pl.DataFrame:
    """Days with far more flights than any day near them hold most of their flights twice."""
    days = flights.group_by(day=pl.col("start_time").dt.date()).agg(flights=pl.len())
    near = pl.col("day_near")
    pairs = days.with_columns(
        day_near=pl.date_ranges(pl.col("day") - NEIGHBOURS, pl.col("day") + NEIGHBOURS)
    ).explode("day_near")
    count, busy = pl.col("flights"), pl.col("busy")
    return (
        pairs.filter(near != pl.col("day"))
        .join(days, left_on="day_near", right_on="day", suffix="_near")
        .group_by("day", "flights")
        # The second busiest, since a local day lies in two UTC days.
        .agg(busy=pl.col("flights_near").top_k(2).min(), neighbours=pl.len())
        .filter(pl.col("neighbours") >= FEWEST_NEIGHBOURS, busy >= BUSY_DAY_FLIGHTS)
        .filter(count >= MOST_TRAFFIC * busy)
        .select(
            "day", detail=pl.format("it has {} flights, and a busy day near it {}", count, busy)
        )
    )


def too_many_rejected(flights: pl.DataFrame, rejected: pl.DataFrame) -> pl.DataFrame:
    """Rejected rows stay on record after their day is replaced, so it must also be left thin."""
    kept = flights.group_by(day=pl.col("start_time").dt.date()).agg(kept=pl.len())
    lost, rows = pl.col("lost"), pl.col("lost") + pl.col("kept").fill_null(0)
    usual = kept.select(pl.median("kept").fill_null(1)).item()
    return (
        rejected.drop_nulls("day")
        .group_by("day")
        .agg(lost=pl.len())
        .join(kept, on="day", how="left")
        .filter(lost >= FEWEST_FLIGHTS, lost > MOST_REJECTED * rows)
        .filter(pl.col("kept").fill_null(0) < (1 - MOST_REJECTED) * usual)
        .select("day", detail=pl.format("{} of {} rows were rejected", lost, rows))
    )


def missing_hours(flights: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Days with hours that are usually busy and have no flight, between the first and the last."""
    if flights.is_empty():
        return FAULT.to_frame()
    counted = flights.group_by(hour=pl.col("start_time").dt.truncate("1h")).agg(flights=pl.len())
    every_hour = counted.select(hour=pl.datetime_range(pl.min("hour"), pl.max("hour"), "1h"))
    hour, count = pl.col("hour"), pl.col("flights")
    return (
        every_hour.join(counted, on="hour", how="left", maintain_order="left")
        .with_columns(count.fill_null(0), day=hour.dt.date())
        # A silence that holds a day with no flight at all is a gap between files, not a fault.
        .with_columns(is_logged=count.sum().over("day") > 0, silence=(count > 0).cum_sum())
        .filter((count > 0) | pl.col("is_logged").all().over("silence"))
        .with_columns(usual=count.median().over(hour.dt.convert_time_zone(zone).dt.hour()))
        # Nor is one after the end of an export a fault, although a few delayed flights follow it.
        .with_columns(next_day=count.reverse().rolling_sum(24, min_samples=1).reverse())
        .with_columns(last_day=count.rolling_sum(24, min_samples=1))
        .filter(count == 0, pl.col("usual") >= BUSY_HOUR_FLIGHTS)
        .filter(
            pl.min_horizontal(
                pl.col("next_day").max().over("silence"), pl.col("last_day").max().over("silence")
            )
            >= FEWEST_FLIGHTS
        )
        .filter(pl.col("usual").sum().over("silence") >= FEWEST_MISSING)
        .group_by("day")
        .agg(hours=pl.len(), first=hour.min().dt.strftime("%H:%M"))
        .select(
            "day",
            detail=pl.format("no flight in {} usually busy hour(s), from {} UTC", "hours", "first"),
        )
    )
