"""AirOps: taxi times and sector complexity from flight logs and surveillance tracks."""

import os

# MLflow reads these once, on import, so they are set before any module of ours can import it.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
# By default OpenMP's threads spin for milliseconds while they wait for each other. With any other
# program on the cores, that makes the network's many small operations ten times slower or worse.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
