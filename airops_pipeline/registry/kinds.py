"""The two kinds of model, as the registry knows them."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from airops_pipeline.warehouse.store import ALL


@dataclass(frozen=True)
class Kind:
    """Its classes are given by name, so that listing models imports no ML library."""

    name: str
    model_class: str
    serving_module: str
    measure: str  # how two means of its `Challenge.errors` are told

    def model_name(self, scope: str) -> str:
        return self.name if scope == ALL else f"{self.name}-{scope}"

    def load(self, folder: Path) -> Any:
        return resolve_name(self.model_class).load(folder)


TAXI = Kind(
    "taxi-time",
    "airops_pipeline.taxi.model:TaxiModel",
    "airops_pipeline.registry.serving.taxi",
    measure="MAE {:.1f} s against {:.1f} s",
)
COMPLEXITY = Kind(
    "sector-complexity",
    "airops_pipeline.complexity.model:ComplexityModel",
    "airops_pipeline.registry.serving.complexity",
    measure="ranked probability score {:.4f} against {:.4f}",
)
