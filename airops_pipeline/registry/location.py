"""Where a home's runs and models are kept."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from airops_pipeline.errors import AirOpsError, redacted
from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.registry.records import BUSY_TIMEOUT_S

IN_HOME = "airops.in_home"  # tags an experiment whose artifacts lie beside the store's own file
MLFLOW_UI = "http://127.0.0.1:5000"
# The columns in which MLflow's SQL store keeps absolute addresses of artifacts.
ADDRESSES = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def server(home: Home) -> str | None:
    """The user's own MLflow store, if any. Simulated results never go there."""
    return None if home.settings.simulated else os.environ.get("MLFLOW_TRACKING_URI") or None


def store_file(home: Home) -> Path:
    return home.root / "mlflow.db"


def artifact_root(home: Home) -> str:
    return (home.root / "mlartifacts").as_uri()


def tracking_uri(home: Home) -> str:
    if address := server(home):
        return address
    # MLflow reads the address as a plain path, and SQLAlchemy as a URL: no spelling suits both.
    if odd := re.search(r"\?|%[0-9A-Fa-f]{2}", path := store_file(home).as_posix()):
        raise AirOpsError(
            f"MLflow cannot keep models in {home.root}. Take {odd[0]} out of that path."
        )
    return f"sqlite:///{path}"


def model_prefix(home: Home) -> str:
    """What the home's model names begin with: its deployment's prefix, then its settings'."""
    adopted = home.state / "model_prefix"
    return (adopted.read_text() if adopted.exists() else "") + home.settings.registry.prefix


def adopt_prefix(home: Home, prefix: str) -> None:
    """Remember a deployment's prefix, so that the command line and the API find its models."""
    with replacing(home.state / "model_prefix") as draft:
        draft.write_text(f"{prefix}-")


def ui_url(home: Home) -> str:
    """The address of the MLflow UI, for links: it never holds a password."""
    if (address := tracking_uri(home)).startswith("http"):
        return redacted(address).rstrip("/")
    return os.environ.get("AIROPS_MLFLOW_URL", MLFLOW_UI)


def follow_move(home: Home) -> None:
    """Point the embedded store at its own artifacts after the home was moved or copied.

    Otherwise a copy would load, and prune, the models of the original.
    """
    root = artifact_root(home)
    with closing(sqlite3.connect(store_file(home), timeout=BUSY_TIMEOUT_S)) as store, store:
        ours = (
            "SELECT artifact_location FROM experiments NATURAL JOIN experiment_tags WHERE key = ?"
        )
        places = store.execute(ours, (IN_HOME,)).fetchall()
        for old in {place.rpartition("/")[0] for (place,) in places} - {root}:
            for table, columns in ADDRESSES.items():
                for column in columns:
                    statement = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    store.execute(statement, (old, root))
