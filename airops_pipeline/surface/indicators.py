"""Taxi times by stand and runway: A-CDM's look-up table and EUROCONTROL's additional taxi time."""

from collections.abc import Mapping

import polars as pl

from airops_pipeline.surface.flows import IS_DEPARTURE

PLACE = ("direction", "stand", "runway")
_AIRCRAFT = ("callsign", "airline", "aircraft_type", "wake")
COLUMNS_NEEDED = (*PLACE, *_AIRCRAFT, "start_time", "taxi_s", "deiced")

# From fine to coarse. A pair with too few flights takes the figures of the first group with enough.
BASES = {
    "stand and runway": ("stand", "runway"),
    "stand group and runway": ("group", "runway"),
    "runway": ("runway",),
    "stand": ("stand",),
    "airport": (),
}
EXACT, COARSEST = "stand and runway", "airport"
LOOKUP_FLIGHTS = 10  # with fewer, one held-up flight moves the mean by minutes

# EUROCONTROL's method of March 2023.
REFERENCE_MONTHS = 12
REFERENCE_QUANTILE = 0.1
REFERENCE_FLIGHTS = 10  # at or below the reference time
LONGEST_TAXI_S = 120 * 60
# ICAO type designators of the helicopters that commonly use airports.
HELICOPTERS = (
    r"^(A1(09|19|39|49|69|89)|AS(32|3B|50|55|65)|B(06T?|105|212|222|230|407|412|427|429|430|505)"
    r"|BK17|EC(20|25|30|35|45|55|75)|EH10|EXPL|H(47|53|60|64|160|500)|MI(8|17|26)|NH90|PUMA"
    r"|R(22|44|66)|S(61|76|92))$"
)

_TAXI_S = pl.col("taxi_s")


def eligible(flights: pl.DataFrame) -> pl.DataFrame:
    """Whole flights of up to two hours, other than helicopters, the de-iced and the `left_out`."""
    is_helicopter = pl.col("aircraft_type").str.to_uppercase().str.contains(HELICOPTERS)
    return flights.filter(
        ~pl.col("left_out"),
        _TAXI_S <= LONGEST_TAXI_S,
        ~is_helicopter.fill_null(False),
        ~pl.col("deiced").fill_null(False),
    )


def lookup_table(flights: pl.DataFrame, group_of: Mapping[str, str]) -> pl.DataFrame:
    """EXOT and EXIT for every stand with every runway. A null stand or runway means any other."""
    stands, runways = (
        flights.select(pl.col(name).append(pl.lit(None)).unique()) for name in ("stand", "runway")
    )
    directions = flights.select("direction").unique()
    places = directions.join(stands, how="cross").join(runways, how="cross")
    minutes = _TAXI_S / 60
    figures = {"mean_minutes": minutes.mean().round(2)} | {
        f"p{percent}_minutes": minutes.quantile(percent / 100, "linear").round(2)
        for percent in (10, 50, 90)
    }
    enough = (pl.col("basis_flights") >= LOOKUP_FLIGHTS) | (pl.col("basis") == COARSEST)
    return _finest(places, flights, group_of, figures, enough).with_columns(
        measure=pl.when(IS_DEPARTURE).then(pl.lit("EXOT")).otherwise(pl.lit("EXIT")),
        minutes=(pl.col("p50_minutes") + 0.5).floor().clip(1),
    )


def reference_times(
    flights: pl.DataFrame, year: pl.DataFrame, group_of: Mapping[str, str]
) -> pl.DataFrame:
    """The reference time of each stand and runway in `flights`, from the flights of `year`."""
    reference = _TAXI_S.quantile(REFERENCE_QUANTILE, "linear")
    figures = {"reference_s": reference, "at_or_below": (reference >= _TAXI_S).sum()}
    enough = pl.col("at_or_below") >= REFERENCE_FLIGHTS
    references = _finest(flights.select(PLACE).unique(), year, group_of, figures, enough)
    return references.with_columns(valid=pl.col("basis").eq_missing(EXACT))


def additional_times(flights: pl.DataFrame, references: pl.DataFrame) -> pl.DataFrame:
    """The flights with their reference, and what they took beyond it."""
    joined = flights.join(references, on=PLACE, how="left", nulls_equal=True, maintain_order="left")
    return joined.with_columns(additional_s=_TAXI_S - pl.col("reference_s"))


def additional_summary(additional: pl.DataFrame) -> pl.DataFrame:
    """Mean additional time and coverage by direction, strictly and with the fallbacks."""
    extra_s = pl.col("additional_s")
    summary = additional.group_by("direction").agg(
        flights=pl.len(),
        coverage=pl.col("valid").mean(),
        additional_s=extra_s.filter("valid").mean().round(2),
        coverage_with_fallback=extra_s.is_not_null().mean(),
        additional_with_fallback_s=extra_s.mean().round(2),
    )
    return summary.sort("direction")


def with_left_out(places: pl.DataFrame, flights: pl.DataFrame) -> pl.DataFrame:
    """Add how many flights of each stand and runway were left out with their day."""
    counts = flights.group_by(PLACE).agg(pl.sum("left_out"))
    joined = places.join(counts, on=PLACE, how="left", nulls_equal=True, maintain_order="left")
    return joined.with_columns(pl.col("left_out").fill_null(0))


def summary_with_left_out(summary: pl.DataFrame, flights: pl.DataFrame) -> pl.DataFrame:
    """Add how many flights were left out. A direction that has no others gets a row too."""
    counts = flights.filter("left_out").group_by("direction").len("left_out")
    joined = summary.join(counts, on="direction", how="full", coalesce=True).sort("direction")
    return joined.with_columns(pl.col("flights", "left_out").fill_null(0))


def _finest(
    places: pl.DataFrame,
    flights: pl.DataFrame,
    group_of: Mapping[str, str],
    figures: Mapping[str, pl.Expr],
    enough: pl.Expr,
) -> pl.DataFrame:
    """Each place with its own count, and the figures of the finest basis that is `enough`."""
    group = pl.col("stand").replace_strict(group_of, default=None, return_dtype=pl.String)
    places, flights = places.with_columns(group=group), flights.with_columns(group=group)
    candidates = []
    for basis, names in BASES.items():
        key = ["direction", *names]
        groups = flights.group_by(key).agg(basis_flights=pl.len(), **figures)
        # Nulls match nothing here, so an unknown stand or runway falls to a basis without it.
        candidates.append(places.join(groups, on=key).with_columns(basis=pl.lit(basis)))
    chosen = pl.concat(candidates).filter(enough).unique(PLACE, keep="first", maintain_order=True)
    return (
        places.join(chosen, on=PLACE, how="left", nulls_equal=True)
        .join(flights.group_by(PLACE).len("flights"), on=PLACE, how="left", nulls_equal=True)
        .with_columns(pl.col("flights").fill_null(0))
        .sort(PLACE, nulls_last=True)
    )
