"""A delivery is read once, into typed Parquet files by day, which the recipes then merge."""

import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl
import polars.selectors as cs

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.checks import KINDS, NO_POSITION, NO_START
from airops_pipeline.ingest.ledger import Archive, Delivery, Outcome
from airops_pipeline.ingest.reading import Batch, Sheet, Task, read_sheets
from airops_pipeline.ingest.sources import ROW
from airops_pipeline.packaged import code_version
from airops_pipeline.warehouse.recipe import fingerprint
from airops_pipeline.warehouse.store import WHOLE

# Beyond both, the fault is likely in how the file is read and not in single rows.
SUSPECT_SHARE = 1 / 3
SUSPECT_ROWS = 20
ORDINARY_REASONS = (NO_START, NO_POSITION)  # cancelled flights; transponders that give no position


def reading_name(delivery: Delivery, task: Task) -> str:
    """A digest of all that a delivery's staged rows depend on."""
    settings = (
        task.settings.model_dump(exclude={"files", "largest_file_gb"}),
        task.rule.model_dump(),
    )
    readers = [(r.name, r.sql) for r in task.own_readers if r.kind == task.kind]
    place = task.file, task.zone
    return fingerprint(delivery.digest, place, settings, readers, code_version("ingest"))


def stage(archive: Archive, delivery: Delivery, task: Task) -> Outcome:
    """Read a delivery, unless that has been done. Its folder appears whole or not at all."""
    folder = archive.staged(reading_name(delivery, task))
    if not folder.exists():
        draft = folder.with_name(f".{uuid.uuid4().hex}")
        draft.mkdir(parents=True)
        outcome = _read(archive.original(delivery.digest), task, draft, Outcome(staged=folder.name))
        (draft / "outcome.json").write_text(outcome.model_dump_json(), encoding="utf-8")
        draft.rename(folder)
    return Outcome.model_validate_json((folder / "outcome.json").read_bytes())


def staged_rows(
    archive: Archive, delivery: Delivery, day: date, where: pl.Expr | None = None
) -> pl.DataFrame:
    """A delivery's rows of one day, with `member`, `row`, `reason`, `record` and `delivery`."""
    assert delivery.outcome is not None
    folder = archive.staged(delivery.outcome.staged) / day.isoformat()
    rows = pl.scan_parquet(sorted(folder.iterdir()), glob=False, hive_partitioning=False)
    rows = rows if where is None else rows.filter(where)
    return rows.collect().with_columns(delivery=pl.lit(delivery.number, pl.Int32))


@dataclass
class _Tally:
    """One sheet's rows so far."""

    files: list[Path] = field(default_factory=list)
    spans: list[pl.DataFrame] = field(default_factory=list)
    rows: int = 0
    skipped_rows: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    other_airports: set[str] = field(default_factory=set)


def _read(path: Path, task: Task, folder: Path, blank: Outcome) -> Outcome:
    outcome, problems = blank.model_copy(deep=True), []
    try:
        for sheet in read_sheets(path, task):
            problem = str(sheet) if isinstance(sheet, AirOpsError) else _add(sheet, folder, outcome)
            problems += [problem] if problem else []
    except AirOpsError as error:
        problems.append(str(error))
    if not problems and not outcome.rows and outcome.skipped_rows and task.kind != "ratings":
        about = f"{task.kind} of {task.airport}" if task.airport else task.kind
        found = "".join(f"; {note}" for note in outcome.notes)
        problems.append(f"none of its rows holds {about}{found}. Is it in the right folder?")
    if problems:
        more = f"\n{len(problems) - 1} more of its files have problems." if problems[1:] else ""
        outcome.problem = problems[0] + more
    return outcome


def _add(sheet: Sheet, folder: Path, outcome: Outcome) -> str | None:
    """Stage one sheet, and return its problem. One that fails midway leaves no rows."""
    tally, where = _Tally(), f"in {sheet.name}, " if sheet.name else ""
    try:
        for number, batch in enumerate(sheet.batches()):
            _write(batch, sheet.task, folder, (len(outcome.members), number), tally)
    except AirOpsError as error:
        for file in tally.files:
            file.unlink()
        return f"{where}{error}"
    others = sorted(tally.other_airports)
    notes = sheet.notes + ([f"it names {', '.join(others[:10])}"] if others else [])
    outcome.members.append(sheet.name)
    outcome.formats = _joined(outcome.formats, [sheet.match.reader.name])
    outcome.notes = _joined(outcome.notes, notes)
    outcome.rows += tally.rows
    outcome.skipped_rows += tally.skipped_rows
    for day, first, last in (span for spans in tally.spans for span in spans.iter_rows()):
        ends = [end for end in (first, last, *(outcome.days.get(day) or ())) if end]
        outcome.days[day] = (min(ends), max(ends)) if ends else None
    problem = _suspicion(tally)
    return problem and where + problem


def _joined(first: list[str], second: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


def _write(batch: Batch, task: Task, folder: Path, place: tuple[int, int], tally: _Tally) -> None:
    rows = _with_records(batch, every=task.kind != "tracks")
    time = pl.col(KINDS[task.kind].time)
    rows = rows.with_columns(member=pl.lit(place[0], pl.Int32), day=time.dt.date().fill_null(WHOLE))
    for (day,), part in rows.partition_by("day", as_dict=True, include_key=False).items():
        file = folder / day.isoformat() / f"{place[0]:06}-{place[1]:06}.parquet"
        file.parent.mkdir(exist_ok=True)
        part.write_parquet(file, compression="lz4", statistics=False)
        tally.files.append(file)
        good = time.filter(pl.col("reason").is_null())
        tally.spans.append(part.select(day=pl.lit(day), first=good.min(), last=good.max()))
    bad = rows.select("reason", "row", "record").drop_nulls("reason")
    tally.reasons.update(dict(bad["reason"].value_counts().iter_rows()))
    for reason, row, record in bad.unique("reason", keep="first").iter_rows():
        tally.examples.setdefault(reason, f"row {row}: {(record or '')[:400]}")
    tally.rows += rows.height
    tally.skipped_rows += max(0, batch.given.height - rows["row"].set_sorted().n_unique())
    tally.other_airports.update(batch.other_airports)


def _with_records(batch: Batch, *, every: bool) -> pl.DataFrame:
    """Add each row as it came. Reports are too many to keep twice, so only bad ones get it."""
    rows = batch.rows
    is_kept = rows["reason"].is_not_null() | every
    records = pl.Series("record", dtype=pl.String).clear(rows.height)
    if "record" in rows:
        records = rows["record"].cast(pl.String).zip_with(is_kept, records)
    elif is_kept.any():
        given = batch.given[batch.given[ROW].search_sorted(rows["row"].filter(is_kept))]
        texts = given.drop(ROW, cs.binary()).to_struct().struct.json_encode()
        records = records.scatter(is_kept.arg_true(), texts)
    return rows.drop("record", strict=False).with_columns(records)


def _suspicion(tally: _Tally) -> str | None:
    odd = Counter({r: n for r, n in tally.reasons.items() if r not in ORDINARY_REASONS})
    is_all = 0 < tally.rows == tally.reasons.total()
    if not is_all and odd.total() < max(SUSPECT_ROWS, SUSPECT_SHARE * tally.rows):
        return None
    reason, count = min((odd or tally.reasons).items(), key=lambda item: (-item[1], item[0]))
    return (
        f"in {count:,} of its {tally.rows:,} rows {reason}, as in {tally.examples[reason]}\n"
        "Mend the file, or say how to read it under [[ingest.files]] in airops.toml."
    )
