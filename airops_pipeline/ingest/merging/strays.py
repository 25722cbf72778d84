"""Rows with a mistyped date: in the future, or few and far from all others.

One of them would be the newest data for ever, and a model that learned it would have seen every
day that could test its successors.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np

IN_FUTURE = "its time is later than its delivery"
STRAY = "its date is far from all other data"

APART = timedelta(days=7)  # a longer gap parts two periods of data
MOST_SHARE = 0.05  # a period with more of the rows was meant
FEW_ROWS = 50
FEW_OF_USUAL_DAY = 1 / 4
FAR_APART = timedelta(days=2 * 365)  # so that the same days of successive years stay
FEW_DAYS = 7


def stray_days(rows: Mapping[int, Mapping[date, int]]) -> set[date]:
    """The days whose rows are stray. `rows` counts them by delivery and day.

    A period is stray if it holds less than a day's traffic would. A few whole days are too, if
    they lie years from the rest and came as a small part of files that hold other days.
    """
    by_day: Counter[date] = sum(map(Counter, rows.values()), Counter())
    days, total = sorted(by_day), by_day.total()
    if not total:
        return set()
    counts = np.array([by_day[day] for day in days])
    usual = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")  # of the median row

    strays: set[date] = set()
    periods = _periods(days)
    large = [day for p in periods if sum(by_day[d] for d in p) > MOST_SHARE * total for day in p]
    for period in periods:
        held = sum(by_day[day] for day in period)
        if held > MOST_SHARE * total or not large:
            continue
        is_thin = held <= FEW_ROWS and held < FEW_OF_USUAL_DAY * usual
        is_far = len(period) < FEW_DAYS and all(abs(day - period[0]) > FAR_APART for day in large)
        is_slip = all(
            sum(own.get(day, 0) for day in period) <= MOST_SHARE * sum(own.values())
            for own in rows.values()
        )
        if is_thin or (is_far and is_slip):
            strays.update(period)
    return strays


def _periods(days: list[date]) -> list[list[date]]:
    periods: list[list[date]] = []
    for day in days:
        if not periods or day - periods[-1][-1] > APART:
            periods.append([])
        periods[-1].append(day)
    return periods
