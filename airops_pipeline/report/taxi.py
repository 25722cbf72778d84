"""The report on an airport's taxi-time model: beside its baselines, and night by night."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from airops_pipeline.home import Home
from airops_pipeline.report.blocks import Block, Listing
from airops_pipeline.report.charts import GREY, Chart, bars, hours_of_day, lines
from airops_pipeline.report.surface import FEWEST_FLIGHTS, HOUR
from airops_pipeline.surface.days import local_day, local_zone
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables import taxi as tables

METHODS = {"Model": "predicted_s", "HA": "ha_s", "RF": "rf_s", "Airport": "estimated_s"}
BASELINES = {
    "HA": "HA is the historical average",
    "RF": "RF is a random forest",
    "GBRT": "GBRT is boosted trees",
    "DNN": "DNN is a plain network",
    "network": "network is our model without its boosting",
}
ERROR = "Mean absolute error (s)"
HELD = "Flights within their range (%)"
DAY = "Day"
SERVED_DAYS = 14
FEWEST_IN_HOUR = 5  # or one flight at night would draw the highest peak


def accuracy_sentence(warehouse: Warehouse, airport: str) -> str:
    scores = warehouse.read(tables.TAXI_SCORES, airport).filter(direction="all")
    errors = dict(scores.select("method", "mae_s").rows())
    if not errors.keys() >= {"model", "HA"} or scores["flights"][0] < FEWEST_FLIGHTS:
        return f"No taxi-time model has been tested yet on {FEWEST_FLIGHTS} flights or more."
    return (
        f"The last model to be trained was tested on {scores['flights'][0]:,} later flights, and "
        f"missed their taxi times by {errors['model']:.0f} s on average. The historical average "
        f"missed by {errors['HA']:.0f} s."
    )


def training_charts(warehouse: Warehouse, airport: str) -> Iterator[Chart]:
    flights = _scored(warehouse.read(tables.TAXI_TEST_PREDICTIONS, airport))
    scores = warehouse.read(tables.TAXI_SCORES, airport).filter(direction="all").sort("mae_s")
    if flights.height < FEWEST_FLIGHTS or scores.is_empty():
        return
    caption = "The last model on its test flights, each predicted at its start."
    yield Chart("Predicted against actual", caption, partial(_draw_density, flights))
    errors = dict(scores.select("method", "mae_s").rows())
    draw = partial(bars, values=errors, label=ERROR, marked=["model"])
    legend = "; ".join(meaning for name, meaning in BASELINES.items() if name in errors)
    yield Chart("The model beside the baselines", f"The same flights. {legend}.", draw)


def taxi_blocks(home: Home, airport: str) -> Iterator[Block]:
    warehouse = Warehouse(home)
    yield from training_charts(warehouse, airport)
    held_out = _scored(warehouse.read(tables.TAXI_TEST_PREDICTIONS, airport))
    served, zone = (
        _scored(warehouse.read(tables.TAXI_PREDICTIONS, airport)),
        local_zone(home, airport),
    )
    if not served.is_empty():
        recent = served.filter(local_day(zone).rank("dense", descending=True) <= SERVED_DAYS)
        yield from _breakdown(recent, zone, "The champion, on the newest days that it served.")
        yield from _nights(served, zone)
    elif held_out.height >= FEWEST_FLIGHTS:
        yield from _breakdown(held_out, zone, "The last model, on its test flights.")


def _scored(flights: pl.DataFrame) -> pl.DataFrame:
    held = 100 * pl.col("taxi_s").is_between("low_s", "high_s")
    return flights.drop_nulls(["taxi_s", "predicted_s"]).with_columns(held=held)


def _error(column: str) -> pl.Expr:
    return (pl.col(column) - pl.col("taxi_s")).abs().mean()


def _breakdown(flights: pl.DataFrame, zone: str, whose: str) -> Iterator[Block]:
    errors = {
        name: _error(column)
        for name, column in METHODS.items()
        if column in flights and flights[column].count()
    }
    hour = (pl.col("start_time").dt.convert_time_zone(zone).dt.hour() + 0.5).alias(HOUR)
    enough = pl.len() >= min(FEWEST_IN_HOUR, flights.height / 24)
    shown = {name: pl.when(enough).then(error) for name, error in errors.items()}
    hourly = flights.group_by(hour).agg(**shown).unpivot(index=HOUR, value_name=ERROR)

    def draw(axes: Axes) -> None:
        lines(axes, hourly, HOUR, ERROR, by="variable")
        hours_of_day(axes)

    yield Chart("Error by hour", f"{whose} HA is the historical average.", draw)
    figures = {"Flights": pl.len(), **errors, "In range (%)": pl.mean("held")}
    parts = [
        rows.group_by(Direction="direction", Runway="runway").agg(**figures)
        for rows in (flights.with_columns(runway=pl.lit("all")), flights.drop_nulls("runway"))
    ]
    table = pl.concat(parts).sort("Direction", "Flights", descending=True, maintain_order=True)
    caption = f"{whose} Mean absolute error in seconds; the ranges should hold 80%."
    yield Listing("By direction and runway", caption, table, most_rows=16)


def _nights(flights: pl.DataFrame, zone: str) -> Iterator[Chart]:
    daily = (
        flights.group_by("direction", local_day(zone).alias(DAY))
        .agg(_error("predicted_s").alias(ERROR), pl.mean("held").alias(HELD))
        .sort("direction")
    )

    def draw_coverage(axes: Axes) -> None:
        lines(axes, daily, DAY, HELD, by="direction")
        axes.axhline(80, color=GREY, linestyle="--", linewidth=1)
        axes.set_ylim(min(50, daily[HELD].to_numpy().min() - 5), 100)

    caption = "Each day is scored by the last champion whose data ended before it."
    draw_error = partial(lines, rows=daily, x=DAY, y=ERROR, by="direction")
    yield Chart("Error night by night", caption, draw_error)
    yield Chart("Coverage of the ranges", "The same days; 80% is the aim.", draw_coverage)


def _draw_density(flights: pl.DataFrame, axes: Axes) -> None:
    actual, predicted = (flights[name].to_numpy() / 60 for name in ("taxi_s", "predicted_s"))
    top = np.ceil(np.quantile([*actual, *predicted], 0.995))
    edges = np.arange(-0.5, top + 1)  # logs in whole minutes fall in the middle of a bin
    *_, mesh = axes.hist2d(actual, predicted, [edges, edges], cmap="viridis_r", norm=LogNorm(1))
    mesh.set_rasterized(True)
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel="Actual taxi time (min)", ylabel="Predicted (min)")
    axes.figure.colorbar(mesh, label="Flights", format="{x:.0f}")
