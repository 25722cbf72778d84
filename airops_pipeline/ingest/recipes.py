"""The tables that come straight from the inbox. Each reads what `inbox.receive` has staged."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest.deliveries.ledger import Archive, Delivery
from airops_pipeline.ingest.deliveries.staging import staged_rows
from airops_pipeline.ingest.merging import DELIVERED, Merged
from airops_pipeline.ingest.merging.flights import merge_flights
from airops_pipeline.ingest.merging.ratings import merge_ratings
from airops_pipeline.ingest.merging.weather import merge_weather
from airops_pipeline.ingest.rows.kinds import KINDS
from airops_pipeline.ingest.tracks.cleaning import REPORT_VALUES, clean
from airops_pipeline.ingest.tracks.motion import SILENCE_S
from airops_pipeline.warehouse.recipe import Recipe, around, fingerprint, midnight
from airops_pipeline.warehouse.store import ALL, WHOLE
from airops_pipeline.warehouse.tables.ingest import REJECTED_ROWS


def flight_log(home: Home, airport: str) -> Recipe:
    """`flight_log`, by the UTC day of each flight's start, and its share of `rejected_rows`."""
    longest = home.airport(airport).longest_taxi_minutes
    reach = timedelta(minutes=longest)
    return _Days(home, "flights", airport, lambda r: merge_flights(r, longest), reach).recipe()


def weather(home: Home, airport: str) -> Recipe:
    """`weather`, and its share of `rejected_rows`."""
    return _Days(home, "weather", airport, merge_weather).recipe()


def tracks(home: Home) -> Recipe:
    """`tracks`, cleaned and in order of aircraft and time, and its share of `rejected_rows`."""
    return _Days(home, "tracks", None, clean, timedelta(seconds=2 * SILENCE_S)).recipe()


def ratings(home: Home) -> Recipe:
    """`ratings`, and its share of `rejected_rows`."""
    return _Days(home, "ratings", None, merge_ratings).recipe()


@dataclass
class _Days:
    """Merges one kind of staged rows, a day at a time. Rows with no date make the part WHOLE."""

    home: Home
    kind: str
    airport: str | None
    merge: Callable[[pl.DataFrame], Merged]
    reach: timedelta = timedelta(0)  # how far across midnight a row can bear on another
    by_day: dict[date, list[Delivery]] = field(default_factory=dict)

    def recipe(self) -> Recipe:
        tables = KINDS[self.kind].table, REJECTED_ROWS
        share = {REJECTED_ROWS: "-".join(filter(None, [self.kind, self.airport]))}
        return Recipe(
            tables,
            self.airport or ALL,
            self.fingerprints,
            self.compute,
            other_scopes=share,
            thread_safe=True,
        )

    def fingerprints(self) -> dict[date, str]:
        self.by_day = defaultdict(list)
        for delivery in Archive(self.home).load().deliveries:
            if (delivery.kind, delivery.airport) == (self.kind, self.airport):
                for day in delivery.days:
                    self.by_day[day].append(delivery)
        return {
            day: fingerprint(
                [(d.number, d.file, [*on.items()]) for d, on in self._inputs(day)], self.reach
            )
            for day in self.by_day
        }

    def compute(self, day: date) -> list[pl.DataFrame]:
        if not self.by_day:
            self.fingerprints()
        kind, archive = KINDS[self.kind], Archive(self.home)
        inputs = self._inputs(day)
        if not inputs:
            return [kind.table.empty(), REJECTED_ROWS.empty()]
        moment, is_good = pl.col(kind.time), pl.col("reason").is_null()
        is_own, has_neighbours = moment.dt.date() == day, any(set(d) != {day} for _, d in inputs)

        scan = pl.concat(staged_rows(archive, delivery, days) for delivery, days in inputs)
        if has_neighbours:
            # Polars takes a millisecond to make a literal of a datetime with a zone.
            begin, end = (1000 * int(edge.timestamp()) for edge in self._window(day))
            scan = scan.filter(moment.dt.epoch("ms").is_between(begin, end), is_good | is_own)
        staged = scan.collect()
        unread = staged.drop_nulls("reason")
        rows, losers = self.merge(staged.filter(is_good) if unread.height else staged)
        if has_neighbours:
            rows, losers = rows.filter(is_own), losers.filter(is_own)
        rows = rows.with_columns(airport=pl.lit(self.airport))
        return [rows, self._rejected(day, unread, losers)]

    def _window(self, day: date) -> tuple[datetime, datetime]:
        return midnight(day) - self.reach, midnight(day + timedelta(1)) + self.reach

    def _inputs(self, day: date) -> list[tuple[Delivery, dict[date, str]]]:
        """The deliveries that bear on a day, each with the digests of its days that do.

        One that only repeats the one before is left out, so an export that grows every night
        recomputes just the days that changed.
        """
        days = around(day) if self.reach and day != WHOLE else [day]

        def bears(delivery: Delivery, on: date) -> bool:
            if on == day:
                return True
            span, (begin, end) = delivery.days[on].span, self._window(day)
            return span is not None and span[0] <= end and span[1] >= begin

        inputs: list[tuple[Delivery, dict[date, str]]] = []
        deliveries = {one.number: one for on in days for one in self.by_day.get(on, [])}
        for _, one in sorted(deliveries.items()):
            digests = {on: one.days[on].digest for on in days if on in one.days and bears(one, on)}
            if digests and (not inputs or digests != inputs[-1][1]):
                inputs.append((one, digests))
        return inputs

    def _rejected(self, day: date, unread: pl.DataFrame, losers: pl.DataFrame) -> pl.DataFrame:
        if unread.is_empty() and losers.is_empty():
            return REJECTED_ROWS.empty()
        if self.kind == "tracks":
            as_read = pl.struct("timestamp", *REPORT_VALUES).struct.json_encode()
            losers = losers.with_columns(record=as_read)
        # A bad row that every night's export repeats counts once.
        unread = unread.filter(pl.col("delivery") == pl.col("delivery").max().over("record"))
        rows = pl.concat(part.select(*DELIVERED, "reason", "record") for part in (unread, losers))
        names = {delivery.number: delivery for delivery in self.by_day[day]}
        files = rows.select("delivery", "member").unique()
        files = files.with_columns(
            file=pl.Series([_file_name(names[d], m) for d, m in files.iter_rows()], dtype=pl.String)
        )
        rows = rows.join(files, ["delivery", "member"]).sort(*DELIVERED, "reason")
        return rows.unique(REJECTED_ROWS.key, keep="first", maintain_order=True).with_columns(
            kind=pl.lit(self.kind),
            airport=pl.lit(self.airport),
            day=pl.lit(None if day == WHOLE else day),
        )


def _file_name(delivery: Delivery, member: int) -> str:
    """A file's path in the inbox, and within it that of the sheet or the archive's member."""
    inner = delivery.outcome.members[member] if delivery.outcome else ""
    return f"{delivery.file}/{inner}" if inner else delivery.file
