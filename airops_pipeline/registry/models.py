"""A registered model: its versions, its champion, and moving the alias."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Serving
from airops_pipeline.registry.kinds import COMPLEXITY, TAXI, Kind
from airops_pipeline.registry.store import Store
from airops_pipeline.warehouse.store import ALL

CHAMPION = "champion"
ARTIFACT_PATH = "model"

# Tags of a registered model.
OWNER = "airops.home"
TRAINED_ON = "airops.trained_on"  # the fingerprint of the last training that ran to its end
# Tags of a version.
DATA = "airops.data_fingerprint"
LEARNED_UNTIL = "airops.learned_until"
REASON = "airops.reason"
PROMOTED_AT = "airops.promoted_at"
PREVIOUS = "airops.previous_champion"
ROLLED_BACK_AT = "airops.rolled_back_at"


@dataclass(frozen=True)
class Registered:
    store: Store
    kind: Kind
    scope: str = ALL

    @property
    def name(self) -> str:
        return self.store.prefix + self.kind.model_name(self.scope)

    def record(self) -> RegisteredModel | None:
        try:
            return self.store.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise

    def is_foreign(self) -> bool:
        record = None if self.store.embedded else self.record()
        return record is not None and record.tags.get(OWNER) != self.store.home_id

    def check_owner(self) -> None:
        """Refuse to change, or to take for ours, a model that another home registered."""
        if self.is_foreign():
            raise AirOpsError(
                f"The model {self.name} on this MLflow server belongs to another home. "
                'Give this home names of its own: set prefix = "..." under [registry].'
            )

    def versions(self) -> list[ModelVersion]:
        """Every version, oldest first."""
        self.check_owner()
        found = self.store.client.search_model_versions(f"name = '{self.name}'")
        return sorted(found, key=lambda version: int(version.version))

    def aliased(self) -> dict[str, int]:
        record = self.record()
        return {alias: int(number) for alias, number in record.aliases.items()} if record else {}

    def champion(self) -> ModelVersion | None:
        number = self.aliased().get(CHAMPION)
        return next((v for v in self.versions() if int(v.version) == number), None)

    def required_champion(self) -> ModelVersion:
        if champion := self.champion():
            return champion
        raise AirOpsError(f"{self.name} has no champion yet. Train one with `airops run`.")

    def load(self, version: ModelVersion) -> Any:
        """The model itself, read by today's code from the version's files."""
        with tempfile.TemporaryDirectory() as folder:
            files = f"{ARTIFACT_PATH}/artifacts/state"
            path = self.store.client.download_artifacts(str(version.run_id), files, folder)
            return self.kind.load(Path(path))

    def serving(self, version: ModelVersion) -> Serving[Any]:
        learned_until = datetime.fromisoformat(version.tags[LEARNED_UNTIL])
        load = cache(partial(self.load, version))
        return Serving(int(version.version), str(version.run_id), learned_until, load)

    def reigns(self) -> list[ModelVersion]:
        """The champion and those before it that were not rolled back, oldest first."""
        champion = self.champion()
        if champion is None:
            return []
        earlier = [
            version
            for version in self.versions()
            if PROMOTED_AT in version.tags
            and ROLLED_BACK_AT not in version.tags
            and int(version.version) < int(champion.version)
        ]
        return [*earlier, champion]

    def promote(self, number: int, reason: str) -> None:
        """Give a version the alias, and record why and whom it follows."""
        version = next((v for v in self.versions() if int(v.version) == number), None)
        if version is None:
            known = ", ".join(str(v.version) for v in self.versions()) or "none"
            raise AirOpsError(f"{self.name} has no version {number}. Its versions: {known}.")
        previous = self.aliased().get(CHAMPION)
        if previous == number:
            return
        tags = {REASON: reason, PROMOTED_AT: _now()}
        self.tag(number, tags | ({PREVIOUS: str(previous)} if previous else {}))
        if ROLLED_BACK_AT in version.tags:
            self.store.client.delete_model_version_tag(self.name, str(number), ROLLED_BACK_AT)
        self.store.client.set_registered_model_alias(self.name, CHAMPION, str(number))

    def roll_back(self) -> int:
        """Return the alias to the version that the champion followed."""
        champion = self.required_champion()
        previous = champion.tags.get(PREVIOUS)
        if previous not in {str(version.version) for version in self.versions()}:
            raise AirOpsError(
                f"Version {champion.version} of {self.name} has no earlier champion to go back "
                "to. Choose a version with `airops promote`."
            )
        self.tag(int(champion.version), {ROLLED_BACK_AT: _now()})
        self.store.client.set_registered_model_alias(self.name, CHAMPION, str(previous))
        return int(str(previous))

    def tag(self, number: int, tags: Mapping[str, str]) -> None:
        for key, value in tags.items():
            self.store.client.set_model_version_tag(self.name, str(number), key, value)


def registered(home: Home, kind: Kind, scope: str = ALL) -> Registered:
    """The model of an airport, or with the scope `ALL` that of the airspace."""
    return Registered(Store(home), kind, scope)


def models_of(home: Home) -> list[Registered]:
    """The home's models that have a version."""
    store = Store(home)
    models = [
        *(Registered(store, TAXI, code) for code in home.airports()),
        Registered(store, COMPLEXITY),
    ]
    return [model for model in models if not model.is_foreign() and model.versions()]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
