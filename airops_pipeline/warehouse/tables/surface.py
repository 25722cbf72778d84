"""Tables of the airport surface."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Table
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, FLIGHT_KEY

FLIGHTS = Table(
    "flights",
    "surface",
    "Every movement, from the logs and from ground tracks. `taxi_s` is null unless it is whole.",
    FLIGHT_COLUMNS,
    key=FLIGHT_KEY,
)

IMPLAUSIBLE_FLIGHTS = Table(
    "implausible_flights",
    "surface",
    "Flights that last no time or too long. They count only as traffic for the taxi model.",
    FLIGHT_COLUMNS,
    key=FLIGHT_KEY,
)

TAXI_LINKS = Table(
    "taxi_links",
    "surface",
    "The taxiway network, from junction to junction.",
    {
        "airport": pl.String,
        "link_id": pl.Int64,
        "name": pl.String,
        "kind": pl.String,
        "length_m": pl.Float64,
        "width_m": pl.Float64,
        "one_way": pl.Boolean,
        "longitudes": pl.List(pl.Float64),
        "latitudes": pl.List(pl.Float64),
    },
    key=("airport", "link_id"),
)

AIRPORT_FLOW = Table(
    "airport_flow",
    "surface",
    "AF: aircraft taxiing in each 5-minute slot. Gaps in the data have no rows.",
    {"airport": pl.String, "slot_end": TIME, "flow": pl.Int64},
    key=("airport", "slot_end"),
)

LINK_FLOW = Table(
    "link_flow",
    "surface",
    "TF: aircraft taxiing in each 5-minute slot whose route holds the link. Zeros are left out.",
    {"airport": pl.String, "slot_end": TIME, "link_id": pl.Int64, "flow": pl.Int64},
    key=("airport", "slot_end", "link_id"),
)
