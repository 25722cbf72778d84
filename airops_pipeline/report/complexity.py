"""The report on the complexity model and on the ratings behind it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from airops_pipeline.report.blocks import Block, Listing
from airops_pipeline.report.charts import COLOURS, Chart
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables import complexity as tables
from airops_pipeline.warehouse.tables.complexity import LEVELS


def training_charts(warehouse: Warehouse, scope: str = ALL) -> Iterator[Chart]:
    test = warehouse.read(tables.COMPLEXITY_TEST, scope)
    sweep = warehouse.read(tables.REMOVAL_SWEEP, scope)
    if not test.is_empty():
        model, count = (
            (test[n] == test["level"]).sum() / test.height
            for n in ("predicted_level", "count_level")
        )
        against = (
            "trusted ratings"
            if test["trusted"].all()
            else "ratings that are noisy themselves, since none are marked trusted"
        )
        caption = (
            f"The last training agrees with {model:.0%} of {test.height:,} held-out ratings, "
            f"and the aircraft count alone with {count:.0%}. Measured against {against}."
        )
        yield Chart("Confusion matrix", caption, partial(_draw_confusion, test))
    if sweep.height > 1:
        caption = "Agreement with validation ratings, which are noisy. The ring marks the choice."
        yield Chart("Accuracy against the share removed", caption, partial(_draw_sweep, sweep))


def model_blocks(warehouse: Warehouse) -> Iterator[Block]:
    yield from training_charts(warehouse)
    raters = warehouse.read(tables.RATER_PROFILES).select(
        pl.col("rater").alias("Rater"),
        pl.col("ratings").alias("Ratings"),
        pl.col("strictness").alias("Strictness (levels)"),
        (100 * pl.col("consistency")).alias("Consistency (%)"),
        (100 * pl.col("suspect_share")).alias("Suspect (%)"),
    )
    caption = "Strictness is how far above the average rater they put the same traffic."
    yield Listing("Raters", caption, raters)
    suspects = warehouse.read(tables.SUSPECT_RATINGS).select(
        pl.col("sector").alias("Sector"),
        pl.col("minute").alias("Minute (UTC)"),
        Rater="rater",
        Rated="level",
        Suggested="suggested_level",
        NV="nv",
    )
    caption = "NV, from 0 to 5, is how high the five classifiers rank it among their suspects."
    yield Listing("The most suspect ratings", caption, suspects, most_rows=8)


def _draw_confusion(test: pl.DataFrame, axes: Axes) -> None:
    counts = np.zeros((len(LEVELS), len(LEVELS)), int)
    np.add.at(counts, (test["level"].to_numpy() - 1, test["predicted_level"].to_numpy() - 1), 1)
    axes.pcolormesh(LEVELS, LEVELS, counts, cmap="Blues", vmin=0)
    for (rated, predicted), count in np.ndenumerate(counts):
        colour = "white" if count > 0.6 * counts.max() else "black"
        axes.text(predicted + 1, rated + 1, str(count), ha="center", va="center", color=colour)
    axes.set(xlabel="Predicted level", ylabel="Rated level", xticks=LEVELS, yticks=LEVELS)
    axes.grid(False)


def _draw_sweep(sweep: pl.DataFrame, axes: Axes) -> None:
    chosen = sweep.filter("chosen")
    axes.plot(100 * sweep["share"], 100 * sweep["accuracy"], marker="o", ms=3)
    axes.plot(100 * chosen["share"], 100 * chosen["accuracy"], "o", ms=11, mfc="none", c=COLOURS[1])
    axes.margins(y=0.5)
    axes.set(xlabel="Suspects removed (%)", ylabel="Accuracy (%)")
