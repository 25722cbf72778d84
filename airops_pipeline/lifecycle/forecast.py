"""The model that gives forecasts their levels. They need none."""

from typing import TYPE_CHECKING

from airops_pipeline.home import Home
from airops_pipeline.lifecycle.complexity import COMPLEXITY
from airops_pipeline.modelling import Serving
from airops_pipeline.registry.models import registered

if TYPE_CHECKING:
    from airops_pipeline.complexity.model import ComplexityModel


def scoring_champion(home: Home) -> "Serving[ComplexityModel] | None":
    """The one that fills `complexity_levels`: none if it is outdated, or cannot be loaded."""
    if not home.settings.airspace.sectors:
        return None
    model = registered(home, COMPLEXITY)
    champions = COMPLEXITY.scoring_versions(model.record())
    if not champions or model.why_unloadable(champions[-1]):
        return None
    return model.serving(champions[-1])
