"""The staged rows of one kind and airport, found by day."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest.deliveries.ledger import Archive, Delivery, Ledger
from airops_pipeline.ingest.merging.strays import stray_days
from airops_pipeline.ingest.rows.kinds import KINDS
from airops_pipeline.warehouse.recipe import around, midnight
from airops_pipeline.warehouse.store import WHOLE

SMALL_ROWS, SMALL_PARTS_KEPT = 500, 2_048  # of a delivery; at most about 200 MB together


class DeliveryDays(NamedTuple):
    delivery: Delivery
    digests: dict[date, str]  # of some of its days


Inputs = list[DeliveryDays]


class StagedDays:
    """Rows with no date are those of the day WHOLE.

    The ledger is loaded when it is first needed. Within `refresh`, its rows cannot be deleted.
    """

    def __init__(
        self, home: Home, kind: str, airport: str | None = None, ledger: Ledger | None = None
    ) -> None:
        self.home, self.kind, self.airport, self._ledger = home, kind, airport, ledger
        self.scope = f"{kind}-{airport}" if airport else kind  # in the tables that all kinds share

    @cached_property
    def deliveries(self) -> dict[int, Delivery]:
        every = (self._ledger or Archive(self.home).load()).deliveries
        return {d.number: d for d in every if (d.kind, d.airport) == (self.kind, self.airport)}

    @cached_property
    def by_day(self) -> dict[date, list[Delivery]]:
        by_day = defaultdict(list)
        for delivery in self.deliveries.values():
            for day in delivery.days:
                by_day[day].append(delivery)
        return by_day

    @cached_property
    def strays(self) -> set[date]:
        if not KINDS[self.kind].is_continuous:
            return set()
        first_with = {  # an export that repeats a day adds nothing to it
            (day, staged.digest): (number, staged.good_rows)
            for number, delivery in reversed(self.deliveries.items())
            for day, staged in delivery.days.items()
        }
        rows: dict[int, dict[date, int]] = defaultdict(dict)
        for (day, _), (number, count) in first_with.items():
            rows[number][day] = count
        return stray_days(rows)

    def inputs(self, day: date, margin: timedelta) -> Inputs:
        """The deliveries with rows of a day, or within a margin of it.

        One that only repeats the one before is left out, so an export that grows every night
        recomputes just the days that changed.
        """
        days = around(day) if margin and day != WHOLE else [day]

        def is_within_margin(delivery: Delivery, on: date) -> bool:
            if on == day:
                return True
            if (span := delivery.days[on].span) is None:
                return False
            (first, last), (begin, end) = span, window(day, margin)
            return first <= end and last >= begin

        inputs: Inputs = []
        deliveries = {one.number: one for on in days for one in self.by_day.get(on, [])}
        for _, one in sorted(deliveries.items()):
            digests = {
                on: one.days[on].digest
                for on in days
                if on in one.days and is_within_margin(one, on)
            }
            last = inputs[-1] if inputs else None
            is_repeat = last and digests == last.digests and not last.delivery.is_early_for(day)
            if digests and not is_repeat:
                inputs.append(DeliveryDays(one, digests))
        return inputs

    def inputs_of_all(self, days: Iterable[date], margin: timedelta) -> Inputs:
        digests: dict[int, dict[date, str]] = defaultdict(dict)
        for day in days:
            for delivery, own in self.inputs(day, margin):
                digests[delivery.number] |= own
        return [DeliveryDays(self.deliveries[n], own) for n, own in sorted(digests.items())]

    def scan(self, inputs: Inputs) -> pl.LazyFrame:
        """Their rows, with `member`, `row`, `reason`, `record` and `delivery`."""
        scans = []
        for are_small, group in groupby(inputs, lambda one: one.delivery.result.rows <= SMALL_ROWS):
            parts = [self._part(*one) for one in group]
            if are_small:  # a query would be planned anew for each of them
                scans.append(pl.concat(map(_read_small, parts), how="diagonal").lazy())
            else:
                scans += [part.scan() for part in parts]
        return pl.concat(scans, how="diagonal")

    def _part(self, delivery: Delivery, days: Collection[date]) -> "_Part":
        result, staged = delivery.result, Archive(self.home).staged(delivery.result.staged)
        first_days = sorted({result.folder_of(day) for day in days})
        held = (first + timedelta(n) for first in first_days for n in range(result.days_per_folder))
        has_others = any(day in result.days and day not in days for day in held)
        folders = tuple(staged / str(first) for first in first_days)
        return _Part(
            delivery.number, folders, KINDS[self.kind].time, tuple(days) if has_others else ()
        )

    def file_name(self, number: int, member: int) -> str:
        delivery = self.deliveries[number]
        return delivery.path_of(delivery.result.members[member])


@dataclass(frozen=True)
class _Part:
    """Where some days of a delivery are staged."""

    delivery: int
    folders: tuple[Path, ...]
    time: str
    only_days: tuple[date, ...]  # empty if the folders hold no others

    def scan(self) -> pl.LazyFrame:
        files = sorted(file for folder in self.folders for file in folder.iterdir())
        rows = pl.scan_parquet(files, glob=False, hive_partitioning=False)
        if self.only_days:
            rows = rows.filter(pl.col(self.time).dt.date().fill_null(WHOLE).is_in(self.only_days))
        return rows.with_columns(delivery=pl.lit(self.delivery, pl.Int32))


@lru_cache(SMALL_PARTS_KEPT)
def _read_small(part: _Part) -> pl.DataFrame:
    """Each is wanted for its own day and the days beside it, and staged rows never change."""
    return part.scan().collect()


def window(day: date, margin: timedelta) -> tuple[datetime, datetime]:
    return midnight(day) - margin, midnight(day + timedelta(1)) + margin
