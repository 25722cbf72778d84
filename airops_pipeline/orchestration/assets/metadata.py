"""What the Dagster UI shows of a table: its columns, row count and newest rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg
import polars as pl

from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.table import Table

PREVIEW_ROWS = 5
UNIQUE_KEY = "unique_key"


def table_spec(
    deployment: Deployment, table: Table, reads: Iterable[str], kinds: set[str]
) -> dg.AssetSpec:
    columns = [dg.TableColumn(name, str(kind.base_type())) for name, kind in table.schema.items()]
    return dg.AssetSpec(
        deployment.key(table.name),
        deps=[deployment.key(name) for name in reads],
        description=table.description,
        group_name=deployment.name(table.group),
        kinds=kinds,
        metadata={"dagster/column_schema": dg.TableSchema(columns)},
    )


def key_check_spec(deployment: Deployment, table: Table) -> dg.AssetCheckSpec:
    description = f"No two rows of a day share their {', '.join(table.key)}."
    return dg.AssetCheckSpec(UNIQUE_KEY, asset=deployment.key(table.name), description=description)


def table_result(
    deployment: Deployment, warehouse: Warehouse, table: Table, **metadata: Any
) -> dg.MaterializeResult[None]:
    """Counts come from the partitions' footers, so this reads only the rows that it shows."""
    stamps = {
        (part, scope): stamp
        for scope in warehouse.scopes(table)
        for part, stamp in warehouse.stamps(table, scope).items()
        if stamp.rows
    }
    metadata["dagster/row_count"] = sum(stamp.rows for stamp in stamps.values())
    if stamps:
        part, scope = max(stamps)
        with warehouse.path(table, scope, part).open("rb") as file:
            metadata["preview"] = as_table(pl.read_parquet(file, n_rows=PREVIEW_ROWS))
    if warehouse.home.settings.simulated:
        metadata["data"] = "SIMULATED"
    repeated = sum(stamp.repeated_keys for stamp in stamps.values())
    key = deployment.key(table.name)
    unique = dg.AssetCheckResult(
        passed=not repeated, asset_key=key, check_name=UNIQUE_KEY, metadata={"repeated": repeated}
    )
    return dg.MaterializeResult(asset_key=key, metadata=metadata, check_results=[unique])


def as_table(rows: pl.DataFrame) -> dg.TableMetadataValue:
    """As plain cells rather than Markdown, so that users' text stays text."""

    def cell(value: object) -> str | None:
        return None if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)

    records: Sequence[dg.TableRecord] = [
        dg.TableRecord({name: cell(value) for name, value in row.items()})
        for row in rows.iter_rows(named=True)
    ]
    columns = [dg.TableColumn(name) for name in rows.columns]
    return dg.MetadataValue.table(records, dg.TableSchema(columns))
