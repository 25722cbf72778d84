import os
import subprocess
import sys

from airops_pipeline.packaged import ROOT

RUN = """
import airops_pipeline, sys
assert airops_pipeline.__file__.startswith(sys.argv[1])
from airops_pipeline.cli.main import app
from airops_pipeline.demo.inbox import fill
app(["init", "--home", "empty"], standalone_mode=False)
fill("home", days=1)
app(["run", "--only", "tables", "--home", "home"], standalone_mode=False)
app(["report", "--home", "home"])
"""


def test_a_wheel_holds_all_that_a_run_needs(tmp_path):
    target = tmp_path / "installed"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*install, "--no-compile", "--target", target, ROOT], check=True)
    environment = os.environ | {"PYTHONPATH": str(target)}
    subprocess.run([sys.executable, "-c", RUN, target], check=True, cwd=tmp_path, env=environment)
    assert "46,349 rows were kept" in (tmp_path / "home/report.html").read_text()
