import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import percentileofscore

import traitlab as tl
from traitlab.psychometrics.scores import regression_scores, score_weights

ITEMS = pd.DataFrame({"domain": "calm", "key": [1, -1, 1, 1, 1]}, list("abcde"))
FEW = pd.DataFrame(
    [[5, 1, 4, 4, 2], [2, 2, None, 3, 3], [1, None, None, 2, 3]], columns=ITEMS.index
)


@given(st.integers(0, 1000))
def test_score_weights_are_the_textbooks(seed):
    rng = np.random.default_rng(seed)
    loadings = rng.uniform(-0.6, 0.6, (7, 2))
    uniqueness = 1 - (loadings**2).sum(axis=1)
    implied = loadings @ loadings.T + np.diag(uniqueness)
    weights, errors = score_weights(loadings, uniqueness)
    np.testing.assert_allclose(weights, np.linalg.solve(implied, loadings), atol=1e-10)
    np.testing.assert_allclose(errors, np.eye(2) - loadings.T @ weights, atol=1e-10)
    unbiased = score_weights(loadings, uniqueness, bartlett=True)[0]
    np.testing.assert_allclose(unbiased.T @ loadings, np.eye(2), atol=1e-10)

    z = rng.normal(size=(2, 7))
    z[1, :3] = np.nan
    alone = z[1, 3:] @ np.linalg.solve(implied[3:, 3:], loadings[3:])
    found = regression_scores(z, loadings, uniqueness)
    np.testing.assert_allclose(found, [z[0] @ weights, alone], atol=1e-10)


def test_keyed_means_follow_the_stated_rule():
    found = tl.score_scales(FEW, ITEMS, scale=(1, 5))
    np.testing.assert_array_equal(found.means["calm"], [4, 3, np.nan])
    assert list(found.answered["calm"]) == [5, 4, 3]
    assert "6 - answer" in found.notes[0] and "1 for calm" in found.notes[1]
    assert tl.score_scales(FEW, ITEMS, scale=(1, 5), min_answered=0.5).means["calm"][2] == 2


def test_each_scale_is_reversed_between_its_own_ends(simulate):
    five, seven = (
        simulate([0.7, -0.7]),
        simulate([0.7, -0.7], cuts=np.linspace(-1.5, 1.5, 6), seed=1),
    )
    answers = five.join(seven.add_prefix("y"))
    items = pd.DataFrame({"domain": list("aabb"), "key": [1, -1, 1, -1]}, answers.columns)
    means = tl.score_scales(answers, items).means
    np.testing.assert_allclose(means["a"], (five.x1 + 6 - five.x2) / 2)
    np.testing.assert_allclose(means["b"], (seven.x1 + 8 - seven.x2) / 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"scale=\(1, 5\)"),
        ({"scale": (1, 4)}, "'a' has the answer 5"),
        ({"min_answered": 80}, "share"),
    ],
)
def test_scores_that_would_mislead_are_refused(options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.score_scales(FEW, ITEMS, **options)


def test_norms_match_scipy_within_each_group(keyed_bfi):
    scores, gender = keyed_bfi[["N1", "A2"]], keyed_bfi.gender.mask(keyed_bfi.index < 3)
    found = tl.norms(scores, gender[::-1])
    women = scores.N1[gender == 2].dropna()
    assert (found.t.N1[women.index].mean(), found.t.N1[women.index].std()) == pytest.approx(
        (50, 10)
    )
    expected = percentileofscore(women, women[:20], kind="mean")
    np.testing.assert_allclose(found.percentiles.N1[women.index[:20]], expected)
    assert found.t[:3].isna().all(axis=None) and found.notes[0].startswith("3 people")
    assert found.table.loc[(2, "N1"), "n"] == len(women)


def test_new_people_are_normed_by_the_reference():
    reference = pd.Series(np.arange(100.0), name="s")
    found = tl.norms(pd.Series([49.5, 200], name="s"), reference=reference)
    assert found.t.s[0] == 50 and list(found.percentiles.s) == [50, 100]
    with pytest.raises(tl.InputError, match="larger `reference`"):
        tl.norms(reference[:5])


def test_groups_with_another_numbering_are_refused():
    scores = pd.Series(np.arange(60.0), range(10, 70), name="s")
    with pytest.raises(tl.InputError, match="which row is whose"):
        tl.norms(scores, pd.Series([0, 1] * 30))
