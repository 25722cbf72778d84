"""The pipeline's graph: which function makes which tables from which."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

from airops_pipeline.home import Home
from airops_pipeline.modelling import Entry
from airops_pipeline.orchestration import trainings
from airops_pipeline.registry.kinds import COMPLEXITY, TAXI, Kind
from airops_pipeline.warehouse.recipe import Recipe
from airops_pipeline.warehouse.store import ALL
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import TABLES


@dataclass(frozen=True)
class Step:
    """Tables that one recipe makes. It is found by name, so that it is imported only when run."""

    function: str
    makes: str
    reads: str
    per_airport: bool = True
    heavy: bool = False  # on a cluster, its days and airports are spread over the workers
    scores: bool = False  # it needs a model of the registry

    @property
    def tables(self) -> list[Table]:
        return [TABLES[name] for name in self.makes.split()]

    @property
    def name(self) -> str:
        return self.tables[0].name

    def scopes(self, home: Home) -> list[str]:
        return home.airports() if self.per_airport else [ALL]

    def recipe(self, home: Home, scope: str) -> Recipe | None:
        make: Callable[..., Recipe | None] = resolve_name(f"airops_pipeline.{self.function}")
        return make(home, scope) if self.per_airport else make(home)


@dataclass(frozen=True)
class Training:
    """A model, and the tables of what its training found."""

    name: str
    group: str  # also its table in airops.toml
    kind: Kind
    library: str
    description: str
    reads: str
    entry: Callable[[Home, str, Any], Entry | None]
    without_data: str

    @property
    def tables(self) -> list[Table]:
        made = {table for step in STEPS for table in step.tables}
        return [t for t in TABLES.values() if t.group == self.group and t not in made]

    def scopes(self, home: Home) -> list[str]:
        return home.airports() if self.kind is TAXI else [ALL]


STEPS = (
    Step("ingest.recipes:flight_log", "flight_log", "deliveries"),
    Step("ingest.recipes:weather", "weather", "deliveries"),
    Step("ingest.recipes:tracks", "tracks", "deliveries", per_airport=False, heavy=True),
    Step("orchestration.ratings:ratings", "ratings", "deliveries", per_airport=False),
    Step("surface.recipes:taxi_links", "taxi_links", "deliveries"),
    Step("surface.recipes:movements", "movements", "tracks taxi_links", heavy=True),
    Step(
        "surface.recipes:flights",
        "flights implausible_flights track_matches",
        "flight_log movements",
    ),
    Step("surface.recipes:usual_routes", "usual_routes", "movements"),
    Step("surface.recipes:flight_routes", "flight_routes", "flights usual_routes", heavy=True),
    Step(
        "surface.recipes:flows", "airport_flow link_flow runway_throughput", "flights flight_routes"
    ),
    Step("monitoring.recipes:day_faults", "day_faults", "flights"),
    Step("surface.recipes:taxi_lookup", "taxi_lookup", "flights day_faults"),
    Step(
        "surface.recipes:additional_taxi_times",
        "reference_taxi_times additional_taxi_times additional_taxi_months",
        "flights day_faults",
    ),
    Step("surface.recipes:layout_gaps", "layout_gaps", "flights taxi_links"),
    Step(
        "airspace.recipes:complexity_factors",
        "complexity_factors sector_passages sector_coverage",
        "tracks",
        per_airport=False,
        heavy=True,
    ),
    Step(
        "airspace.recipes:sector_counts",
        "sector_visits sector_entries sector_occupancy sector_overloads",
        "complexity_factors sector_passages",
        per_airport=False,
    ),
    Step(
        "complexity.checking.recipe:rating_faults",
        "rating_faults",
        "ratings complexity_factors deliveries",
        per_airport=False,
    ),
    Step(
        "monitoring.row_counts:row_counts",
        "row_counts",
        "rejected_rows complexity_factors",
        per_airport=False,
    ),
    Step(
        "orchestration.scoring:taxi_predictions",
        "taxi_predictions flow_forecasts",
        "taxi_time_model flights weather day_faults airport_flow",
        scores=True,
    ),
    Step(
        "orchestration.scoring:complexity_levels",
        "complexity_levels",
        "sector_complexity_model complexity_factors rating_faults",
        per_airport=False,
        scores=True,
    ),
)

TRAININGS = (
    Training(
        "taxi_time_model",
        "taxi",
        TAXI,
        "pytorch",
        "MT-DSTGAN for each airport, registered as taxi-time-<ICAO>.",
        "flights implausible_flights weather flight_routes airport_flow link_flow day_faults",
        trainings.taxi_entry,
        without_data="Not trained: there are no sound days of flights yet.",
    ),
    Training(
        "sector_complexity_model",
        "complexity",
        COMPLEXITY,
        "xgboost",
        "Confident learning and XGBoost, registered as sector-complexity.",
        "complexity_factors ratings rating_faults",
        trainings.complexity_entry,
        without_data="Not trained: it needs tracks, sectors and ratings. See `airops sheet`.",
    ),
)


@cache
def step_graph() -> Mapping[str, set[str]]:
    """For each step, by its first asset's name, the steps whose assets it reads."""
    steps: list[Step | Training] = [*STEPS, *TRAININGS]
    maker = {table.name: step.name for step in steps for table in step.tables}
    reads = {step.name: {maker.get(name, name) for name in step.reads.split()} for step in steps}
    ingest = {step.name for step in STEPS if step.tables[0].group == "ingest"}
    return {"deliveries": set(), "rejected_rows": ingest} | reads


def upstream_of(name: str) -> set[str]:
    return {far for near in step_graph()[name] for far in (near, *upstream_of(near))}
