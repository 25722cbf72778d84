from itertools import pairwise

import polars as pl
import pytest

from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables import surface as tables
from benchmarks import surface_flows, surface_tracks

pytestmark = pytest.mark.usefixtures("shared")


def test_beijing_flights_are_routed_off_the_runways_and_counted_exactly(tmp_path):
    warehouse, _ = surface_flows.beijing(tmp_path, "flights_february.csv")
    routes, links = warehouse.read(tables.FLIGHT_ROUTES), warehouse.read(tables.TAXI_LINKS)
    assert (routes.height, links.height) == (32_432, pytest.approx(950, abs=20))
    assert routes["links"].is_not_null().mean() > 0.95
    successors = links["successors"].to_list()
    for route in routes["links"].drop_nulls().unique().to_list():
        assert all(b in successors[a] for a, b in pairwise(route))
        assert "runway" not in links["kind"][route]
    assert surface_flows.stored_counts(warehouse) == surface_flows.plain_count(warehouse)


@pytest.mark.parametrize(("airport", "departures", "arrivals"), [("LFPO", 30, 23), ("LEBL", 5, 17)])
def test_real_tracks_give_the_counted_movements_on_fitting_routes(
    tmp_path, airport, departures, arrivals
):
    home = surface_tracks.sample_home(tmp_path, airport)
    found = surface_tracks.quality(home, airport)
    assert found["Departures"] >= 0.9 * departures
    assert found["Arrivals"] >= 0.9 * arrivals
    assert found["Connected routes"] == found["Departures"] + found["Arrivals"]
    assert found["Positions within 30 m (%)"] >= 95
    is_airline = pl.col("callsign").str.contains(r"^[A-Z]{3}\d").fill_null(False)
    assert Warehouse(home).read(tables.MOVEMENTS).filter(~is_airline).is_empty()
