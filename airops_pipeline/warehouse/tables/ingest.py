"""Tables read from the inbox."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Table

DELIVERIES = Table(
    "deliveries",
    "ingest",
    "Each version of each inbox file, and what became of it.",
    {
        "delivery": pl.Int64,  # null for a file that was refused unread
        "file": pl.String,  # relative to the inbox
        "kind": pl.String,  # flights, weather, tracks or ratings
        "airport": pl.String,
        "format": pl.String,
        "received_at": TIME,
        "rows": pl.Int64,  # those that were read, the rejected ones too
        "skipped_rows": pl.Int64,  # cancelled flights, other airports' rows, unrated minutes
        "note": pl.String,  # columns that were not used, and the like
        "problem": pl.String,  # null unless the file needs attention
        "in_inbox": pl.Boolean,  # false once the file has been overwritten or removed
    },
    key=("delivery", "file"),
)

REJECTED_ROWS = Table(
    "rejected_rows",
    "ingest",
    "Rows that were not used, each with its reason and as it came.",
    {
        "file": pl.String,
        "row": pl.Int64,  # as a spreadsheet numbers it; in JSON and Parquet, from 1
        "reason": pl.String,
        "record": pl.String,  # JSON
        "kind": pl.String,
        "airport": pl.String,
        "day": pl.Date,  # the UTC day that the row belongs to, where it can be told
        "delivery": pl.Int64,
    },
    key=("delivery", "file", "row", "reason"),
)

REJECTED_CELLS = Table(
    "rejected_cells",
    "ingest",
    "Optional cells that could not be used. Their rows stay, with those cells empty.",
    {
        "file": pl.String,
        "column": pl.String,
        "reason": pl.String,
        "cells": pl.Int64,
        "first_rows": pl.String,
        "example": pl.String,  # the first of them, as it came
        "delivery": pl.Int64,
    },
    key=("delivery", "file", "column", "reason"),
)

CORRECTED_ROWS = Table(
    "corrected_rows",
    "ingest",
    "Rows that a later delivery gives again with their times moved, or renamed.",
    {
        "delivery": pl.Int64,
        "member": pl.Int64,  # the place of its sheet or file within a workbook or archive, from 0
        "row": pl.Int64,
        "time": TIME,
        "shift_s": pl.Float64,  # the later delivery's times less these
        "corrected_by": pl.Int64,
    },
    key=("delivery", "member", "row", "time"),
)

DAILY_ROW_COUNTS = Table(
    "daily_row_counts",
    "ingest",
    "What became of each delivery's rows of a UTC day. Repeated rows are left out.",
    {
        "delivery": pl.Int64,
        "day": pl.Date,  # null for rows whose time cannot be read
        "outcome": pl.String,  # used, superseded, rejected or unusable
        "reason": pl.String,
        "rows": pl.Int64,
    },
    key=("delivery", "day", "outcome", "reason"),
)

FLIGHT_COLUMNS = {
    "airport": pl.String,
    "callsign": pl.String,
    "direction": pl.String,
    "stand": pl.String,
    "runway": pl.String,
    "start_time": TIME,
    "end_time": TIME,
    "taxi_s": pl.Float64,
    "route": pl.String,
    "aircraft_type": pl.String,
    "wake": pl.String,
    "airline": pl.String,
    "origin": pl.String,
    "destination": pl.String,
    "sid": pl.String,
    "scheduled_time": TIME,
    "target_time": TIME,
    "deiced": pl.Boolean,
    "estimated_s": pl.Float64,
}
FLIGHT_KEY = ("airport", "callsign", "direction", "start_time")

FLIGHT_LOG = Table(
    "flight_log",
    "ingest",
    "The logged flights of all deliveries, each once.",
    FLIGHT_COLUMNS | {"implausible": pl.Boolean},
    key=FLIGHT_KEY,
)

WEATHER = Table(
    "weather",
    "ingest",
    "Weather observations at each airport.",
    {
        "airport": pl.String,
        "time": TIME,
        "temperature_c": pl.Float64,
        "dew_point_c": pl.Float64,
        "pressure_hpa": pl.Float64,
        "wind_kt": pl.Float64,
        "visibility_m": pl.Float64,
        "snow": pl.Boolean,
        "rain": pl.Boolean,
    },
    key=("airport", "time"),
)

TRACKS = Table(
    "tracks",
    "ingest",
    "Cleaned position reports. Altitude is in ft, speed in kt and vertical rate in ft/min.",
    {
        "timestamp": TIME,
        "aircraft": pl.String,  # the address, or else the callsign
        "icao24": pl.String,
        "callsign": pl.String,
        "latitude": pl.Float64,
        "longitude": pl.Float64,
        "altitude": pl.Float64,
        "groundspeed": pl.Float64,
        "track": pl.Float64,
        "vertical_rate": pl.Float64,
        "onground": pl.Boolean,
    },
    key=("aircraft", "timestamp"),
)

RATINGS = Table(
    "ratings",
    "ingest",
    "Complexity ratings of a sector's minute, from 1 to 5.",
    {
        "sector": pl.String,
        "minute": TIME,
        "level": pl.Int64,
        "rater": pl.String,
        "trusted": pl.Boolean,
        "reviewed": pl.Boolean,  # it came back on a rating sheet
        "superseded": pl.Boolean,  # a later sheet's rating of the same minute replaces it
        "delivery": pl.Int64,  # its file, in `deliveries`
    },
    key=("sector", "minute", "rater", "reviewed", "level"),
)
