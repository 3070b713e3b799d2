import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import traitlab as tl
from traitlab.data.public import read_bfi
from traitlab.data.simulate import answer, simulate
from traitlab.factors.discovery.categories import find_categories
from traitlab.factors.discovery.counting import count_traits
from traitlab.factors.discovery.dimensions import noise_edge, simple_structure
from traitlab.factors.discovery.evidence import gather_evidence
from traitlab.psychometrics.exploratory.congruence import match_factors
from traitlab.psychometrics.exploratory.rotation import rotate


def counted(answers):
    answers = pd.DataFrame(answers).astype(float)
    categories = find_categories(answers)
    ranks = categories.ranks(answers)
    evidence = gather_evidence(ranks, categories)
    return count_traits(evidence, ranks, categories, np.random.default_rng(0))


@pytest.mark.parametrize("kind", ["plain", "noise", "weak", "correlated", "skewed", "missing"])
def test_linear_traits_are_counted_and_nothing_is_called_a_curve(kind):
    truth = simulate(kind, n_traits=3, items_per_trait=[9, 7, 6], n_categories=3)
    count = counted(truth.survey.answers)
    assert (count.n_traits, count.n_curved) == (truth.n_traits, 0)


@pytest.mark.parametrize(("kind", "form"), [("single_peaked", "wave"), ("products", "pure")])
def test_curves_of_traits_are_not_counted(kind, form):
    count = counted(simulate(kind, n_people=1500, n_traits=3, form=form).survey.answers)
    assert (count.n_traits, count.n_curved) == (3, 3)


def test_very_skewed_yes_no_items_add_no_factor():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(3000, 3)).repeat(12, axis=1)
    propensity = 0.85 * signal + 0.527 * rng.normal(size=signal.shape)
    assert counted(propensity > rng.uniform(-2.2, 2.2, 36)).n_traits == 3


def test_skewed_correlated_traits_are_not_folded_into_one():
    rng = np.random.default_rng(1)
    traits = rng.lognormal(0, 0.8, (1500, 3)) @ np.linalg.cholesky(0.6 + 0.4 * np.eye(3)).T
    signal = ((traits - traits.mean(axis=0)) / traits.std(axis=0)).repeat(7, axis=1)
    assert counted(answer(0.7 * (signal + rng.normal(size=signal.shape)), 5, rng)).n_traits == 3


def test_two_near_synonyms_are_no_trait():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(3000, 2)).repeat(8, axis=1)
    signal[:, :2] += rng.normal(size=(3000, 1))
    count = counted(answer(0.7 * (signal + rng.normal(size=signal.shape)), 5, rng))
    assert (len(count.spectrum.sizes), count.n_traits) == (3, 2)


def test_items_that_nobody_answered_together_do_no_harm():
    answers = simulate(n_people=3000, n_traits=3, items_per_trait=9).survey.answers
    answers.iloc[:1500, 0::3] = answers.iloc[1500:, 1::3] = np.nan
    assert counted(answers).n_traits == 3


def test_both_halves_of_real_answers_have_five_traits_among_more_dimensions():
    answers = read_bfi().answers
    for half in (answers.iloc[::2], answers.iloc[1::2]):
        count = counted(half)
        assert count.n_traits == 5 < len(count.spectrum.sizes)


def test_the_quick_factor_analysis_agrees_with_the_polychoric_one():
    answers = simulate("skewed", n_people=5000, n_traits=2, n_categories=3).survey.answers
    ours = pd.DataFrame(rotate(counted(answers).loadings).loadings, answers.columns)
    theirs = tl.efa(answers, 2).loadings
    match = match_factors(theirs, ours)
    assert (
        np.abs(ours[match.partner].to_numpy() * match.sign.to_numpy() - theirs).max(axis=None)
        < 0.03
    )


def test_the_quick_rotation_agrees_with_factor_analyzers():
    loadings = counted(simulate("correlated", n_traits=3).survey.answers).loadings
    ours, theirs = np.abs(simple_structure(loadings)[0]), np.abs(rotate(loadings).loadings)
    np.testing.assert_allclose(np.sort(ours), np.sort(theirs), atol=2e-3)


def test_noise_passes_the_edge_about_once_in_a_hundred():
    noise = np.random.default_rng(0).normal(size=(2000, 100, 10))
    largest = np.linalg.eigvalsh(noise.mT @ noise / 100)[:, -1]
    assert 0.003 < (largest > noise_edge(10, 100)).mean() < 0.02


@given(st.lists(st.integers(1, 7), min_size=2, max_size=40).filter(lambda xs: len({*xs}) > 1))
def test_normal_scores_are_standardised_and_keep_the_order(codes):
    answers = pd.DataFrame({"item": codes}, dtype=float)
    categories = find_categories(answers)
    scores = pd.Series(categories.normal_scores(categories.ranks(answers))[:, 0])
    assert (scores.mean(), scores.std(ddof=0)) == pytest.approx((0, 1), abs=1e-5)
    assert scores.rank().equals(answers["item"].rank())
