"""The forecasts that users ask for, as of any moment."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import polars as pl

from airops_pipeline.errors import AirOpsError
from airops_pipeline.forecast.forecast import Forecast, NothingKnownError
from airops_pipeline.forecast.known import last_report
from airops_pipeline.forecast.summary import sector_forecast
from airops_pipeline.home import Home
from airops_pipeline.ingest.requests import parse_moment

if TYPE_CHECKING:
    from airops_pipeline.complexity.scorer import Scorer


def predict_sectors(
    home: Home, at: datetime | str | None, minutes: int, scorer: "Scorer | None"
) -> pl.DataFrame:
    return sector_forecast(Forecast.issue(home, _moment(home, at), minutes, scorer))


def predict_opening(
    home: Home,
    at: datetime | str | None,
    minutes: int,
    scorer: "Scorer | None",
    open_now: Collection[str],
) -> pl.DataFrame:
    from airops_pipeline.forecast import opening  # its solver is slow to import

    if not home.settings.airspace.merged:
        raise AirOpsError(
            "There are no sectors to choose from. List the ways to merge them under "
            "[airspace.merged] in airops.toml."
        )
    moment = _moment(home, at)
    forecast = Forecast.issue(home, moment, opening.to_end_of_period(moment, minutes), scorer)
    rows = opening.opening_forecast(forecast, home.settings.forecast.accepted_risk, open_now)
    if rows.is_empty():
        raise NothingKnownError(
            f"No track or plan shows the sectors after {moment:%Y-%m-%d %H:%M} UTC. Choose another "
            "time, or see in `sector_coverage` whether the tracks reach them."
        )
    return rows


def _moment(home: Home, at: datetime | str | None) -> datetime:
    """In UTC, which is also the zone of a time that names none. By default, the last report's."""
    if at is None:
        return last_report(home) or datetime.now(UTC)
    return parse_moment(at, "UTC")
