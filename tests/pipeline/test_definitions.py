import subprocess
import sys
from datetime import date, datetime, timedelta
from itertools import islice
from pkgutil import resolve_name
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
from airops_pipeline.orchestration.steps import STEPS
from dagster._utils.schedules import schedule_execution_time_iterator

from airops_pipeline.api import AirOps
from airops_pipeline.orchestration.automation import MOST_WAITS
from airops_pipeline.orchestration.factory import build_definitions
from airops_pipeline.packaged import ROOT
from airops_pipeline.registry.models import models_of
from airops_pipeline.warehouse.tables import TABLES
from benchmarks.servers import BIN
from benchmarks.simulated import small_home

ML_LIBRARIES = {"torch", "xgboost", "sklearn", "cleanlab", "mlflow"}


def imported_by(code):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = subprocess.run([sys.executable, "-c", f"{listing}\n{code}"], capture_output=True)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.decode().split())


def airops(*arguments):
    return f"from airops_pipeline.cli.main import app; app({list(map(str, arguments))})"


def test_start_up_imports_only_what_it_needs(make_home):
    assert not imported_by(airops("--help")) & {*ML_LIBRARIES, "dagster", "polars"}
    query = airops("sql", "from flights", "--home", make_home().root)
    assert not imported_by(query) & {*ML_LIBRARIES, "dagster"}
    loaded = imported_by("import airops_pipeline.definitions")
    assert "dagster" in loaded
    assert not loaded & {*ML_LIBRARIES, "matplotlib", "scipy"}


def test_reading_the_registry_and_a_run_with_nothing_new_import_no_ml_library(own_trained):
    for command in ("status", "report", "run"):
        assert not imported_by(airops(command, "--home", own_trained.root)) & ML_LIBRARIES


def test_the_checkouts_workspace_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    (tmp_path / "dagster.yaml").write_bytes((ROOT / "dagster_home/dagster.yaml").read_bytes())
    command = [BIN / "dagster", "job", "list", "-w", ROOT / "workspace.yaml"]
    assert "nightly" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_every_table_is_a_described_and_checked_asset(tmp_path):
    definitions = build_definitions(tmp_path)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    checked = {key.asset_key.to_user_string() for a in definitions.assets for key in a.check_keys}
    assert specs.keys() >= TABLES.keys()
    assert checked >= TABLES.keys()
    assert all(spec.description and spec.group_name != "default" for spec in specs.values())
    assert all(callable(resolve_name(f"airops_pipeline.{step.function}")) for step in STEPS)


@pytest.mark.parametrize("first_day", [(2027, 3, 26), (2027, 10, 29)])
def test_the_schedule_is_on_and_fires_once_a_night_over_a_clock_change(make_home, first_day):
    home = make_home('[nightly]\nat = "02:30"\ntimezone = "Europe/Zurich"')
    (schedule,) = build_definitions(home.root).schedules
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    start = datetime(*first_day, tzinfo=ZoneInfo("Europe/Zurich")).timestamp()
    ticks = schedule_execution_time_iterator(
        start, schedule.cron_schedule, schedule.execution_timezone
    )
    assert [tick.date() for tick in islice(ticks, 6)] == [
        date(*first_day) + timedelta(n) for n in range(6)
    ]


def test_the_sensor_waits_until_the_inbox_is_still(make_home):
    home = make_home(files={"inbox/ratings/a.csv": "sector,time"})
    sensor = build_definitions(home.root).resolve_sensor_def("inbox_changed")
    context = dg.build_sensor_context()

    def fires():
        return isinstance(sensor(context), dg.RunRequest)

    assert [fires(), fires(), fires()] == [False, True, False]
    (home.inbox / "ratings/a.csv").write_text("sector,time,level")
    assert [fires(), fires(), fires()] == [False, True, False]
    outcomes = []
    for size in range(MOST_WAITS + 1):
        (home.inbox / "ratings/a.csv").write_text("x" * size)
        outcomes.append(fires())
    assert outcomes == [False] * MOST_WAITS + [True]


def test_two_homes_join_a_users_own_deployment(tmp_path):
    @dg.asset(deps=[dg.AssetKey(["north", "flights"])])
    def flights():
        """The user's own asset of the same name."""

    home = small_home(tmp_path / "north", days=1)
    definitions = dg.Definitions.merge(
        dg.Definitions(assets=[flights]),
        build_definitions(
            home.root, prefix="north", executor=dg.in_process_executor, schedule=False
        ),
        build_definitions(tmp_path / "south", prefix="south"),
    )
    dg.Definitions.validate_loadable(definitions)
    assert [schedule.name for schedule in definitions.schedules] == ["south_nightly_retraining"]
    assert definitions.resolve_job_def("north_nightly").execute_in_process().success
    names = [model.name for model in models_of(home)]
    assert names == ["north-taxi-time-XSIM", "north-sector-complexity"]
    assert AirOps(home.root).taxi_champion("XSIM").airport == "XSIM"
