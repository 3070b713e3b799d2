import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import traitlab as tl
from traitlab.data.simulate import answer
from traitlab.factors.discovery.artefacts import find_pairs, straight_liners


def answers_from(loadings, n_people=1000, correlation=0.0, seed=0):
    """Five-point answers to items with these loadings, (n_items, n_factors)."""
    rng, loadings = np.random.default_rng(seed), np.array(loadings, dtype=float)
    between = correlation + (1 - correlation) * np.eye(loadings.shape[1])
    signal = rng.multivariate_normal(np.zeros(len(between)), between, n_people) @ loadings.T
    noise = np.sqrt(1 - (loadings @ between * loadings).sum(axis=1)) * rng.normal(size=signal.shape)
    return pd.DataFrame(answer(signal + noise, 5, rng)).add_prefix("q")


def blocks(sizes, loadings):
    return np.diag(np.broadcast_to(loadings, len(sizes))).repeat(sizes, axis=0)


def discover(answers, **options):
    return tl.discover(answers, effort=0.1, **options)


BALANCED = np.tile([0.7, -0.7], 5)


@pytest.mark.parametrize("strength", [0.55, 0.7])
def test_an_unrelated_pair_hides_no_trait_and_is_named(strength):
    found = discover(answers_from(blocks([4, 4, 4, 2], [strength] * 3 + [0.93])))
    assert found.n_factors == 3
    assert found.artefacts[["kind", "items"]].to_numpy().tolist() == [["item pair", ("q12", "q13")]]
    assert "q12 and q13" in repr(found)
    main = found.loadings.abs().max(axis=1)
    assert main[-2:].max() < 0.2
    assert main[:12].mean() == pytest.approx(strength, abs=0.04)


def test_a_pair_within_a_trait_does_not_raise_its_loadings():
    loadings = np.c_[np.full(8, 0.6), [0.65, 0.65, *[0] * 6]]
    found = discover(answers_from(loadings, 3000))
    np.testing.assert_allclose(found.loadings["F1"], 0.6, atol=0.05)
    assert found.artefacts["size"].item() == pytest.approx(0.4, abs=0.07)


def test_two_good_items_in_a_trait_of_three_are_no_pair():
    loadings = blocks([3, 6], 0.65)
    loadings[:3, 0] = 0.85, 0.85, 0.5
    found = discover(answers_from(loadings, 3000))
    assert (found.n_factors, len(found.artefacts)) == (2, 0)
    np.testing.assert_allclose(found.loadings["F2"][:3], [0.85, 0.85, 0.5], atol=0.06)


@pytest.mark.parametrize(("strength", "n_people"), [(0.5, 3000), (0.7, 400)])
def test_acquiescence_adds_no_trait_and_is_named(strength, n_people):
    found = discover(answers_from(np.c_[BALANCED / 0.7 * strength, np.full(10, 0.25)], n_people))
    assert (found.n_factors, found.artefacts["kind"].tolist()) == (1, ["acquiescence"])
    assert found.artefacts["size"].item() == pytest.approx(0.25, abs=0.05)
    assert "response style" in repr(found)


def test_acquiescence_that_is_larger_than_a_trait_does_not_displace_it():
    traits = blocks([20, 20, 4], 0.6) * np.tile([1, -1], 22)[:, None]
    found = discover(answers_from(np.c_[traits, np.full(44, 0.28)], 2000))
    assert found.n_factors == 3
    assert found.loadings["F3"].abs()[-4:].min() > 0.5


def test_two_opposed_traits_are_no_response_style():
    found = discover(answers_from(blocks([8, 8], 0.7), correlation=-0.4))
    assert (found.n_factors, len(found.artefacts)) == (2, 0)
    assert found.factor_correlations.iloc[0, 1] == pytest.approx(-0.4, abs=0.08)


def test_one_scales_wording_factor_is_listed_apart():
    traits = blocks([10, 10, 10, 10], 0.65) * np.tile([1, 1, 1, -1, -1], 8)[:, None]
    found = discover(answers_from(np.c_[traits, 0.5 * (traits[:, 0] < 0)], 3000))
    assert found.n_factors == 4
    wording = found.artefacts[found.artefacts["kind"] == "wording"]
    assert wording["items"].tolist() == [("q3", "q4", "q8", "q9")]


@pytest.mark.parametrize("keys", [BALANCED, np.abs(BALANCED)])
def test_straight_liners_add_no_trait_and_are_counted(keys):
    answers = answers_from(keys[:, None])
    answers.iloc[:50] = np.random.default_rng(0).integers(1, 6, (50, 1))
    answers.iloc[50:53] = np.nan
    found = discover(answers)
    assert (found.n_factors, found.is_nonlinear) == (1, False)
    assert found.n_straight_liners == (answers.nunique(axis=1) == 1).sum()
    assert found.n_people + found.n_left_out == 1000
    assert f"{found.n_left_out} of 1,000 people were left out: 3 answered none" in repr(found)
    assert found.n_left_out >= (53 if keys.min() < 0 else 20)


def test_people_without_any_symptom_are_kept():
    rng = np.random.default_rng(0)
    symptoms = (rng.normal(size=(1000, 1)) + 0.3 * rng.normal(size=(1000, 12)) > 0.8) * 1.0
    straight, suspect = straight_liners(symptoms)
    assert straight.sum() > 500
    assert not suspect[symptoms.sum(axis=1) == 0].any()


@pytest.mark.parametrize("correlation", [0, 0.3])
def test_five_traits_of_two_items_are_five_but_not_surely(correlation):
    found = discover(answers_from(blocks([2] * 5, 0.75), correlation=correlation))
    assert found.n_factors == 5
    assert found.certainty < 0.8
    assert "too few items to tell" in repr(found)
    assert found.loadings.abs().idxmax(axis=1).value_counts().eq(2).all()


def test_scales_never_given_together_have_no_correlation_and_no_score():
    answers = answers_from(blocks([6, 6], 0.7), correlation=0.3)
    answers.iloc[:500, :6] = answers.iloc[500:, 6:] = np.nan
    found = discover(answers)
    assert found.factor_correlations.isna().to_numpy().tolist() == [[False, True], [True, False]]
    assert "Nobody answered the items of both" in repr(found)
    assert found.scores(answers).isna().sum().tolist() == [500, 500]


@given(st.integers(0, 1000))
def test_pairs_do_not_hang_on_the_order_or_direction_of_the_items(seed):
    rng = np.random.default_rng(seed)
    matrix = np.corrcoef(
        rng.normal(size=(8, 3)) @ rng.normal(size=(3, 50)) + rng.normal(size=(8, 50))
    )
    order, signs = rng.permutation(8), rng.choice([-1, 1], 8)
    moved = find_pairs((matrix * np.outer(signs, signs))[np.ix_(order, order)], 500)[0]
    assert {*map(frozenset, order[moved])} == {*map(frozenset, find_pairs(matrix, 500)[0])}
