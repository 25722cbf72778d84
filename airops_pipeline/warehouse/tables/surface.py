"""Tables of the airport surface."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Table
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, FLIGHT_KEY

_FLIGHT_KEY_COLUMNS = {name: FLIGHT_COLUMNS[name] for name in FLIGHT_KEY}
_PLACE_COLUMNS = dict.fromkeys(("airport", "direction", "stand", "runway"), pl.String)

ROUTE_COLUMNS = pl.Schema(
    {"links": pl.List(pl.Int64), "distance_m": pl.Float64(), "route_source": pl.String()}
)

FLIGHTS = Table(
    "flights",
    "surface",
    "Every movement, from the logs and from ground tracks. `taxi_s` is null unless it is whole.",
    FLIGHT_COLUMNS
    | {
        "source": pl.String,  # log, tracks or both
        "partial": pl.Boolean,  # tracks saw only part of it, and the times are those of that part
        "movement_id": pl.String,  # in `movements`
    },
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
        "kind": pl.String,  # runway, taxiway, apron or stand
        "length_m": pl.Float64,
        "width_m": pl.Float64,
        "one_way": pl.Boolean,  # from the first point to the last
        "longitudes": pl.List(pl.Float64),
        "latitudes": pl.List(pl.Float64),
        "from_junction": pl.Int64,
        "to_junction": pl.Int64,
        "successors": pl.List(pl.Int64),  # the links that an aircraft may go on to
    },
    key=("airport", "link_id"),
)

LAYOUT_GAPS = Table(
    "layout_gaps",
    "surface",
    "Stands and runways of the flights that the layout lacks, and parts that cannot be reached.",
    {
        "airport": pl.String,
        "kind": pl.String,  # layout, runway, stand or links
        "name": pl.String,
        "problem": pl.String,
        "used_instead": pl.String,
        "flights": pl.Int64,
        "links": pl.List(pl.Int64),
    },
    key=("airport", "kind", "name", "problem"),
)

MOVEMENTS = Table(
    "movements",
    "surface",
    "Departures and arrivals seen in ground tracks, each with the route that it took.",
    _PLACE_COLUMNS
    | {
        "movement_id": pl.String,
        "icao24": pl.String,
        "callsign": pl.String,
        "start_time": TIME,
        "end_time": TIME,
        "taxi_s": pl.Float64,  # null for a partial movement
        "partial": pl.Boolean,
        "links": pl.List(pl.Int64),  # with the take-off or landing roll
        "distance_m": pl.Float64,  # without it
        "on_route_share": pl.Float64,  # of the moving positions, within 30 m of the route
    },
    key=("airport", "movement_id"),
)

TRACK_MATCHES = Table(
    "track_matches",
    "surface",
    "How many of each day's logged flights and tracked movements were found to be the same.",
    {
        "airport": pl.String,
        "day": pl.Date,
        "logged": pl.Int64,
        "tracked": pl.Int64,
        "logged_matched": pl.Int64,
        "tracked_matched": pl.Int64,
        "match_rate": pl.Float64,  # tracked_matched / tracked; null on a day with no log
    },
    key=("airport", "day"),
)

USUAL_ROUTES = Table(
    "usual_routes",
    "surface",
    "The route observed most often by the end of each day that saw the stand and runway in use.",
    _PLACE_COLUMNS
    | {"day": pl.Date, "links": pl.List(pl.Int64), "flights": pl.Int64, "share": pl.Float64},
    key=(*_PLACE_COLUMNS, "day"),
)

FLIGHT_ROUTES = Table(
    "flight_routes",
    "surface",
    "Each flight's links in order. The source is log, observed, usual or shortest; null if none.",
    _FLIGHT_KEY_COLUMNS | dict(ROUTE_COLUMNS),
    key=FLIGHT_KEY,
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

RUNWAY_THROUGHPUT = Table(
    "runway_throughput",
    "surface",
    "Take-offs and landings per runway in periods of 15 and of 60 minutes. Gaps have no rows.",
    {
        "airport": pl.String,
        "runway": pl.String,  # null where the log names none
        "period_minutes": pl.Int64,
        "period_start": TIME,
        "takeoffs": pl.Int64,
        "landings": pl.Int64,
    },
    key=("airport", "runway", "period_minutes", "period_start"),
)

TAXI_LOOKUP = Table(
    "taxi_lookup",
    "surface",
    "A-CDM's variable taxi times, EXOT and EXIT, for every stand and runway.",
    _PLACE_COLUMNS
    | {
        "measure": pl.String,  # EXOT or EXIT
        "minutes": pl.Int64,  # the value to load: the median, rounded
        "flights": pl.Int64,  # of this very stand and runway
        "basis": pl.String,  # the group that the figures come from
        "basis_flights": pl.Int64,
        "mean_minutes": pl.Float64,
        "p10_minutes": pl.Float64,
        "p50_minutes": pl.Float64,
        "p90_minutes": pl.Float64,
        "left_out": pl.Int64,  # its flights on blocked or excluded days
    },
    key=tuple(_PLACE_COLUMNS),
)

REFERENCE_TAXI_TIMES = Table(
    "reference_taxi_times",
    "surface",
    "EUROCONTROL's reference taxi time for each stand and runway in use in a month.",
    _PLACE_COLUMNS
    | {
        "month": pl.Date,  # the first day of a local month
        "reference_s": pl.Float64,
        "valid": pl.Boolean,  # by EUROCONTROL's rule, with no fallback
        "flights": pl.Int64,  # of this very stand and runway, in the 12 months
        "basis": pl.String,
        "basis_flights": pl.Int64,
        "left_out": pl.Int64,  # its flights on blocked or excluded days
    },
    key=(*_PLACE_COLUMNS, "month"),
)

ADDITIONAL_TAXI_TIMES = Table(
    "additional_taxi_times",
    "surface",
    "Each flight's taxi time less its reference time. Flights that the method omits are absent.",
    _FLIGHT_KEY_COLUMNS
    | {
        "stand": pl.String,
        "runway": pl.String,
        "taxi_s": pl.Float64,
        "reference_s": pl.Float64,
        "additional_s": pl.Float64,
        "valid": pl.Boolean,
        "basis": pl.String,
        "day": pl.Date,  # local, as is the month
        "month": pl.Date,
    },
    key=FLIGHT_KEY,
)

ADDITIONAL_TAXI_MONTHS = Table(
    "additional_taxi_months",
    "surface",
    "EUROCONTROL's indicator by month: mean additional taxi time, and the flights that it covers.",
    {
        "airport": pl.String,
        "month": pl.Date,  # the first day of a local month
        "direction": pl.String,
        "flights": pl.Int64,
        "coverage": pl.Float64,  # the share with a valid reference
        "additional_s": pl.Float64,  # over those
        "coverage_with_fallback": pl.Float64,
        "additional_with_fallback_s": pl.Float64,
        "left_out": pl.Int64,  # flights besides, on blocked or excluded days
    },
    key=("airport", "month", "direction"),
)
