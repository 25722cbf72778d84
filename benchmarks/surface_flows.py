"""Routes and flows of Beijing's February, beside a plain count in Python that must agree.

python -m benchmarks.surface_flows
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest import recipes as ingest
from airops_pipeline.ingest.deliveries.inbox import receive
from airops_pipeline.surface import recipes as surface
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables import surface as tables
from benchmarks.common import print_table, shared

AIRPORT = "ZBAA"
SLOT_S = 300
STEPS = (
    surface.taxi_links,
    surface.flights,
    surface.flight_routes,
    surface.flows,
    surface.taxi_lookup,
    surface.additional_taxi_times,
    surface.layout_gaps,
)


def beijing(root: Path, file: str) -> tuple[Warehouse, dict[str, float]]:
    """A home with one of the Beijing logs and its surface tables, and the seconds of each step."""
    data, inbox = shared("data/beijing"), root / "inbox" / "flights" / AIRPORT
    inbox.mkdir(parents=True)
    (inbox / file).write_bytes((data / file).read_bytes())
    (root / "airops.toml").write_text(
        f"[airports.{AIRPORT}]\nlayout = '{data / 'apt.dat'}'\n"
        f"stand_groups = '{data / 'stand_groups.csv'}'\n"
    )
    warehouse, seconds = Warehouse(Home(root).open()), {}
    receive(warehouse.home)
    refresh(warehouse, ingest.flight_log(warehouse.home, AIRPORT))
    for step in STEPS:
        began = time.perf_counter()
        refresh(warehouse, step(warehouse.home, AIRPORT))
        seconds[step.__name__] = time.perf_counter() - began
    return warehouse, seconds


def plain_count(warehouse: Warehouse) -> tuple[Counter, Counter]:
    """AF by slot, and TF by slot and link, counted flight by flight."""
    routes = warehouse.read(tables.FLIGHT_ROUTES)
    flights = warehouse.read(tables.FLIGHTS).join(routes, on=tables.FLIGHTS.key)
    airport, links = Counter(), Counter()
    times = pl.col("start_time", "end_time").dt.epoch("s")
    for start, end, route in flights.select(times, "links").iter_rows():
        for slot_end in range(start - start % SLOT_S + SLOT_S, end + SLOT_S + 1, SLOT_S):
            airport[slot_end] += 1
            links.update((slot_end, link) for link in set(route or ()))
    return airport, links


def stored_counts(warehouse: Warehouse) -> tuple[Counter, Counter]:
    """The tables, in the form of `plain_count`."""
    slot_end = pl.col("slot_end").dt.epoch("s")
    airport = warehouse.read(tables.AIRPORT_FLOW).select(slot_end, "flow")
    links = warehouse.read(tables.LINK_FLOW).select(slot_end, "link_id", "flow")
    by_link = {(end, link): flow for end, link, flow in links.iter_rows()}
    return Counter(dict(airport.iter_rows())), Counter(by_link)


def measure(root: Path, file: str) -> dict[str, object]:
    warehouse, seconds = beijing(root, file)
    began = time.perf_counter()
    expected = plain_count(warehouse)
    plain_s = time.perf_counter() - began
    routes = warehouse.read(tables.FLIGHT_ROUTES)
    return {
        "Log": file,
        "Flights": f"{routes.height:,}",
        "Routed": f"{routes['links'].is_not_null().mean():.1%}",
        "Valid reference": f"{warehouse.read(tables.ADDITIONAL_TAXI_TIMES)['valid'].mean():.0%}",
        "Flows equal": "yes" if stored_counts(warehouse) == expected else "NO",
        "Flows, written (s)": f"{seconds['flows']:.2f}",
        "Plain count (s)": f"{plain_s:.2f}",
        "All surface tables (s)": f"{sum(seconds.values()):.2f}",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = ("flights_february.csv", "flights_march_april.csv")
        print_table([measure(Path(scratch, file), file) for file in files])


if __name__ == "__main__":
    main()
