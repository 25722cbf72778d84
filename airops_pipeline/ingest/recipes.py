"""The tables that come straight from the inbox. Each reads what `inbox.receive` has staged.

Each recipe also writes its share of `rejected_rows` and of `daily_row_counts`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, cached_property, partial

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.ingest.deliveries.ledger import Delivery
from airops_pipeline.ingest.deliveries.staged_days import Inputs, StagedDays, window
from airops_pipeline.ingest.merging.corrections import MATCH_RULES
from airops_pipeline.ingest.merging.deduplication import DELIVERY_ORDER, Merged
from airops_pipeline.ingest.merging.flights import merge_flights
from airops_pipeline.ingest.merging.outcomes import CORRECTED, count_outcomes
from airops_pipeline.ingest.merging.plans import LONGEST_PLAN, merge_plans
from airops_pipeline.ingest.merging.ratings import merge_ratings
from airops_pipeline.ingest.merging.spellings import Spellings
from airops_pipeline.ingest.merging.strays import IN_FUTURE, STRAY
from airops_pipeline.ingest.merging.weather import merge_weather
from airops_pipeline.ingest.rows.kinds import KINDS
from airops_pipeline.ingest.rows.tracks import REPORT_VALUES
from airops_pipeline.ingest.tracks import MARGIN
from airops_pipeline.ingest.tracks.cleaning import clean
from airops_pipeline.warehouse.recipe import Recipe, fingerprint
from airops_pipeline.warehouse.store import ALL, WHOLE, Warehouse
from airops_pipeline.warehouse.tables.ingest import (
    CORRECTED_ROWS,
    DAILY_ROW_COUNTS,
    REJECTED_ROWS,
    TRACKS,
)

IS_GOOD = pl.col("reason").is_null()


def flight_log(home: Home, airport: str) -> Recipe:
    """`flight_log`, by the UTC day of each flight's start."""
    longest = home.airport(airport).longest_taxi_minutes
    staged, merge = (
        StagedDays(home, "flights", airport),
        partial(merge_flights, longest_minutes=longest),
    )
    return _Days(staged, merge, timedelta(minutes=longest)).recipe()


def weather(home: Home, airport: str) -> Recipe:
    return _Days(StagedDays(home, "weather", airport), merge_weather).recipe()


def tracks(home: Home) -> Recipe:
    """`tracks`, cleaned and in order of aircraft and time."""
    return _Days(StagedDays(home, "tracks"), clean, MARGIN).recipe()


def tracks_until(home: Home, day: date, at: datetime) -> pl.DataFrame:
    """What `tracks` would hold of a UTC day, had no report later than `at` been delivered."""
    days = _Days(StagedDays(home, "tracks"), clean, MARGIN)
    if day not in days.staged.by_day:
        return TRACKS.empty()
    rows, _ = clean(days.rows_around(day).filter(IS_GOOD, days.time <= at).collect())
    return TRACKS.conform(rows.filter(days.time.dt.date() == day))


def plans(home: Home) -> Recipe:
    """`plans`, by the UTC day of each waypoint."""
    staged = StagedDays(home, "plans")

    def merge(rows: pl.DataFrame) -> Merged:
        return merge_plans(rows, {n: one.received_at for n, one in staged.deliveries.items()})

    return _Days(staged, merge, LONGEST_PLAN).recipe()


def ratings(home: Home, sector_names: Sequence[str] = ()) -> Recipe:
    """`ratings`, with each sector spelt as it is among the names."""
    staged = StagedDays(home, "ratings")

    @cache
    def spellings() -> Spellings:
        inputs = [one for day in staged.by_day for one in staged.inputs(day, timedelta(0))]
        return Spellings.of(staged.scan(inputs), sector_names)

    def merge(rows: pl.DataFrame) -> Merged:
        return merge_ratings(spellings().applied_to(rows))

    return _Days(staged, merge, depends_on=spellings).recipe()


@dataclass
class _Days:
    """Merges one kind of staged rows, a day at a time."""

    staged: StagedDays
    merge: Callable[[pl.DataFrame], Merged]
    margin: timedelta = timedelta(0)  # how far across midnight a row can bear on another
    depends_on: Callable[[], object] = tuple  # whatever else decides what `merge` gives

    def recipe(self) -> Recipe:
        return Recipe(
            (KINDS[self.staged.kind].table, REJECTED_ROWS, DAILY_ROW_COUNTS),
            self.staged.airport or ALL,
            self.fingerprints,
            self.compute,
            other_scopes=dict.fromkeys([REJECTED_ROWS, DAILY_ROW_COUNTS], self.staged.scope),
            thread_safe=True,
        )

    @cached_property
    def corrections(self) -> dict[date, str]:
        if self.staged.kind not in MATCH_RULES:
            return {}
        return Warehouse(self.staged.home).digests(CORRECTED_ROWS, self.staged.scope)

    @property
    def time(self) -> pl.Expr:
        return pl.col(KINDS[self.staged.kind].time)

    def fingerprints(self) -> dict[date, str]:
        def of(day: date) -> str:
            inputs = self.staged.inputs(day, self.margin)
            files = [
                (
                    one.number,
                    one.file,
                    [*days.items()],
                    one.is_early_for(day) and one.latest_possible_time,
                )
                for one, days in inputs
            ]
            corrections = [self.corrections[on] for on in self._corrected_days(inputs)]
            return fingerprint(
                files, corrections, day in self.staged.strays, self.margin, self.depends_on()
            )

        return {day: of(day) for day in self.staged.by_day}

    def rows_around(self, day: date) -> pl.LazyFrame:
        inputs = self.staged.inputs(day, self.margin)
        scan = self.staged.scan(inputs)
        if any(set(d) != {day} for _, d in inputs):
            # Polars takes a millisecond to make a literal of a datetime with a zone.
            begin, end = (1000 * int(edge.timestamp()) for edge in window(day, self.margin))
            scan = scan.filter(self.time.dt.epoch("ms").is_between(begin, end))
        return self._set_aside(scan, day, inputs)

    def compute(self, day: date) -> list[pl.DataFrame]:
        staged, is_own = self.rows_around(day).collect(), self.time.dt.date() == day
        bad = staged.drop_nulls("reason")
        rows, replaced = self.merge(staged.filter(IS_GOOD) if bad.height else staged)
        if self.margin and day != WHOLE:
            rows, bad, replaced = (frame.filter(is_own) for frame in (rows, bad, replaced))
        rejected = self._rejected(bad, replaced)
        labels = {
            "airport": pl.lit(self.staged.airport),
            "day": pl.lit(None if day == WHOLE else day),
        }
        frames = rows, self._listed(rejected), count_outcomes(self.staged.kind, rows, rejected)
        return [frame.with_columns(**labels) for frame in frames]

    def _corrected_days(self, inputs: Inputs) -> list[date]:
        return sorted({day for _, days in inputs for day in days if day in self.corrections})

    def _set_aside(self, rows: pl.LazyFrame, day: date, inputs: Inputs) -> pl.LazyFrame:
        """Give a reason to the rows that are sound in themselves, but not beside the others."""
        faults: dict[str, pl.Expr] = {}
        if days := self._corrected_days(inputs):
            key = "delivery", "member", "row"
            corrected = Warehouse(self.staged.home).read(CORRECTED_ROWS, self.staged.scope, days)
            row = pl.struct(pl.col(key).cast(pl.Int64), time=self.time)
            faults[CORRECTED] = row.is_in(corrected.select(*key, "time").to_struct().implode())
        if any(one.is_early_for(day) for one, _ in inputs):
            latest_times = {one.number: one.latest_possible_time for one, _ in inputs}
            faults[IN_FUTURE] = self.time > pl.col("delivery").replace_strict(latest_times)
        if day in self.staged.strays:
            faults[STRAY] = pl.lit(True)
        reasons = (pl.when(fault).then(pl.lit(reason)) for reason, fault in faults.items())
        return rows.with_columns(pl.coalesce("reason", *reasons))

    def _rejected(self, bad: pl.DataFrame, replaced: pl.DataFrame) -> pl.DataFrame:
        if KINDS[self.staged.kind].formats == "tracks":  # only bad reports are kept as they came
            as_read = pl.struct("timestamp", *REPORT_VALUES).struct.json_encode()
            record = pl.coalesce("record", as_read)
            bad, replaced = bad.with_columns(record), replaced.with_columns(record)
        # A bad row that every night's export repeats counts once.
        bad = bad.filter(pl.col("delivery") == pl.col("delivery").max().over("record"))
        return pl.concat(
            part.select(*DELIVERY_ORDER, "reason", "record") for part in (bad, replaced)
        )

    def _listed(self, rejected: pl.DataFrame) -> pl.DataFrame:
        """As rows of `rejected_rows`."""
        if rejected.is_empty():
            return REJECTED_ROWS.empty()
        files = rejected.select("delivery", "member").unique()
        names = [_file_name(self.staged.deliveries[d], member) for d, member in files.iter_rows()]
        rows = rejected.join(files.with_columns(file=pl.Series(names)), ["delivery", "member"])
        rows = rows.sort(*DELIVERY_ORDER, "reason").with_columns(kind=pl.lit(self.staged.kind))
        return rows.unique(REJECTED_ROWS.key, keep="first", maintain_order=True)


def _file_name(delivery: Delivery, member: int) -> str:
    return delivery.path_of(delivery.result.members[member] if delivery.result else "")
