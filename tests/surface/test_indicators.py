import pytest

from airops_pipeline.surface import indicators
from tests.surface.airfield import log


def flights(minutes, **shared):
    return [{"minutes": each, **shared} for each in minutes]


def by_place(table):
    return {(row["stand"], row["runway"]): row for row in table.to_dicts()}


def test_the_lookup_table_has_hand_worked_figures_and_names_its_fallbacks():
    rows = flights([*range(1, 11), 33]) + flights([20], stand="2") + flights([30], stand="3")
    rows += flights([40], stand="3", runway="27R")
    table = by_place(indicators.lookup_table(log(*rows), {"1": "G", "2": "G"}))
    figures = ("measure", "minutes", "flights", "mean_minutes", "p10_minutes", "p90_minutes")
    assert [table["1", "09L"][name] for name in figures] == ["EXOT", 6, 11, 8, 2, 10]
    assert len(table) == 4 * 3
    expected = {
        ("1", "09L"): (11, "stand and runway", 11),
        ("2", "09L"): (1, "stand group and runway", 12),
        ("3", "09L"): (1, "runway", 13),
        (None, "09L"): (0, "runway", 13),
        ("1", "27R"): (0, "stand", 11),
        ("3", "27R"): (1, "airport", 14),
    }
    for place, counts in expected.items():
        assert tuple(table[place][name] for name in ("flights", "basis", "basis_flights")) == counts


@pytest.mark.parametrize(("count", "reference_s"), [(91, 600), (90, None)])
def test_a_reference_needs_ten_flights_at_or_below_the_tenth_percentile(count, reference_s):
    year = log(*flights(range(1, count + 1)))
    [row] = indicators.reference_times(year, year, {}).to_dicts()
    assert (row["reference_s"], row["valid"]) == (reference_s, reference_s is not None)


def test_additional_time_is_summed_up_with_and_without_the_fallback():
    year = log(*flights([5] * 10 + [9] * 10), *flights([12] * 5, stand="2"))
    references = indicators.reference_times(year, year, {})
    assert references.select("stand", "reference_s", "valid", "basis").rows() == [
        ("1", 300, True, "stand and runway"),
        ("2", 300, False, "runway"),
    ]
    summary = indicators.additional_summary(indicators.additional_times(year, references))
    assert summary.rows() == [("departure", 25, 0.8, 120, 1, (10 * 240 + 5 * 420) / 25)]


def test_long_de_iced_unfinished_and_helicopter_flights_are_left_out():
    kept = [{"minutes": 120}, {"deiced": False, "aircraft_type": "A319"}]
    others = [{"minutes": 121}, {"minutes": None}, {"deiced": True}, {"aircraft_type": "ec35"}]
    rows = log(*kept, *others).with_columns(left_out=False)
    assert indicators.eligible(rows)["callsign"].to_list() == ["LOG0", "LOG1"]
