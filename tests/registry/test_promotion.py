import polars as pl
import pytest

from airops_pipeline.lifecycle.promotion import judge

NAN = float("nan")


def errors(departure, arrival, seen=0):
    """100 departures and 100 arrivals, the first `seen` of each known to the model."""
    values = [None if n < seen else float(e) for e in (departure, arrival) for n in range(100)]
    groups = ["departure"] * 100 + ["arrival"] * 100
    return pl.DataFrame({"group": groups, "error": values}, {"group": str, "error": float})


@pytest.mark.parametrize(
    ("challenger", "champion", "winner", "because"),
    [
        (errors(200, 100), None, "challenger", "no champion"),
        (errors(310, 150), None, "baseline", "does not beat the baseline"),
        (errors(300, 150), None, "baseline", "does not beat the baseline"),
        (errors(NAN, 100), None, "baseline", "does not beat the baseline"),
        (errors(100, 160), None, "baseline", "baseline (MAE 160 against 150 on 100"),
        (None, None, "baseline", "too little"),
        (errors(201, 100.9), errors(200, 100), "challenger", "but within the tolerance of 1%"),
        (errors(200, 100), errors(200, 100), "challenger", "equals the champion"),
        (errors(150, 102), errors(200, 100), "champion", "102 against 100 on 100 held-out arr"),
        (errors(203, 50), errors(200, 100), "champion", "than the tolerance of 1% (MAE 203"),
        (errors(1, 1), errors(200, 100, seen=100), "champion", "has not seen"),
        (errors(1, 1), errors(200, 100, seen=95), "champion", "has not seen"),
        (
            errors(1, 1),
            errors(200, 100, seen=60),
            "challenger",
            "beats the champion (MAE 1 against 150 on 80",
        ),
        (errors(900, 900), errors(200, 100), "champion", "baseline is worse than the champion"),
        (errors(900, 900), errors(299, 150), "champion", "baseline is worse than the champion"),
        (errors(900, 900), errors(400, 200), "baseline", "the baseline serves"),
    ],
)
def test_the_rule(challenger, champion, winner, because):
    verdict = judge(
        challenger, errors(300, 150), champion, tolerance=0.01, comparison="MAE {:g} against {:g}"
    )
    assert verdict.winner == winner
    assert because in verdict.reason
