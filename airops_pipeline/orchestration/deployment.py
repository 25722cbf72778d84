"""What one set of definitions is bound to: a home, and a prefix for its names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.orchestration import cluster
from airops_pipeline.registry.location import adopt_prefix
from airops_pipeline.settings import Settings
from airops_pipeline.warehouse.store import ALL
from airops_pipeline.warehouse.table import Table

Results = Iterator[dg.MaterializeResult[None]]
Compute = Callable[[dg.AssetExecutionContext], Results]


@dataclass
class Deployment:
    root: Path
    prefix: str = ""

    def home(self) -> Home:
        """The home with its settings as they are now."""
        home = Home(self.root).open()
        if self.prefix:
            adopt_prefix(home, self.prefix)
        return home

    @cached_property
    def settings(self) -> Settings:
        """Those at loading. Definitions load without them too: it is the run that says why not."""
        try:
            return Home(self.root).settings
        except AirOpsError:
            return Settings()

    @cached_property
    def airports(self) -> dg.DynamicPartitionsDefinition | None:
        """None for a home of sectors alone, since the UI can launch nothing with no partition."""
        if self.settings.airspace.sectors and not Home(self.root).airports():
            return None
        return dg.DynamicPartitionsDefinition(name=self.name("airport"))

    def add_airports(self, instance: dg.DagsterInstance) -> list[str]:
        """Make the partitions the home's airports. If the settings are faulty, a run says so."""
        try:
            airports = Home(self.root).airports()
        except AirOpsError:
            return []
        name = self.name("airport")
        instance.add_dynamic_partitions(name, airports)
        for gone in set(instance.get_dynamic_partitions(name)) - set(airports):
            instance.delete_dynamic_partition(name, gone)
        return airports

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, name] if self.prefix else name)

    def name(self, name: str) -> str:
        """The name of a step, group, job, schedule, sensor or resource."""
        return f"{self.prefix}_{name}" if self.prefix else name

    def spec(self, table: Table, deps: Sequence[Table | dg.AssetSpec]) -> dg.AssetSpec:
        columns = [
            dg.TableColumn(name, str(column.dtype.base_type()), column.description)
            for name, column in table.declared.items()
        ]
        return dg.AssetSpec(
            self.key(table.name),
            deps=self.keys(deps),
            description=table.description,
            group_name=self.name(table.group),
            kinds={"duckdb" if table.group == "ingest" else "polars", "parquet"},
            metadata={"dagster/column_schema": dg.TableSchema(columns)},
            partitions_def=self.airports if table.per_airport else None,
        )

    def keys(self, assets: Sequence[Table | dg.AssetSpec]) -> list[dg.AssetKey]:
        return [self.key(one.name) if isinstance(one, Table) else one.key for one in assets]

    def multi_asset(
        self,
        *outputs: Table | dg.AssetSpec,
        deps: Sequence[Table | dg.AssetSpec] = (),
        spread: bool = False,
        **options: Any,
    ) -> Callable[[Compute], dg.AssetsDefinition]:
        """`dagster.multi_asset` under this deployment's names, for outputs that share their `deps`.

        On a cluster, the days of one that is `spread` are shared out among the workers.
        """
        specs = [
            self.spec(one, deps)
            if isinstance(one, Table)
            else one.replace_attributes(deps=self.keys(deps))
            for one in outputs
        ]

        def decorate(compute: Compute) -> dg.AssetsDefinition:
            name, resources = self.name(compute.__name__), {self.name("recompute")}
            if spread and self.settings.cluster:
                return cluster.spread(name, specs, compute, resources, self.settings.cluster.shards)
            return dg.multi_asset(
                name=name, specs=specs, required_resource_keys=resources, **options
            )(compute)

        return decorate


def scopes_of(context: dg.AssetExecutionContext, home: Home, table: Table) -> list[str]:
    """The run's airport; all of them if there are no partitions; or ALL for a shared table."""
    if not table.per_airport:
        return [ALL]
    if context.assets_def.partitions_def is None:
        return home.airports()
    if not context.has_partition_key:
        raise AirOpsError("This run names no airport. Give it a partition, or use `airops run`.")
    return [context.partition_key]
