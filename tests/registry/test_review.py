import shutil

import polars as pl
import pytest
from airops_pipeline.registry.claims import retire_if_outdated, review

from airops_pipeline.errors import AirOpsError
from airops_pipeline.lifecycle.training import train_and_promote
from airops_pipeline.registry.models import HAS_LINEAGE, LINEAGE_PATH, OUTDATED
from tests.registry.toy import data_of, entry, rows_until


def corrected(days, day):
    """The rows of so many days, with other values on one day of January."""
    is_corrected = pl.col("time").dt.day() == day
    return data_of(
        rows_until(days).with_columns(value=pl.when(is_corrected).then(2.0).otherwise(1))
    )


@pytest.fixture
def model(new_model):
    """Version 1 has learned 1 January, and version 2, the champion, also the day after."""
    model = new_model()
    for day in (1, 2):
        train_and_promote(model, entry(day, 50.0 - day), {})
    return model


def outdated(model):
    return [version.number for version in model.versions() if OUTDATED in version.tags]


def test_an_outdated_champion_loses_to_a_worse_challenger_that_it_cannot_be_compared_with(model):
    review(model, corrected(2, day=2))
    assert outdated(model) == [2]
    assert "Version 2 is outdated" in model.warning()
    message = train_and_promote(model, entry(2, 90.0, data=corrected(2, day=2)), {}).message
    assert "Version 3 is the champion" in message
    assert "10 of the 20 rows" in message
    review(model, corrected(2, day=2))
    assert model.warning() is None
    assert model.roll_back() == 1


def test_data_that_comes_back_restores_the_claim(model):
    review(model, corrected(2, day=1))
    assert outdated(model) == [1, 2]
    review(model, data_of(rows_until(9)))
    assert outdated(model) == []


def test_with_no_replacement_an_earlier_champion_serves_or_none(model):
    retire_if_outdated(model)
    assert model.champion().number == 2
    review(model, corrected(2, day=2))
    retire_if_outdated(model)
    assert (model.champion().number, model.warning()) == (1, None)
    review(model, data_of(rows_until(2), zone="Asia/Tokyo"))
    retire_if_outdated(model)
    with pytest.raises(AirOpsError, match=r"Version 1 was retired.*Asia/Tokyo"):
        model.required_champion()


def test_moving_the_alias_by_hand_voids_nothing(model):
    for move in (model.roll_back, lambda: model.promote(2, by_hand=True)):
        move()
        review(model, data_of(rows_until(3)))
        assert outdated(model) == []


def test_lost_files_leave_no_claim(model):
    with model.files(model.champion(), LINEAGE_PATH) as folder:
        shutil.rmtree(folder)
    review(model, data_of(rows_until(2)))
    assert "files are lost" in model.warning()


def forget_lineage(model):
    for version in model.versions():
        model.untag(version.number, HAS_LINEAGE)
        with model.files(version, LINEAGE_PATH) as folder:
            shutil.rmtree(folder)


def test_a_champion_without_lineage_is_judged_once_and_then_by_the_rows_of_that_day(model):
    forget_lineage(model)
    review(model, data_of(rows_until(5), change_without_lineage="It has changed."))
    assert "It has changed." in model.warning()
    review(model, data_of(rows_until(5)))
    review(model, corrected(5, day=4))
    assert outdated(model) == []
    review(model, corrected(5, day=2))
    assert 2 in outdated(model)


def test_a_rollback_outlasts_an_upgrade_that_recomputes_the_rows(model):
    model.roll_back()
    forget_lineage(model)
    model.tag(2, {"airops.data_fingerprint": "before the upgrade"})
    recomputed = data_of(rows_until(2).with_columns(value=1.01))
    review(model, recomputed)
    result = train_and_promote(model, entry(2, 1.0, "new code", recomputed), {})
    assert "was rolled back, so the champion stays" in result.message
