import signal
from datetime import UTC, datetime, timedelta

import dagster as dg
import psutil
from playwright.sync_api import expect

from airops_pipeline.api import AirOps
from airops_pipeline.demo import inbox
from airops_pipeline.orchestration.local import open_instance
from benchmarks.servers import eventually, free_port, running, wait_for_port
from benchmarks.simulated import NEXT_DAY, command

PATIENCE_MS = 120_000
SCHEDULE, SENSOR = "dagster/schedule_name", "dagster/sensor_name"
PARTITION = "dagster/partition"


def test_the_daemon_both_uis_and_ctrl_c(own_trained, browser):
    home, port, mlflow_port = own_trained, free_port(), free_port()
    inbox.add_airport_day(home, NEXT_DAY)
    # The daemon needs some seconds to start, and does not catch up on a time before that.
    due = datetime.now(UTC) + timedelta(seconds=120)
    with home.settings_file.open("a") as settings:
        settings.write(f'[nightly]\nat = "{due:%H:%M}"\n')

    up = command(home, "up", "--port", port, "--mlflow-port", mlflow_port)
    with running(up) as server, open_instance(home) as instance:
        earlier = set(instance.get_run_ids())

        def ended(is_the_one):
            runs = [run for run in instance.get_runs() if run.run_id not in earlier]
            return next((run for run in runs if run.is_finished and is_the_one(run.tags)), None)

        wait_for_port(port)
        wait_for_port(mlflow_port)
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"http://127.0.0.1:{mlflow_port}/#/models")
        for name in ("taxi-time-XSIM", "sector-complexity"):
            expect(page.get_by_text(name, exact=True)).to_be_visible(timeout=PATIENCE_MS)

        assert eventually(lambda: ended(lambda tags: tags.keys() >= {SENSOR, PARTITION})).is_success
        assert AirOps(home.root).table("flights")["start_time"].max().date() == NEXT_DAY

        page.goto(f"http://127.0.0.1:{port}/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch").click()
        by_hand = eventually(lambda: ended(lambda tags: not tags.keys() & {SCHEDULE, SENSOR}), 300)
        assert by_hand.is_success
        made = instance.get_latest_materialization_event(dg.AssetKey("taxi_time_model"))
        assert made.run_id not in earlier
        assert eventually(
            lambda: ended(lambda tags: tags.keys() >= {SCHEDULE, PARTITION}), 300
        ).is_success

        family = psutil.Process(server.pid).children(recursive=True)
        sockets = [c for c in psutil.net_connections() if c.pid in {m.pid for m in family}]
        assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
        assert not [m for m in family if m.is_running() and m.status() != psutil.STATUS_ZOMBIE]
