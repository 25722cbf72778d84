"""Telling a day of broken records from a day of bad weather.

Snow and congestion stretch the slow flights, but some flights still get through quickly. A broken
clock or column moves the quickest ones too. So the tests look at the 10th percentile beside the
median, each against the airport's usual day. Each test gives a row for each faulty UTC day: day,
from_time, until_time and detail.
"""

from datetime import timedelta

import polars as pl

from airops_pipeline.monitoring.day_parts import (
    PART,
    SUSPECT_PARTS,
    faulty_hours,
    parts_of,
    traffic_of,
    with_days,
)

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
# Of a faulty day, hours with a median of so many times the usual are sound. It is well short of
# every limit above, since a few flights may have to tell.
SOUND_MEDIAN = 0.5, 1.5
BUSY_HOUR_FLIGHTS = 8  # an hour that usually has this many is not empty by chance
NEIGHBOURS = timedelta(days=7)  # either way, so that they hold the same day of the week
FEWEST_NEIGHBOURS = 5
BUSY_DAY_FLIGHTS = 200  # a smaller airport's traffic can double for an event
MOST_TRAFFIC = 1.45  # times a busy day's: about halfway to holding every flight twice
FEWEST_MISSING = 30  # in one silence; fewer may be a holiday's early night
STRAY_DAYS = 7  # from the last day of real traffic

TAXI_S = pl.col("taxi_s")
SAME_VALUE = TAXI_S.unique_counts().max() / pl.len()  # the share of the commonest taxi time


def implausible_times(flights: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Days whose taxi times no weather can explain."""
    flights = with_days(flights.drop_nulls("taxi_s"), zone)
    suspect = pl.concat(parts_of(_implausible(flights, kind), kind, zone) for kind in PART)
    others = flights.join(suspect, on=PART, how="anti")
    usual = others.group_by("direction").agg(usual=TAXI_S.median())
    has_usual_median = (pl.col("median") / pl.col("usual")).is_between(*SOUND_MEDIAN)
    is_sound = has_usual_median.fill_null(False) & (pl.col("same") < SAME_VALUE_SHARE)
    sound = (
        flights.join(suspect, on=PART, how="semi")
        .group_by(*PART, "direction")
        .agg(median=TAXI_S.median(), same=SAME_VALUE)
        .join(usual, on="direction", how="left")
        .filter(is_sound.all().over(PART))
    )
    return faulty_hours(suspect, sound)


def _implausible(flights: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The days of one kind that are implausible in a direction, with their `detail`."""

    def limit(by_direction: dict[str, float] | dict[str, int]) -> pl.Expr:
        return pl.col("direction").replace_strict(by_direction, return_dtype=pl.Float64)

    quick, median, same = pl.col("quick"), pl.col("median"), pl.col("same")
    slowest_s = limit(SLOWEST_USUAL_S) + limit(MOST_ADDED_S)
    could_be_usual = (quick <= slowest_s) & (median >= QUICKEST_USUAL_S)

    def usual(figure: pl.Expr) -> pl.Expr:
        return figure.filter(could_be_usual).median().over("direction").fill_null(figure)

    usual_quick, times = pl.min_horizontal(usual(quick), limit(SLOWEST_USUAL_S)), limit(MOST_TIMES)
    is_late = quick > usual_quick + limit(MOST_ADDED_S)
    is_stretched = (quick > times * usual_quick) & (median > times * usual(median))
    is_shrunk = median < LEAST_SHARE_OF_MEDIAN * usual(median)
    is_filled_in = (same >= SAME_VALUE_SHARE) & (usual(same) < SAME_VALUE_SHARE / 2)
    detail = pl.format(
        "the {}s of {} take a median of {} min and the quickest tenth {} min; usual are {} and {}",
        "direction",
        kind,
        *((s / 60).round(1) for s in (median, quick, usual(median), usual_quick)),
    )
    return (
        flights.group_by("direction", kind)
        .agg(flights=pl.len(), quick=TAXI_S.quantile(0.1), median=TAXI_S.median(), same=SAME_VALUE)
        .filter(pl.col("flights") >= FEWEST_FLIGHTS)
        .with_columns(detail=detail)
        .filter(is_late | is_stretched | is_shrunk | is_filled_in)
        .sort(kind, "direction")
    )


def stray_days(flights: pl.DataFrame) -> pl.DataFrame:
    """A few flights long after all the others have a mistyped date.

    A champion that learned them would have seen every day that could test a new model.
    """
    day, count = pl.col("day"), pl.col("flights")
    is_full = count >= FEWEST_FLIGHTS
    stray = (
        flights.group_by(day=pl.col("start_time").dt.date())
        .agg(flights=pl.len())
        .filter(
            count.filter(is_full).sum() > count.sum() / 2,
            day > day.filter(is_full).max() + pl.duration(days=STRAY_DAYS),
        )
        .with_columns(detail=pl.format("its {} flight(s) come long after all others", count))
    )
    return faulty_hours(parts_of(stray, "day", "UTC"))


def doubled_days(flights: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Days with far more flights than any day near them hold most of their flights twice."""
    flights = with_days(flights, zone)
    suspect = pl.concat(parts_of(_doubled(flights, kind), kind, zone) for kind in PART)
    sound = traffic_of(suspect, flights).filter(pl.col("traffic") < MOST_TRAFFIC)
    return faulty_hours(suspect, sound)


def _doubled(flights: pl.DataFrame, kind: str) -> pl.DataFrame:
    days = flights.group_by(kind).agg(flights=pl.len())
    day, count, busy = pl.col(kind), pl.col("flights"), pl.col("busy")
    return (
        days.with_columns(near=pl.date_ranges(day - NEIGHBOURS, day + NEIGHBOURS))
        .explode("near")
        .filter(pl.col("near") != day)
        .join(days, left_on="near", right_on=kind, suffix="_near")
        .group_by(kind, "flights")
        # The second busiest, since a doubled day of the other kind lies in two of these.
        .agg(busy=pl.col("flights_near").top_k(2).min(), neighbours=pl.len())
        .filter(pl.col("neighbours") >= FEWEST_NEIGHBOURS, busy >= BUSY_DAY_FLIGHTS)
        .filter(count >= MOST_TRAFFIC * busy)
        .with_columns(
            detail=pl.format("{} has {} flights, and a busy day near it {}", day, count, busy)
        )
        .sort(kind)
    )


def too_many_rejected(flights: pl.DataFrame, rejected: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Rejected rows stay on record after their day is replaced, so it must also be left thin."""
    flights = with_days(flights, zone)
    counted = flights.group_by("day").agg(kept=pl.len())
    usual = counted.select(pl.median("kept").fill_null(1)).item()
    lost, kept = pl.col("lost"), pl.col("kept").fill_null(0)
    thinned = (
        rejected.drop_nulls("day")
        .group_by("day")
        .agg(lost=pl.len())
        .join(counted, on="day", how="left")
        .filter(lost >= FEWEST_FLIGHTS, lost > MOST_REJECTED * (lost + kept))
        .filter(kept < (1 - MOST_REJECTED) * usual)
        .with_columns(detail=pl.format("{} of {} rows were rejected", lost, lost + kept))
    )
    suspect = parts_of(thinned, "day", zone)
    sound = traffic_of(suspect, flights).filter(pl.col("traffic") >= 1 - MOST_REJECTED)
    return faulty_hours(suspect, sound)


def missing_hours(flights: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Days with hours that are usually busy and have no flight, between the first and the last."""
    if flights.is_empty():
        return faulty_hours(SUSPECT_PARTS.to_frame())
    counted = flights.group_by(hour=pl.col("start_time").dt.truncate("1h")).agg(flights=pl.len())
    every_hour = counted.select(hour=pl.datetime_range(pl.min("hour"), pl.max("hour"), "1h"))
    hour, count = pl.col("hour"), pl.col("flights")
    is_missed = (count == 0) & (pl.col("usual") >= BUSY_HOUR_FLIGHTS)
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
        # With the quiet hours between the busy ones, so that a hole over a night is one hole.
        .filter(
            hour >= hour.filter(is_missed).min().over("silence"),
            hour <= hour.filter(is_missed).max().over("silence"),
        )
        .filter(
            pl.col("next_day").max().over("silence") >= FEWEST_FLIGHTS,
            pl.col("last_day").max().over("silence") >= FEWEST_FLIGHTS,
        )
        .filter(pl.col("usual").filter(is_missed).sum().over("silence") >= FEWEST_MISSING)
        .group_by("day")
        .agg(
            from_time=hour.min(),
            until_time=hour.max() + timedelta(hours=1),
            detail=pl.lit("no flight in hours that are usually busy"),
        )
    )
