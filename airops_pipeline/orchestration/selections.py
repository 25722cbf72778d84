"""Which assets a command or a job wants, and how they are shared out among runs.

A Dagster run has one partition. So there is a run for each airport, and one for all the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from airops_pipeline.monitoring.checks import CHECKS
from airops_pipeline.orchestration.deployment import Deployment

Keys = set[dg.AssetKey]
HALVES = {"taxi": ("surface", "taxi"), "complexity": ("airspace", "complexity", "forecast")}
select = dg.AssetSelection


@dataclass(frozen=True)
class Run:
    airport: str | None
    assets: Keys
    checks: Sequence[dg.AssetCheckKey] = ()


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

    def runs(self, airports: list[str], *, in_any_order: bool) -> list[Run]:
        """The last is for all that no other makes. An only airport needs no run of its own."""
        own = self.keys & {key for a in self.site.assets if a.partitions_def for key in a.keys}
        if not own or len(airports) == 1:
            return [Run(airports[0] if own else None, self.keys, self._checks(self.keys))]
        rest, needed = self.keys - own, self._resolved(select.assets(*own).upstream())
        if in_any_order:  # so each has its own checks, and ends with the report
            assets, checks, later = needed | self._results, self._checks(own), self._checks(rest)
        else:
            assets, checks, later = needed, [], self._checks(self.keys)
        return [
            *(Run(code, assets & self.keys, checks) for code in airports),
            Run(None, rest, later),
        ]

    def _checks(self, keys: Keys) -> list[dg.AssetCheckKey]:
        checks = (dg.AssetCheckKey(self.site.key(one.table.name), one.name) for one in CHECKS)
        return [check for check in checks if check.asset_key in keys]

    @property
    def _results(self) -> Keys:
        return self._resolved(select.assets(*map(self.site.key, ("row_counts", "report"))))

    def _resolved(self, selection: dg.AssetSelection) -> Keys:
        """A step makes all its assets at once."""
        return set(selection.required_multi_asset_neighbors().resolve(self.site.assets))
