"""AirOps: taxi times and sector complexity from flight logs and surveillance tracks."""

import os

# MLflow reads these once, on import, so they are set before any module of ours can import it.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
