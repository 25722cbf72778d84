"""A home's state in a few sentences, for `airops status` and the top of the report."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from airops_pipeline.errors import redacted
from airops_pipeline.home import Home
from airops_pipeline.monitoring.attention import needs_attention
from airops_pipeline.monitoring.checks import problems
from airops_pipeline.monitoring.inventory import Stock, inventory
from airops_pipeline.monitoring.last_run import LastRun
from airops_pipeline.registry.models import models_of
from airops_pipeline.registry.records import ROLLED_BACK_AT, ModelRecord, Version
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.ingest import DELIVERIES


@dataclass(frozen=True)
class ModelStatus:
    name: str
    champion: int
    description: str
    learned_until: datetime
    reason: str
    latest: str | None  # what became of a newer version

    def lines(self) -> list[str]:
        until = f"{self.learned_until:%Y-%m-%d %H:%M} UTC"
        headline = f"{self.name}: version {self.champion} serves, with data up to {until}."
        details = filter(None, (self.description, self.reason, self.latest))
        return [headline, *(f"  {line}" for line in details)]


@dataclass(frozen=True)
class Status:
    news: str
    data: list[Stock]
    models: list[ModelStatus]
    last_run: str
    attention: list[str]


def status_of(home: Home) -> Status:
    found = problems(home)
    attention = needs_attention(home, found)
    try:
        records = [(model, model.record()) for model in models_of(home)]
        warnings = [model.warning(record) for model, record in records]
        attention = [*filter(None, warnings), *attention]
        models = [
            _model_status(model.name, record, record.champion)
            for model, record in records
            if record.champion and not model.why_unloadable(record.champion)
        ]
    except Exception as error:  # the rest is worth telling without them
        models = []
        attention.append(f"The model registry cannot be read: {redacted(str(error))}")
    return Status(
        _news(home),
        inventory(home),
        models,
        LastRun.load(home).sentence(has_errors=any(p.fails_run for p in found)),
        attention,
    )


def _news(home: Home) -> str:
    files = Warehouse(home).read(DELIVERIES).drop_nulls(["received_at", "rows"])
    if files.is_empty():
        return "No file has been read yet."
    received = pl.col("received_at")
    newest = files.filter(received > received.max() - timedelta(days=1))
    count, rows, until = newest.select(pl.len(), pl.sum("rows"), received.max()).row(0)
    what = f"{count} file{'s' * (count > 1)} with {rows:,} rows"
    return f"{what} came in the 24 hours to {until:%Y-%m-%d %H:%M} UTC."


def _model_status(name: str, record: ModelRecord, champion: Version) -> ModelStatus:
    newest = record.versions[-1]
    why = "It was rolled back." if ROLLED_BACK_AT in newest.tags else newest.reason
    return ModelStatus(
        name=name,
        champion=champion.number,
        description=champion.description,
        learned_until=champion.learned_until,
        reason=champion.reason,
        latest=None if newest is champion else f"Version {newest.number} does not serve. {why}",
    )
