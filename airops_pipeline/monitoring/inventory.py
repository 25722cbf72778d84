"""How much of each kind of data a home holds, and of which days."""

from dataclasses import dataclass
from datetime import date

from airops_pipeline.home import Home
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.ingest import RATINGS, REJECTED_ROWS, TRACKS, WEATHER
from airops_pipeline.warehouse.tables.surface import FLIGHTS


@dataclass(frozen=True)
class Stock:
    name: str
    rows_by_day: dict[date, int]
    rejected: int

    @property
    def kept(self) -> int:
        return sum(self.rows_by_day.values())

    def __str__(self) -> str:
        days = list(self.rows_by_day)
        span = f", {days[0]} to {days[-1]}" if days else ""
        return f"{self.name}: {self.kept:,} kept, {self.rejected:,} rejected{span}"


def inventory(home: Home) -> list[Stock]:
    warehouse, stocks = Warehouse(home), []
    for table in (FLIGHTS, WEATHER, TRACKS, RATINGS):
        for scope in home.airports() if "airport" in table.columns else [ALL]:
            rows = {day: s.rows for day, s in warehouse.stamps(table, scope).items() if s.rows}
            share = table.name if scope == ALL else f"{table.name}-{scope}"
            rejected = sum(stamp.rows for stamp in warehouse.stamps(REJECTED_ROWS, share).values())
            if rows or rejected:
                stocks.append(Stock(share.replace("-", " at "), rows, rejected))
    return stocks
