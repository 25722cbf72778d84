"""The `[airspace]` and `[complexity]` tables."""

from pathlib import Path

from pydantic import Field, field_validator

from airops_pipeline.settings.base import Section


class Thresholds(Section):
    """The occupancy above which one sector is overloaded."""

    peak: int | None = Field(None, ge=0, description="Aircraft never to be exceeded.")
    sustained: int | None = Field(None, ge=0, description="Aircraft not to be exceeded for long.")
    sustained_minutes: int = Field(5, ge=1, le=720, description="How long is long.")


class AirspaceSettings(Section):
    """The sectors to analyse."""

    sectors: Path | None = Field(None, description="GeoJSON features with name, min_fl, max_fl.")
    name_property: str = Field("name", description="The property that names a sector.")
    thresholds: dict[str, Thresholds] = Field({}, description="Overload thresholds, by sector.")
    max_aircraft: int = Field(
        2000, ge=1, description="Most aircraft in one sector at once; the work grows as its square."
    )

    @field_validator("thresholds")
    @classmethod
    def _tidy_names(cls, thresholds: dict[str, Thresholds]) -> dict[str, Thresholds]:
        """As the names in the sectors file are tidied."""
        return {" ".join(name.split()): own for name, own in thresholds.items()}


class ComplexitySettings(Section):
    """How the sector-complexity model is trained."""

    seed: int = Field(0, ge=0, description="Seed of every random choice in training.")
    removal_share: float | None = Field(
        None, ge=0, le=1, description="Share of the suspects to remove; by default, what validates."
    )
