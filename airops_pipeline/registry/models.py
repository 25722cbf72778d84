"""A registered model: its versions, its champion, and moving the alias."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from airops_pipeline.errors import AirOpsError
from airops_pipeline.home import Home
from airops_pipeline.modelling import Serving
from airops_pipeline.registry.kinds import COMPLEXITY, TAXI, Kind
from airops_pipeline.registry.records import Record, Version
from airops_pipeline.registry.store import Store
from airops_pipeline.warehouse.store import ALL

CHAMPION = "champion"
ARTIFACT_PATH = "model"
STATE_PATH = "artifacts/state"  # where MLflow puts, within that, what the model saved

# Tags of a registered model.
OWNER = "airops.home"
TRAINED_ON = "airops.trained_on"  # the fingerprint of the last training that ran to its end
# Tags of a version.
DATA = "airops.data_fingerprint"
LEARNED_UNTIL = "airops.learned_until"
REASON = "airops.reason"
SUCCEEDED_AT = "airops.succeeded_at"  # when it was last the champion, and another took over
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

    def record(self) -> Record | None:
        return self.store.record(self.name)

    def is_foreign(self) -> bool:
        return self._is_foreign(self.record())

    def _is_foreign(self, record: Record | None) -> bool:
        if record is None or self.store.embedded:
            return False
        return record.tags.get(OWNER) != self.store.home_id

    def own_record(self) -> Record:
        """Empty before the first version. A model that another home registered is refused."""
        record = self.record()
        if self._is_foreign(record):
            raise AirOpsError(
                f"The model {self.name} on this MLflow server belongs to another home. "
                'Give this home names of its own: set prefix = "..." under [registry].'
            )
        return record or Record({}, {}, [])

    def versions(self) -> list[Version]:
        """Every version, oldest first."""
        return self.own_record().versions

    def aliased(self) -> dict[str, int]:
        return record.aliases if (record := self.record()) else {}

    def champion(self) -> Version | None:
        record = self.own_record()
        return next((v for v in record.versions if v.number == record.aliases.get(CHAMPION)), None)

    def required_champion(self) -> Version:
        if champion := self.champion():
            return champion
        raise AirOpsError(f"{self.name} has no champion yet. Train one with `airops run`.")

    def load(self, version: Version) -> Any:
        """The model itself, read by today's code from the version's files."""
        self._check_ours(version)
        if version.source.startswith("file:"):
            return self.kind.load(Path(url2pathname(urlsplit(version.source).path), STATE_PATH))
        with tempfile.TemporaryDirectory() as folder:
            files = f"{ARTIFACT_PATH}/{STATE_PATH}"
            path = self.store.client.download_artifacts(version.run_id, files, folder)
            return self.kind.load(Path(path))

    def serving(self, version: Version) -> Serving[Any]:
        self._check_ours(version)
        learned_until = datetime.fromisoformat(version.tags[LEARNED_UNTIL])
        load = cache(partial(self.load, version))
        return Serving(version.number, version.run_id, learned_until, load)

    def _check_ours(self, version: Version) -> None:
        if LEARNED_UNTIL not in version.tags:
            raise AirOpsError(
                f"Version {version.number} of {self.name} was not trained by AirOps, and cannot "
                "serve here. Choose another with `airops promote`."
            )

    def predecessors(self) -> list[Version]:
        """The earlier champions that a rollback can return to, the latest last."""
        record = self.own_record()
        earlier = (
            version
            for version in record.versions
            if version.tags.keys() >= {SUCCEEDED_AT, LEARNED_UNTIL}
            and ROLLED_BACK_AT not in version.tags
            and version.number != record.aliases.get(CHAMPION)
        )
        return sorted(earlier, key=lambda version: version.tags[SUCCEEDED_AT])

    def reigns(self) -> list[Version]:
        """Those, and then the champion."""
        champion = self.champion()
        return [*self.predecessors(), champion] if champion else []

    def history_begins(self) -> date:
        """The first day for which every champion that could have scored it is still kept."""
        kept, reigns = {version.number for version in self.versions()}, self.reigns()
        newest_gone = max(set(range(1, max(kept, default=0))) - kept, default=0)
        if not newest_gone or not reigns:
            return date.min
        unbroken = next((v for v in reigns if v.number > newest_gone), reigns[-1])
        return self.serving(unbroken).learned_until.date()

    def has_trained_on(self, fingerprint: str) -> bool:
        """Whether the last training that ran to its end was this one, and there is a champion."""
        record = self.own_record()
        return CHAMPION in record.aliases and record.tags.get(TRAINED_ON) == fingerprint

    def promote(self, number: int, *, by_hand: bool = False) -> None:
        """Give a version the alias, and record whom it follows."""
        version = next((v for v in self.versions() if v.number == number), None)
        if version is None:
            known = ", ".join(str(v.number) for v in self.versions()) or "none"
            raise AirOpsError(f"{self.name} has no version {number}. Its versions: {known}.")
        self._check_ours(version)
        previous = self.aliased().get(CHAMPION)
        if previous == number:
            return
        if by_hand:
            self.tag(number, {REASON: f"Promoted by hand. Before: {version.tags.get(REASON)}"})
        if previous:
            self.tag(previous, {SUCCEEDED_AT: _now()})
            self.tag(number, {PREVIOUS: str(previous)})
        if ROLLED_BACK_AT in version.tags:
            self.store.client.delete_model_version_tag(self.name, str(number), ROLLED_BACK_AT)
        self.store.client.set_registered_model_alias(self.name, CHAMPION, str(number))

    def roll_back(self) -> int:
        """Return the alias to the version that the champion followed."""
        champion = self.required_champion()
        if not (earlier := self.predecessors()):
            raise AirOpsError(
                f"Version {champion.number} of {self.name} has no earlier champion to go back "
                "to. Choose a version with `airops promote`."
            )
        self.tag(champion.number, {ROLLED_BACK_AT: _now()})
        self.store.client.set_registered_model_alias(self.name, CHAMPION, str(earlier[-1].number))
        return earlier[-1].number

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
    return datetime.now(UTC).isoformat(timespec="microseconds")
