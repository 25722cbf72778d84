"""Which days are faulty, and so which days a model may learn from and be scored on."""

from datetime import date

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest.merging.outcomes import IS_SUPERSEDED
from airops_pipeline.ingest.merging.strays import IN_FUTURE, STRAY
from airops_pipeline.monitoring import faults
from airops_pipeline.surface.days import local_zone, sound_days
from airops_pipeline.warehouse.recipe import Recipe, fingerprint
from airops_pipeline.warehouse.store import WHOLE, Warehouse
from airops_pipeline.warehouse.tables.ingest import REJECTED_ROWS
from airops_pipeline.warehouse.tables.monitoring import DAY_FAULTS
from airops_pipeline.warehouse.tables.surface import FLIGHTS

IS_LOST = ~IS_SUPERSEDED & ~pl.col("reason").is_in([IN_FUTURE, STRAY])


def day_faults(home: Home, airport: str) -> Recipe:
    """`day_faults`. Reads `flights` and the airport's `rejected_rows`."""
    warehouse, rejects = Warehouse(home), f"flights-{airport}"

    def fingerprints() -> dict[date, str]:
        inputs = warehouse.digests(FLIGHTS, airport), warehouse.digests(REJECTED_ROWS, rejects)
        if not any(inputs):
            return {}
        return {WHOLE: fingerprint(local_zone(home, airport), [list(d.items()) for d in inputs])}

    def compute(_: date) -> list[pl.DataFrame]:
        zone = local_zone(home, airport)
        flights = warehouse.read(FLIGHTS, airport, columns=["direction", "start_time", "taxi_s"])
        rejected = warehouse.read(REJECTED_ROWS, rejects, columns=["day"], where=IS_LOST)
        implausible = faults.implausible_times(flights, zone), faults.stray_days(flights)
        by_check = {
            "rejected_share": faults.too_many_rejected(flights, rejected, zone),
            "plausible_times": pl.concat(implausible),
            "usual_traffic": faults.doubled_days(flights, zone),
            "missing_hours": faults.missing_hours(flights, zone),
        }
        found = pl.concat(days.with_columns(check=pl.lit(name)) for name, days in by_check.items())
        is_blocking = pl.col("check") != "missing_hours"  # the flights around a hole are sound
        return [
            found.with_columns(airport=pl.lit(airport), blocking=is_blocking).sort(DAY_FAULTS.key)
        ]

    return Recipe((DAY_FAULTS,), airport, fingerprints, compute)


def training_days(home: Home, airport: str, until: date = date.max) -> list[date]:
    """The newest UTC days with sound flights up to that day, as many as the window holds."""
    days = [day for day in sound_days(home, airport) if day <= until]
    return days[-home.settings.nightly.window_days :]
