"""Starting real servers on loopback, and ending them. The benchmarks and tests share this."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from airops_pipeline.home import Home
from airops_pipeline.registry.location import tracking_uri

BIN = Path(sys.executable).parent


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition: Callable[[], Any], seconds: float = 180) -> Any:
    """The first true value of `condition`. A refused connection counts as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.2)
    raise TimeoutError(f"Nothing within {seconds} s.")


def wait_for_port(port: int) -> None:
    eventually(lambda: not socket.create_connection(("127.0.0.1", port)).close())


def kill_family(process: subprocess.Popen[bytes]) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(
    command: Sequence[object], environment: dict[str, str] | None = None, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    path = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    environment = os.environ | path | (environment or {})
    process = subprocess.Popen(list(map(str, command)), env=environment, **options)
    try:
        yield process
    finally:
        kill_family(process)


def post(url: str, body: object) -> tuple[int, Any]:
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body, default=str).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=300) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


@contextmanager
def served(home: Home, model: str) -> Iterator[str]:
    """`mlflow models serve` on a champion; yields the address to post to."""
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", f"models:/{model}@champion"]
    command += ["--env-manager", "local", "--port", str(port)]
    environment = {
        "MLFLOW_TRACKING_URI": tracking_uri(home),
        "MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false",
    }
    with running(command, environment, stdout=subprocess.DEVNULL, cwd=home.root):
        eventually(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/ping").status == 200)
        yield f"http://127.0.0.1:{port}/invocations"
