"""Accuracy under rating rules and kinds of noise invented over the real Swiss factors.

The model was designed on these rules, with other seeds. They say how it bears each kind of noise,
and nothing about agreement with controllers.

python -m benchmarks.complexity_invented [--ratings 2073]
"""

import argparse
from itertools import product

import numpy as np
import polars as pl
from scipy.stats import rankdata
from xgboost import XGBClassifier

from airops_pipeline.complexity.examples import factor_matrix
from benchmarks.common import print_table
from benchmarks.complexity_swiss import RATED_ROWS, band_factors, train_rows

LEVEL_QUANTILES = [0.18, 0.43, 0.72, 0.91]
RATERS = 6


def standard(values):
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


def weighted(columns, rng, count):
    """The aircraft count and some other columns, with random positive weights."""
    chosen = [0, *rng.choice(np.arange(2, columns.shape[1]), count - 1, replace=False)]
    return standard(standard(columns[:, chosen]) @ rng.uniform(0.3, 1, count))


def compressed(factors):
    return np.log1p(factors / factors.mean(axis=0) * 2)


def checklist(factors, rng):
    chosen = factors[:, rng.choice(np.arange(2, 24), 5, replace=False)]
    ticks = chosen > np.quantile(chosen, rng.uniform(0.4, 0.8), axis=0)
    return ticks @ rng.uniform(0.5, 1.5, 5) + 0.4 * factors[:, 0]


def interacting(factors, rng):
    roots = np.sqrt(factors / factors.mean(axis=0))
    a, b, c = rng.choice([7, 11, 14, 19, 21, 23, 4], 3, replace=False)
    both = standard(roots[:, a] * roots[:, b]) + standard(factors[:, 0] * roots[:, c])
    return weighted(roots, rng, 5) + 0.4 * both


RULES = {
    "linear": lambda f, rng: weighted(f, rng, 6),
    "saturating": lambda f, rng: weighted(compressed(f), rng, 8),
    "ranks": lambda f, rng: weighted(rankdata(f, axis=0), rng, 14),
    "products": interacting,
    "worst of two": lambda f, rng: np.maximum(
        weighted(np.sqrt(f), rng, 3), standard(compressed(f)[:, rng.choice(24, 3)].sum(axis=1))
    ),
    "checklist": checklist,
}


def levels_of(score, reference):
    return 1 + np.searchsorted(np.quantile(reference, LEVEL_QUANTILES), score)


def slipped(levels, share, rng):
    steps = rng.choice([-1, 1], len(levels)) * (rng.random(len(levels)) < share)
    return np.clip(levels + steps, 1, 5)


def arbitrary(levels, share, rng):
    return np.where(rng.random(len(levels)) < share, rng.integers(1, 6, len(levels)), levels)


def own_scales(levels, score, rater, rng):
    offsets = rng.permutation(np.linspace(-0.5, 0.5, RATERS))
    return levels_of(score + offsets[rater] + rng.normal(0, 0.15, len(score)), score)


def leaning(levels, score, rater, rng):
    lean = rng.permutation(np.linspace(-0.6, 0.6, RATERS))[rater]
    steps = np.sign(lean).astype(int) * (rng.random(len(levels)) < np.abs(lean))
    return np.clip(levels + steps, 1, 5)


def timid(levels, score, rater, rng):
    inward = np.sign(3 - levels) * (rng.random(len(levels)) < 0.25)
    return slipped(levels + inward, 0.1, rng)


NOISES = {
    "none": lambda levels, score, rater, rng: levels,
    "slips": lambda levels, score, rater, rng: slipped(levels, 0.35, rng),
    "arbitrary": lambda levels, score, rater, rng: arbitrary(levels, 0.35, rng),
    "own scales": own_scales,
    "leaning": leaning,
    "timid": timid,
    "two careless": lambda levels, score, rater, rng: arbitrary(
        slipped(levels, 0.1, rng), np.where(rater < 2, 0.8, 0), rng
    ),
}


def invent(factors, rater, rule, noise, seed):
    """True levels and noisy ratings. Part of the truth is hidden from the factors."""
    rng = np.random.default_rng(seed)
    score = standard(RULES[rule](factors, rng))
    score = score + rng.normal(0, rng.choice([0.03, 0.1, 0.2]), len(score))
    levels = levels_of(score, score)
    return levels, NOISES[noise](levels, score, rater, rng)


def trial(factors, rule, noise, count):
    """Raters take one sector for half an hour. All kinds of noise share a rule's true levels."""
    seed, matrix, row = (
        1000 + list(RULES).index(rule),
        factor_matrix(factors),
        np.arange(len(factors)),
    )
    rng = np.random.default_rng(seed)
    rater = rng.integers(0, RATERS, len(row))[row // 90 * 3 + row % 3]
    truth, ratings = invent(matrix, rater, rule, noise, seed)
    rated, test = np.sort(rng.choice(RATED_ROWS, count, replace=False)), row >= RATED_ROWS

    challenge = train_rows(factors.with_columns(level=ratings, rater=rater.astype(str))[rated])
    ours = challenge.refit(challenge.challenger).predict(factors.filter(test))
    errors = [
        challenge.errors(one)["error"].mean() for one in (challenge.challenger, challenge.baseline)
    ]
    tuned = XGBClassifier(
        max_depth=3,
        n_estimators=150,
        learning_rate=0.07,
        subsample=0.6,
        colsample_bytree=0.5,
        min_child_weight=5,
        n_jobs=1,
    ).fit(matrix[rated], ratings[rated] - 1)
    return {
        "Rule": rule,
        "Noise": noise,
        "Ratings right": np.mean(ratings[rated] == truth[rated]),
        "Count alone": np.mean(ours["count_level"].to_numpy() == truth[test]),
        "Tuned XGBoost": np.mean(tuned.predict(matrix[test]) + 1 == truth[test]),
        "AirOps": np.mean(ours["level"].to_numpy() == truth[test]),
        "Chose removal": challenge.parameters["removal_share"] > 0,
        "Beat the count when held out": errors[0] < errors[1],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=RATED_ROWS)
    count, factors = parser.parse_args().ratings, band_factors()
    trials = pl.DataFrame([trial(factors, *case, count) for case in product(RULES, NOISES)])
    per_cent = (pl.exclude("Rule", "Noise").mean() * 100).round(1)
    for by in ("Noise", "Rule"):
        means = trials.group_by(by, maintain_order=True).agg(per_cent).to_dicts()
        print_table([*means, {by: "mean", **trials.select(per_cent).row(0, named=True)}])


if __name__ == "__main__":
    main()
