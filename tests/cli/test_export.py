import csv

import duckdb
import polars as pl
import pytest

from airops_pipeline.cli.export import export

TEXTS = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "-12.5", "-", "+01:00", "A=1"]


@pytest.mark.parametrize("as_relation", [False, True])
def test_no_text_in_a_csv_file_is_a_formula(make_home, tmp_path, as_relation):
    frame = pl.DataFrame({"text": TEXTS, "number": -1})
    export(duckdb.from_arrow(frame) if as_relation else frame, tmp_path / "a.csv", make_home())
    _, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    guarded = [f"'{text}" for text in TEXTS[:5]]
    assert rows == [[text, "-1"] for text in (*guarded, *TEXTS[5:])]
