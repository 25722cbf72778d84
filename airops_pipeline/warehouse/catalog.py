"""`warehouse.duckdb`: views over the partitions, so that no open client can block a run."""

import glob
import logging
from collections.abc import Mapping
from contextlib import suppress

import duckdb
import polars as pl

from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.warehouse.recipe import fingerprint
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import TABLES

log = logging.getLogger(__name__)

OFFLINE = {"autoinstall_known_extensions": False}
OLD_CLIENTS = {"storage_compatibility_version": "v1.0.0"}  # DuckDB 1.x can open the file


def publish(home: Home) -> None:
    """Create the catalog, or renew its views after an upgrade or a move of the home."""
    views = ";\n".join(f"{_view(home, t)}; {_column_comments(t)}" for t in TABLES.values())
    renewal, stamp = f"BEGIN; {views}; COMMIT", home.state / "catalog_fingerprint"
    wanted = fingerprint(views, [str(table.schema) for table in TABLES.values()])
    with home.lock("catalog"):
        _lay_schemas(home)
        if not home.catalog.exists():
            home.catalog.with_suffix(".duckdb.wal").unlink(missing_ok=True)
            with (
                replacing(home.catalog) as draft,
                duckdb.connect(draft, config={**OFFLINE, **OLD_CLIENTS}) as database,
            ):
                database.execute(renewal)
        elif stamp.exists() and stamp.read_text() == wanted:
            return
        else:
            try:  # in place, since users keep tables of their own there
                with duckdb.connect(home.catalog, config={**OFFLINE}) as database:
                    database.execute(renewal)
            except duckdb.Error as error:
                log.warning("The views of %s will be renewed next time: %s", home.catalog, error)
                return
        stamp.write_text(wanted)


def connect(home: Home, query: str) -> duckdb.DuckDBPyConnection:
    """A private database, in UTC, with a view of each table that the query may name.

    It works while another client holds the catalog; when none does, the user's own tables in the
    catalog are visible too.
    """
    _lay_schemas(home)
    database = duckdb.connect(config={**OFFLINE})
    database.execute("SET TimeZone = 'UTC'")
    named = [table for name, table in TABLES.items() if name in query.lower()]
    for table in named or TABLES.values():
        database.execute(_view(home, table))
    with suppress(duckdb.IOException):
        database.execute(f"ATTACH {_text(str(home.catalog))} AS warehouse (READ_ONLY)")
        database.execute("SET search_path = 'memory.main,warehouse.main'")
    return database


def to_frame(rows: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Polars has no interval, so it becomes seconds; a sum of integers stays an integer."""
    casts = {"INTERVAL": "epoch({})", "HUGEINT": "{}::BIGINT"}
    frame: pl.DataFrame = converted(rows, casts).pl()
    return frame


def converted(rows: duckdb.DuckDBPyRelation, by_type: Mapping[str, str]) -> duckdb.DuckDBPyRelation:
    """Each column through the SQL for its type, in which `{}` stands for the column."""
    columns = (
        duckdb.SQLExpression(by_type.get(str(kind), "{}").format(f"#{place}")).alias(name)
        for place, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1)
    )
    return rows.select(*columns)


def _lay_schemas(home: Home) -> None:
    """DuckDB refuses a view over no files, so every table has a file of no rows."""
    for table in TABLES.values():
        folder = home.tables / table.name / "_schema"
        path = folder / f"{fingerprint(str(table.schema))}.parquet"
        if not path.exists():
            with replacing(path) as draft:
                table.empty().write_parquet(draft)
            for outdated in set(folder.glob("*.parquet")) - {path}:
                outdated.unlink(missing_ok=True)


def _view(home: Home, table: Table) -> str:
    files = _text(f"{glob.escape((home.tables / table.name).as_posix())}/*/*.parquet")
    columns = ", ".join(f'"{name}"' for name in table.columns)
    comment = f"{table.description} Key: {', '.join(table.key)}."
    return (
        f'CREATE OR REPLACE VIEW "{table.name}" AS SELECT {columns} '
        f"FROM read_parquet({files}, union_by_name = true, hive_partitioning = false); "
        f'COMMENT ON VIEW "{table.name}" IS {_text(comment)}'
    )


def _column_comments(table: Table) -> str:
    return "; ".join(
        f'COMMENT ON COLUMN "{table.name}"."{name}" IS {_text(column.description)}'
        for name, column in table.declared.items()
    )


def _text(value: str) -> str:
    """A SQL string literal, for the statements that take no parameters."""
    return "'" + value.replace("'", "''") + "'"
