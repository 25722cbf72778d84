"""Running a reader's SQL on a file's rows."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import polars as pl

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import known_airports
from airops_pipeline.ingest.files.sources import connect
from airops_pipeline.ingest.formats.readers import Reader
from airops_pipeline.ingest.values import clocks
from airops_pipeline.ingest.values.cells import Cells
from airops_pipeline.ingest.values.scalars import NO_VALUE
from airops_pipeline.packaged import sql_text


class Converter:
    """A reader in a database of its own, where it sees its rows and nothing else of the machine.

    `variables` are what its SQL gets from `getvariable`; they hold `timezone` and `airport`.
    """

    def __init__(self, reader: Reader, variables: Mapping[str, object]) -> None:
        self.reader = reader
        self.connection = connect().execute("SET enable_external_access = false")
        self.connection.execute("SET TimeZone = $1", [variables["timezone"]])
        for name, value in variables.items():
            self.connection.execute(f"SET VARIABLE {name} = $1", [value])
        self.connection.execute(sql_text("macros.sql"))
        if variables["airport"]:
            self.connection.register("airports", _airports().to_arrow())

    def survey(self, batches: Iterable[Cells]) -> None:
        """Make the table `survey`, from which the reader learns what holds for its whole file."""
        query = f"SELECT {self.reader.survey}, count(*) AS row_count FROM source GROUP BY ALL"
        counts = []
        for cells in batches:
            self._register(cells)
            counts.append(self.connection.sql(query).pl())
        if counts:
            self.connection.register("survey", pl.concat(counts, how="vertical_relaxed").to_arrow())

    def convert(self, cells: Cells) -> pl.DataFrame:
        """The reader's rows in the file's order, and those whose cells it could not be given."""
        source = self._register(cells)
        faulty = pl.DataFrame({"row": cells.frame["row"], "reason": cells.reasons}).drop_nulls()
        rows = self.connection.sql(self.reader.sql).pl()
        if not _is_numbered(rows, source["row"]):
            raise AirOpsError(f"{self.reader.name} must select the column `row` of `source`.")
        rows = rows.with_columns(pl.col("row").cast(pl.Int64))
        rows = pl.concat([rows, faulty], how="diagonal_relaxed") if faulty.height else rows
        if "direction" in rows:
            return rows.sort("row", "direction", maintain_order=True)
        return rows if rows["row"].is_sorted() else rows.sort("row", maintain_order=True)

    def _register(self, cells: Cells) -> pl.DataFrame:
        """Make the rows that can be typed the table `source`."""
        source = _typed(cells, self.reader)
        source = source.filter(cells.reasons.is_null()) if cells.reasons.count() else source
        self.connection.register("source", source.to_arrow())
        return source


def _is_numbered(rows: pl.DataFrame, given: pl.Series) -> bool:
    """A reader that makes many rows of one may number them itself, if it gives each a `record`."""
    if "row" not in rows or not rows["row"].dtype.is_integer() or rows["row"].null_count():
        return False
    return "record" in rows or rows["row"].is_in(given.implode()).all()


def _typed(cells: Cells, reader: Reader) -> pl.DataFrame:
    """Every column that the reader declares, in the type that it declares."""

    def of_type(wanted: str) -> list[str]:
        return [name for name, column in reader.columns.items() if column.type == wanted]

    cells.needed = {name for need in reader.needs for names in need for name in names}
    if reader.no_value:
        cells.frame = cells.frame.with_columns(
            _without(reader.no_value, column) for column in cells.frame if column.dtype == pl.String
        )
    columns = {"row": cells.frame["row"], **cells.numbers(of_type("number"))}
    columns |= {name: cells.flags(name) for name in of_type("flag")}
    columns |= {name: cells.clocks(name) for name in of_type("clock")}
    for name, times in cells.times(of_type("time")).items():
        has_offsets = times.utc.count() > 0
        columns[name] = (
            clocks.instants(times, cells.style.zone).first if has_offsets else times.local
        )
    for name in of_type("text"):
        given = cells.frame.get_column(name, default=None)
        absent = pl.Series(dtype=pl.String).clear(cells.frame.height)
        columns[name] = absent if given is None else _without(NO_VALUE, given)
    return pl.DataFrame(columns)


def _without(words: Sequence[str], cells: pl.Series) -> pl.Series:
    """As text with no padding or full-width letters, and null where it is one of the words."""
    cells = cells.cast(pl.String)
    if cells.str.len_bytes().sum() != cells.str.len_chars().sum():  # ASCII is spared the work
        cells = cells.str.normalize("NFKC")
    cells = cells.str.strip_chars()
    return cells.zip_with(~cells.str.to_uppercase().is_in(words), cells.clear(1))


@cache
def _airports() -> pl.DataFrame:
    known = [(a["iata"], a["icao"], a["tz"]) for a in known_airports().values() if a["iata"]]
    airports = pl.DataFrame(known, schema=["iata", "icao", "timezone"], orient="row")
    return airports.unique("iata", keep="first")
