from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import mahalanobis

from traitlab.core.errors import InputError
from traitlab.data.public import read_bfi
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


def test_distances_agree_with_scipy_on_the_items_that_each_person_answered():
    answers = read_bfi().answers.head(300)
    found = screen_careless(answers, mahalanobis=0.5).removed["distance_p"]
    assert answers.loc[found.index].isna().any(axis=None)
    scores, correlations = (answers - answers.mean()) / answers.std(), answers.corr()
    for person, p in found.items():
        given = scores.loc[person].dropna()
        inverse = np.linalg.inv(correlations.loc[given.index, given.index])
        distance = mahalanobis(given, 0 * given, inverse)
        assert p == pytest.approx(stats.chi2.sf(distance**2, len(given)))


def test_consistency_is_the_correlation_over_synonyms_and_mirrored_antonyms():
    rng = np.random.default_rng(0)
    first = rng.integers(1, 6, (200, 10))
    second = np.where(rng.random(first.shape) < 0.7, first, rng.integers(1, 6, first.shape))
    answers = pd.DataFrame(np.hstack([first, second[:, :5], 6 - second[:, 5:]]))
    expected = pd.DataFrame(first).corrwith(pd.DataFrame(second), axis=1)
    removed = screen_careless(answers, min_consistency=0.41).removed
    pd.testing.assert_series_equal(
        removed["consistency"], expected[expected < 0.41], check_names=False
    )


@pytest.mark.parametrize("rule", [{"mahalanobis": 0.001}, {"min_consistency": 0}])
def test_random_clicking_is_caught_far_more_often_than_real_answers(rule):
    answers = read_bfi().answers.copy()
    answers.iloc[:140] = np.random.default_rng(0).integers(1, 7, (140, 25))
    gone = answers.index.isin(screen_careless(answers, **rule).removed.index)
    assert gone[:140].mean() > max(0.4, 5 * gone[140:].mean())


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
        ({"mahalanobis": 30}, "a p value"),
        ({"mahalanobis": 0.001}, "twice as many people"),
        ({"min_consistency": 2}, "a correlation"),
        ({"min_consistency": 0}, "8 pairs"),
    ],
)
def test_bad_rules_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        screen_careless(ANSWERS, **options)
