"""Weather observations, each with a reason if it is bad."""

import polars as pl

from airops_pipeline.ingest.rows import metar
from airops_pipeline.ingest.rows.moments import moments
from airops_pipeline.ingest.rows.weather_ranges import POSSIBLE, measured
from airops_pipeline.ingest.values import clocks
from airops_pipeline.ingest.values.cells import Cells

FALLING = ("snow", "rain")


def check_weather(cells: Cells) -> pl.DataFrame:
    """Each quantity comes from its own column, or else from the row's METAR."""
    time = clocks.by_file_order(moments(cells, "time"), distinct=True)
    reported = _reported(cells)
    told = pl.DataFrame([cells.flags(name) for name in FALLING])
    falling = _first_known(told, metar.read_codes(cells.texts("weather_codes")), reported)
    numbers = _first_known(measured(cells, time, reported, falling["snow"]), reported)
    falling = _first_known(falling, _inferred(cells, numbers))
    if cells.has("metar"):
        time = _report_time(cells, time, reported)
    return pl.DataFrame([time.alias("time"), *numbers, *falling])


def _first_known(*frames: pl.DataFrame) -> pl.DataFrame:
    """The columns of the first frame, with their gaps filled from the others."""
    return pl.select(pl.coalesce(frame[name] for frame in frames) for name in frames[0].columns)


def _reported(cells: Cells) -> pl.DataFrame:
    """What each row's METAR says."""
    if not cells.has("metar"):
        return metar.DECODED.to_frame().clear(cells.frame.height)
    reports = cells.texts("metar").str.replace_all(r"\s+", " ").str.strip_chars_end("= ")
    reported = metar.read_reports(reports).with_columns(
        pl.when(pl.col(name).is_between(*bounds)).then(name) for name, bounds in POSSIBLE.items()
    )
    says_nothing = reported.select(pl.all_horizontal(pl.all().is_null())).to_series()
    cells.discard("metar", says_nothing & reports.is_not_null(), "metar is not a METAR")
    return reported


def _inferred(cells: Cells, numbers: pl.DataFrame) -> pl.DataFrame:
    """Where no code tells what falls, precipitation at or below freezing is taken for snow."""
    is_wet = cells.flags("precipitation")
    if cells.has("weather_codes"):  # an observation with no code then has nothing to report
        has_no_code = cells.texts("weather_codes").is_null()
        is_observed = pl.any_horizontal(pl.all().is_not_null())
        is_dry = numbers.select(pl.when(is_observed & has_no_code).then(False)).to_series()
        is_wet = is_wet.fill_null(is_dry)
    freezes = numbers["temperature_c"] <= 0
    falling = pl.DataFrame({"snow": is_wet & freezes, "rain": is_wet & ~freezes})
    return falling.select(pl.when(is_wet.is_not_null()).then(pl.all()).name.keep())


def _report_time(cells: Cells, time: pl.Series, reported: pl.DataFrame) -> pl.Series:
    """A METAR's own time is UTC, whatever zone the file's times are in.

    It holds for a row that is nothing but the report, or whose time is written as the report's.
    Another row may be a later measurement beside the latest report, and keeps its time.
    """
    row_time = pl.col("time")
    days = (row_time.dt.truncate("1d") + pl.duration(days=shift) for shift in (0, -1, 1))
    midnight = pl.coalesce(pl.when(day.dt.day() == pl.col("day")).then(day) for day in days)
    own = midnight + pl.duration(hours="hour", minutes="minute")
    written = row_time.dt.convert_time_zone(cells.style.zone).dt.replace_time_zone("UTC")
    is_only_report = not any(map(cells.has, [*POSSIBLE, *FALLING]))
    holds = pl.when((own == written) | is_only_report).then(own)
    return reported.with_columns(time=time).select(holds.fill_null(row_time)).to_series()
