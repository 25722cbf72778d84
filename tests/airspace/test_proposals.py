import pytest

from airops_pipeline.complexity.comparison import compare_sectors
from airops_pipeline.complexity.sheet import choose_minutes
from airops_pipeline.errors import AirOpsError


@pytest.fixture
def warehouse(sky):
    """An hour with one aircraft low, and half an hour with two high. NEW takes only the high."""
    flights = [sky.flight("a", range(0, 3600, 60), altitude=31000.0)]
    flights += [sky.flight(name, range(0, 1800, 60), altitude=36000.0) for name in "bc"]
    sectors = [sky.sector("TODAY"), sky.sector("NEW", min_fl=350)]
    return sky.run(flights, sectors, 'proposed = ["NEW"]\n[airspace.thresholds.TODAY]\npeak = 2')


def test_a_proposal_is_compared_on_the_same_traffic(warehouse):
    rows = compare_sectors(warehouse.home, ["today", "NEW"])
    counts = ["hours", "mean_occupancy", "peak_occupancy", "visits", "overloaded_minutes"]
    assert rows.select("sector", "proposed", *counts, "mean_level").rows() == [
        ("TODAY", False, 1, 2, 3, 3, 30, None),
        ("NEW", True, 1, 1, 2, 2, None, None),
    ]
    with pytest.raises(AirOpsError, match="no counts for OLD"):
        compare_sectors(warehouse.home, ["OLD", "NEW"])


def test_a_proposal_is_on_a_rating_sheet_only_if_asked_for(warehouse):
    assert set(choose_minutes(warehouse, None, 200)["sector"]) == {"TODAY"}
    assert set(choose_minutes(warehouse, None, 200, ["NEW"])["sector"]) == {"NEW"}
