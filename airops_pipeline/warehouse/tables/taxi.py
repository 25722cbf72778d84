"""Tables of the taxi-time model."""

import polars as pl

from airops_pipeline.warehouse.table import TIME, Table
from airops_pipeline.warehouse.tables.ingest import FLIGHT_COLUMNS, FLIGHT_KEY

PREDICTION_COLUMNS = pl.Schema(
    {
        "predicted_s": pl.Float64(),  # the median
        "low_s": pl.Float64(),  # from here to high_s is an 80% range
        "high_s": pl.Float64(),
        "predicted_end_time": TIME,
        "basis": pl.String(),  # what the prediction could see, or why there is none
    }
)
_PREDICTED_FLIGHT = {
    name: FLIGHT_COLUMNS[name] for name in (*FLIGHT_KEY, "stand", "runway", "taxi_s", "estimated_s")
} | {**PREDICTION_COLUMNS, "ha_s": pl.Float64}  # the historical average

_FORECAST_COLUMNS = {
    "airport": pl.String,
    "issued_at": TIME,
    "slot_end": TIME,
    "link_id": pl.Int64,  # null for the whole airport
    "forecast": pl.Int64,
    "last_flow": pl.Int64,  # of the slot that ended at issued_at: the forecast to beat
    "flow": pl.Int64,  # what came; null where the log does not say
}
_FORECAST_KEY = ("airport", "issued_at", "slot_end", "link_id")

TAXI_PREDICTIONS = Table(
    "taxi_predictions",
    "taxi",
    "Each flight, predicted at its start by the last champion whose data ended before that day.",
    _PREDICTED_FLIGHT | {"version": pl.Int64},
    key=FLIGHT_KEY,
)

FLOW_FORECASTS = Table(
    "flow_forecasts",
    "taxi",
    "The next 30 minutes of AF (issued every 5 minutes) and TF (every 30), without all-zero rows.",
    _FORECAST_COLUMNS | {"version": pl.Int64},
    key=_FORECAST_KEY,
)

TAXI_TEST_PREDICTIONS = Table(
    "taxi_test_predictions",
    "taxi",
    "The flights held out of the last training, as its challenger predicted them.",
    # The network without its blend, and the paper's baselines; null where there is no network.
    _PREDICTED_FLIGHT | dict.fromkeys(("network_s", "dnn_s", "gbrt_s", "rf_s"), pl.Float64),
    key=FLIGHT_KEY,
)

TAXI_SCORES = Table(
    "taxi_scores",
    "taxi",
    "The last training's challenger and its rivals, on the held-out flights.",
    {
        "airport": pl.String,
        "method": pl.String,  # model, network, HA, DNN, GBRT, RF or airport estimate
        "direction": pl.String,  # all, departure or arrival
        "flights": pl.Int64,
        "mae_s": pl.Float64,
        "rmse_s": pl.Float64,
        "mape_pct": pl.Float64,
        "within_1min_pct": pl.Float64,
        "within_3min_pct": pl.Float64,
        "within_5min_pct": pl.Float64,
        "coverage_pct": pl.Float64,  # of the range, for a method that has one
        "interval_score_s": pl.Float64,
    },
    key=("airport", "method", "direction"),
)

FLOW_TEST_FORECASTS = Table(
    "flow_test_forecasts",
    "taxi",
    "As `flow_forecasts`, for the time held out of the last training.",
    _FORECAST_COLUMNS,
    key=_FORECAST_KEY,
)

FLOW_SCORES = Table(
    "flow_scores",
    "taxi",
    "Mean absolute error of the held-out flow forecasts, beside that of 'same as the last slot'.",
    {
        "airport": pl.String,
        "series": pl.String,  # AF or TF
        "horizon_minutes": pl.Int64,
        "rows": pl.Int64,
        "mae": pl.Float64,
        "last_slot_mae": pl.Float64,
    },
    key=("airport", "series", "horizon_minutes"),
)
