"""The taxi champion beside the scoreboards' rivals, with default settings.

    python -m benchmarks.taxi_accuracy [--period february]

`airops run` gets only the flights that ended before the test days. The test days are then asked
about at each flight's start, 30 minutes ahead, as a bare schedule, and as a live feed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from airops_pipeline.api import AirOps
from airops_pipeline.taxi.scores import score
from benchmarks.common import airops, print_table, rival, shared
from benchmarks.taxi_beijing import CHICAGO, PERIODS, figures, make_home

ALL_PERIODS = PERIODS | {CHICAGO.name: CHICAGO}
SCHEDULE = "callsign", "direction", "airline", "origin", "destination", "scheduled_time"
FEED = timedelta(hours=4)  # a live request holds the flights that started within this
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


def predicted(home, period, file, *options):
    """The command's answer, and its cost."""
    out = home.parent / "predicted.csv"
    command = "predict", "taxi", "--airport", period.airport, file, "--out", out
    cost = airops(home, *command, *options)
    answers = pl.read_csv(out, infer_schema=False)
    return answers.with_columns(pl.col("predicted_s", "low_s", "high_s").cast(float)), cost


def champion(home, period, flights, ahead):
    answers, cost = predicted(home, period, period.file, "--ahead", str(ahead))
    answers = answers.unique(KEY, keep="first").select(*KEY, "predicted_s", "low_s", "high_s")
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


def read_log(period):
    log = pl.read_csv(period.file, infer_schema=False)
    start, end = (pl.col(name).str.to_datetime() for name in ("start_time", "end_time"))
    return log.with_columns(start=start, end=end, taxi_s=(end - start).dt.total_seconds())


def tomorrow(home, period):
    """From the test days' schedule alone, beside the median by airline and scheduled hour."""
    log = (
        read_log(period).filter(pl.col("taxi_s").is_between(60, 7200)).drop_nulls("scheduled_time")
    )
    log = log.with_columns(
        carrier=pl.col("airline") if "airline" in log else pl.col("callsign").str.head(3),
        hour=pl.col("scheduled_time").str.to_datetime().dt.hour(),
    )
    learnt = log.filter(pl.col("end_time") < period.test_from)
    test = log.filter(pl.col("start_time") >= period.test_from)
    test.select(name for name in SCHEDULE if name in log).write_csv(
        file := home.parent / "plan.csv"
    )
    ours = score(predicted(home, period, file)[0].with_columns(test["taxi_s"])).row(0, named=True)

    groups = ["direction", "carrier", "hour"], ["direction", "hour"], ["direction"]
    for number, names in enumerate(groups):
        medians = learnt.group_by(names).agg(pl.median("taxi_s").alias(f"median_{number}"))
        test = test.join(medians, names, "left")
    theirs = test.select((pl.coalesce("^median_.$") - pl.col("taxi_s")).abs().mean()).item()
    return beside(
        "Tomorrow, from a schedule", test.height, ours["mae_s"], theirs, ours["coverage_pct"]
    )


def now(home, period):
    """The time to go at each half hour, beside the live scoreboard's expert."""
    api, log, answers, seconds = AirOps(home), read_log(period), [], []
    first = datetime.fromisoformat(period.test_from) + timedelta(seconds=30)
    for at in pl.datetime_range(first, log["end"].max(), "30m", eager=True):
        feed = log.filter(pl.col("start").is_between(at - FEED, at))
        taxiing = (pl.col("end") > at) & (pl.col("start") >= first.replace(second=0))
        if feed.select(taxiing.any()).item():
            began = time.process_time()
            found = api.predict_taxi(period.airport, feed.drop("start", "end", "taxi_s"), at=at)
            seconds.append(time.process_time() - began)
            answers.append(
                found.hstack(feed["start", "end", "taxi_s"]).filter(taxiing).with_columns(at=at)
            )
    answers = pl.concat(answers).filter(pl.col("taxi_s").is_between(60, 7200))
    answers.write_csv(file := home.parent / "live.csv")
    board = shared("baselines/live_scoreboard.py"), period.file, "--test-from", period.test_from
    scores = json.loads(
        subprocess.check_output([sys.executable, *board, "--predictions", file, "--json"])
    )
    ours, expert = scores["given"], scores["expert"]
    row = beside(
        "Now, the time to go",
        ours["rows"],
        ours["mae_s"],
        expert["mae_s"],
        score(answers)["coverage_pct"][0],
    )
    return row | {"CPU ms a request": f"{1000 * np.median(seconds):.0f}"}


def beside(question, rows, ours_s, rival_s, coverage_pct):
    return {
        "Question": question,
        "Rows": f"{rows:,}",
        "MAE (s)": f"{ours_s:.1f}",
        "The rival's (s)": f"{rival_s:.1f}",
        "Range holds": f"{coverage_pct:.1f}%",
    }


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
        questions = [now(home, period), tomorrow(home, period)]
    print(f"{period.file.name}, {flights.height:,} flights from {period.test_from}:\n")
    print_table(rows)
    print_table(range_rows)
    print_table(questions)
    print_table(
        [
            {"Command": c, "Seconds": f"{k.seconds:.0f}", "Peak MB": f"{k.peak_mb:.0f}"}
            for c, k in costs.items()
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--period", choices=ALL_PERIODS)
    chosen = parser.parse_args().period
    for name in [chosen] if chosen else ALL_PERIODS:
        report(ALL_PERIODS[name])


if __name__ == "__main__":
    main()
