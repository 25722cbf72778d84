"""One training: a challenger, the simple baseline, and the flights to judge them on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, date, datetime

import polars as pl

from airops_pipeline.home import Home
from airops_pipeline.modelling import Challenge
from airops_pipeline.settings.taxi import TaxiSettings
from airops_pipeline.taxi import fitting
from airops_pipeline.taxi.average import Average
from airops_pipeline.taxi.baselines import baselines
from airops_pipeline.taxi.blend import Blend
from airops_pipeline.taxi.forecasts import flow_scores
from airops_pipeline.taxi.inputs.flights import UNKNOWN
from airops_pipeline.taxi.model import TaxiModel
from airops_pipeline.taxi.network.arrays import ABSENT, Array
from airops_pipeline.taxi.scores import score
from airops_pipeline.taxi.study import Split, Study
from airops_pipeline.warehouse.table import Table
from airops_pipeline.warehouse.tables import taxi as tables

log = logging.getLogger(__name__)

FEWEST_FLIGHTS = 200  # for more than the historical average


def train(
    home: Home, airport: str, settings: TaxiSettings, days: Sequence[date]
) -> Challenge[TaxiModel]:
    """Learn from the older of some UTC days, and hold the newest out for the verdict."""
    return challenge(Study.read(home, airport, days), settings)


def challenge(study: Study, settings: TaxiSettings) -> Challenge[TaxiModel]:
    split = study.split()
    enough = (
        len(split.everything) >= FEWEST_FLIGHTS and len(split.training) > len(split.validation) > 0
    )
    why = "" if enough else f", since a network needs {FEWEST_FLIGHTS} flights spread over time"
    if not len(split.known):  # too few to hold any out
        split = replace(split, known=split.everything, held_out=split.known)
    challenger = baseline = average_model(study, split.known, why)
    parameters: dict[str, str | float | bool] = settings.model_dump()
    parameters |= {f"{name}_flights": len(rows) for name, rows in vars(split).items()}
    plan, curves = None, {}
    if enough:
        log.info(
            "Tuning on %d flights, against %d later ones",
            len(split.training),
            len(split.validation),
        )
        plan, _, progress = fitting.tune(
            fitting.lessons_of(study, split.training, split.validation, settings), settings
        )
        curves = {"training_loss": progress.losses, "validation_mae_s": progress.validation_mae_s}
        parameters |= {name: str(value) for name, value in asdict(plan.mix.design).items()}
        parameters |= {
            "epochs": plan.epochs,
            "boosting_rounds": plan.rounds,
            "network_weight": plan.mix.network_weight,
        }
        challenger = learnt_model(study, split.known, plan, settings)

    def refit(model: TaxiModel) -> TaxiModel:
        if plan and isinstance(model.estimator, Blend):
            return learnt_model(study, split.everything, plan, settings)
        return average_model(study, split.everything, why)

    def errors(model: TaxiModel) -> pl.DataFrame:
        unseen = pl.col("start_time") >= model.learned_until
        error = (pl.col("predicted_s") - pl.col("taxi_s")).abs()
        return predicted(model, study, split.held_out).select(
            group="direction", error=pl.when(unseen).then(error)
        )

    findings = _findings(challenger, baseline, study, split, settings.seed)
    return Challenge(
        challenger, baseline, errors, refit, parameters, _metrics(findings), curves, findings
    )


def average_model(study: Study, rows: Array, why: str = "") -> TaxiModel:
    description = f"The historical average of {len(rows):,} flights by stand and runway{why}."
    site = replace(study.site, router=None)
    return TaxiModel(Average.fit(study.flights[rows]), site, description, _until(study, rows))


def learnt_model(
    study: Study, rows: Array, plan: fitting.Plan, settings: TaxiSettings
) -> TaxiModel:
    log.info("Learning from %d flights", len(rows))
    blend, _ = fitting.learn(fitting.lessons_of(study, rows, rows[:0], settings), plan, settings)
    return TaxiModel(
        blend, study.site, _described(blend, study, rows, settings), _until(study, rows)
    )


def predicted(model: TaxiModel, study: Study, rows: Array, ahead_minutes: int = 0) -> pl.DataFrame:
    """Some rows of a study with their predictions, made just as a request's are."""
    flights = study.frame[rows]
    answers = model.predict(
        flights, history=study.frame, weather=study.weather, ahead_minutes=ahead_minutes
    )
    return flights.hstack(answers)


def _until(study: Study, rows: Array) -> datetime:
    return datetime.fromtimestamp(int(study.flights.end[rows].max()), UTC)


def _described(blend: Blend, study: Study, rows: Array, settings: TaxiSettings) -> str:
    """What the model is, and what it had to do without."""
    flights, weight = study.flights[rows], blend.mix.network_weight
    name = "MT-DSTGAN as in the paper" if settings.preset == "paper" else "MT-DSTGAN"
    if blend.boosting:
        name += f" ({weight:.0%}) blended with boosting ({1 - weight:.0%})"
    days = study.frame["start_time"][rows].dt.date().n_unique()
    lacks = [
        f"no {n}s in the log" for n in ("stand", "runway") if (flights.names[n] == UNKNOWN).all()
    ]
    if not settings.graph:
        lacks.append("the link graph switched off")
    elif study.site.router is None:
        lacks.append("no layout, so no link graph")
    elif (flights.routes == ABSENT).all():
        lacks.append("no route on the layout, so no link graph")
    if study.weather.is_empty():
        lacks.append("no weather")
    lacks += [
        f"no {way}s"
        for way, departs in (("arrival", False), ("departure", True))
        if departs not in flights.departure
    ]
    learnt = f"{name}, learnt from {len(rows):,} flights on {days} day{'s' * (days > 1)}"
    return f"{learnt}, with {'; '.join(lacks)}." if lacks else f"{learnt}."


def _findings(
    challenger: TaxiModel, baseline: TaxiModel, study: Study, split: Split, seed: int
) -> dict[Table, pl.DataFrame]:
    """The challenger and its rivals on the held-out flights."""
    held_out, rows = predicted(challenger, study, split.held_out), split.held_out
    methods = {"model": held_out, "HA": predicted(baseline, study, rows)}
    others = {"airport estimate": held_out["estimated_s"].to_numpy()}
    if isinstance(challenger.estimator, Blend):
        alone = replace(challenger, estimator=challenger.estimator.network_alone())
        methods["network"] = predicted(alone, study, rows)
        log.info("Fitting the baselines")
        others = baselines(study, split.known, rows, seed) | others
    for method, seconds in others.items():
        methods[method] = held_out.select("direction", "taxi_s", predicted_s=seconds)
    # The airport may estimate only some flights, so the model is scored on just those too.
    if held_out["estimated_s"].has_nulls():
        methods["model where estimated"] = held_out.drop_nulls("estimated_s")
    scores = [score(frame).with_columns(method=pl.lit(name)) for name, frame in methods.items()]

    last = study.frame["start_time"][int(split.everything[-1])]
    forecasts = challenger.forecast_flows(study.frame, challenger.learned_until, last)
    found = {
        tables.TAXI_TEST_PREDICTIONS: held_out,
        tables.TAXI_SCORES: pl.concat(scores, how="diagonal_relaxed"),
        tables.FLOW_TEST_FORECASTS: forecasts,
        tables.FLOW_SCORES: flow_scores(forecasts),
    }
    airport = pl.lit(study.frame["airport"][0])
    return {
        table: table.conform(frame.with_columns(airport=airport)) for table, frame in found.items()
    }


def _metrics(findings: Mapping[Table, pl.DataFrame]) -> dict[str, float]:
    """Such as `mae_s` for the challenger, `departure/mae_s`, `RF/mae_s` and `AF/mae`."""
    metrics = {}
    for row in findings[tables.TAXI_SCORES].drop("airport", "flights").iter_rows(named=True):
        method, direction = row.pop("method").replace(" ", "_"), row.pop("direction")
        prefix = "".join(f"{part}/" for part in (method, direction) if part not in ("model", "all"))
        metrics |= {prefix + name: value for name, value in row.items() if value is not None}
    for (series,), rows in findings[tables.FLOW_SCORES].group_by("series", maintain_order=True):
        for name in ("mae", "last_slot_mae"):
            metrics[f"{series}/{name}"] = (rows[name] * rows["rows"]).sum() / rows["rows"].sum()
    return metrics
