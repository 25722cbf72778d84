"""An airport's day."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from airops_pipeline.report.airport.calendar import delay_calendar
from airops_pipeline.report.airport.left_out import left_out
from airops_pipeline.report.airport.surface_map import surface_map
from airops_pipeline.report.airport.timeline import timeline
from airops_pipeline.report.airport.view import DIRECTION, AirportView
from airops_pipeline.report.blocks import Absent, Block, Chapter, Headline, Listing, counted, drawn
from airops_pipeline.report.drawing.charts import Bar, Bars
from airops_pipeline.report.drawing.colours import BLUE, GREY, RED
from airops_pipeline.report.period import Period, neighbouring_links
from airops_pipeline.report.status import Status
from airops_pipeline.surface import unusual_days
from airops_pipeline.warehouse.tables.ingest import FLIGHT_KEY
from airops_pipeline.warehouse.tables.taxi import CAUSES, TAXI_PREDICTIONS, TAXI_TEST_PREDICTIONS

CAUSE_NAMES = {column: column.removesuffix("_s").replace("_", " ") for column in CAUSES}
LEAST_CAUSE_S = 30  # a smaller one is not named beside a flight


def day_chapter(
    view: AirportView, day: date, status: Status, calendar: Period | None = None
) -> Chapter:
    """The overview asks for a `calendar`, and has its map with the period that follows."""
    period = Period.of_day(day)
    flights, lead = view.flights(period), ""
    if flights["left_out"].all():
        flights = flights.with_columns(left_out=False)
        lead = "This day is blocked or excluded, so no other figure rests on it. It may be wrong."
    own_hours = unusual_days.by_hour(flights, view.zone)
    hours = pl.concat([view.hours.filter(pl.col("day") != day), own_hours])
    flights = flights.filter(~pl.col("left_out"))

    def blocks() -> Iterator[Block]:
        if calendar:
            yield delay_calendar(view, calendar)
        yield from timeline(view, period, hours)
        predicted, whose = _predictions(view, period, status)
        yield from _causes(predicted, whose)
        yield _flights(view, period, flights, predicted)
        if not calendar:
            yield from surface_map(view, period)
            yield from left_out(view, period)

    title = f"{view.name}, {period.title}"
    headlines = list(_headlines(unusual_days.by_day(hours).filter(day=day), flights))
    links = neighbouring_links(period, view.flights_by_day, view.href)
    links += [("The day in full", view.href(period))] * bool(calendar)
    return Chapter(title, lead, drawn(blocks()), headlines, links, view.code)


def _headlines(days: pl.DataFrame, flights: pl.DataFrame) -> Iterator[Headline]:
    for own in days.sort("direction", descending=True).iter_rows(named=True):
        usual = "too few days to say what is usual"
        if own["usual_s"] is not None:
            usual = f"against a usual {own['usual_s'] / 60:.1f}"
        yield Headline(
            f"Mean taxi time of {counted(own['flights'], own['direction'])}",
            f"{own['taxi_s'] / 60:.1f} min",
            f"Unusual, {usual}" if own["unusual"] else usual,
            is_alarm=own["unusual"],
        )
    for own in flights.drop_nulls("taxi_s").top_k(1, by="taxi_s").iter_rows(named=True):
        yield Headline("The longest taxi", f"{own['taxi_s'] / 60:.0f} min", own["callsign"])
    if unfinished := flights["end_time"].null_count():
        yield Headline("Flights with no end yet", f"{unfinished:,}", "They are in no mean")


def _predictions(view: AirportView, period: Period, status: Status) -> tuple[pl.DataFrame, str]:
    """Those of the model that served, or else of the last training's test; and whose they are."""
    served = view.starting(TAXI_PREDICTIONS, period)
    if served.height:
        versions = " and ".join(map(str, served["version"].unique().sort()))
        return served, f"version {versions} of the model"
    tested = view.chosen(view.warehouse.read(TAXI_TEST_PREDICTIONS, view.code), period)
    return tested, f"{status.last_trained(view.code)} in its test"


def _causes(predicted: pl.DataFrame, whose: str) -> Iterator[Block]:
    explained = predicted.drop_nulls(["usual_s", "taxi_s"])
    if explained.is_empty():
        why = (
            "They come with a model's predictions, and none has predicted this day with causes. A "
            "model predicts only days that it has not learned from."
        )
        yield Absent("Causes", why)
    unforeseen = (pl.col("taxi_s") - pl.col("predicted_s")).alias("not foreseen")
    parts = [*(pl.col(column).alias(name) for column, name in CAUSE_NAMES.items()), unforeseen]
    by_direction = explained.sort("direction", descending=True).partition_by("direction")
    for own in by_direction:
        direction, sums = own["direction"][0], own.select(parts).sum().row(0, named=True)
        bars = [
            Bar(
                name.capitalize(),
                seconds,
                f"{seconds / 60:+z,.0f} min ({seconds / 60 / own.height:+z.1f} each)",
                GREY if name not in CAUSE_NAMES.values() else RED if seconds > 0 else BLUE,
            )
            for name, seconds in sums.items()
        ]
        taxi, usual = (own[column].sum() / 60 for column in ("taxi_s", "usual_s"))
        caption = (
            f"{counted(own.height, direction)} taxied {taxi:,.0f} min in all, and in ordinary "
            f"conditions would take {usual:,.0f}. The bars add up to the difference, as {whose} "
            "saw it at each flight's start."
        )
        yield Bars(f"Causes for {direction}s", caption, bars)


def _flights(
    view: AirportView, period: Period, flights: pl.DataFrame, predicted: pl.DataFrame
) -> Listing:
    largest = pl.max_horizontal(CAUSES)
    cause = pl.coalesce(
        pl.when(pl.col(column) == largest, largest >= LEAST_CAUSE_S).then(pl.lit(name))
        for column, name in CAUSE_NAMES.items()
    )
    predictions = predicted.select(*FLIGHT_KEY, "predicted_s", cause=cause)
    table = (
        flights.join(view.additional(period)[*FLIGHT_KEY, "additional_s"], FLIGHT_KEY, "left")
        .join(predictions, FLIGHT_KEY, "left")
        .sort("taxi_s", "start_time", "callsign", descending=[True, False, False], nulls_last=True)
        .select(
            pl.col("callsign").alias("Flight"),
            DIRECTION,
            view.clock("start_time").alias("Start"),
            pl.col("stand").alias("Stand"),
            pl.col("runway").alias("Runway"),
            (pl.col("taxi_s") / 60).alias("Taxi (min)"),
            (pl.col("additional_s") / 60).alias("Additional (min)"),
            (pl.col("predicted_s") / 60).alias("Predicted (min)"),
            pl.col("cause").alias("Main cause"),
        )
    )
    caption = "The longest taxi first. Additional time is that beyond the flight's reference time."
    return Listing("The worst flights", caption, table)
