from collections import Counter

import pytest

from analytics.core.times import DAY
from replay.store.outliers import find_outlier_days

TEN_DAYS = dict.fromkeys(range(10), 2000)


@pytest.mark.parametrize(
    ("day_counts", "expected"),
    [
        (TEN_DAYS | {11 * 365: 1}, {11 * 365}),
        (TEN_DAYS | {-400: 2, 20: 1, 100: 1, 101: 1}, {-400, 100, 101}),
        ({0: 200, 400: 1}, {400}),
        (TEN_DAYS | {-100: 1}, set()),  # the root of a thread
        (TEN_DAYS | {400: 50}, set()),  # a second session
        (dict.fromkeys(range(3000), 5) | {3500: 1}, set()),  # a sparse archive
        ({0: 1}, set()),
    ],
)
def test_few_distant_posts_are_outliers(day_counts, expected):
    assert find_outlier_days(Counter(day_counts)) == expected


def test_growing_recording_keeps_the_first_posts_after_an_outage():
    assert not find_outlier_days(Counter(TEN_DAYS | {100: 5}), is_growing=True)


def test_stray_date_is_counted_and_does_not_extend_the_recording(import_files):
    timestamps = [*range(1714521600, 1714521800), 1714521600 + 11 * 365 * DAY]
    summary, _ = import_files("time,text\n" + "".join(f"{t},fog\n" for t in timestamps))
    assert (summary.last.year, summary.skipped) == (2024, {"time far from all others": 1})
