"""Tables of the sector-complexity model."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Table

LEVELS = (1, 2, 3, 4, 5)
DRIVERS = 3

PREDICTION_COLUMNS = {
    "level": pl.Int64,  # the likeliest
    **{f"probability_{level}": pl.Float64 for level in LEVELS},
    **{f"driver_{rank}": pl.String for rank in range(1, DRIVERS + 1)},  # factors, strongest first
    # How far each driver moved this minute from an average rated one, in levels, with its sign.
    **{f"effect_{rank}": pl.Float64 for rank in range(1, DRIVERS + 1)},
    "count_level": pl.Int64,  # the level from the aircraft count alone
    "outside_learned": pl.Boolean,  # busier than anything rated: keep it out of rankings
}

COMPLEXITY_LEVELS = Table(
    "complexity_levels",
    "complexity",
    "The champion's level for every minute of `complexity_factors`, with its reasons.",
    {"sector": pl.String, "minute": TIME} | PREDICTION_COLUMNS | {"model_version": pl.Int64},
    key=("sector", "minute"),
)

SHIFTED, REVERSED, UNRELATED = "shifted", "reversed", "unrelated"

RATING_FAULTS = Table(
    "rating_faults",
    "complexity",
    "Ratings of a file, rater, day or sector whose levels do not go with the traffic. None trains.",
    {
        "sector": pl.String,
        "minute": TIME,
        "rater": pl.String,
        "reviewed": pl.Boolean,
        "level": pl.Int64,
        "file": pl.String,
        "delivery": pl.Int64,
        "fault": pl.String,  # shifted, reversed or unrelated
        "shift_minutes": pl.Int64,  # to add to `minute` to reach the traffic that fits
        "timezone": pl.String,  # in which the whole file would be right, if there is one
        "correlation": pl.Float64,  # of its group's levels with the traffic
        "mended_correlation": pl.Float64,  # the same, after the shift or with the scale turned
    },
    key=("sector", "minute", "rater", "reviewed", "level"),
)

SUSPECT_RATINGS = Table(
    "suspect_ratings",
    "complexity",
    "Ratings that confident learning doubts, the most suspect first.",
    {
        "sector": pl.String,
        "minute": TIME,
        "rater": pl.String,
        "level": pl.Int64,
        "suggested_level": pl.Int64,
        "nst": pl.Int64,  # how many of the five classifiers list it
        "nv": pl.Float64,  # 0 to 5: how high they list it
        "wrong_probability": pl.Float64,  # by the model, which knows each rater's habits
        "removed": pl.Boolean,
    },
    key=("sector", "minute", "rater"),
)

RATER_PROFILES = Table(
    "rater_profiles",
    "complexity",
    "Each rater's strictness and consistency.",
    {
        "rater": pl.String,
        "ratings": pl.Int64,
        "strictness": pl.Float64,  # levels above the average rating of like traffic
        "strictness_error": pl.Float64,  # its standard error
        "consistency": pl.Float64,  # share of ratings that are the level their own scale predicts
        "agreement": pl.Float64,  # share of ratings that are the model's level
        "suspect_share": pl.Float64,
    },
    key=("rater",),
)

REMOVAL_SWEEP = Table(
    "removal_sweep",
    "complexity",
    "Agreement with the noisy validation ratings after removing each share of the suspects.",
    {
        "share": pl.Float64,
        "removed": pl.Int64,
        "accuracy": pl.Float64,
        "mae": pl.Float64,
        "chosen": pl.Boolean,
    },
    key=("share",),
)

RATING_REMOVALS = Table(
    "rating_removals",
    "complexity",
    "Ratings, suspects and removals at each level.",
    {"level": pl.Int64, "ratings": pl.Int64, "suspects": pl.Int64, "removed": pl.Int64},
    key=("level",),
)

COMPLEXITY_TEST = Table(
    "complexity_test",
    "complexity",
    "The held-out ratings of the last training. Those not `trusted` are noisy themselves.",
    {
        "sector": pl.String,
        "minute": TIME,
        "rater": pl.String,
        "reviewed": pl.Boolean,
        "trusted": pl.Boolean,
        "level": pl.Int64,
        "predicted_level": pl.Int64,
        "count_level": pl.Int64,
    },
    key=("sector", "minute", "rater", "reviewed"),
)
