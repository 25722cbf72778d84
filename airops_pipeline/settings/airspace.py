"""The `[airspace]` and `[complexity]` tables."""

from pathlib import Path

from pydantic import Field

from airops_pipeline.settings.base import Section


class AirspaceSettings(Section):
    """The sectors to analyse."""

    sectors: Path | None = Field(None, description="GeoJSON features with name, min_fl, max_fl.")


class ComplexitySettings(Section):
    """How the sector-complexity model is trained."""

    seed: int = Field(0, description="Seed of every random choice in training.")
