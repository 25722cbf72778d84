"""A connection to a home's MLflow store. It uses none of MLflow's process-wide settings."""

import logging
import os
import uuid
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from airops_pipeline.errors import redacted
from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.registry import location
from airops_pipeline.registry.records import Record, record_in_file, record_on_server

if TYPE_CHECKING:
    from mlflow import MlflowClient

IDENTITY = "identity"


class Store:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.prefix = location.model_prefix(home)
        self.uri = _without_login(location.tracking_uri(home))
        self.embedded = location.server(home) is None
        self.file = location.store_file(home)
        if self.embedded and self.file.exists():
            with home.lock("mlflow"):
                location.follow_move(home)

    @cached_property
    def client(self) -> "MlflowClient":
        """MLflow is imported, and a new home's store created, only once they are needed."""
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        with self.home.lock("mlflow"):  # processes that create a store together crash
            if self.embedded and not self.file.exists():
                with replacing(self.file) as draft:  # or a kill could leave half its tables
                    MlflowClient(f"sqlite:///{draft.as_posix()}").search_experiments()
            return MlflowClient(self.uri, self.uri)

    def record(self, name: str) -> Record | None:
        if self.embedded:
            return record_in_file(self.file, name)
        return record_on_server(self.client, name)

    @cached_property
    def home_id(self) -> str:
        """Marks this home's models on a shared server. A move keeps it; a copy gets its own."""
        with self.home.lock("mlflow"):
            own, root = _identity(self.home)
            if root != self.home.root:
                if not own or _identity(Home(root))[0] == own:
                    own = uuid.uuid4().hex
                with replacing(self.home.state / IDENTITY) as draft:
                    draft.write_text(f"{own} {self.home.root}", encoding="utf-8")
        return own

    def experiment(self, name: str) -> str:
        """The id of the experiment of that name, which is created or restored if need be."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            on_disk = not self.uri.startswith(("http", "databricks"))
            folder = f"{location.artifact_root(self.home)}/{name}" if on_disk else None
            return self.client.create_experiment(
                name, folder, {location.IN_HOME: "true"} if self.embedded else None
            )
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)


def _identity(home: Home) -> tuple[str, Path]:
    """The home's id, if it has one yet, and where the home was when that was last written."""
    path = home.state / IDENTITY
    own, _, root = (path.read_text(encoding="utf-8") if path.exists() else "").partition(" ")
    return own, Path(root)


def _without_login(uri: str) -> str:
    """MLflow repeats a server's address in its errors, so hand it the login apart."""
    address = urlsplit(uri)
    if not (address.scheme.startswith("http") and address.username):
        return uri
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(address.username)
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(address.password or "")
    return redacted(uri)
