"""Flight logs and weather that come with a request for predictions, read as the inbox's are."""

import logging
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.files.sources import ROW
from airops_pipeline.ingest.files.unpack import check_file_size
from airops_pipeline.ingest.formats.readers import built_in_readers, own_readers, plain
from airops_pipeline.ingest.formats.reading import (
    Batch,
    Task,
    checked,
    furniture,
    last_good_row,
    read_sheets,
)
from airops_pipeline.ingest.formats.unrecognised import PassedOver
from airops_pipeline.ingest.rows.flights import NO_START
from airops_pipeline.ingest.values.cells import Cells, Style
from airops_pipeline.ingest.values.scalars import UnclearError
from airops_pipeline.settings.ingest import IngestSettings
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, WEATHER

log = logging.getLogger(__name__)

STARTS = ("start_time", "target_time", "scheduled_time")
# Columns that a request may lack, each if it has one of the times that tell when the flight starts.
NOT_YET_KNOWN = {
    **dict.fromkeys(["start_time", "end_time"], STARTS),
    **dict.fromkeys(["aobt", "atot"], ("aobt", "tsat", "tobt", "sobt")),
    **dict.fromkeys(["aldt", "aibt"], ("aldt", "eldt", "sibt")),
}


@dataclass(frozen=True)
class Log:
    """A request's rows.

    `flights` has the columns of a flight, `row` (an index into `given`) and `reason` (null if
    the flight is usable). A cancelled flight or another airport's has no row there, and a
    turn-round has two. A flight may lack a start if it has a target or a scheduled time.
    """

    given: pl.DataFrame
    flights: pl.DataFrame


def read_log(
    path: Path,
    airport: str,
    timezone: str,
    settings: IngestSettings,
    readers: Path | None = None,
) -> Log:
    """A file in any format of the inbox. `readers` is the folder of the user's own SQL readers."""
    file = f"flights/{airport}/{path.name}"
    task = Task(file, "flights", airport, timezone, settings, own_readers(readers), NOT_YET_KNOWN)
    given: list[pl.DataFrame] = []
    flights: list[pl.DataFrame] = []
    try:
        check_file_size(path.stat().st_size, settings.largest_file_gb)
        for sheet in read_sheets(path, task):
            if isinstance(sheet, AirOpsError):
                raise sheet
            if isinstance(sheet, PassedOver):
                log.warning("%s: %s", path, sheet.note)
                continue
            for batch in sheet.batches():
                rows, numbered = _numbered(batch, sum(map(len, given)))
                given.append(rows)
                flights.append(numbered)
    except OSError as error:
        raise AirOpsError(f"{path}: {error.strerror}.") from None
    except AirOpsError as error:
        raise AirOpsError(f"{path}: {error}") from None
    if not sum(map(len, flights)):
        raise AirOpsError(f"{path} has no flight of {airport}.")
    return Log(pl.concat(given, how="diagonal_relaxed"), _as_flights(pl.concat(flights), airport))


def parse_log(frame: pl.DataFrame, airport: str, timezone: str) -> Log:
    """A frame in our own columns, of any types. Every row gives one flight."""
    cells = _cells(frame, "flights", timezone)
    if not any(name in cells.frame for name in STARTS):
        raise AirOpsError("The flights lack start_time, and have no target_time or scheduled_time.")
    return Log(frame, _as_flights(_checked(cells, "flights"), airport))


def parse_weather(frame: pl.DataFrame, airport: str, timezone: str) -> pl.DataFrame:
    """A frame in our own columns, as rows of `weather`. A bad row is an error."""
    if frame.is_empty():
        return WEATHER.empty()
    rows = _checked(_cells(frame, "weather", timezone), "weather")
    for row, reason in rows.select("row", "reason").drop_nulls().head(1).iter_rows():
        raise AirOpsError(f"In row {row + 1} of the weather, {reason}.")
    rows = rows.unique("time", keep="last").sort("time")
    return WEATHER.conform(rows.with_columns(airport=pl.lit(airport)))


def _cells(frame: pl.DataFrame, kind: str, timezone: str) -> Cells:
    reader = built_in_readers()[kind]
    labels = {plain(label): label for label in frame.columns}
    columns = {name: frame[labels[found]] for name, found in reader.find(labels).items()}
    if missing := reader.missing({*columns, *NOT_YET_KNOWN}):
        raise AirOpsError(f"The {kind} must have {' and '.join(missing)}.")
    for name, column in columns.items():
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise AirOpsError(f"{name} must hold one text, number or time in each row.")
    row = pl.int_range(frame.height, eager=True)
    return Cells(pl.DataFrame(columns | {"row": row}), Style(timezone))


def _checked(cells: Cells, kind: str) -> pl.DataFrame:
    try:
        return checked(cells, kind, [])[0]
    except UnclearError as error:  # no setting applies to a frame
        raise AirOpsError(
            f"The {kind} frame is unclear: {error.cause}. {error.rewriting}."
        ) from None


def _numbered(batch: Batch, first: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of data alone, and the flights with their indices among them."""
    given = batch.given.filter(~furniture(batch.given, last_good_row(batch.rows)))
    index = given[ROW].search_sorted(batch.rows["row"]).cast(pl.Int64) + first
    return given.drop(ROW), batch.rows.with_columns(row=index)


def _as_flights(rows: pl.DataFrame, airport: str) -> pl.DataFrame:
    is_planned = pl.coalesce("target_time", "scheduled_time").is_not_null()
    return rows.with_columns(
        airport=pl.lit(airport),
        reason=pl.when((pl.col("reason") != NO_START) | ~is_planned).then("reason"),
    )[[*FLIGHT_COLUMNS, "row", "reason"]]
