"""Position reports, each with a reason if it is bad."""

import polars as pl

from airops_pipeline.ingest.rows.moments import moments
from airops_pipeline.ingest.values import clocks, scalars
from airops_pipeline.ingest.values.cells import Cells

TRACK_NUMBERS = ("latitude", "longitude", "altitude", "groundspeed", "track", "vertical_rate")
NO_POSITION = "the report has no position"


def check_tracks(cells: Cells) -> pl.DataFrame:
    timestamp = clocks.by_file_order(moments(cells, "timestamp"), distinct=False)
    icao24, callsign = cells.texts("icao24", scalars.address), cells.texts("callsign")
    if icao24.null_count():
        cells.reject(icao24.is_null() & callsign.is_null(), "icao24 and callsign are both empty")
    # 4e1234 shown as 4.00E+1234: several aircraft may now share it.
    cells.reject(icao24.str.contains("e+", literal=True), "icao24 has been turned into a number")
    numbers = cells.numbers(TRACK_NUMBERS)
    latitude, longitude = numbers["latitude"], numbers["longitude"]
    cells.reject(latitude.is_null() | longitude.is_null(), NO_POSITION)
    is_on_earth = latitude.is_between(-90, 90) & longitude.is_between(-180, 360)
    cells.reject(~is_on_earth, "the position is not in degrees")
    numbers["longitude"] = (longitude - 360).zip_with(longitude > 180, longitude)
    identity = {"timestamp": timestamp, "icao24": icao24, "callsign": callsign}
    return pl.DataFrame({**identity, **numbers, "onground": cells.flags("onground")})
