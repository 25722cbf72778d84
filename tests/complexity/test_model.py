import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from airops_pipeline.complexity import model, recipes, scorer
from airops_pipeline.complexity.model import ComplexityModel
from airops_pipeline.errors import AirOpsError
from airops_pipeline.modelling import Serving
from airops_pipeline.warehouse.recipe import refresh
from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.airspace import FACTORS
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS, PREDICTION_COLUMNS


@pytest.fixture(scope="module")
def rows(world):
    return world.minutes(400, seed=5)


@pytest.mark.parametrize("which", ["challenger", "baseline"])
def test_a_saved_model_answers_and_is_examined_alike(challenge, rows, tmp_path, which):
    original = challenge.refit(getattr(challenge, which))
    original.save(tmp_path)
    loaded = ComplexityModel.load(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".parquet"}
    assert loaded.learned_until == original.learned_until
    assert_frame_equal(loaded.predict(rows), original.predict(rows))
    assert_frame_equal(challenge.errors(loaded), challenge.errors(getattr(challenge, which)))


def test_a_saved_model_reads_its_factors_by_name(champion, rows, tmp_path, monkeypatch):
    champion.save(tmp_path)
    file, usual = tmp_path / "model.json", champion.predict(rows)
    # The same weights under each other's names must answer the same for swapped columns.
    swap = {"density": "crossing_pairs", "crossing_pairs": "density"}
    saved = json.loads(file.read_text())
    for own in saved["scorers"]:
        own["factors"] = [swap.get(name, name) for name in own["factors"]]
    file.write_text(json.dumps(saved))
    answers = ComplexityModel.load(tmp_path).predict(rows.rename(swap))
    assert_frame_equal(answers.with_columns(pl.col("^driver_.$").replace(swap)), usual)

    for own in saved["scorers"]:
        del own["factors"]
    file.write_text(json.dumps(saved))
    monkeypatch.setattr(scorer, "FACTORS", ("added", *reversed(FACTORS)))
    assert_frame_equal(ComplexityModel.load(tmp_path).predict(rows), usual)

    monkeypatch.setattr(scorer, "FACTORS", FACTORS[:-1])
    with pytest.raises(AirOpsError, match="needs the input inflow_5min"):
        ComplexityModel.load(tmp_path)


def test_the_level_is_the_likeliest_and_the_probabilities_are_honest(champion, rows):
    answers = champion.predict(rows)
    assert answers.schema == pl.Schema(PREDICTION_COLUMNS)
    chances = answers.select("^probability_.$").to_numpy()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances.argmax(axis=1) + 1 == answers["level"].to_numpy()).all()
    right = (answers["level"] == rows["truth"]).mean()
    assert chances.max(axis=1).mean() == pytest.approx(right, abs=0.07)


def test_the_drivers_are_the_factors_of_the_rule_in_levels(champion, rows):
    hard = rows.head(1).with_columns(aircraft=12, crossing_pairs=7, density=6)
    answer = champion.predict(hard).row(0, named=True)
    assert [answer[f"driver_{n}"] for n in (1, 2, 3)] == ["aircraft", "crossing_pairs", "density"]
    assert [answer[f"effect_{n}"] for n in (1, 2, 3)] == pytest.approx([1.4, 0.6, 0.3], abs=0.25)
    easy = champion.predict(hard.with_columns(aircraft=6, crossing_pairs=0, density=4))
    assert easy["driver_1"].item() == "crossing_pairs"
    assert easy["effect_1"].item() < 0


def test_the_count_level_follows_the_count_alone(challenge, champion, rows):
    by_count = rows.with_columns(champion.predict(rows)["count_level"]).sort("aircraft")
    assert by_count["count_level"].is_sorted()
    assert by_count.n_unique(["aircraft", "count_level"]) == by_count["aircraft"].n_unique()
    answers = challenge.baseline.predict(rows)
    assert answers["level"].equals(answers["count_level"])
    assert set(answers.select(pl.concat_list("^driver_.$").explode()).to_series()) == {
        "aircraft",
        None,
    }


@pytest.mark.parametrize(
    ("sector", "aircraft", "outside"),
    [
        ("ALL", [2, 24], [False, True]),  # busier already in training
        ("NEW", [2, 13], [False, True]),
        ("NEW", [2, 12], [False, False]),
        ("A", [13, 19], [False, True]),
        (None, [12, 13], [False, True]),
    ],
)
def test_what_lies_outside_the_ratings_is_marked(champion, rows, sector, aircraft, outside):
    asked = rows.head(2).with_columns(sector=pl.lit(sector), aircraft=np.array(aircraft))
    assert champion.predict(asked)["outside_learned"].to_list() == outside


def test_far_more_traffic_than_was_rated_is_the_top_level(champion, rows):
    crowded = rows.with_columns(pl.col("aircraft", "crossing_pairs", "density") + 500)
    assert set(champion.predict(crowded)["level"]) == {5}


def test_text_order_and_batches_change_nothing(champion, rows, monkeypatch):
    usual = champion.predict(rows)
    monkeypatch.setattr(model, "ROWS_PER_BATCH", 64)
    assert_frame_equal(champion.predict(rows.select(FACTORS[::-1]).cast(pl.String)), usual)
    assert champion.predict(rows.clear()).schema == usual.schema


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), -1, "many"])
def test_a_bad_factor_is_named(champion, rows, value):
    with pytest.raises(AirOpsError, match=r"density is .* in row 1"):
        champion.predict(rows.with_columns(density=pl.lit(value)))


def test_a_missing_factor_is_named(champion, rows):
    with pytest.raises(AirOpsError, match="lack density"):
        champion.predict(rows.drop("density"))


def test_every_minute_gets_a_level_from_each_new_champion(world, champion):
    rows = world.minutes(1500)
    warehouse = Warehouse(world.home(rows))

    def recomputed(version):
        serving = Serving(version, f"run{version}", champion.learned_until, lambda: champion)
        return len(refresh(warehouse, recipes.levels(warehouse.home, serving)))

    assert [recomputed(version) for version in (1, 1, 2)] == [2, 0, 2]
    levels = warehouse.read(COMPLEXITY_LEVELS)
    assert levels["minute"].equals(rows["minute"])
    assert set(levels["model_version"]) == {2}
