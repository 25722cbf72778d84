"""Which assets a command or a job wants, and how they are shared out among runs.

A Dagster run has one partition. So there is a run for each airport, and one for all the rest.
"""

from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from airops_pipeline.monitoring.checks import CHECKS
from airops_pipeline.orchestration.deployment import Deployment

Keys = set[dg.AssetKey]
HALVES = {"taxi": ("surface", "taxi"), "complexity": ("airspace", "complexity", "forecast")}
select = dg.AssetSelection


@dataclass(frozen=True)
class Selection:
    """The assets of `airops run --only ...`. `refresh` is all but training."""

    site: Deployment
    only: str | None

    @cached_property
    def keys(self) -> Keys:
        backtest = select.assets(self.site.key("taxi_backtest"))
        nightly = select.all() - backtest
        if self.only is None:
            return self._resolved(nightly)
        if self.only in HALVES:
            half = select.groups(*map(self.site.name, HALVES[self.only])) - backtest
            return self._resolved(half.upstream()) | self._results
        models = [one for one in self.site.assets if any("mlflow" in s.kinds for s in one.specs)]
        trainings = select.assets(*models)
        left_out = trainings if self.only == "refresh" else trainings.downstream()
        return self._resolved(nightly - left_out)

    @property
    def partitioned(self) -> Keys:
        return self.keys & {
            key for one in self.site.assets if one.partitions_def for key in one.keys
        }

    def for_an_airport(self, *, with_results: bool) -> Keys:
        """Its run begins with the shared assets that it needs."""
        if not (own := self.partitioned):
            return set()
        needed = self._resolved(select.assets(*own).upstream())
        return self.keys & (needed | self._results if with_results else needed)

    def checks_of(self, keys: Keys) -> list[dg.AssetCheckKey]:
        checks = (dg.AssetCheckKey(self.site.key(one.table.name), one.name) for one in CHECKS)
        return [check for check in checks if check.asset_key in keys]

    @property
    def _results(self) -> Keys:
        return self._resolved(select.assets(*map(self.site.key, ("row_counts", "report"))))

    def _resolved(self, selection: dg.AssetSelection) -> Keys:
        """A step makes all its assets at once."""
        return set(selection.required_multi_asset_neighbors().resolve(self.site.assets))
