"""One file, from its bytes to checked rows. The inbox and prediction requests share it."""

import errno
import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import polars as pl

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import known_airports
from airops_pipeline.ingest.files.sources import OVERFLOW, ROW, Source, open_source
from airops_pipeline.ingest.files.unpack import Member, Unpacker
from airops_pipeline.ingest.formats.conversion import Converter
from airops_pipeline.ingest.formats.readers import Reader, plain, readers_for
from airops_pipeline.ingest.formats.recognise import Match, StandIns, UnrecognisedError, recognise
from airops_pipeline.ingest.formats.unrecognised import PassedOver, looks_like_data
from airops_pipeline.ingest.rows.kinds import KINDS
from airops_pipeline.ingest.values.cells import Cells, Style
from airops_pipeline.settings.ingest import FileRule, IngestSettings

log = logging.getLogger(__name__)

LISTED_UNUSED = 15
FOOTER_ROWS = 20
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
    stand_ins: StandIns = field(default_factory=dict)

    @property
    def rule(self) -> FileRule:
        return self.settings.rule_for(self.file)

    @property
    def codes(self) -> list[str]:
        """The airport's ICAO, IATA and local codes."""
        if not self.airport:
            return []
        known = known_airports().get(self.airport)
        # KORD is ORD also where the list of airports has a newer code for it, or none.
        local = re.findall(r"^K([A-Z]{3})$", self.airport)
        return [
            *filter(None, [self.airport, *local, *([known["iata"], known["lid"]] if known else [])])
        ]


@dataclass(frozen=True)
class Batch:
    given: pl.DataFrame  # the file's own columns, and ROW
    rows: pl.DataFrame  # our columns, with `row` and `reason`; perhaps `record`
    bad_cells: pl.DataFrame  # optional cells that were left empty
    other_airports: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sheet:
    """One table of a file: the file itself, a member of an archive, or a sheet of a workbook."""

    name: str
    match: Match
    source: Source
    task: Task

    def batches(self) -> Iterator[Batch]:
        match, task, style = self.match, self.task, self._style()
        taken = {*match.labels, *match.constants, *task.rule.columns}
        unseen = [name for name in match.reader.columns if name not in taken]
        variables = {"airport": task.airport, "codes": task.codes, "title": match.heading.title}
        with explained(match.reader.name):
            converter = None
            if not match.reader.is_ours:
                variables |= {"timezone": style.zone, "member": self.name}
                converter = Converter(match.reader, variables)
                if match.reader.survey:
                    batches = self.source.batches(match.heading, unseen)
                    converter.survey(self._cells(given, style, unseen) for given in batches)
            for given in self.source.batches(match.heading, unseen):
                if given.height:
                    cells = self._cells(given, style, unseen)
                    if converter:
                        converted = Cells(converter.convert(cells), style)
                        converted.bad_cells, cells = cells.bad_cells, converted
                    rows, others = checked(cells, task.kind, task.codes)
                    given = given.drop(OVERFLOW, strict=False)
                    yield Batch(given, _without_furniture(rows, given), cells.bad_cells, others)

    @property
    def notes(self) -> list[str]:
        """What a user may have meant to be read, and was not."""
        match, notes = self.match, []
        unused = [name for name in match.heading.labels if name not in match.labels.values()]
        if unused:
            more = ", ..." if unused[LISTED_UNUSED:] else ""
            notes.append(f"columns not used: {', '.join(unused[:LISTED_UNUSED])}{more}")
        given = {"", *map(plain, match.heading.names)}
        mapped = self.task.rule.columns.values()
        absent = [theirs for theirs in mapped if plain(theirs) not in given]
        if absent and len(absent) < len(mapped):
            notes.append(f"mapped columns not found: {', '.join(absent)}")
        return notes

    def _style(self) -> Style:
        """A file's own rule overrides its format, and the format the settings for all files."""
        reader, task, rule = self.match.reader, self.task, self.task.rule
        known = known_airports().get(task.airport or "") if reader.timezone == "local" else None
        zone = known["tz"] if known else "UTC" if reader.timezone == "UTC" else task.zone
        return Style(
            zone=rule.timezone or zone,
            file=task.file,
            date_order=rule.date_order or (None if reader.date_order else task.settings.date_order),
            usual_date_order=reader.date_order,
            decimal=rule.decimal or task.settings.decimal,
            words=rule.words,
        )

    def _cells(self, given: pl.DataFrame, style: Style, unseen: list[str]) -> Cells:
        """The columns that the reader wants, under its names for them."""
        match = self.match
        late = {name: name for name in unseen if name in given and name not in match.heading.labels}
        frame = pl.DataFrame({name: given[label] for name, label in (match.labels | late).items()})
        constants = {name: pl.lit(value) for name, value in match.constants.items()}
        cells = Cells(frame.with_columns(**constants, row=given[ROW]), style)
        if OVERFLOW in given and given[OVERFLOW].count():
            is_long = given[OVERFLOW].str.strip_chars() != ""
            cells.reject(is_long, "the row has more cells than there are headings")
        return cells


def checked(cells: Cells, kind: str, codes: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """The rows that are about this airport, typed, and the other airports that were named."""
    cells.needed = KINDS[kind].needed
    rows = KINDS[kind].check(cells)
    kept = [cells.frame[name] for name in ("row", "record") if name in cells.frame]
    rows = rows.hstack([*kept, cells.reasons])
    if not (codes and cells.has("airport")):
        return rows, []
    airports = cells.texts("airport").str.strip_chars_end(".")
    is_here = airports.is_in(codes).fill_null(True)
    return rows.filter(is_here), airports.filter(~is_here).unique().sort().to_list()


def read_sheets(
    path: Path, task: Task, within: Path | None = None
) -> Iterator[Sheet | PassedOver | AirOpsError]:
    """Each table of a file, or why it cannot be read. Read one before asking for the next.

    Notes that come with the data, such as a workbook's cover sheet, are named last. What is
    unpacked lies `within` a folder meanwhile, by default the system's temporary one.
    """
    readers = readers_for(task.kind, task.own_readers)
    encoding = task.rule.encoding or task.settings.encoding
    strangers: list[tuple[str, AirOpsError]] = []
    members = 0
    with tempfile.TemporaryDirectory(prefix="airops-", dir=within) as scratch, explained():
        unpacker = Unpacker(Path(scratch), task.settings.largest_unpacked_gb)
        for member in unpacker.members(path):
            members += 1
            try:
                with explained():
                    source = open_source(member, encoding, unpacker)
                    headings = source.headings()
                match = recognise(headings, readers, task.rule, task.file, task.stand_ins)
            except UnrecognisedError as error:
                if _is_note(source, error.nearest):
                    strangers.append((member.name, _named(error, member)))
                else:
                    yield _named(error, member)
            except AirOpsError as error:
                yield _named(error, member)
            else:
                yield Sheet(member.name, match, source, task)
    if members == len(strangers):
        yield strangers[0][1] if strangers else AirOpsError("it is empty. Export it again.")
    if any(name for name, _ in strangers):
        yield PassedOver([name for name, _ in strangers])


def _is_note(source: Source, nearest: Match) -> bool:
    with suppress(AirOpsError), explained():
        return not looks_like_data(source, nearest)
    return True  # it cannot even be read as a table


def _named(error: AirOpsError, member: Member) -> AirOpsError:
    return AirOpsError(f"in {member.name}, {error}") if member.name else error


@contextmanager
def explained(reader: str = "") -> Iterator[None]:
    """Turn whatever a bad file or a faulty reader raises into a message, so that others load.

    What the machine is short of is no fault of the file's, and is raised as it is.
    """
    try:
        yield
    except (AirOpsError, MemoryError, duckdb.OutOfMemoryException):
        raise
    except Exception as error:
        # Arrow passes DuckDB's errors on with no number, and a damaged zip seeks to nowhere.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        log.debug("A file could not be read", exc_info=True)
        # The file that it names is our copy, under a name that means nothing to the user.
        cause = re.sub(r""" (in )?(file )?["']/[^"']*["'],?""", "", str(error).partition("\n")[0])[
            :300
        ]
        cure = f"Mend it, or {reader}" if reader.endswith(".sql") else "Export or copy it again"
        raise AirOpsError(f"it cannot be read ({cause}). {cure}.") from None


def furniture(given: pl.DataFrame, last_good_row: int) -> pl.Series:
    """Rows that are no data: empty ones, repeated headings, a footer below the last good row."""
    if set(given.drop(ROW).dtypes) != {pl.String}:  # a typed file has none of these
        return pl.repeat(False, given.height, eager=True)
    # By place, since Polars would take a heading such as * for a pattern.
    texts = [pl.nth(place).str.strip_chars() for place in range(given.width - 1)]
    filled = pl.sum_horizontal((text != "").fill_null(False) for text in texts)
    echoes = pl.sum_horizontal(
        (text == name.strip()).fill_null(False)
        for text, name in zip(texts, given.columns, strict=False)
    )
    is_last = (pl.col(ROW) > last_good_row) & (pl.int_range(pl.len(), 0, -1) <= FOOTER_ROWS)
    is_footer = is_last & ((filled == 1) | texts[0].str.contains(TOTALS))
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
