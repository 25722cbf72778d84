import polars as pl
import pytest

from tests.monitoring.test_checks import TODAY, findings, store

WON = (
    "ZBAA: The airport's own estimate is better than the model: it missed the last 100 arrivals by "
    "30 s on average, and the model by 50 s."
)


@pytest.mark.parametrize(("estimated_s", "expected"), [(630, [WON]), (700, []), (None, [])])
def test_the_user_is_told_when_the_airports_estimate_wins(make_home, estimated_s, expected):
    numbers = {"taxi_s": 600, "predicted_s": 650, "estimated_s": estimated_s}
    store(
        home := make_home(), "taxi_predictions", TODAY, 100, direction=pl.lit("arrival"), **numbers
    )
    assert findings(home) == expected
