"""Which model serves: the rule, on held-out errors alone."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

FEWEST_ROWS = 20  # a mean error over fewer rows says nothing
ALL_ROWS = "rows"
NO_CHAMPION = "There was no champion"


@dataclass(frozen=True)
class Verdict:
    winner: Literal["challenger", "baseline", "champion"]
    reason: str


@dataclass(frozen=True)
class Score:
    """Two models' mean errors on the rows of one group that neither has seen."""

    group: str
    rows: int
    ours: float
    theirs: float


def compare(ours: pl.DataFrame, theirs: pl.DataFrame) -> list[Score]:
    """The score over all rows, then that of each group that is large enough to judge."""
    both = pl.DataFrame({"group": ours["group"], "ours": ours["error"], "theirs": theirs["error"]})
    # A model that answers NaN has seen nothing, and is as wrong as can be.
    both = both.drop_nulls().with_columns(
        pl.col("ours", "theirs").cast(float).fill_nan(float("inf"))
    )
    means = pl.len(), pl.mean("ours"), pl.mean("theirs")
    rows = both.select(pl.lit(ALL_ROWS), *means).rows()
    if both["group"].n_unique() > 1:
        rows += both.group_by("group").agg(means).sort("group").rows()
    return [Score(*row) for row in rows if row[1] >= FEWEST_ROWS]


def judge(
    challenger: pl.DataFrame | None,
    baseline: pl.DataFrame,
    champion: pl.DataFrame | None,
    *,
    tolerance: float,
    comparison: str,
    why_no_champion: str = NO_CHAMPION,
) -> Verdict:
    """Choose from each model's `Challenge.errors`. There may be no challenger, or no champion."""

    def in_words(score: Score) -> str:
        rows = ALL_ROWS if score.group == ALL_ROWS else f"{score.group} rows"
        return f"({comparison.format(score.ours, score.theirs)} on {score.rows:,} held-out {rows})"

    def worse(scores: list[Score], allowed: float) -> Score | None:
        return next((s for s in scores if not s.ours <= s.theirs * (1 + allowed)), None)

    the_tolerance = f"the tolerance of {100 * tolerance:g}%"
    scores = [] if challenger is None else compare(challenger, baseline)
    candidate: Literal["challenger", "baseline"] = "baseline"
    errors, allowed = baseline, 0.0  # the baseline displaces a champion only on merit
    if challenger is None or not scores:
        so_far = "The data is too little for more than the baseline."
    elif not scores[0].ours < scores[0].theirs:
        so_far = f"The challenger does not beat the baseline {in_words(scores[0])}."
    elif loss := worse(scores, tolerance):
        so_far = f"The challenger is worse than the baseline {in_words(loss)}."
    else:
        so_far = f"The challenger beats the baseline {in_words(scores[0])}."
        candidate, errors, allowed = "challenger", challenger, tolerance

    if champion is None:
        return Verdict(candidate, f"{so_far} {why_no_champion}, so the {candidate} serves.")
    scores = compare(errors, champion)
    if not scores:
        unseen = "There is too little held-out data that the champion has not seen"
        return Verdict("champion", f"{so_far} {unseen}, so the champion stays.")
    if loss := worse(scores, allowed):
        margin = f" by more than {the_tolerance}" if allowed else ""
        lost = f"The {candidate} is worse than the champion{margin} {in_words(loss)}"
        return Verdict("champion", f"{so_far} {lost}, so the champion stays.")
    total = scores[0]
    if total.ours > total.theirs:
        result = f"is worse than the champion, but within {the_tolerance} {in_words(total)}"
    else:
        verb = "beats" if total.ours < total.theirs else "equals"
        result = f"{verb} the champion {in_words(total)}"
    return Verdict(candidate, f"{so_far} The {candidate} {result}, so the {candidate} serves.")
