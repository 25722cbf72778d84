"""The weather that is possible, and the weather to expect if a column is in our unit."""

import math

import polars as pl
from airportsdata import Airport

from airops_pipeline.airport_codes import known_airports
from airops_pipeline.ingest.rows.wind_units import wrong_wind_units
from airops_pipeline.ingest.rows.wrong_units import likely_units, without_column
from airops_pipeline.ingest.values.cells import Cells

# Wider than any weather on record at an airport: beyond lies a fault or a code like -999.
POSSIBLE = {
    "temperature_c": (-90, 60),
    "dew_point_c": (-100, 40),
    "pressure_hpa": (500, 1100),
    "wind_kt": (0, 250),
    "visibility_m": (0, 500_000),
}

# What a column's unit is judged by. Single values may well lie beyond these.
HOTTEST_C = 54  # the record at any airport
HOTTEST_WINTER_C = 30  # in the three months of winter, beyond WINTRY_LATITUDE
WINTRY_LATITUDE = 40
WARMEST_SNOW_C = 12
HIGHEST_DEW_POINT_C = 35
LOWEST_PRESSURE_HPA = 900  # at sea level
PRESSURE_SCALE_FT = 27_500  # the height over which pressure falls to 1/e
LOWEST_VISIBILITY_M = 50  # the first step in which it is reported
SENSORS_APART_C = 5  # two thermometers at one airport differ by less
TEMPERATURES = ("temperature_c", "dew_point_c")

_Bounds = tuple[pl.Series | float, pl.Series | float]


def measured(
    cells: Cells, time: pl.Series, reported: pl.DataFrame, snow: pl.Series
) -> pl.DataFrame:
    """The columns of numbers, without those in a wrong unit and without impossible values.

    `reported` is what each row's METAR says. A unit that a rule or a format states is believed.
    """
    numbers = cells.numbers(POSSIBLE)
    airport = known_airports().get(cells.style.airport or "")
    expected = _expected(airport, _hottest(airport, time, snow), numbers["temperature_c"], reported)
    unstated = [name for name in numbers if cells.has(name) and not cells.style.knows_unit(name)]
    wrong = {name: likely_units(cells, numbers[name], *expected[name]) for name in unstated}
    if "wind_kt" in unstated and not wrong["wind_kt"]:
        wrong["wind_kt"] = wrong_wind_units(cells, numbers["wind_kt"], reported["wind_kt"])
    if ["F"] in map(wrong.get, TEMPERATURES) and _share_a_unit(numbers):
        # One of the two may look right in Fahrenheit.
        wrong |= {name: ["F"] for name in TEMPERATURES if name in unstated}
    for name, (low, high) in POSSIBLE.items():
        values = numbers[name]
        if wrong.get(name):
            numbers[name] = without_column(cells, values, wrong[name])
        else:
            reason = f"{name} is outside {low} to {high}"
            numbers[name] = cells.without(values, ~values.is_between(low, high), reason)
    return pl.DataFrame(numbers)


def _share_a_unit(numbers: dict[str, pl.Series]) -> bool:
    """In one unit the dew point is at or below the temperature."""
    spread = (numbers["temperature_c"] - numbers["dew_point_c"]).drop_nulls()
    return 2 * (spread >= 0).sum() > len(spread)


def _hottest(airport: Airport | None, time: pl.Series, snow: pl.Series) -> pl.Series:
    latitude = airport["lat"] if airport else 0
    winter = [12, 1, 2] if latitude > 0 else [6, 7, 8]
    is_wintry = time.dt.month().is_in(winter) & (abs(latitude) >= WINTRY_LATITUDE)
    hottest = pl.when(snow).then(WARMEST_SNOW_C).when(is_wintry).then(HOTTEST_WINTER_C)
    return pl.select(hottest.otherwise(HOTTEST_C)).to_series()


def _expected(
    airport: Airport | None, hottest: pl.Series, temperature: pl.Series, reported: pl.DataFrame
) -> dict[str, _Bounds]:
    """For each quantity, the lowest and the highest value to expect in each row."""
    expected: dict[str, _Bounds] = dict(POSSIBLE)
    expected["visibility_m"] = LOWEST_VISIBILITY_M, POSSIBLE["visibility_m"][1]
    if airport:
        thinning = math.exp(-airport["elevation"] / PRESSURE_SCALE_FT)
        expected["pressure_hpa"] = LOWEST_PRESSURE_HPA * thinning, POSSIBLE["pressure_hpa"][1]
    dampest = pl.min_horizontal(hottest, temperature + SENSORS_APART_C, HIGHEST_DEW_POINT_C)
    for name, highest in zip(TEMPERATURES, (hottest, pl.select(dampest).to_series()), strict=True):
        low, high = reported[name] - SENSORS_APART_C, reported[name] + SENSORS_APART_C
        expected[name] = low.fill_null(POSSIBLE[name][0]), high.fill_null(highest)
    return expected
