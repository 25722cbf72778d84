"""The taxi-time model behind `mlflow models serve` and `mlflow.pyfunc.load_model`."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext
from mlflow.types import ParamSchema, ParamSpec

from airops_pipeline.errors import AirOpsError
from airops_pipeline.ingest.requests import parse_log, parse_weather
from airops_pipeline.registry.serving import frames
from airops_pipeline.registry.serving.answers import ANSWER_COLUMNS, answer, require_usable
from airops_pipeline.taxi.model import TaxiModel
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS

REQUIREMENTS = (
    *frames.REQUIREMENTS,
    "fastexcel",
    "safetensors",
    "scipy",
    "shapely",
    "torch",
    "xgboost",
)
SIGNATURE = ModelSignature(
    frames.lenient_schema(
        ["callsign", "direction"], [n for n in FLIGHT_COLUMNS if n not in ("airport", "taxi_s")]
    ),
    frames.output_schema(ANSWER_COLUMNS),
    ParamSchema([ParamSpec("ahead_minutes", "long", 0), ParamSpec("weather", "string", "[]")]),
)


class ServedTaxiModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.model = TaxiModel.load(Path(context.artifacts["state"]))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        place = self.model.airport, self.model.timezone
        with frames.bad_requests():
            log = parse_log(frames.from_request(model_input), *place)
            require_usable(log)
            weather = parse_weather(_observations(params["weather"]), *place)
            rows = answer(self.model, log, None, weather, params["ahead_minutes"])
        return rows.select(*ANSWER_COLUMNS).to_pandas()


def _observations(text: str) -> pl.DataFrame:
    try:
        return frames.from_request(pd.DataFrame(json.loads(text)))
    except (TypeError, ValueError):
        raise AirOpsError("weather must be the JSON text of a list of observations.") from None


set_model(ServedTaxiModel())
