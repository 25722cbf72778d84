"""What the Dagster UI shows of a table."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from textwrap import indent
from typing import Any

import dagster as dg
import polars as pl
import polars.selectors as cs

from airops_pipeline.warehouse.recipe import fingerprint
from airops_pipeline.warehouse.store import WHOLE, Warehouse
from airops_pipeline.warehouse.table import Table

PREVIEW_ROWS = 5
LISTED_SPANS = 10


def table_result(
    key: dg.AssetKey,
    warehouse: Warehouse,
    table: Table,
    airport: str | None,
    changed: Sequence[date],
) -> dg.MaterializeResult[None]:
    """Its data version is that of its rows, so a refresh that changes none leaves all in sync."""
    scopes = warehouse.scopes(table)
    stamps = {
        (part, scope): stamp
        for scope in ([airport] if airport else scopes)
        for part, stamp in warehouse.stamps(table, scope).items()
        if stamp.rows
    }
    rows = sum(stamp.rows for stamp in stamps.values())
    metadata: dict[str, Any] = {"recomputed_parts": len(changed)}
    if airport:
        metadata["dagster/partition_row_count"] = rows
    if not airport or scopes == [airport]:
        metadata["dagster/row_count"] = rows
    if days := sorted({part for part, _ in stamps} - {WHOLE}):
        metadata |= {"first_day": str(days[0]), "last_day": str(days[-1])}
        metadata |= {"gaps": _spans(_missing(days)), "days_changed": _spans(set(changed) - {WHOLE})}
    if stamps:
        part, scope = max(stamps)
        metadata["preview"] = _newest_rows(warehouse.read(table, scope, [part]))
    if repeated := sum(stamp.repeated_keys for stamp in stamps.values()):
        metadata["rows_with_a_repeated_key"] = repeated
    if warehouse.home.settings.simulated:
        metadata["data"] = "SIMULATED"
    version = dg.DataVersion(fingerprint([(at, stamp.digest) for at, stamp in stamps.items()]))
    return dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=version)


def as_text(text: str) -> dg.MarkdownMetadataValue:
    """Indented, so that Markdown keeps its lines and takes nothing in it for markup."""
    return dg.MetadataValue.md(indent(text, "    "))


def _missing(parts: Sequence[date]) -> set[date]:
    """None in a table whose parts are months."""
    if all(part.day == 1 for part in parts):
        return set()
    return {parts[0] + timedelta(n) for n in range((parts[-1] - parts[0]).days)} - set(parts)


def _spans(days: Iterable[date]) -> str:
    """The newest runs of successive days, such as `2024-01-01 to 2024-01-03, 2024-01-09`."""
    spans: list[list[date]] = []
    for day in sorted(days):
        if spans and (day - spans[-1][-1]).days == 1:
            spans[-1][1:] = [day]
        else:
            spans.append([day])
    listed = ", ".join(" to ".join(map(str, span)) for span in spans[-LISTED_SPANS:])
    return ("..., " if spans[LISTED_SPANS:] else "") + listed or "none"


def _newest_rows(rows: pl.DataFrame) -> dg.TableMetadataValue:
    """As plain cells rather than Markdown, so that users' text stays text."""

    def cell(value: object) -> str | None:
        return None if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)

    times = rows.select(cs.temporal()).columns[:1]
    newest = rows.top_k(PREVIEW_ROWS, by=times).sort(times) if times else rows.tail(PREVIEW_ROWS)
    records = [
        dg.TableRecord({name: cell(value) for name, value in row.items()})
        for row in newest.iter_rows(named=True)
    ]
    return dg.MetadataValue.table(
        records, dg.TableSchema([dg.TableColumn(c) for c in rows.columns])
    )
