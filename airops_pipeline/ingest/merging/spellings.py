"""One spelling for each sector and rater, however the files write them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from airops_pipeline.ingest.merging.deduplication import DELIVERY_ORDER


def name_key(name: str) -> str:
    """What the spellings of one name share: they differ in case, spaces and a full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


@dataclass(frozen=True)
class Spellings:
    """The spelling to use, for each one that differs from it."""

    sectors: dict[str, str]
    raters: dict[str, str]

    @classmethod
    def of(cls, staged: pl.LazyFrame, sector_names: Sequence[str]) -> Self:
        """A sector is spelt as the sectors file has it, and any other name as it first came."""
        rows = staged.sort(DELIVERY_ORDER).select("sector", "rater").collect()
        sectors, raters = (column.drop_nulls().unique(maintain_order=True) for column in rows)
        return cls(_respellings(sectors, sector_names), _respellings(raters, ()))

    def applied_to(self, ratings: pl.DataFrame) -> pl.DataFrame:
        return ratings.with_columns(
            pl.col("sector").replace(self.sectors), pl.col("rater").replace(self.raters)
        )


def _respellings(written: Iterable[str], official: Sequence[str]) -> dict[str, str]:
    """Where two official names differ only in case, neither is guessed at."""
    known: dict[str, list[str]] = defaultdict(list)
    for name in official:
        known[name_key(name)].append(name)
    respelt = {}
    for name in written:
        first, *others = known.setdefault(name_key(name), [name])
        if name != first and not others:
            respelt[name] = first
    return respelt
