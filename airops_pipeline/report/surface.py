"""The report on an airport's traffic: where it taxis, when, and where it loses time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Self

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from airops_pipeline.home import Home
from airops_pipeline.report.blocks import Block, FlowMap, Listing
from airops_pipeline.report.charts import Chart, hours_of_day, lines
from airops_pipeline.surface.days import BarredDays, local_day
from airops_pipeline.surface.flows import SLOT
from airops_pipeline.surface.geometry import Plane
from airops_pipeline.surface.indicators import PLACE
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables import surface as tables

RECENT_DAYS = 30
FEWEST_FLIGHTS = 20  # for a mean to be worth showing
ROUTE_SOURCES = {
    "log": "from the log",
    "observed": "observed in ground tracks",
    "usual": "assumed to be the usual one",
    "shortest": "assumed to be the shortest path",
    None: "unknown, and so not drawn",
}
HOUR = "Local time (h)"
SLOT_START = pl.col("slot_end") - SLOT


@dataclass(frozen=True)
class _Period:
    """The newest days of an airport that have sound flights, and what is left out among them."""

    barred: BarredDays
    utc_days: list[date]
    flights: pl.DataFrame  # their times, their local `day`, and whether they are `left_out`

    @classmethod
    def of(cls, home: Home, airport: str) -> Self:
        warehouse, barred = Warehouse(home), BarredDays.of(home, airport)
        stored = list(warehouse.digests(tables.FLIGHTS, airport))
        sound = sorted(set(stored) - barred.utc_days)
        first = sound[-RECENT_DAYS] if len(sound) > RECENT_DAYS else date.min
        days = [day for day in stored if day >= first]
        flights = warehouse.read(tables.FLIGHTS, airport, days, columns=["start_time", "end_time"])
        flights = flights.with_columns(day=local_day(barred.zone), left_out=barred.hold())
        return cls(barred, days, flights.sort("start_time"))

    @property
    def days(self) -> list[date]:
        """The local days with a flight that counts."""
        return sorted(self.flights.filter(~pl.col("left_out"))["day"].unique())

    def sound_slots(self, flow: pl.DataFrame) -> pl.DataFrame:
        """Not those of barred days, nor the next ones in which their flights still taxi."""
        left_out = self.flights.filter("left_out").select(
            "start_time", until=pl.col("end_time").cum_max().forward_fill()
        )
        slots = flow.sort("slot_end").join_asof(left_out, left_on="slot_end", right_on="start_time")
        is_touched = (pl.col("until") >= SLOT_START).fill_null(False)
        return slots.filter(~self.barred.hold(SLOT_START), ~is_touched).select(flow.columns)


def surface_blocks(home: Home, airport: str) -> Iterator[Block]:
    warehouse, period = Warehouse(home), _Period.of(home, airport)
    if days := period.days:
        yield from _flows(warehouse, airport, period)
        additional = warehouse.read(
            tables.ADDITIONAL_TAXI_TIMES,
            airport,
            {day.replace(day=1) for day in days},
            columns=[*PLACE, "start_time", "additional_s", "valid"],
            where=pl.col("start_time").dt.date() >= period.utc_days[0],
        )
        if additional["additional_s"].count():
            yield from _additional_time(additional.drop_nulls("additional_s"), period.barred.zone)
    if period.flights["left_out"].any():
        yield _left_out(period)


def _left_out(period: _Period) -> Listing:
    is_excluded = pl.col("Day").is_in(period.barred.excluded)
    days = (
        period.flights.group_by(Day="day")
        .agg(pl.sum("left_out").alias("Left out"), Of=pl.len())
        .filter(pl.col("Left out") > 0)
        .with_columns(
            Why=pl.when(is_excluded).then(pl.lit("excluded")).otherwise(pl.lit("blocked"))
        )
    )
    caption = (
        f"{days['Left out'].sum():,} flights of blocked or excluded days are in none of these "
        "figures. Days are local."
    )
    return Listing("Flights left out", caption, days.sort("Day", descending=True))


def _flows(warehouse: Warehouse, airport: str, period: _Period) -> Iterator[Block]:
    local = SLOT_START.dt.convert_time_zone(period.barred.zone)
    airport_flow, link_flow = (
        period.sound_slots(warehouse.read(table, airport, period.utc_days)).with_columns(
            hour=local.dt.hour()
        )
        for table in (tables.AIRPORT_FLOW, tables.LINK_FLOW)
    )
    links = warehouse.read(tables.TAXI_LINKS, airport)
    if links.height and link_flow.height:
        routes = warehouse.read(
            tables.FLIGHT_ROUTES, airport, period.utc_days, where=~period.barred.hold()
        )
        yield _flow_map(links, link_flow, airport_flow, routes["route_source"])

    def draw(axes: Axes) -> None:
        hour = local.dt.hour() + local.dt.minute() // 15 / 4
        flow = pl.col("flow")
        spread = airport_flow.group_by(at=hour).agg(
            low=flow.quantile(0.1), mean=flow.mean(), high=flow.quantile(0.9)
        )
        at, low, mean, high = spread.sort("at").to_numpy().T
        axes.fill_between(at, low, high, alpha=0.2, linewidth=0)
        axes.plot(at, mean)
        axes.set(xlabel=HOUR, ylabel="Aircraft taxiing in a 5-minute slot", ylim=(0, None))
        hours_of_day(axes)

    if not airport_flow.is_empty():
        span = f"{period.days[0]} to {period.days[-1]}"
        caption = f"The mean, and the band that holds 8 days in 10; {span}."
        yield Chart("Flow over the day", caption, draw)


def _additional_time(flights: pl.DataFrame, zone: str) -> Iterator[Block]:
    minutes = (pl.mean("additional_s") / 60).alias("Additional time (min)")
    hour = (pl.col("start_time").dt.convert_time_zone(zone).dt.hour() + 0.5).alias(HOUR)

    def draw(axes: Axes) -> None:
        hourly = flights.group_by("direction", hour).agg(minutes).sort("direction")
        lines(axes, hourly, HOUR, "Additional time (min)", by="direction")
        hours_of_day(axes)

    valid = flights["valid"].sum() / flights.height
    caption = (
        f"Mean taxi time beyond EUROCONTROL's reference time. {valid:.0%} of flights have a valid "
        "reference of their own stand and runway; any others use a coarser group's."
    )
    yield Chart("Additional taxi time over the day", caption, draw)
    for place in ("stand", "runway"):
        ranked = (
            flights.drop_nulls(place)
            .group_by(pl.col(place).alias(place.title()), Direction="direction")
            .agg(pl.len().alias("Flights"), minutes)
            .filter(pl.col("Flights") >= FEWEST_FLIGHTS)
            .sort("Additional time (min)", place.title(), descending=True)
        )
        if not ranked.is_empty():
            caption = f"By mean additional taxi time, of those with {FEWEST_FLIGHTS}+ flights."
            yield Listing(f"The worst {place}s", caption, ranked, most_rows=8)


def _flow_map(
    links: pl.DataFrame, link_flow: pl.DataFrame, airport_flow: pl.DataFrame, sources: pl.Series
) -> FlowMap:
    positions = links.select(pl.col("longitudes", "latitudes").explode()).to_numpy()
    east, north = Plane(*positions[0]).project(positions).T
    x, y = (np.round(metres - metres.min()).astype(int) for metres in (east, -north))
    ends = np.cumsum(links["latitudes"].list.len().to_numpy())[:-1]
    points = [" ".join(map(str, line.ravel())) for line in np.split(np.stack([x, y], 1), ends)]

    flows = np.zeros((24, links.height))
    at = link_flow["hour"].to_numpy(), link_flow["link_id"].to_numpy()
    np.add.at(flows, at, link_flow["flow"].to_numpy())
    flows /= np.maximum(np.bincount(airport_flow["hour"], minlength=24), 1)[:, None]

    shares = sources.value_counts(sort=True, normalize=True).rows()
    routes = "; ".join(f"{share:.0%} {ROUTE_SOURCES[source]}" for source, share in shares)
    return FlowMap(
        "Flow on the taxiways",
        f"Aircraft taxiing in a 5-minute slot whose route holds the link. Routes: {routes}.",
        width=int(x.max()),
        height=int(y.max()),
        runways=[
            line for line, kind in zip(points, links["kind"], strict=True) if kind == "runway"
        ],
        links=list(zip(links["name"].fill_null(""), points, strict=True)),
        flows=flows.round(2).tolist(),
        palette=[to_hex(c) for c in mpl.colormaps["viridis_r"](np.linspace(0.08, 1, 16))],
        busiest_hour=int(flows.sum(1).argmax()),
    )
