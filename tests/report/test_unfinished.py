"""One run may write the report while another is part of the way through its tables."""

import shutil

import pytest

from airops_pipeline.report.page import write_report
from benchmarks.simulated import copy_of


@pytest.mark.parametrize(
    ("table", "figure"),
    [
        ("sector_occupancy", "Occupancy over time"),
        ("taxi_scores", "The model beside the baselines"),
        ("taxi_links", "Flow on the taxiways"),
    ],
)
def test_a_figure_waits_for_its_table(trained, tmp_path, table, figure):
    home = copy_of(trained, tmp_path / "home")
    assert figure in write_report(home).read_text("utf-8")
    shutil.rmtree(home.tables / table)
    page = write_report(home).read_text("utf-8")
    assert figure not in page
    assert "Flow over the day" in page
