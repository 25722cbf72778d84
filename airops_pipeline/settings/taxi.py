"""The `[taxi]` table."""

from pydantic import Field

from airops_pipeline.settings.base import Section


class TaxiSettings(Section):
    """How the taxi-time model is trained."""

    seed: int = Field(0, description="Seed of every random choice in training.")
    max_epochs: int = Field(20, gt=0, description="The most passes over the training days.")
