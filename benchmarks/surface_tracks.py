"""Movements found in real ground tracks, how well their routes fit, and the time for a hub's day.

python -m benchmarks.surface_tracks [FOLDER for pictures of every track with its route]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from airops_pipeline.arrays import Floats
from airops_pipeline.home import Home
from airops_pipeline.ingest import recipes as ingest
from airops_pipeline.ingest.deliveries.inbox import receive
from airops_pipeline.surface import recipes as surface
from airops_pipeline.surface.geometry import norm
from airops_pipeline.surface.layouts.files import airport_layout
from airops_pipeline.surface.movements.finding import near_airport
from airops_pipeline.surface.network import Network
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import TRACKS
from airops_pipeline.warehouse.tables.surface import MOVEMENTS
from benchmarks.common import print_table, shared

SAMPLES = {"LFPO": "paris", "LEBL": "barcelona", "LSZH": "zurich"}
HUB_MOVEMENTS = 1500
MOVING_M_S = 1.0
ON_ROUTE_M = 30.0


def make_home(root: Path, airport: str) -> Home:
    """A home with an airport's real layout and an empty inbox."""
    (root / "inbox" / "tracks").mkdir(parents=True)
    layout = shared(f"data/{SAMPLES[airport]}/{airport}.overpass.json")
    (root / "airops.toml").write_text(f"[airports.{airport}]\nlayout = '{layout}'\n")
    return Home(root).open()


def take_in(home: Home) -> None:
    receive(home)
    refresh(Warehouse(home), ingest.tracks(home))


def find(home: Home, airport: str) -> None:
    refresh(Warehouse(home), surface.movements(home, airport))


def sample_home(root: Path, airport: str) -> Home:
    """A home in which an airport's recording has been turned into movements."""
    home = make_home(root, airport)
    [recording] = shared(f"data/{SAMPLES[airport]}").glob("tracks.*")
    (home.inbox / "tracks" / recording.name).write_bytes(recording.read_bytes())
    take_in(home)
    find(home, airport)
    return home


def moving_positions(tracks: pl.DataFrame, movement: dict, network: Network) -> Floats:
    """The movement's positions as ingested, with none of the smoothing that matching does."""
    own = tracks.filter(
        pl.col("icao24") == movement["icao24"],
        pl.col("timestamp").is_between(movement["start_time"], movement["end_time"]),
    ).sort("timestamp")
    points = network.plane.project(own.select("longitude", "latitude").to_numpy())
    seconds = np.diff(own["timestamp"].dt.epoch("ms").to_numpy()) / 1000
    return points[1:][norm(np.diff(points, axis=0)) > MOVING_M_S * seconds]


def quality(home: Home, airport: str) -> dict[str, float]:
    """Counts of movements, and how their routes fit."""
    network, warehouse = Network(airport_layout(home, airport)), Warehouse(home)
    movements, tracks = warehouse.read(MOVEMENTS), warehouse.read(TRACKS)
    apart_m, connected = [], 0
    for movement in movements.iter_rows(named=True):
        links = network.shapes[movement["links"] or []]
        positions = shapely.points(moving_positions(tracks, movement, network))
        apart_m.append(shapely.distance(positions, shapely.multilinestrings(links)))
        connected += len(links) > 0 and bool(shapely.intersects(links[:-1], links[1:]).all())
    return {
        "Departures": movements.filter(direction="departure").height,
        "Arrivals": movements.filter(direction="arrival").height,
        "Seen whole": movements["taxi_s"].count(),
        "With a stand": movements["stand"].count(),
        "Connected routes": connected,
        "Positions within 30 m (%)": round(100 * np.mean(np.concatenate(apart_m) <= ON_ROUTE_M), 1),
    }


def draw(home: Home, airport: str, folder: Path) -> None:
    """One panel for each movement: the route in blue, the positions in black."""
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    network, warehouse = Network(airport_layout(home, airport)), Warehouse(home)
    movements, tracks = warehouse.read(MOVEMENTS), warehouse.read(TRACKS)
    lines = [shapely.get_coordinates(shape) for shape in network.shapes]
    rows = -(-movements.height // 6)
    figure = Figure(figsize=(24, 3.5 * rows), layout="tight")
    for number, movement in enumerate(movements.iter_rows(named=True), 1):
        axes = figure.add_subplot(rows, 6, number, aspect=1)
        axes.add_collection(LineCollection(lines, colors="0.8", lw=0.5), autolim=False)
        route = [lines[link] for link in movement["links"] or []]
        axes.add_collection(LineCollection(route, colors="skyblue", lw=4))
        axes.plot(*moving_positions(tracks, movement, network).T, "k.", ms=1.5)
        title = "{callsign} {direction} {runway}, stand {stand}, {taxi_s} s".format(**movement)
        axes.set(title=title, xticks=[], yticks=[])
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{airport}.png", dpi=80)


def hub_day(sample: Home, airport: str, root: Path) -> dict[str, object]:
    """Repeat a recording's aircraft, under new addresses and at other times, to fill a day."""
    movements = Warehouse(sample).read(MOVEMENTS)
    near = near_airport(Network(airport_layout(sample, airport)))
    reports = Warehouse(sample).read(TRACKS, where=near).join(movements, on="icao24", how="semi")
    copies, rng = -(-HUB_MOVEMENTS // movements.height), np.random.default_rng(0)
    first = pl.col("timestamp").min()
    day = pl.concat(
        reports.drop("aircraft").with_columns(
            timestamp=pl.col("timestamp")
            - first
            + first.dt.truncate("1d")
            + timedelta(hours=hours),
            icao24=pl.format("a{}", (pl.col("icao24").rank("dense") + 100 * copy + 10_000)),
            # About 3 m, so that no two copies share their positions.
            latitude=pl.col("latitude") + rng.normal(0, 3e-5),
            longitude=pl.col("longitude") + rng.normal(0, 4e-5),
        )
        for copy, hours in enumerate(np.linspace(0, 20, copies).tolist())
    )
    home = make_home(root, airport)
    day.sort("timestamp").write_csv(home.inbox / "tracks" / "day.csv")
    ingest_s, find_s = seconds(lambda: take_in(home)), seconds(lambda: find(home, airport))
    return {
        "Airport": airport,
        "Reports": f"{day.height:,}",
        "Movements": f"{Warehouse(home).read(MOVEMENTS).height:,} of {copies * movements.height:,}",
        "Ingest (s)": f"{ingest_s:.1f}",
        "Movements and routes (s)": f"{find_s:.1f}",
        "Ratio": f"{find_s / ingest_s:.1f}",
    }


def seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        homes = {code: sample_home(Path(scratch, code), code) for code in SAMPLES}
        print_table([{"Airport": code} | quality(home, code) for code, home in homes.items()])
        for code, home in homes.items() if sys.argv[1:] else ():
            draw(home, code, Path(sys.argv[1]))
        hubs = ("LFPO", "LEBL")
        print_table([hub_day(homes[code], code, Path(scratch, f"hub-{code}")) for code in hubs])


if __name__ == "__main__":
    main()
