"""One file, from its bytes to checked rows. The inbox and prediction requests share it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import duckdb
import polars as pl
import polars.selectors as cs

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import known_airports
from airops_pipeline.ingest import clocks, values
from airops_pipeline.ingest.cells import Cells, Style
from airops_pipeline.ingest.checks import KINDS
from airops_pipeline.ingest.readers import Reader, plain, readers_for
from airops_pipeline.ingest.recognise import Match, UnrecognisedError, recognise
from airops_pipeline.ingest.sources import OVERFLOW, ROW, Source, connect, open_source
from airops_pipeline.ingest.unpack import Member, Unpacker
from airops_pipeline.packaged import sql_text
from airops_pipeline.settings.ingest import FileRule, IngestSettings

TOTALS = r"(?i)^\s*(grand )?(total|sum|average|mean)s?\b"


@dataclass(frozen=True)
class Task:
    """Everything but its bytes that decides how a file is read."""

    file: str  # its path in the inbox
    kind: str
    airport: str | None
    zone: str
    settings: IngestSettings
    own_readers: Sequence[Reader] = ()
    optional: tuple[str, ...] = ()  # columns that a file may lack though its reader needs them

    @property
    def rule(self) -> FileRule:
        return self.settings.rule_for(self.file)

    @property
    def codes(self) -> list[str]:
        """The airport's ICAO, IATA and local codes."""
        known = known_airports().get(self.airport) if self.airport else None
        return [c for c in (self.airport, *([known["iata"], known["lid"]] if known else [])) if c]


@dataclass(frozen=True)
class Batch:
    given: pl.DataFrame  # the file's own columns, and ROW
    rows: pl.DataFrame  # our columns, with `row` and `reason`; perhaps `record`
    other_airports: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sheet:
    """One table of a file: the file itself, a member of an archive, or a sheet of a workbook."""

    name: str
    match: Match
    source: Source
    task: Task

    def batches(self) -> Iterator[Batch]:
        reader, task, rule = self.match.reader, self.task, self.task.rule
        known = known_airports().get(task.airport or "") if reader.timezone == "local" else None
        zone = known["tz"] if known else "UTC" if reader.timezone == "UTC" else task.zone
        style = Style(
            zone=rule.timezone or zone,
            date_order=rule.date_order or (None if reader.date_order else task.settings.date_order),
            usual_date_order=reader.date_order,
            decimal=rule.decimal or task.settings.decimal,
            words=rule.words,
        )
        taken = {*self.match.labels, *self.match.constants, *rule.columns}
        unseen = [name for name in reader.columns if name not in taken]
        with explained(reader.name):
            for given in self.source.batches(self.match.heading, unseen):
                if given.height:
                    yield self._batch(given, style, unseen)

    @property
    def notes(self) -> list[str]:
        """What a user may have meant to be read, and was not."""
        match, notes = self.match, []
        unused = [name for name in match.heading.labels if name not in match.labels.values()]
        if unused and match.reader.is_ours:
            notes.append(f"columns not used: {', '.join(unused)}")
        given = {"", *map(plain, match.heading.names)}
        mapped = self.task.rule.columns.values()
        absent = [theirs for theirs in mapped if plain(theirs) not in given]
        if absent and len(absent) < len(mapped):
            notes.append(f"mapped columns not found: {', '.join(absent)}")
        return notes

    def _batch(self, given: pl.DataFrame, style: Style, unseen: list[str]) -> Batch:
        match = self.match
        late = {name: name for name in unseen if name in given and name not in match.heading.labels}
        frame = pl.DataFrame({name: given[label] for name, label in (match.labels | late).items()})
        frame = frame.with_columns(
            **{name: pl.lit(value) for name, value in match.constants.items()}, row=given[ROW]
        )
        cells = Cells(frame, style)
        if OVERFLOW in given:
            if given[OVERFLOW].count():
                is_long = given[OVERFLOW].str.strip_chars() != ""
                cells.reject(is_long, "the row has more cells than there are headings")
            given = given.drop(OVERFLOW)
        if not match.reader.is_ours:
            cells = Cells(self._converted(cells), style)
        rows, others = checked(cells, self.task.kind, self.task.codes)
        return Batch(given, _without_furniture(rows, given), others)

    def _converted(self, cells: Cells) -> pl.DataFrame:
        """The reader's rows, and those whose cells could not be given to it."""
        reader = self.match.reader
        source = _typed(cells, reader)
        faulty = pl.DataFrame({"row": source["row"], "reason": cells.reasons}).drop_nulls()
        with connect(sees_files=False) as connection:
            connection.execute("SET TimeZone = $1", [cells.style.zone])
            variables = {"airport": self.task.airport, "codes": self.task.codes}
            variables |= {"timezone": cells.style.zone, "title": self.match.heading.title}
            for name, value in variables.items():
                connection.execute(f"SET VARIABLE {name} = $1", [value])
            if self.task.airport:
                connection.execute(sql_text("macros.sql"))
                connection.register("airports", _airports())
            connection.register("source", source.filter(cells.reasons.is_null()).to_arrow())
            rows = connection.sql(reader.sql).pl()
        if "row" not in rows or not rows["row"].dtype.is_integer() or rows["row"].null_count():
            raise AirOpsError(f"{reader.name} must select the column `row` of `source`.")
        rows = rows.with_columns(pl.col("row").cast(pl.Int64))
        rows = pl.concat([rows, faulty], how="diagonal_relaxed") if faulty.height else rows
        return rows.sort(
            ["row", "direction"] if "direction" in rows else "row", maintain_order=True
        )


def checked(cells: Cells, kind: str, codes: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """The rows that are about this airport, typed, and the other airports that were named."""
    rows = KINDS[kind].check(cells)
    kept = [cells.frame[name] for name in ("row", "record") if name in cells.frame]
    rows = rows.hstack([*kept, cells.reasons])
    if not (codes and cells.has("airport")):
        return rows, []
    airports = cells.texts("airport")
    is_here = airports.is_in(codes).fill_null(True)
    return rows.filter(is_here), airports.filter(~is_here).unique().sort().to_list()


def read_sheets(path: Path, task: Task) -> Iterator[Sheet | AirOpsError]:
    """Each table of a file, or why it cannot be read. Read one before asking for the next.

    Notes that come with the data, such as a workbook's cover sheet, are passed over.
    """
    readers = readers_for(task.kind, task.own_readers)
    encoding = task.rule.encoding or task.settings.encoding
    strangers: list[AirOpsError] = []
    members = 0
    with tempfile.TemporaryDirectory(prefix="airops-") as scratch:
        unpacker = Unpacker(Path(scratch), task.settings.largest_unpacked_gb)
        for member in unpacker.members(path):
            members += 1
            try:
                with explained():
                    source = open_source(member, encoding, unpacker)
                    headings = source.headings()
                match = recognise(headings, readers, task.rule, task.file, task.optional)
            except AirOpsError as error:
                named = _named(error, member)
                if isinstance(error, UnrecognisedError) and not error.resembles:
                    strangers.append(named)
                else:
                    yield named
            else:
                yield Sheet(member.name, match, source, task)
    if members == len(strangers):
        yield strangers[0] if strangers else AirOpsError("it is empty. Export it again.")


def _named(error: AirOpsError, member: Member) -> AirOpsError:
    return AirOpsError(f"in {member.name}, {error}") if member.name else error


@contextmanager
def explained(reader: str = "") -> Iterator[None]:
    """Turn what a library says of a bad file or a faulty reader into a message for its user."""
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0][:300]
        cure = f"Mend it, or {reader}" if reader.endswith(".sql") else "Export or copy it again"
        raise AirOpsError(f"it cannot be read ({cause}). {cure}.") from None


def _typed(cells: Cells, reader: Reader) -> pl.DataFrame:
    """Every column that the reader declares, in the type that it declares."""

    def of_type(wanted: str) -> list[str]:
        return [name for name, column in reader.columns.items() if column.type == wanted]

    def without(words: Sequence[str], texts: pl.Expr) -> pl.Expr:
        bare = texts.cast(pl.String).str.strip_chars()
        return pl.when(~bare.str.to_uppercase().is_in(words)).then(bare).name.keep()

    if reader.no_value:
        cells.frame = cells.frame.with_columns(without(reader.no_value, cs.string()))
    columns = {"row": cells.frame["row"], **cells.numbers(of_type("number"))}
    columns |= {name: cells.flags(name) for name in of_type("flag")}
    columns |= {name: cells.clocks(name) for name in of_type("clock")}
    for name, times in cells.times(of_type("time")).items():
        has_offsets = times.utc.count() > 0
        columns[name] = (
            clocks.instants(times, cells.style.zone).first if has_offsets else times.local
        )
    texts = cells.frame.with_columns(
        pl.lit(None, pl.String).alias(name) for name in of_type("text") if name not in cells.frame
    )
    tidied = texts.select(without(values.NO_VALUE, pl.col(name)) for name in of_type("text"))
    return pl.DataFrame(columns | tidied.to_dict())


@cache
def _airports() -> pl.DataFrame:
    known = [(a["iata"], a["icao"], a["tz"]) for a in known_airports().values() if a["iata"]]
    return pl.DataFrame(known, schema=["iata", "icao", "timezone"], orient="row").unique("iata")


def furniture(given: pl.DataFrame, last_good_row: int) -> pl.Series:
    """Rows that are no data: empty ones, repeated headings, and a footer below the last good row."""
    texts = [
        pl.col(name).str.strip_chars() for name, kind in given.schema.items() if kind == pl.String
    ]
    if len(texts) < given.width - 1:  # a typed file, which has none of these
        return pl.repeat(False, given.height, eager=True)
    texts = [pl.nth(place).str.strip_chars() for place in range(len(texts))]
    filled = pl.sum_horizontal((text != "").fill_null(False) for text in texts)
    echoes = pl.sum_horizontal(
        (text == name.strip()).fill_null(False)
        for text, name in zip(texts, given.columns, strict=False)
    )
    is_footer = (pl.col(ROW) > last_good_row) & ((filled == 1) | texts[0].str.contains(TOTALS))
    return given.select(((filled == 0) | (echoes > 1) | is_footer).fill_null(False)).to_series()


def last_good_row(rows: pl.DataFrame) -> int:
    good = rows["row"].filter(rows["reason"].is_null())
    return good[-1] if len(good) else 0


def _without_furniture(rows: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    if not rows["reason"].count() or "record" in rows:
        return rows
    bad = given.filter(pl.col(ROW).is_in(rows.drop_nulls("reason")["row"].implode()))
    dropped = bad[ROW].filter(furniture(bad, last_good_row(rows)))
    return rows.filter(~pl.col("row").is_in(dropped.implode()))
