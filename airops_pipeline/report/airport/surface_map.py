"""The airport's map: where the traffic went, and where the model sees it held up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from airops_pipeline.report.airport.view import NOT_TRAINED, AirportView
from airops_pipeline.report.blocks import Absent, Block, Listing
from airops_pipeline.report.drawing.maps import WIDTHS_PX, Frame, Label, PlacedLabel, lay_out, path
from airops_pipeline.report.period import Period
from airops_pipeline.surface.flows import SLOT
from airops_pipeline.surface.geometry import Plane
from airops_pipeline.surface.stands import stand_key
from airops_pipeline.warehouse.tables import surface as tables
from airops_pipeline.warehouse.tables.ingest import FLIGHT_KEY
from airops_pipeline.warehouse.tables.taxi import LINK_DELAYS

MOST_DAYS = 31  # of a longer period, the newest
MARGIN_M = 330  # for the runways' labels
LOWEST = 0.5  # for a width of 1
BOTTLENECKS_MARKED = 8
ROUTE_SOURCES = {
    "log": "from the log",
    "observed": "observed in ground tracks",
    "usual": "assumed to be the usual one",
    "shortest": "assumed to be the shortest path",
    None: "unknown, and so not drawn",
}


@dataclass(frozen=True)
class SurfaceMap(Block):
    height: int
    grounds: dict[str, str]  # SVG paths by CSS class, from the bottom up
    links: Sequence[tuple[str, str]]  # those in use: the name and the SVG path
    flights: list[list[int]]  # on each of those: in the whole period, then in each hour of the day
    layouts: dict[int, list[PlacedLabel]]  # by width


def surface_map(view: AirportView, period: Period) -> Iterator[Block]:
    links = view.warehouse.read(tables.TAXI_LINKS, view.code)
    if links.is_empty():
        why = f"It needs a layout with taxiways. Name one under [airports.{view.code}]."
        yield Absent("The map", why)
        return
    period = period.newest(MOST_DAYS)
    flights = view.flights(period).filter(~pl.col("left_out") | pl.col("left_out").all())
    routes = view.starting(tables.FLIGHT_ROUTES, period).join(flights, FLIGHT_KEY, "semi")
    hour = pl.col("start_time").dt.convert_time_zone(view.zone).dt.hour().cast(int)
    passes = (
        routes.select("start_time", hour=hour, link_id="links")
        .explode("link_id")
        .filter(pl.col("link_id") < links.height)  # routes of an older layout, until a run ends
    )
    bottlenecks = _bottlenecks(view, period, passes).join(links["link_id", "name"], "link_id")
    bottlenecks = bottlenecks.sort("delay_s", "link_id", descending=True).with_row_index("rank", 1)

    shares = routes["route_source"].value_counts(sort=True, normalize=True).rows()
    sources = "; ".join(f"{share:.0%} {ROUTE_SOURCES[source]}" for source, share in shares)
    caption = (
        f"The flights over each link, {period}. The slider picks the hour of their start. North "
        f"is up; enlarge it for more stands. Routes: {sources or 'none yet'}."
    )
    marked = bottlenecks["link_id"].head(BOTTLENECKS_MARKED).to_list()
    yield _drawn(caption, links, passes, _places(view, flights["stand"]), marked)
    yield _bottleneck_listing(view, bottlenecks)


def _places(view: AirportView, stands_used: pl.Series) -> pl.DataFrame:
    """The runways, then the stands under their short names, the busiest first."""
    uses = {stand_key(name): n for name, n in stands_used.drop_nulls().value_counts().rows()}
    places = view.warehouse.read(tables.LAYOUT_PLACES, view.code)
    names = [stand_key(n) if kind == "stand" else n for kind, n in places["kind", "name"].rows()]
    return places.with_columns(
        name=pl.Series(names, dtype=pl.String),
        uses=pl.Series([uses.get(name, 0) for name in names], dtype=pl.Int64),
    ).sort("kind", "uses", "name", descending=[False, True, False])


def _drawn(
    caption: str, links: pl.DataFrame, passes: pl.DataFrame, places: pl.DataFrame, marked: list[int]
) -> SurfaceMap:
    positions = links.select(pl.col("longitudes", "latitudes").explode()).to_numpy()
    plane = Plane(*positions[0])
    metres, spots = plane.project(positions), plane.project(places["longitude", "latitude"])
    frame = Frame.around(np.concatenate([metres, spots]), MARGIN_M, LOWEST)
    ends = np.cumsum(links["latitudes"].list.len().to_numpy())[:-1]
    lines, spots = np.split(frame.put(metres), ends), frame.put(spots)
    paths = [path(line) for line in lines]

    flights = np.zeros((25, links.height), int)
    counts = passes.group_by("hour", "link_id").len()
    flights[counts["hour"].to_numpy() + 1, counts["link_id"].to_numpy()] = counts["len"]
    flights[0] = flights.sum(axis=0)
    used = np.argsort(flights[0], kind="stable")[(flights[0] == 0).sum() :]  # the busiest on top

    labels = [
        Label((name,), spot, kind, beside=kind == "runway")
        for (kind, name), spot in zip(places["kind", "name"].rows(), spots, strict=True)
    ]
    numbers = [
        Label((str(rank),), lines[link].mean(axis=0), "bottleneck", beside=True)
        for rank, link in enumerate(marked, 1)
    ]
    labels = sorted([*numbers, *labels], key=lambda label: label.style != "runway")
    is_runway, names = links["kind"] == "runway", links["name"].fill_null("Link").to_list()
    return SurfaceMap(
        "Traffic on the taxiways",
        caption,
        frame.height,
        grounds={
            "runways": "".join(paths[link] for link in is_runway.arg_true()),
            "taxiways": "".join(paths),
            "bottlenecks": "".join(paths[link] for link in marked),
        },
        links=[(names[link], paths[link]) for link in used],
        flights=flights[:, used].tolist(),
        layouts={width: lay_out(labels, frame, width) for width in WIDTHS_PX},
    )


def _bottlenecks(view: AirportView, period: Period, passes: pl.DataFrame) -> pl.DataFrame:
    """By link, the `delay_s` that the model charges to these `flights` for the traffic on it."""
    rates = view.warehouse.read(LINK_DELAYS, view.code)["link_id", "hour", "delay_per_aircraft_s"]
    days = period.utc_days(view.zone) if rates.height else []
    is_charged = pl.col("link_id").is_in(rates["link_id"].unique().to_list())
    flow = view.warehouse.read(tables.LINK_FLOW, view.code, days, where=is_charged)
    return (
        passes.join(rates, on=["link_id", "hour"])
        .with_columns(slot_end=pl.col("start_time").dt.truncate(SLOT))
        .join(flow, on=["link_id", "slot_end"], how="left")
        .group_by("link_id")
        .agg(flights=pl.len(), delay_s=(pl.col("flow") * pl.col("delay_per_aircraft_s")).sum())
        .filter(pl.col("delay_s") > 0)
    )


def _why_no_bottleneck(view: AirportView) -> str:
    if view.warehouse.read(LINK_DELAYS, view.code).height:
        return f"None of these flights met traffic on the bottlenecks of {view.last_trained}."
    if not view.is_trained:
        return NOT_TRAINED
    return (
        f"The training of {view.last_trained} found none: on its validation days, no single link's "
        "traffic explained delay beyond that of the queues. So the map shows where the traffic "
        "went, not where it was held up."
    )


def _bottleneck_listing(view: AirportView, bottlenecks: pl.DataFrame) -> Block:
    if bottlenecks.is_empty():
        return Absent("Bottlenecks", _why_no_bottleneck(view))
    table = bottlenecks.select(
        pl.col("rank").alias("Rank"),
        pl.col("name").alias("Taxiway"),
        pl.col("link_id").cast(pl.String).alias("Link"),
        pl.col("flights").alias("Flights"),
        (pl.col("delay_s") / 60).alias("Delay (min)"),
        (pl.col("delay_s") / pl.col("flights")).round().cast(int).alias("Each (s)"),
    )
    caption = (
        f"The delay that {view.last_trained} of the model charges to these flights for the traffic "
        f"on each link. Ranks up to {BOTTLENECKS_MARKED} are red on the map. A delay can land on a "
        "neighbouring link that the same flights use."
    )
    return Listing("Bottlenecks", caption, table, BOTTLENECKS_MARKED)
