"""Commands that keep running: the two UIs with the daemon, and a cluster's worker."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from airops_pipeline.cli.options import HomeOption, open_home, out
from airops_pipeline.errors import AirOpsError

LOOPBACK = "127.0.0.1"
GRACE_S = 20  # for the servers to end by themselves


def up(
    port: Annotated[int, typer.Option(help="Of the Dagster UI.")] = 3000,
    mlflow_port: Annotated[int, typer.Option(help="Of the MLflow UI.")] = 5000,
    host: Annotated[
        str, typer.Option(help="Neither UI has a login: whoever reaches this address is in.")
    ] = LOOPBACK,
    home: HomeOption = None,
) -> None:
    """Start the Dagster UI, its daemon and the MLflow UI. Ctrl-C ends them all."""
    from airops_pipeline.orchestration.housekeeping import dagster_home
    from airops_pipeline.orchestration.local import open_instance
    from airops_pipeline.registry import location
    from airops_pipeline.registry.store import Store

    opened = open_home(home)
    open_instance(opened).dispose()
    _require_free(host, port, "--port")
    environment = os.environ | {
        "AIROPS_HOME": str(opened.root),
        "AIROPS_DAGSTER_URL": f"http://{host}:{port}",
        "DAGSTER_HOME": str(dagster_home(opened)),
        "PYTHONWARNINGS": "ignore",  # the servers' own deprecations are nothing a user can mend
    }
    dagster = ["dagster", "dev", "-m", "airops_pipeline.definitions", "--log-level", "warning"]
    commands = [[*dagster, "--host", host, "--port", str(port)]]
    mlflow_url = location.ui_url(opened)
    if not location.tracking_uri(opened).startswith("http"):
        _require_free(host, mlflow_port, "--mlflow-port")
        mlflow_url = f"http://{host}:{mlflow_port}"
        environment |= {
            "AIROPS_MLFLOW_URL": mlflow_url,
            # Not an argument: it may be secret. Through the client, so that the store exists.
            "MLFLOW_BACKEND_STORE_URI": Store(opened).client.tracking_uri,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        mlflow = ["mlflow", "server", "--workers", "1", "--no-serve-artifacts"]
        mlflow += ["--default-artifact-root", location.artifact_root(opened)]
        mlflow += ["--uvicorn-opts", "--log-level warning"]
        commands.append([*mlflow, "--host", host, "--port", str(mlflow_port)])
    out.print(f"Dagster: http://{host}:{port}\nMLflow:  {mlflow_url}\nCtrl-C ends them.")
    _supervise(commands, environment, str(dagster_home(opened)))


def worker(
    queue: Annotated[
        str, typer.Option(help="dagster for tables, training for models, or both with a comma.")
    ] = "dagster,training",
    concurrency: Annotated[int, typer.Option(min=1, help="Steps to run at once.")] = 1,
    home: HomeOption = None,
) -> None:
    """Serve a cluster as a Celery worker."""
    from airops_pipeline.orchestration import cluster
    from airops_pipeline.orchestration.housekeeping import dagster_home

    opened = open_home(home)
    os.environ |= {"AIROPS_HOME": str(opened.root), "DAGSTER_HOME": str(dagster_home(opened))}
    cluster.serve(opened, queue, concurrency)


def _require_free(host: str, port: int, option: str) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        cure = f"Choose another port with {option}."
        raise AirOpsError(f"Cannot listen on {host}:{port}: {error.strerror}. {cure}") from None


def _supervise(commands: list[list[str]], environment: dict[str, str], folder: str) -> None:
    """Run modules until one of them ends or we are told to, and leave no process behind."""
    import psutil

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    servers = [
        subprocess.Popen([sys.executable, "-m", *command], env=environment, cwd=folder)
        for command in commands
    ]
    try:
        while all(server.poll() is None for server in servers):
            time.sleep(0.2)
        ended = next(c[0] for c, s in zip(commands, servers, strict=True) if s.poll() is not None)
        raise AirOpsError(f"{ended} ended by itself. Its last lines above say why.")
    except KeyboardInterrupt:
        out.print("Stopping.")
    finally:
        family = psutil.Process().children(recursive=True)
        for server in servers:
            server.terminate()
        for straggler in psutil.wait_procs(family, timeout=GRACE_S)[1]:
            with suppress(psutil.NoSuchProcess):
                straggler.kill()
