from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.responses.careless import screen_careless

PEOPLE = ["careful", "slow", "wrong", "skipped", "fast", "same and wrong", "untimed"]
ANSWERS = pd.DataFrame(
    [
        [1, 2, 2, 3, 4],
        [2, 3, 2, 3, 5],
        [1, 2, 5, 3, 4],
        [1, 2, np.nan, 3, 4],
        [4, 2, 2, 3, 1],
        [3, 3, 3, 3, 3],
        [5, 5, 2, 5, 4],
    ],
    PEOPLE,
    ["a", "b", "check", "c", "d"],
)
SECONDS = pd.Series([100, 400, 100, 100, 50, 100, np.nan], PEOPLE)


def test_who_went_and_why():
    screening = screen_careless(ANSWERS, {"check": 2}, SECONDS, max_run=3)
    assert screening.answers.equals(ANSWERS.loc[["careful", "slow", "untimed"], list("abcd")] * 1.0)
    assert screening.removed["reason"].to_dict() == {
        "wrong": "failed or skipped a check",
        "skipped": "failed or skipped a check",
        "fast": "relative speed index of 2 or more",
        "same and wrong": "failed or skipped a check; more than 3 identical answers in a row",
    }
    assert screening.counts.to_dict("list") == {
        "flagged": [0, 3, 1, 1],
        "removed": [0, 3, 1, 0],
        "remaining": [7, 4, 3, 3],
    }
    assert "careful" not in repr(screening)


def test_one_skipped_page_is_capped():
    pages = pd.DataFrame(30.0, PEOPLE, ["first", "second", "third"])
    pages.loc["careful"], pages.loc["fast"] = [0, 30, 30], [10, 15, 5]
    removed = screen_careless(ANSWERS, seconds=pages.iloc[::-1]).removed
    assert removed["speed_index"].to_dict() == {"fast": pytest.approx((3 + 2 + 3) / 3)}


def test_nobody_need_go():
    screening = screen_careless(ANSWERS, max_run=5)
    assert screening.removed.empty
    assert screening.counts["remaining"].tolist() == [7, 7]


@given(st.lists(st.sampled_from([1, 2, None]), min_size=1, max_size=12))
def test_long_strings_agree_with_groupby(row):
    longest = max((len(list(run)) for code, run in groupby(row) if code), default=0)
    removed = screen_careless(pd.DataFrame([row], dtype=float), max_run=2).removed
    assert removed["longest_run"].tolist() == [longest] * (longest > 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to screen by"),
        ({"checks": {"chek": 2}}, "Did you mean 'check'"),
        ({"checks": {"check": "Disagree"}}, "Nobody gave"),
        ({"seconds": SECONDS.iloc[:3]}, "a row for each"),
        ({"seconds": -SECONDS}, "at least 0"),
        ({"seconds": SECONDS, "max_speed": 0.5}, "max_speed"),
        ({"max_run": 1}, "max_run"),
    ],
)
def test_bad_rules_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        screen_careless(ANSWERS, **options)
