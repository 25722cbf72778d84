"""Tables on disk: one Parquet file per table, scope and day, each replaced atomically."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import BinaryIO

import polars as pl

from airops_pipeline.errors import AirOpsError
from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.warehouse.table import Table

ALL = "all"  # the scope of a table that is not kept per airport
WHOLE = date.min  # the only part of a table that is not split into days


def rows_digest(rows: pl.DataFrame) -> str:
    return hashlib.sha256(rows.hash_rows().to_numpy().data).hexdigest()[:16]


def _scan(file: BinaryIO, table: Table) -> pl.LazyFrame:
    """Until it is recomputed, an earlier release's partition has nulls in the newer columns."""
    return pl.scan_parquet(
        file, schema=table.schema, missing_columns="insert", extra_columns="ignore"
    )


@dataclass(frozen=True)
class Stamp:
    """What a partition says of itself. It lies in the file's footer, so the two never disagree."""

    fingerprint: str  # of what it was computed from
    digest: str  # of the rows it holds
    rows: int
    repeated_keys: int


@dataclass(frozen=True)
class Warehouse:
    home: Home

    def path(self, table: Table, scope: str, part: date) -> Path:
        name = "whole" if part == WHOLE else part.isoformat()
        return self.home.tables / table.name / scope / f"{name}.parquet"

    def scopes(self, table: Table) -> list[str]:
        return sorted(folder.name for folder in (self.home.tables / table.name).glob("[!_]*/"))

    def parts(self, table: Table, scope: str = ALL) -> list[date]:
        """Every part on disk, the empty ones too."""
        files = (self.home.tables / table.name / scope).glob("*.parquet")
        return sorted(WHOLE if f.stem == "whole" else date.fromisoformat(f.stem) for f in files)

    def stamps(self, table: Table, scope: str = ALL) -> dict[date, Stamp]:
        """A damaged file has none, so it is computed again."""
        stamps, unreadable = {}, (FileNotFoundError, pl.exceptions.PolarsError)
        for part in self.parts(table, scope):
            with suppress(*unreadable), self.path(table, scope, part).open("rb") as file:
                footer = pl.read_parquet_metadata(file)
                if "airops" in footer:
                    stamps[part] = Stamp(**json.loads(footer["airops"]))
        return stamps

    def digests(self, table: Table, scope: str = ALL) -> dict[date, str]:
        """A digest of each part that has rows, oldest first: the stuff of fingerprints."""
        return {day: stamp.digest for day, stamp in self.stamps(table, scope).items() if stamp.rows}

    def read(
        self,
        table: Table,
        scope: str | None = None,
        days: Iterable[date] | None = None,
        *,
        columns: Sequence[str] | None = None,
        where: pl.Expr | None = None,
    ) -> pl.DataFrame:
        """The rows of one scope or of all, on some days or on all. An absent day has no rows."""

        def narrowed(rows: pl.LazyFrame) -> pl.DataFrame:
            rows = rows if where is None else rows.filter(where)
            return rows.select(columns or list(table.columns)).collect()

        wanted = None if days is None else sorted(set(days))
        frames = []
        for one in self.scopes(table) if scope is None else [scope]:
            for part in self.parts(table, one) if wanted is None else wanted:
                path = self.path(table, one, part)
                # One open file serves footer and pages, so a rewrite meanwhile cannot tear them.
                with suppress(FileNotFoundError), path.open("rb") as file:
                    try:
                        frames.append(narrowed(_scan(file, table)))
                    except pl.exceptions.PolarsError:
                        if part in self.stamps(table, one):
                            raise
                        raise AirOpsError(f"{path} is damaged. `airops run` rebuilds it.") from None
        return pl.concat(frames) if frames else narrowed(table.empty().lazy())

    def write(
        self, table: Table, scope: str, part: date, frame: pl.DataFrame, fingerprint: str = ""
    ) -> None:
        frame = table.conform(frame)
        digest = rows_digest(frame)
        repeated = frame.height - frame.select(table.key).hash_rows().n_unique()
        footer = {"airops": json.dumps(asdict(Stamp(fingerprint, digest, frame.height, repeated)))}
        with replacing(self.path(table, scope, part)) as draft:
            frame.write_parquet(draft, compression_level=1, metadata=footer)

    def drop(self, table: Table, scope: str, part: date) -> None:
        self.path(table, scope, part).unlink(missing_ok=True)
