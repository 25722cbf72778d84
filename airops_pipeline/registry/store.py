"""A connection to a home's MLflow store. It uses none of MLflow's process-wide settings."""

import logging
import uuid
from functools import cached_property

import mlflow
from mlflow import MlflowClient

from airops_pipeline.files import replacing
from airops_pipeline.home import Home
from airops_pipeline.registry import location

logging.getLogger(mlflow.__name__).setLevel(logging.WARNING)


class Store:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.prefix = location.model_prefix(home)
        self.uri = location.tracking_uri(home)
        self.embedded = location.server(home) is None
        with home.lock("mlflow"):  # processes that create a store together crash
            if self.embedded and not location.store_file(home).exists():
                self._create()
            self.client = MlflowClient(self.uri, self.uri)
            if self.embedded:
                location.follow_move(home)

    def _create(self) -> None:
        """Build the store under another name, so that a kill cannot leave half its tables."""
        with replacing(location.store_file(self.home)) as draft:
            MlflowClient(f"sqlite:///{draft.as_posix()}").search_experiments()

    @cached_property
    def home_id(self) -> str:
        """Marks this home's models on a server that several homes share."""
        path = self.home.state / "home_id"
        with self.home.lock("mlflow"):
            if not path.exists():
                with replacing(path) as draft:
                    draft.write_text(uuid.uuid4().hex)
        return path.read_text()

    def experiment(self, name: str) -> str:
        """The id of the experiment of that name, which is created or restored if need be."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            on_disk = not self.uri.startswith(("http", "databricks"))
            folder = f"{location.artifact_root(self.home)}/{name}" if on_disk else None
            return self.client.create_experiment(name, folder)
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)
