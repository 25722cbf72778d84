"""How each surface table is computed, day by day.

Whatever needs the link graph is imported where it is used: it loads SciPy, and a run with nothing
new should not wait for that.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property
from typing import TYPE_CHECKING

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.settings.airports import AirportSettings
from airops_pipeline.surface import flights as joining
from airops_pipeline.surface import flows as counting
from airops_pipeline.surface import indicators
from airops_pipeline.surface.stands import group_of_each, stand_groups
from airops_pipeline.surface.usual import USUAL_DAYS, most_seen
from airops_pipeline.warehouse.recipe import Recipe, around, file_digest, fingerprint, midnight
from airops_pipeline.warehouse.store import ALL, WHOLE, Warehouse
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import surface as tables
from airops_pipeline.warehouse.tables.ingest import FLIGHT_KEY, FLIGHT_LOG, TRACKS

if TYPE_CHECKING:
    from airops_pipeline.surface.routing import Router

RECENT_DAYS = 90  # of those with flights: a season's pattern of traffic


@dataclass
class _Airport:
    """One airport's settings, files and tables."""

    home: Home
    code: str

    @property
    def settings(self) -> AirportSettings:
        return self.home.airport(self.code)

    @cached_property
    def router(self) -> "Router":
        """A router on whatever layout there is, without usual routes."""
        from airops_pipeline.surface.layouts.files import airport_layout
        from airops_pipeline.surface.routing import Router, RouterParts

        layout, groups = airport_layout(self.home, self.code), stand_groups(self.home, self.code)
        return Router(RouterParts(self.code, layout, groups))

    def layout_digest(self) -> str:
        path = self.settings.layout
        return file_digest(path and self.home.resolve(path))

    def groups_digest(self) -> str:
        path = self.settings.stand_groups
        return file_digest(path and self.home.resolve(path))

    def digests(self, table: Table) -> dict[date, str]:
        return Warehouse(self.home).digests(table, self.code)

    def read(
        self, table: Table, days: Iterable[date], columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        return Warehouse(self.home).read(table, self.code, days, columns=columns)

    def group_of(self, flights: pl.DataFrame) -> dict[str, str]:
        names = flights["stand"].unique().drop_nulls()
        return group_of_each(names, stand_groups(self.home, self.code))

    def label(self, *frames: pl.DataFrame) -> list[pl.DataFrame]:
        return [frame.with_columns(airport=pl.lit(self.code)) for frame in frames]


def taxi_links(home: Home, airport: str) -> Recipe:
    """`taxi_links`, from the layout file alone."""
    here = _Airport(home, airport)

    def fingerprints() -> dict[date, str]:
        return {WHOLE: here.layout_digest()} if here.settings.layout else {}

    return Recipe((tables.TAXI_LINKS,), airport, fingerprints, lambda _: [here.router.links])


def movements(home: Home, airport: str) -> Recipe:
    """`movements`. Reads `tracks` and the layout file."""
    here, warehouse = _Airport(home, airport), Warehouse(home)
    longest = timedelta(minutes=here.settings.longest_taxi_minutes)

    def fingerprints() -> dict[date, str]:
        if not here.settings.layout:
            return {}
        tracks, setup = warehouse.digests(TRACKS, ALL), (here.layout_digest(), longest)
        return {day: fingerprint(setup, _pick(tracks, around(day))) for day in tracks}

    def compute(day: date) -> list[pl.DataFrame]:
        from airops_pipeline.surface.movements import finding

        network, begins = here.router.network, midnight(day)
        if not network.strips:
            return [tables.MOVEMENTS.empty()]
        in_reach = pl.col("timestamp").is_between(begins - longest, begins + timedelta(1) + longest)
        wanted = in_reach & finding.near_airport(network)
        tracks = warehouse.read(
            TRACKS, ALL, around(day), columns=finding.COLUMNS_NEEDED, where=wanted
        )
        return here.label(finding.find_movements(tracks, network, day, longest))

    return Recipe((tables.MOVEMENTS,), airport, fingerprints, compute)


def flights(home: Home, airport: str) -> Recipe:
    """`flights`, `implausible_flights` and `track_matches`. Reads `flight_log` and `movements`."""
    here = _Airport(home, airport)
    tracked = cache(lambda: here.digests(tables.MOVEMENTS))

    def days_needed(day: date) -> list[date]:
        """A log and a track may put one flight on either side of midnight."""
        return around(day) if tracked().keys() & around(day) else [day]

    def fingerprints() -> dict[date, str]:
        tracked.cache_clear()
        logged = here.digests(FLIGHT_LOG)
        return {
            day: fingerprint(_pick(logged, days_needed(day)), _pick(tracked(), around(day)))
            for day in logged | tracked()
        }

    def compute(day: date) -> list[pl.DataFrame]:
        log, seen = (here.read(t, days_needed(day)) for t in (FLIGHT_LOG, tables.MOVEMENTS))
        log = log.with_columns(joining.match(log, seen))
        on_day = pl.col("start_time").dt.date() == day
        frames = [frame.filter(on_day) for frame in joining.combine(log, seen)]
        return here.label(*frames, joining.match_counts(log, seen, day))

    outputs = (tables.FLIGHTS, tables.IMPLAUSIBLE_FLIGHTS, tables.TRACK_MATCHES)
    return Recipe(outputs, airport, fingerprints, compute)


def usual_routes(home: Home, airport: str) -> Recipe:
    """`usual_routes`. Reads `movements` and the layout file."""
    here = _Airport(home, airport)
    tracked = cache(lambda: here.digests(tables.MOVEMENTS))

    def window(last: date) -> list[date]:
        return [day for day in tracked() if day <= last][-USUAL_DAYS:]

    def fingerprints() -> dict[date, str]:
        tracked.cache_clear()
        layout = here.layout_digest()
        return {day: fingerprint(layout, _pick(tracked(), window(day))) for day in tracked()}

    def compute(day: date) -> list[pl.DataFrame]:
        seen = here.read(tables.MOVEMENTS, window(day))
        runway_links = here.router.links.filter(kind="runway")["link_id"].to_list()
        return here.label(most_seen(seen, runway_links, day))

    return Recipe((tables.USUAL_ROUTES,), airport, fingerprints, compute)


def flight_routes(home: Home, airport: str) -> Recipe:
    """`flight_routes`. Reads `flights`, `movements`, `usual_routes`, layout and stand groups."""
    here = _Airport(home, airport)

    @cache
    def router() -> "Router":
        from airops_pipeline.surface.routing import Router

        return Router.of(home, airport) or here.router

    def fingerprints() -> dict[date, str]:
        if not here.settings.layout:
            return {}
        router.cache_clear()
        setup = here.layout_digest(), here.groups_digest()
        seen, usual = here.digests(tables.MOVEMENTS), here.digests(tables.USUAL_ROUTES)
        return {
            day: fingerprint(
                setup, digest, _pick(seen, around(day)), [usual[d] for d in usual if d < day]
            )
            for day, digest in here.digests(tables.FLIGHTS).items()
        }

    def compute(day: date) -> list[pl.DataFrame]:
        routed = router().assign(here.read(tables.FLIGHTS, [day]))
        return [joining.with_observed_routes(routed, here.read(tables.MOVEMENTS, around(day)))]

    return Recipe((tables.FLIGHT_ROUTES,), airport, fingerprints, compute)


def flows(home: Home, airport: str) -> Recipe:
    """`airport_flow`, `link_flow` and `runway_throughput`. Reads `flights` and `flight_routes`."""
    here = _Airport(home, airport)
    settings = here.settings
    reach = math.ceil((settings.longest_taxi_minutes / 60 + settings.gap_hours) / 24)

    def fingerprints() -> dict[date, str]:
        inputs = here.digests(tables.FLIGHTS), here.digests(tables.FLIGHT_ROUTES)
        setup = settings.longest_taxi_minutes, settings.gap_hours
        return {
            day: fingerprint(setup, [_pick(digests, around(day, reach)) for digests in inputs])
            for day in {later for day in inputs[0] for later in around(day, 0, reach)}
        }

    def compute(day: date) -> list[pl.DataFrame]:
        days = around(day, reach)
        routed = here.read(tables.FLIGHTS, days, [*FLIGHT_KEY, "end_time", "runway"]).join(
            here.read(tables.FLIGHT_ROUTES, days), on=FLIGHT_KEY, how="left", nulls_equal=True
        )
        flow = counting.airport_flow(routed, day, settings)
        by_link = counting.link_flow(routed, day, settings)
        return here.label(flow, by_link, counting.runway_throughput(routed, day, flow))

    outputs = (tables.AIRPORT_FLOW, tables.LINK_FLOW, tables.RUNWAY_THROUGHPUT)
    return Recipe(outputs, airport, fingerprints, compute)


def taxi_lookup(home: Home, airport: str) -> Recipe:
    """`taxi_lookup`. Reads the newest days of `flights`, and the stand groups."""
    here = _Airport(home, airport)

    def fingerprints() -> dict[date, str]:
        recent = list(_recent(here).values())
        return {WHOLE: fingerprint(here.groups_digest(), recent)} if recent else {}

    def compute(_: date) -> list[pl.DataFrame]:
        recent = here.read(tables.FLIGHTS, _recent(here), indicators.COLUMNS_NEEDED)
        return here.label(
            indicators.lookup_table(indicators.eligible(recent), here.group_of(recent))
        )

    return Recipe((tables.TAXI_LOOKUP,), airport, fingerprints, compute)


def additional_taxi_times(home: Home, airport: str) -> Recipe:
    """`reference_taxi_times`, `additional_taxi_times` and `additional_taxi_months`.

    Reads `flights` and the stand groups. A part is a month, under the date of its first day.
    """
    here = _Airport(home, airport)

    def year_to(month: date, days: Iterable[date]) -> list[date]:
        ages = {day: (month.year - day.year) * 12 + month.month - day.month for day in days}
        return [day for day, months in ages.items() if 0 <= months < indicators.REFERENCE_MONTHS]

    def fingerprints() -> dict[date, str]:
        digests, groups = here.digests(tables.FLIGHTS), here.groups_digest()
        months = {day.replace(day=1) for day in digests}
        return {m: fingerprint(groups, _pick(digests, year_to(m, digests))) for m in months}

    def compute(month: date) -> list[pl.DataFrame]:
        days = year_to(month, Warehouse(home).parts(tables.FLIGHTS, airport))
        year = indicators.eligible(here.read(tables.FLIGHTS, days, indicators.COLUMNS_NEEDED))
        own = year.filter(pl.col("start_time") >= midnight(month))
        references = indicators.reference_times(own, year, here.group_of(year))
        additional = indicators.additional_times(own, references)
        frames = references, additional, indicators.additional_summary(additional)
        return here.label(*(frame.with_columns(month=month) for frame in frames))

    outputs = (
        tables.REFERENCE_TAXI_TIMES,
        tables.ADDITIONAL_TAXI_TIMES,
        tables.ADDITIONAL_TAXI_MONTHS,
    )
    return Recipe(outputs, airport, fingerprints, compute)


def layout_gaps(home: Home, airport: str) -> Recipe:
    """`layout_gaps`. Reads the newest days of `flights`, the layout and the stand groups."""
    here = _Airport(home, airport)

    def fingerprints() -> dict[date, str]:
        inputs = here.layout_digest(), here.groups_digest(), list(_recent(here).values())
        return {WHOLE: fingerprint(inputs)} if here.settings.layout else {}

    def compute(_: date) -> list[pl.DataFrame]:
        from airops_pipeline.surface.gaps import find_gaps

        gaps = find_gaps(here.router, here.read(tables.FLIGHTS, _recent(here), indicators.PLACE))
        return here.label(pl.DataFrame(gaps, tables.LAYOUT_GAPS.schema))

    return Recipe((tables.LAYOUT_GAPS,), airport, fingerprints, compute)


def _pick(digests: Mapping[date, str], days: Iterable[date]) -> list[str | None]:
    return [digests.get(day) for day in days]


def _recent(here: _Airport) -> dict[date, str]:
    return dict(list(here.digests(tables.FLIGHTS).items())[-RECENT_DAYS:])
