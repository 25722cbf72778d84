"""The simulated home's two champions, after their tables have been changed under them."""

from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

from airops_pipeline.api import AirOps
from airops_pipeline.errors import AirOpsError
from airops_pipeline.lifecycle.complexity import COMPLEXITY, levels_recipe
from airops_pipeline.lifecycle.complexity_lineage import complexity_data
from airops_pipeline.lifecycle.outdated import lineage_of
from airops_pipeline.lifecycle.retraining import retrain
from airops_pipeline.lifecycle.taxi import TAXI, predictions_recipe
from airops_pipeline.lifecycle.taxi_lineage import taxi_data
from airops_pipeline.registry.models import registered
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import ALL, Warehouse
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS, SUSPECT_RATINGS
from airops_pipeline.warehouse.tables.ingest import RATINGS
from airops_pipeline.warehouse.tables.surface import FLIGHTS
from airops_pipeline.warehouse.tables.taxi import TAXI_PREDICTIONS

ROW, TAXI_S = pl.int_range(pl.len()), pl.col("taxi_s")


def rewrite(home, table, edit, days=slice(None)):
    warehouse, scope = Warehouse(home), "XSIM" if table is FLIGHTS else ALL
    for day in list(warehouse.digests(table, scope))[days]:
        warehouse.write(table, scope, day, edit(warehouse.read(table, scope, [day])))


def changes(home, table):
    """What is found with the champion's lineage, and without it."""
    if table is FLIGHTS:
        model, data = registered(home, TAXI, "XSIM"), taxi_data(home, "XSIM")
    else:
        model, data = registered(home, COMPLEXITY), complexity_data(home)
    champion = model.champion()
    with_lineage = lineage_of(model, champion).change(data)
    return with_lineage, data.change_without_lineage(model.serving(champion))


@pytest.mark.parametrize(
    ("table", "edit"),
    [
        (FLIGHTS, lambda rows: rows.with_columns(TAXI_S + 200 * (ROW == 7))),
        (RATINGS, lambda rows: rows.with_columns(superseded=ROW % 3 == 0)),
        (RATINGS, lambda rows: rows.with_columns(pl.col("rater").str.to_uppercase())),
        (
            COMPLEXITY_FACTORS,
            lambda rows: rows.with_columns(
                pl.col("convergence") * 1.03, pl.col("aircraft") + (ROW % 50 == 0)
            ),
        ),
    ],
    ids=["a few flights", "a sheet", "spelling", "an upgrade"],
)
def test_small_changes_outdate_nothing(own_trained, table, edit):
    rewrite(own_trained, table, edit)
    assert changes(own_trained, table) == (None, None)


@pytest.mark.parametrize(
    ("table", "edit", "days"),
    [
        (FLIGHTS, lambda rows: rows.with_columns(TAXI_S + 100), slice(0, 3)),
        (FLIGHTS, lambda rows: rows.clear(), slice(1, 2)),
        (
            RATINGS,
            lambda rows: rows.with_columns(pl.col("minute") + timedelta(hours=1)),
            slice(None),
        ),
        (RATINGS, lambda rows: rows.with_columns(level=6 - pl.col("level")), slice(None)),
        (
            COMPLEXITY_FACTORS,
            lambda rows: rows.with_columns(pl.col("aircraft") + ROW % 7),
            slice(None),
        ),
    ],
    ids=["a wrong file", "a day gone", "another zone", "other levels", "another outline"],
)
def test_large_ones_are_found_even_without_lineage(own_trained, table, edit, days):
    rewrite(own_trained, table, edit, days)
    assert all(changes(own_trained, table))


def test_rows_of_the_far_future_are_missed_even_without_lineage(trained):
    model = registered(trained, TAXI, "XSIM")
    serving = model.serving(model.champion())
    ahead = replace(serving, learned_until=serving.learned_until.replace(year=2141))
    assert "up to 2141" in taxi_data(trained, "XSIM").change_without_lineage(ahead)


def test_an_outdated_taxi_champion_predicts_no_day(own_trained):
    warehouse = Warehouse(own_trained)
    last = max(warehouse.digests(FLIGHTS, "XSIM"))
    later = warehouse.read(FLIGHTS, "XSIM", [last]).head(20)
    later = later.with_columns(pl.selectors.datetime() + timedelta(2))
    warehouse.write(FLIGHTS, "XSIM", last + timedelta(2), later)

    def predicted():
        refresh(warehouse, predictions_recipe(own_trained, "XSIM"))
        return warehouse.read(TAXI_PREDICTIONS).height

    assert predicted() == 20
    rewrite(own_trained, FLIGHTS, lambda rows: rows.with_columns(TAXI_S + 100), slice(1, 2))
    assert predicted() == 0


@pytest.mark.parametrize(
    ("edit", "is_retired"),
    [(lambda rows: rows.head(3), True), (lambda rows: rows.with_columns(level=2), False)],
    ids=["too few are left", "one level"],
)
def test_with_no_replacement_nothing_serves_in_silence(own_trained, edit, is_retired, caplog):
    home, model = own_trained, registered(own_trained, COMPLEXITY)
    factors = Warehouse(home).read(COMPLEXITY_FACTORS).head()
    rewrite(home, RATINGS, edit)
    assert "Not trained" in retrain(model, COMPLEXITY, home.settings.complexity, {}).message
    refresh(Warehouse(home), levels_recipe(home))
    assert Warehouse(home).read(COMPLEXITY_LEVELS).is_empty()
    assert Warehouse(home).read(SUSPECT_RATINGS).is_empty() == is_retired
    if is_retired:
        with pytest.raises(AirOpsError, match="was retired"):
            AirOps(home.root).predict_complexity(factors)
    else:
        AirOps(home.root).predict_complexity(factors)
        assert "is outdated" in caplog.text
