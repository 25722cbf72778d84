import subprocess
from datetime import timedelta

from airops_pipeline.demo import inbox
from airops_pipeline.orchestration import local
from airops_pipeline.registry.models import models_of
from benchmarks import soak_kills
from benchmarks.simulated import all_tables, assert_same_tables, command, copy_of, small_home


def at_once(commands, **options):
    runs = [subprocess.Popen(command, **options) for command in commands]
    return [run.wait() for run in runs]


def test_four_runs_at_once_give_the_rows_of_one(tmp_path):
    crowded = small_home(tmp_path / "crowded", days=14)
    twice = crowded.inbox / f"flights/XSIM/simulated_{inbox.FIRST_DAY + timedelta(3)}.csv"
    twice.with_name("again.csv").write_bytes(twice.read_bytes())
    serial = copy_of(crowded, tmp_path / "serial")
    assert local.run(serial, "tables").failure is None
    assert at_once([command(crowded, "run", "--only", "tables")] * 4) == [0] * 4
    assert all_tables(crowded)["flights"].height == 14 * 440
    assert_same_tables(all_tables(crowded), all_tables(serial))


def test_both_models_train_at_once_in_a_new_home_from_another_folder(tmp_path, monkeypatch):
    home, elsewhere = small_home(tmp_path / "home", days=1), tmp_path / "elsewhere"
    elsewhere.mkdir()
    # The home is simulated, so this store must stay untouched.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{elsewhere}/production.db")
    halves = [command(home, "run", "--only", half) for half in ("taxi", "complexity", "complexity")]
    assert at_once(halves, cwd=elsewhere) == [0, 0, 0]
    assert [len(model.versions()) for model in models_of(home)] == [1, 1]
    assert [model.record().aliases.keys() for model in models_of(home)] == [{"champion"}] * 2
    assert not list(elsewhere.iterdir())
    assert not list(home.root.rglob("mlruns"))


def test_a_kill_loses_nothing_and_blocks_no_later_run(trained, tmp_path):
    """`make soak` tries both models and every phase."""
    survived = soak_kills.soak(trained, tmp_path, 1, ["complexity"], ["promotion"])
    assert survived.total() == 1
