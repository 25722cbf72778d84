"""Which assets a command or a job wants, and how they are shared out among runs.

A Dagster run has one partition. So there is a run for each airport, and one for all the rest.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import dagster as dg

from airops_pipeline.orchestration.deployment import Deployment

Keys = set[dg.AssetKey]
HALVES = {"taxi": ("surface", "taxi"), "complexity": ("airspace", "complexity", "forecast")}


@dataclass(frozen=True)
class Run:
    airport: str | None
    assets: list[dg.AssetKey]
    checks: list[dg.AssetCheckKey]


@dataclass(frozen=True)
class Graph:
    site: Deployment
    assets: Sequence[dg.AssetsDefinition]
    checks: dg.AssetChecksDefinition

    def keys_for(self, only: str | None) -> Keys:
        """The assets of `airops run --only ...`; `refresh` is all but training."""
        everything = {key for asset in self.assets for key in asset.keys}
        trainings = self._with_siblings(s.key for s in self._specs if "mlflow" in s.kinds)
        if only is None:
            return everything
        if only == "refresh":
            return everything - trainings
        if only == "tables":
            return everything - self._resolved(dg.AssetSelection.assets(*trainings).downstream())
        half = dg.AssetSelection.groups(*map(self.site.name, HALVES[only]))
        return self._resolved(half.upstream()) | self._last

    def runs(self, keys: Keys, airports: Collection[str], *, in_order: bool) -> list[Run]:
        """An airport's run begins with the shared assets that it needs.

        Runs that are not `in_order` may end in any, so each ends with the report.
        """
        partitioned = keys & {spec.key for spec in self._specs if spec.partitions_def}
        own, shared = set(), keys - partitioned
        if partitioned:
            own = keys & self._resolved(dg.AssetSelection.assets(*partitioned).upstream())
            own |= set() if in_order else keys & self._last

        def run(airport: str | None, assets: Keys, checked: Keys) -> Run:
            checks = [key for key in self.checks.check_keys if key.asset_key in checked]
            return Run(airport, sorted(assets), sorted(checks))

        by_airport = [
            run(code, own, set() if in_order else partitioned) for code in airports if own
        ]
        return [*by_airport, run(None, shared, keys if in_order else shared)]

    @property
    def _specs(self) -> list[dg.AssetSpec]:
        return [spec for asset in self.assets for spec in asset.specs]

    @property
    def _last(self) -> Keys:
        return self._with_siblings(map(self.site.key, ("row_counts", "report")))

    def _resolved(self, selection: dg.AssetSelection) -> Keys:
        return self._with_siblings(selection.resolve(self.assets))

    def _with_siblings(self, keys: Iterable[dg.AssetKey]) -> Keys:
        """A step makes all its assets at once."""
        wanted = set(keys)
        return {key for asset in self.assets if wanted & asset.keys for key in asset.keys}
