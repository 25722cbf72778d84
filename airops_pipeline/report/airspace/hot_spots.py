"""The episodes in which sectors were busiest, and their hardest minutes, on the radar."""

from datetime import datetime
from typing import Any

import polars as pl

from airops_pipeline.report.airspace.radar import Moment, Radar, radars
from airops_pipeline.report.airspace.traffic import IS_LEARNED, IS_MOSTLY_LEARNED
from airops_pipeline.report.airspace.view import AirspaceView, clock
from airops_pipeline.report.blocks import HREF, Absent, Block, Listing, counted
from airops_pipeline.report.period import HALF_HOUR, Period
from airops_pipeline.warehouse.tables.airspace import HOT_SPOTS, OPENING_SCHEME
from airops_pipeline.warehouse.tables.complexity import DRIVERS, LEVELS

WORST_PICTURED = 2  # of the whole airspace. A sector's day has a picture of each
CAUSES = {
    "entries": "over its hourly capacity",
    "peak": "over its peak threshold",
    "sustained": "over its sustained threshold",
    "busiest": "at its busiest",
}
CAUSE = pl.col("cause").str.replace_many(CAUSES)


def hot_spots(view: AirspaceView, period: Period) -> pl.DataFrame:
    """The fullest first, but those of a sector that was not `in_use` then come last."""
    opened = view.read(OPENING_SCHEME, period, ["sector", "period_start"]).with_columns(open=True)
    spots = (
        view.read(HOT_SPOTS, period)
        .with_columns(period_start=pl.col("peak_time").dt.truncate(HALF_HOUR))
        .join(opened, on=["sector", "period_start"], how="left")
        .with_columns(in_use=view.is_ranked() | pl.col("open").is_not_null())
    )
    order = "in_use", "peak_occupancy", "encounters", "start_time", "sector"
    return spots.sort(order, descending=True)


def hot_spot_listing(view: AirspaceView, spots: pl.DataFrame) -> Block:
    if spots.is_empty():
        return Absent("Hot spots", "No threshold was passed, and no busy stretch stood out.")
    hrefs = [
        view.href(Period.of_day(start.date()), sector)
        for sector, start in spots["sector", "start_time"].rows()
    ]
    table = spots.select(
        pl.col("sector").alias("Sector"),
        pl.col("start_time").alias("From (UTC)"),
        clock("end_time").alias("To"),
        CAUSE.alias("It was"),
        pl.col("peak_occupancy").alias("Most aircraft"),
        pl.col("flights").alias("Flights"),
        pl.col("encounters").alias("Converging pairs"),
        pl.when(~pl.col("in_use").all()).then("in_use").alias("In use"),
        pl.Series(HREF, hrefs),
    )
    caption = "The fullest first. A converging pair was on course to pass near each other."
    if not spots["in_use"].all():
        caption += " A merged sector is in use only while the opening scheme has it open."
    return Listing("Hot spots", caption, table, shown=6)


def hard_minutes(levels: pl.DataFrame) -> pl.DataFrame:
    """The hardest of each sector's half hours, so that they are not one situation many times."""
    expected = pl.sum_horizontal(level * pl.col(f"probability_{level}") for level in LEVELS)
    half_hour = pl.struct("sector", pl.col("minute").dt.truncate(HALF_HOUR))
    return (
        levels.filter(IS_LEARNED, IS_MOSTLY_LEARNED.over("sector"))
        .sort(expected, "minute", "sector", descending=True)
        .filter(half_hour.is_first_distinct())
    )


def hard_minute_listing(view: AirspaceView, period: Period, hardest: pl.DataFrame) -> Listing:
    hrefs = [view.href(period, *place) for place in hardest["sector", "minute"].rows()]
    table = hardest.select(
        pl.col("sector").alias("Sector"),
        clock("minute").alias("UTC"),
        pl.col("level").alias("Level"),
        pl.col("driver_1").str.replace_all("_", " ").alias("Main factor"),
        pl.Series(HREF, hrefs, pl.String),
    )
    versions = ", ".join(map(str, hardest["model_version"].unique().sort()))
    caption = f"The hardest of each sector's half hours, by version {versions} of the model."
    return Listing("The hardest minutes", caption, table)


def pictures(
    view: AirspaceView, spots: pl.DataFrame, hardest: pl.DataFrame, occupancy: pl.DataFrame
) -> list[Radar]:
    """The hot spots at their peaks, and the hardest minute; failing those, the fullest."""
    pictured = spots.sort("start_time") if view.sector else spots.filter("in_use")[:WORST_PICTURED]
    moments = [_at_its_peak(spot) for spot in pictured.with_columns(CAUSE).to_dicts()]
    moments += [_moment("The hardest minute", row) for row in hardest.head(1).to_dicts()]
    if not moments:
        busy = occupancy.filter(pl.col("occupancy") > 0, view.is_ranked() | bool(view.sector))
        fullest = busy.top_k(1, by=["occupancy", "minute", "sector"])
        moments = [_moment("The fullest minute", row) for row in fullest.to_dicts()]
    return radars(view, moments)


def chosen_picture(view: AirspaceView, minute: datetime, levels: pl.DataFrame) -> list[Radar]:
    rows = levels.filter(minute=minute).to_dicts() or [{"sector": view.sector, "minute": minute}]
    return radars(view, [_moment("The chosen minute", row) for row in rows])


def _moment(what: str, row: dict[str, Any]) -> Moment:
    title = f"{what}: {row['sector']} at {row['minute']:%H:%M} UTC"
    return Moment(row["sector"], row["minute"], title, _reasons(row) if "level" in row else "")


def _at_its_peak(spot: dict[str, Any]) -> Moment:
    span = f"{spot['start_time']:%H:%M} to {spot['end_time']:%H:%M} UTC"
    caption = (
        f"It was {spot['cause']}, with up to {spot['peak_occupancy']} aircraft in the minute to "
        f"{spot['peak_time']:%H:%M}, which is shown. Most urgent pairs: {spot['pairs'] or 'none'}. "
        f"{counted(spot['flights'], 'flight')}: {spot['callsigns']}."
    )
    return Moment(spot["sector"], spot["peak_time"], f"Hot spot: {spot['sector']}, {span}", caption)


def _reasons(row: dict[str, Any]) -> str:
    reasons = ", ".join(
        f"{row[f'driver_{rank}'].replace('_', ' ')} ({row[f'effect_{rank}']:+.1f})"
        for rank in range(1, DRIVERS + 1)
        if row[f"driver_{rank}"]
    )
    return (
        f"Level {row['level']} by version {row['model_version']} of the model, and "
        f"{row['count_level']} by the aircraft count alone. What moved it, in levels: {reasons}."
    )
