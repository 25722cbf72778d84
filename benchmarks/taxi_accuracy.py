"""The taxi champion beside the scoreboard's rivals, through the command line and its defaults.

    python -m benchmarks.taxi_accuracy [--period february]

`airops run` gets only the flights that ended before the test days. `airops predict taxi` then gets
the whole file, at each flight's start and 30 minutes ahead.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl

from airops_pipeline.taxi.scores import score
from benchmarks.common import airops, print_table, rival
from benchmarks.taxi_beijing import AIRPORT, PERIODS, figures, make_home

KEY = ["callsign", "start_time"]


def scoreboard(period):
    """The scored flights, and each rival's predictions for them."""
    board = rival("taxi_scoreboard")
    flights, cut = board.read_flights(period.file), pd.Timestamp(period.test_from).timestamp()
    scored = flights.taxi.between(*board.SCORED_SECONDS)
    train, test = scored & (flights.end < cut), scored & (flights.start >= cut)
    frame = pl.DataFrame(
        {name: flights.loc[test, name].tolist() for name in (*KEY, "direction", "taxi")}
    )
    return frame.rename({"taxi": "taxi_s"}), board.rivals(flights, train, test)


def champion(home, period, flights, ahead):
    out = home.parent / "predicted.csv"
    cost = airops(
        home,
        "predict",
        "taxi",
        "--airport",
        AIRPORT,
        period.file,
        "--out",
        out,
        "--ahead",
        str(ahead),
    )
    answers = pl.read_csv(out, infer_schema=False).unique(KEY, keep="first")
    answers = answers.select(*KEY, pl.col("predicted_s", "low_s", "high_s").cast(float))
    flights = flights.join(answers, on=KEY, how="left")
    if flights["predicted_s"].has_nulls():
        raise SystemExit("Some scored flights have no prediction.")
    return flights, cost


def ranges(name, flights):
    """Beside the best range of fixed width: each direction's own error quantiles, in hindsight."""
    middle = pl.col("predicted_s")
    error = pl.col("taxi_s") - middle
    fixed = flights.with_columns(
        low_s=middle + error.quantile(0.1).over("direction"),
        high_s=middle + error.quantile(0.9).over("direction"),
    )
    pairs = zip(score(flights).to_dicts(), score(fixed)["interval_score_s"], strict=True)
    return [
        {
            "Range": f"{name}, {ours['direction']}s",
            "Holds": f"{ours['coverage_pct']:.1f}%",
            "Interval score (s)": f"{ours['interval_score_s']:.0f}",
            "Of a fixed width (s)": f"{theirs:.0f}",
        }
        for ours, theirs in pairs
        if ours["direction"] != "all"
    ]


def report(period):
    flights, rivals = scoreboard(period)
    rows = [
        {"Method": name, **figures(flights.with_columns(predicted_s=s))}
        for name, s in rivals.items()
    ]
    range_rows = []
    with tempfile.TemporaryDirectory() as folder:
        home = make_home(Path(folder) / "home", period, with_test_days=False).root
        costs = {"airops run": airops(home, "run")}
        for name, ahead in ("AirOps", 0), ("AirOps, 30 min ahead", 30):
            answered, costs[f"airops predict taxi --ahead {ahead}"] = champion(
                home, period, flights, ahead
            )
            rows.append({"Method": name, **figures(answered.drop("low_s", "high_s"))})
            range_rows += ranges(name, answered)
    print(f"{period.file.name}, {flights.height:,} flights from {period.test_from}:\n")
    print_table(rows)
    print_table(range_rows)
    print_table(
        [
            {"Command": c, "Seconds": f"{k.seconds:.0f}", "Peak MB": f"{k.peak_mb:.0f}"}
            for c, k in costs.items()
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--period", choices=PERIODS)
    chosen = parser.parse_args().period
    for name in [chosen] if chosen else PERIODS:
        report(PERIODS[name])


if __name__ == "__main__":
    main()
