"""What the registry says of one model, as plain values.

Importing MLflow takes over a second, and most commands only want to know the champion. So the
home's own store is read as the SQLite file that it is; all writing goes through MLflow.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow import MlflowClient

BUSY_TIMEOUT_S = 60
VERSIONS = """
    SELECT version, run_id, source, coalesce(description, '') FROM model_versions
    WHERE name = ? AND current_stage != 'Deleted_Internal' ORDER BY version
"""
VERSION_TAGS = "SELECT key, value FROM model_version_tags WHERE name = ? AND version = ?"
MODEL = "SELECT name FROM registered_models WHERE name = ?"
MODEL_TAGS = "SELECT key, value FROM registered_model_tags WHERE name = ?"
ALIASES = "SELECT alias, version FROM registered_model_aliases WHERE name = ?"


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str
    source: str  # the address of its files
    description: str
    tags: dict[str, str]


@dataclass(frozen=True)
class Record:
    tags: dict[str, str]
    aliases: dict[str, int]
    versions: list[Version]  # oldest first


def record_in_file(path: Path, name: str) -> Record | None:
    if not path.exists():
        return None
    with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S)) as store:
        store.execute("BEGIN")  # one view for all the queries
        if not store.execute(MODEL, (name,)).fetchall():
            return None
        versions = [
            Version(number, run, source, about, dict(store.execute(VERSION_TAGS, (name, number))))
            for number, run, source, about in store.execute(VERSIONS, (name,)).fetchall()
        ]
        tags, aliases = (dict(store.execute(query, (name,))) for query in (MODEL_TAGS, ALIASES))
    return Record(tags, aliases, versions)


def record_on_server(client: "MlflowClient", name: str) -> Record | None:
    from mlflow.exceptions import MlflowException

    try:
        model = client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
    versions = [
        Version(int(one.version), str(one.run_id), str(one.source), one.description or "", one.tags)
        for one in client.search_model_versions(f"name = '{name}'")
    ]
    aliases = {alias: int(number) for alias, number in model.aliases.items()}
    return Record(model.tags, aliases, sorted(versions, key=lambda version: version.number))
