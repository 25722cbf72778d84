"""A registered model: its versions, its champion, and moving the alias."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
from airops_pipeline.registry import location
from airops_pipeline.registry.kinds import COMPLEXITY, TAXI, Kind
from airops_pipeline.registry.records import Record, Version
from airops_pipeline.registry.store import Store
from airops_pipeline.warehouse.store import ALL

log = logging.getLogger(__name__)

CHAMPION = "champion"
ARTIFACT_PATH = "model"
STATE_PATH = "artifacts/state"  # where MLflow puts, within that, what the model saved
LINEAGE_PATH = "lineage"  # beside the model, among its run's artifacts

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
HAS_LINEAGE = "airops.lineage"  # "recorded" by its training, or "inferred" later
OUTDATED = "airops.outdated"  # a sentence on how its data has since been changed or withdrawn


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
        """The champion, to answer a request. It says so if it is outdated."""
        champion, warning = self.champion(), self.warning()
        if champion is None:
            raise AirOpsError(
                warning or f"{self.name} has no champion yet. Train one with `airops run`."
            )
        if warning:
            log.warning(warning)
        return champion

    def warning(self) -> str | None:
        """A line for the user, if the last champion is outdated."""
        history = self.champion_history()
        if not history or OUTDATED not in (last := history[-1]).tags:
            return None
        if CHAMPION in self.aliased():
            state = "is outdated, and fills no table"
            cure = "It answers requests until `airops run` can train another."
        else:
            state, cure = "was retired", "Nothing serves until `airops run` can train a model."
        return f"{self.name}: Version {last.number} {state}. {last.tags[OUTDATED]} {cure}"

    def load(self, version: Version) -> Any:
        """The model itself, read by today's code from the version's files."""
        self._check_ours(version)
        with self.files(version, f"{ARTIFACT_PATH}/{STATE_PATH}") as folder:
            return self.kind.load(folder)

    @contextmanager
    def files(self, version: Version, path: str) -> Iterator[Path]:
        """A folder among the artifacts of a version's run."""
        if version.source.startswith("file:"):
            yield Path(url2pathname(urlsplit(version.source).path)).parent / path
            return
        with tempfile.TemporaryDirectory() as folder:
            yield Path(self.store.client.download_artifacts(version.run_id, path, folder))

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

    def champion_history(self) -> list[Version]:
        """The earlier champions that were not rolled back, the latest last, then the champion."""
        record = self.own_record()
        champion = [v for v in record.versions if v.number == record.aliases.get(CHAMPION)]
        earlier = (
            version
            for version in record.versions
            if version.tags.keys() >= {SUCCEEDED_AT, LEARNED_UNTIL}
            and ROLLED_BACK_AT not in version.tags
            and version not in champion
        )
        return sorted(earlier, key=lambda version: version.tags[SUCCEEDED_AT]) + champion

    def predecessors(self) -> list[Version]:
        """The earlier champions that a rollback can return to, the latest last."""
        champion = self.aliased().get(CHAMPION)
        history = self.champion_history()
        return [v for v in history if v.number != champion and OUTDATED not in v.tags]

    def history_begins(self) -> date:
        """The first day for which every champion that could have scored it is still kept."""
        kept, history = {version.number for version in self.versions()}, self.champion_history()
        newest_gone = max(set(range(1, max(kept, default=0))) - kept, default=0)
        if not newest_gone or not history:
            return date.min
        unbroken = next((v for v in history if v.number > newest_gone), history[-1])
        return self.serving(unbroken).learned_until.date()

    def has_trained_on(self, fingerprint: str) -> bool:
        """Whether the last training that ran to its end was this one, and the champion stands."""
        champion = self.champion()
        stands = champion is not None and OUTDATED not in champion.tags
        return stands and self.own_record().tags.get(TRAINED_ON) == fingerprint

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
            self.untag(number, ROLLED_BACK_AT)
        self.store.client.set_registered_model_alias(self.name, CHAMPION, str(number))
        if warning := self.warning():
            log.warning(warning)

    def roll_back(self) -> int:
        """Return the alias to the version that the champion followed."""
        champion = self.required_champion()
        if not (earlier := self.predecessors()):
            raise AirOpsError(
                f"Version {champion.number} of {self.name} has no earlier champion to go back "
                "to whose data still stands. Choose a version with `airops promote`."
            )
        self.tag(champion.number, {ROLLED_BACK_AT: _now()})
        self.store.client.set_registered_model_alias(self.name, CHAMPION, str(earlier[-1].number))
        return earlier[-1].number

    def retire(self, champion: Version) -> None:
        """Take the alias from the champion. Its predecessor gets it, if it has one."""
        earlier = self.predecessors()
        self.tag(champion.number, {SUCCEEDED_AT: _now()})
        if earlier:
            retired = f"Version {champion.number} was retired. {champion.tags[OUTDATED]}"
            self.tag(earlier[-1].number, {REASON: retired})
            self.store.client.set_registered_model_alias(
                self.name, CHAMPION, str(earlier[-1].number)
            )
        else:
            self.store.client.delete_registered_model_alias(self.name, CHAMPION)

    def untag(self, number: int, key: str) -> None:
        self.store.client.delete_model_version_tag(self.name, str(number), key)

    def run_url(self, run_id: str) -> str:
        page = f"#/experiments/{self.store.experiment(self.name)}/runs/{run_id}"
        return f"{location.ui_url(self.store.home)}/{page}"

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
