"""The code location that `workspace.yaml` and `airops up` load, for the home in AIROPS_HOME."""

import os
from pathlib import Path

import dagster as dg

from airops_pipeline.orchestration.deployment import Deployment
from airops_pipeline.orchestration.factory import build_definitions, own_executor

_home = Path(os.environ.get("AIROPS_HOME", "."))

defs = dg.Definitions.merge(
    build_definitions(_home), dg.Definitions(executor=own_executor(Deployment(_home)))
)
