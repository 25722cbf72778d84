"""Tables of the sectors and their traffic."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Table

FACTOR_COLUMNS = {
    "aircraft": pl.Int64,
    "aircraft_squared": pl.Int64,
    "climbing": pl.Int64,
    "descending": pl.Int64,
    "speed_variance": pl.Float64,
    "speed_variation": pl.Float64,
    "vertical_speed": pl.Float64,
    "density": pl.Float64,
    "horizontal_proximity": pl.Float64,
    "vertical_proximity": pl.Float64,
    "nearest_vertical_proximity": pl.Float64,
    "track_disorder": pl.Float64,
    "speed_disorder": pl.Float64,
    "divergence": pl.Float64,
    "convergence": pl.Float64,
    "divergence_sensitivity": pl.Float64,
    "convergence_sensitivity": pl.Float64,
    "divergence_insensitivity": pl.Float64,
    "convergence_insensitivity": pl.Float64,
    "crossing_pairs": pl.Int64,
    "mixed_phase_pairs": pl.Int64,
    "converging_separated": pl.Float64,
    "converging_same_level": pl.Float64,
    "inflow_5min": pl.Int64,
}
FACTORS = tuple(FACTOR_COLUMNS)

COMPLEXITY_FACTORS = Table(
    "complexity_factors",
    "airspace",
    "The 24 complexity factors of each sector, for each minute in which it was seen.",
    {"sector": pl.String, "minute": TIME} | FACTOR_COLUMNS,
    key=("sector", "minute"),
)

SECTOR_COVERAGE = Table(
    "sector_coverage",
    "airspace",
    "How many minutes of each day a sector was seen, and the aircraft over it at any level.",
    {
        "sector": pl.String,
        "day": pl.Date,
        "seen_minutes": pl.Int64,
        "aircraft_over": pl.Int64,
        "aircraft_without_altitude": pl.Int64,  # they are in no other count
        "aircraft_if_swapped": pl.Int64,  # over it, were its latitudes and longitudes swapped
    },
    key=("sector", "day"),
)

VISIT_COLUMNS = {
    "sector": pl.String,
    "aircraft": pl.String,
    "callsign": pl.String,
    "entry_time": TIME,  # where the path crosses in, or begins
    "exit_time": TIME,
}
VISIT_KEY = ("sector", "aircraft", "entry_time")

SECTOR_PASSAGES = Table(
    "sector_passages",
    "airspace",
    "Sector visits cut at midnight, so that each day is computed by itself.",
    VISIT_COLUMNS,
    key=VISIT_KEY,
)

SECTOR_VISITS = Table(
    "sector_visits",
    "airspace",
    "Each stay of an aircraft in a sector. An exit of under five minutes does not end it.",
    VISIT_COLUMNS | {"duration_s": pl.Float64},
    key=VISIT_KEY,
)

SECTOR_ENTRIES = Table(
    "sector_entries",
    "airspace",
    "Visits that begin in the hour from `hour_start`, every 20 minutes.",
    {
        "sector": pl.String,
        "hour_start": TIME,
        "entries": pl.Int64,  # null unless all 60 minutes were observed
        "observed_minutes": pl.Int64,
        "visits_seen": pl.Int64,  # with the aircraft already inside when a recording starts
    },
    key=("sector", "hour_start"),
)

SECTOR_OCCUPANCY = Table(
    "sector_occupancy",
    "airspace",
    "Visits under way at any time in the 60 s up to and including `minute`.",
    {"sector": pl.String, "minute": TIME, "occupancy": pl.Int64},
    key=("sector", "minute"),
)

SECTOR_OVERLOADS = Table(
    "sector_overloads",
    "airspace",
    "Unbroken runs of minutes with occupancy above a sector's peak or sustained threshold.",
    {
        "sector": pl.String,
        "kind": pl.String,  # peak or sustained
        "first_minute": TIME,
        "last_minute": TIME,
        "minutes": pl.Int64,
        "threshold": pl.Int64,
        "max_occupancy": pl.Int64,
    },
    key=("sector", "kind", "first_minute"),
)
