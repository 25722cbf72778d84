"""METARs and their weather codes, as the `metar` library reads them."""

import warnings
from textwrap import wrap

import polars as pl
from metar.Metar import Metar

SNOW = {"SN", "SG", "PL"}  # with snow grains and ice pellets, but not hail (GR, GS)
RAIN = {"RA", "DZ"}
UNTOLD = {"UP", "//"}  # precipitation of an unknown kind; a sensor that is out of order
FROM_THE_GROUND = ("BL", "DR")  # blowing and drifting
NEARBY = "VC"
NO_VISIBILITY = "////"  # the library takes it for 10 km
NO_DISCRIMINATOR = r"\b(AO1|PWINO)\b"  # in the remarks: the station cannot see what falls

DECODED = pl.Schema(
    {
        "day": pl.Int64,
        "hour": pl.Int64,
        "minute": pl.Int64,
        "temperature_c": pl.Float64,
        "dew_point_c": pl.Float64,
        "pressure_hpa": pl.Float64,
        "wind_kt": pl.Float64,
        "visibility_m": pl.Float64,
        "snow": pl.Boolean,
        "rain": pl.Boolean,
    }
)
# A year has 105,000 five-minute reports, all different. Their sections repeat, so a regular report
# is cut after its time, after its wind and before its temperature, and each section is read once.
SECTIONS = r"^(.*?\d{6}Z) (.*?(?:KT|MPS)(?: \d{3}V\d{3})?) (.*?) (M?\d\d/(?:M?\d\d)?(?: .*)?)$"
FORECAST_OR_REMARK = r"\b(RMK|TEMPO|BECMG|NOSIG)\b"
# The library tells groups by their place, so a section gets empty ones before it.
NO_WIND, NO_STATION = "/////KT", "XXXX"


def read_reports(reports: pl.Series) -> pl.DataFrame:
    """What each report says, as `DECODED`. What it does not say is null."""
    report = pl.first()
    sections = report.str.extract_groups(SECTIONS).struct
    stamp, wind, sky, rest = (sections.field(str(number)) for number in (1, 2, 3, 4))
    is_regular = ~pl.concat_str(wind, sky, separator=" ").str.contains(FORECAST_OR_REMARK)
    texts = reports.to_frame().select(
        stamp=pl.when(is_regular).then(stamp).otherwise(report),
        wind=pl.when(is_regular).then(pl.format(f"{NO_STATION} {{}}", wind)),
        sky=pl.when(is_regular).then(pl.format(f"{NO_STATION} {NO_WIND} {{}}", sky)),
        rest=pl.when(is_regular).then(pl.format(f"{NO_STATION} {NO_WIND} {{}}", rest)),
    )
    parts = [_read_distinct(text) for text in texts]
    decoded = pl.select(pl.coalesce(part[name] for part in parts) for name in DECODED)
    is_blind = reports.str.contains(NO_DISCRIMINATOR) & ~(decoded["snow"] | decoded["rain"])
    return decoded.with_columns(pl.when(~is_blind).then(pl.col("snow", "rain")).name.keep())


def read_codes(codes: pl.Series) -> pl.DataFrame:
    """`snow` and `rain` from a column of weather groups alone, such as `-SN BR`."""
    reports = f"{NO_STATION} {NO_WIND} " + codes.str.replace_all(r"[\s,;]+", " ")
    return _read_distinct(reports).select("snow", "rain")


def _read_distinct(texts: pl.Series) -> pl.DataFrame:
    distinct = texts.drop_nulls().unique().alias("text")
    with warnings.catch_warnings(action="ignore"):  # of each group that it passes over
        # A report holds no month. Any of 31 days will do.
        rows = [_values(Metar(text, month=1, year=2001, strict=False)) for text in distinct]
    known = pl.DataFrame(rows, DECODED, orient="row").with_columns(distinct)
    return texts.to_frame("text").join(known, "text", "left", maintain_order="left").drop("text")


def _values(report: Metar) -> tuple[object, ...]:
    time, pressure = report.time, report.press_sea_level or report.press
    has_visibility = report.vis is not None and NO_VISIBILITY not in report.code.split()
    return (
        *((time.day, time.hour, time.minute) if time else (None, None, None)),
        report.temp and report.temp.value("C"),
        report.dewpt and report.dewpt.value("C"),
        pressure and round(pressure.value("HPA"), 1),
        report.wind_speed and round(report.wind_speed.value("KT"), 2),
        round(report.vis.value("M")) if report.vis and has_visibility else None,
        *_snow_and_rain(report, has_visibility),
    )


def _snow_and_rain(report: Metar, has_visibility: bool) -> tuple[bool | None, bool | None]:
    """Weather groups follow the visibility. With neither, the report may just be cut short."""
    falling = {
        code
        for intensity, description, precipitation, *_ in report.weather
        if NEARBY not in (intensity or "") and description not in FROM_THE_GROUND
        for code in wrap(precipitation or "", 2)
    }
    snow, rain = bool(falling & SNOW), bool(falling & RAIN)
    if not (snow or rain) and (falling & UNTOLD or not (report.weather or has_visibility)):
        return None, None
    return snow, rain
