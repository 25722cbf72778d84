"""The `[forecast]` table."""

from pydantic import Field

from airops_pipeline.settings.base import Section


class ForecastSettings(Section):
    """Forecasts of the sectors."""

    accepted_risk: float = Field(
        0.2, ge=0, lt=1, description="The highest chance of overload at which a sector is opened."
    )
    scored_moments: int = Field(
        6, ge=0, description="Forecasts to issue and score over the last 24 hours of tracks."
    )
