"""Accuracy on the Swiss ratings through `airops run`, and one turn of the rating loop.

The true levels only score, and stand in for the expert who fills in the sheet.

python -m benchmarks.complexity_accuracy
"""

import json
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl

from airops_pipeline.warehouse.store import Warehouse
from airops_pipeline.warehouse.tables.airspace import COMPLEXITY_FACTORS
from airops_pipeline.warehouse.tables.complexity import COMPLEXITY_LEVELS, REMOVAL_SWEEP
from benchmarks.common import airops, print_table, shared
from benchmarks.complexity_swiss import KEY, make_home, read_levels

SHEET_MINUTES = 200


def scoreboard(home, truth):
    """Accuracy in per cent of the three rivals, the champion and the aircraft count."""
    warehouse, files = Warehouse(home), [home.root / name for name in ("f.csv", "p.csv")]
    levels = warehouse.read(COMPLEXITY_LEVELS)
    warehouse.read(COMPLEXITY_FACTORS).write_csv(files[0])
    levels.write_csv(files[1])
    command = [
        *(sys.executable, shared("baselines/complexity_scoreboard.py"), files[0]),
        *(home.inbox / "ratings/ratings.csv", shared("data/switzerland/true_levels.csv")),
        *("--predictions", files[1], "--json"),
    ]
    scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    ours, test = scores.pop("given"), levels.join(truth.filter(split="test"), KEY)
    return {
        "Count alone": 100 * (test["count_level"] == test["level_right"]).mean(),
        **{name: score["accuracy_pct"] for name, score in scores.items()},
        "AirOps": ours["accuracy_pct"],
        "AirOps MAE": ours["mae"],
        "Share removed": warehouse.read(REMOVAL_SWEEP).filter("chosen")["share"].item(),
    }


def rating_loop(home, ratings, truth):
    """Fill in a sheet, return it and train again. Test minutes on it are no longer scored."""
    path = home.root / "sheet.xlsx"
    airops(home.root, "sheet", "--minutes", str(SHEET_MINUTES), "--out", path)
    book, answers = openpyxl.load_workbook(path), truth.rows_by_key(KEY, unique=True)
    asked = []
    for sector, time, expert_level, *_ in book.active.iter_rows(min_row=2):
        asked.append((sector.value, datetime.fromisoformat(time.value)))
        expert_level.value = answers[asked[-1]][0]
    book.save(home.inbox / "ratings/sheet.xlsx")
    asked = pl.DataFrame(asked, schema=KEY, orient="row")
    test = truth.filter(split="test").join(asked, KEY, "anti")

    def serving():
        levels = Warehouse(home).read(COMPLEXITY_LEVELS).join(test, KEY)
        right = 100 * (levels["level"] == levels["level_right"]).mean()
        return f"{right:.1f} (version {levels['model_version'][0]})"

    before = serving()
    airops(home.root, "run", "--only", "complexity")
    wrong = ratings.join(truth, KEY).filter(pl.col("level") != pl.col("level_right"))
    mended, at_random = wrong.join(asked, KEY).height, SHEET_MINUTES * wrong.height / ratings.height
    return {
        f"Mended by {SHEET_MINUTES} chosen minutes": mended,
        "By as many random rated ones": f"{at_random:.1f}",
        "Ratio": f"{mended / at_random:.2f}",
        "Accuracy before": before,
        "After": serving(),
    }


def main():
    truth = read_levels("true_levels")
    files = {name: read_levels(f"ratings_{name}") for name in ("slips", "raters", "random")}
    files["clean"] = files["slips"].drop("level").join(truth.drop("split"), KEY)
    scores, loops = {}, []
    for name, ratings in files.items():
        with tempfile.TemporaryDirectory() as folder:
            home = make_home(Path(folder), ratings)
            airops(home.root, "run")
            scores[name] = scoreboard(home, truth)
            if name != "clean":
                loops.append({"Ratings": name, **rating_loop(home, ratings, truth)})
    clean = scores.pop("clean")
    scores["mean"] = {key: np.mean([row[key] for row in scores.values()]) for key in clean}
    print_table(
        [
            {"Ratings": name} | {k: f"{v:.{3 if 'MAE' in k else 1}f}" for k, v in row.items()}
            for name, row in (scores | {"clean": clean}).items()
        ]
    )
    print_table(loops)


if __name__ == "__main__":
    main()
