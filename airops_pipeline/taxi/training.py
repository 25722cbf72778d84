"""One training: a challenger, the simple baseline, and the flights to judge them on."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, date, datetime

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.modelling import Challenge
from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi import fitting, tuning
from airops_pipeline.taxi.average import Average
from airops_pipeline.taxi.baselines import baselines
from airops_pipeline.taxi.blend import Blend
from airops_pipeline.taxi.dataset import Dataset, Split
from airops_pipeline.taxi.evaluation import evaluate, metrics, predicted
from airops_pipeline.taxi.inputs.flights import UNKNOWN
from airops_pipeline.taxi.median import BASELINE, Median
from airops_pipeline.taxi.model import TaxiModel
from airops_pipeline.taxi.network.arrays import ABSENT, Array
from airops_pipeline.taxi.network.loop import Progress
from airops_pipeline.taxi.rival import against_estimate
from airops_pipeline.taxi.stages import Stages

FEWEST_FLIGHTS = 200  # for more than the historical average
TOO_FEW = f", since a network needs {FEWEST_FLIGHTS} flights over some hours"


def train(
    home: Home,
    airport: str,
    settings: TaxiSettings,
    days: Sequence[date],
    champion: TaxiModel | None = None,
) -> Challenge[TaxiModel]:
    """Learn from the older of some UTC days, and hold the newest out for the verdict."""
    return challenge(Dataset.read(home, airport, days), settings, champion is None)


def challenge(
    dataset: Dataset, settings: TaxiSettings, with_paper_baselines: bool = True
) -> Challenge[TaxiModel]:
    """The challenger learns the validation days too, or it would always be the staler model.

    The paper's DNN, GBRT and RF are only shown beside it. No verdict reads them.
    """
    split = dataset.split()
    plan, progress, why = None, Progress(), TOO_FEW
    if len(split.everything) >= FEWEST_FLIGHTS and len(split.training) > len(split.validation) > 0:
        plan, progress = tuning.tune(dataset, split.training, split.validation, settings)
        why = ""

    def refit(model: TaxiModel) -> TaxiModel:
        rows, blend = split.everything, model.blend
        if plan and blend:
            blend = fitting.learn(dataset, rows, plan, settings, blend)
        stages = None
        if blend:
            stages = Stages.fit(dataset, rows, blend.encoder, settings.seed, model.stages)
        return model_of(dataset, rows, blend, why, stages)

    def errors(model: TaxiModel) -> pl.DataFrame:
        unseen = pl.col("start_time") >= model.learned_until
        error = pl.when(unseen).then((pl.col("predicted_s") - pl.col("taxi_s")).abs())
        return predicted(model, dataset, split.held_out).select(group="direction", error=error)

    challenger = baseline = model_of(dataset, split.known, None, why)
    if plan:
        blend = fitting.learn(dataset, split.known, plan, settings)
        stages = Stages.fit(dataset, split.known, blend.encoder, settings.seed)
        challenger = model_of(dataset, split.known, blend, stages=stages)
    rivals = {}
    if plan and with_paper_baselines:
        rivals = baselines(dataset, split.known, split.held_out, settings.seed)
    tables = evaluate(challenger, dataset, split, rivals)
    return Challenge(
        challenger,
        baseline,
        errors,
        refit,
        parameters=_parameters(settings, split, plan),
        metrics=metrics(tables),
        curves=asdict(progress) if plan else {},
        tables=tables,
        remark=against_estimate(metrics(tables)),
    )


def model_of(
    dataset: Dataset, rows: Array, blend: Blend | None, why: str = "", stages: Stages | None = None
) -> TaxiModel:
    """The model of some rows of a dataset. `why` explains why there is only an average."""
    flights, days = dataset.flights[rows], dataset.frame["start_time"][rows].dt.date().n_unique()
    learnt = f"{len(rows):,} flights on {days} day{'s' * (days > 1)}"
    median = None if why else Median.fit(flights, BASELINE)
    description = f"{_name(blend, median)}, from {learnt}{why}."
    if lacks := _lacks(dataset, rows, blend):
        description += f" It has {'; '.join(lacks)}."
    site = dataset.site if blend else replace(dataset.site, router=None)
    until = datetime.fromtimestamp(int(flights.end.max()), UTC)
    return TaxiModel(Average.fit(flights), blend, site, description, until, median, stages)


def _parameters(
    settings: TaxiSettings, split: Split, plan: tuning.Plan | None
) -> dict[str, str | float | bool]:
    chosen = {
        f"{name}_flights": len(rows) for name, rows in vars(split).items()
    } | settings.model_dump()
    if plan:
        mix = plan.tuned.mix
        chosen |= asdict(mix.design) | {"quantiles": str(mix.design.quantiles)}
        chosen |= {"epochs": plan.epochs, "boosting_rounds": plan.rounds}
        chosen["network_weight"] = mix.network_weight
    return chosen


def _name(blend: Blend | None, median: Median | None) -> str:
    if blend is None:
        return "The historical median" if median else "The historical average"
    if blend.boosting:
        weight = blend.mix.network_weight
        return f"MT-DSTGAN ({weight:.0%}) with boosting ({1 - weight:.0%})"
    return "MT-DSTGAN"


def _lacks(dataset: Dataset, rows: Array, blend: Blend | None) -> list[str]:
    """What the model had to do without."""
    flights = dataset.flights[rows]
    lacks = {
        "no departures": not flights.departure.any(),
        "no arrivals": flights.departure.all(),
        "no stands": (flights.names["stand"] == UNKNOWN).all(),
        "no runways": (flights.names["runway"] == UNKNOWN).all(),
    }
    if blend:
        has_layout, paper_only = (
            dataset.site.router is not None,
            blend.encoder.book.paper_only.item(),
        )
        unrouted = (flights.routes == ABSENT).all()
        lacks |= {
            "no layout, so no link graph": not has_layout,
            "no route on its layout, so no link graph": has_layout and unrouted,
            "the link graph switched off": has_layout and not blend.mix.design.graph,
            "only the paper's inputs": paper_only,
            "no weather": not (paper_only or blend.encoder.reads_weather),
        }
    return [lack for lack, is_so in lacks.items() if is_so]
