import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import traitlab as tl
from traitlab.core.files import bundled
from traitlab.data.public import read_bfi, read_big5, read_hexaco, read_spi
from traitlab.data.simulate import answer, random_design, simulate
from traitlab.display.discovery import plot_levels
from traitlab.factors.discovery.categories import find_categories
from traitlab.factors.discovery.counting import MODEL, climb, count_probabilities
from traitlab.factors.discovery.evidence import gather_evidence, noise_edge


def counted(answers, **options):
    return tl.discover(pd.DataFrame(answers).astype(float), vae=False, effort=0.1, **options)


def chances(answers):
    categories = find_categories(answers)
    return count_probabilities(climb(gather_evidence(categories.ranks(answers), categories)))


def n_curves(found):
    return (found.dimensions["role"] == "curve").sum()


@pytest.mark.parametrize("kind", ["plain", "noise", "weak", "correlated", "skewed", "missing"])
def test_linear_traits_are_counted_and_nothing_is_called_a_curve(kind):
    truth = simulate(kind, n_traits=3, items_per_trait=[9, 7, 6], n_categories=3)
    count = counted(truth.survey.answers)
    assert (count.n_factors, n_curves(count)) == (truth.n_traits, 0)


@pytest.mark.parametrize(("kind", "form"), [("single_peaked", "wave"), ("products", "pure")])
def test_curves_of_traits_are_not_counted(kind, form):
    count = counted(simulate(kind, n_people=1500, n_traits=3, form=form).survey.answers)
    assert (count.n_factors, n_curves(count)) == (3, 3)


def test_very_skewed_yes_no_items_add_no_factor():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(3000, 3)).repeat(12, axis=1)
    propensity = 0.85 * signal + 0.527 * rng.normal(size=signal.shape)
    assert counted(propensity > rng.uniform(-2.2, 2.2, 36)).n_factors == 3


def test_skewed_correlated_traits_are_not_folded_into_one():
    rng = np.random.default_rng(1)
    traits = rng.lognormal(0, 0.8, (1500, 3)) @ np.linalg.cholesky(0.6 + 0.4 * np.eye(3)).T
    signal = ((traits - traits.mean(axis=0)) / traits.std(axis=0)).repeat(7, axis=1)
    assert counted(answer(0.7 * (signal + rng.normal(size=signal.shape)), 5, rng)).n_factors == 3


def test_two_near_synonyms_are_no_trait():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(3000, 2)).repeat(8, axis=1)
    signal[:, :2] += rng.normal(size=(3000, 1))
    count = counted(answer(0.7 * (signal + rng.normal(size=signal.shape)), 5, rng))
    assert (len(count.dimensions), count.n_factors) == (3, 2)


def test_items_that_nobody_answered_together_do_no_harm():
    answers = simulate(n_people=3000, n_traits=3, items_per_trait=9).survey.answers
    answers.iloc[:1500, 0::3] = answers.iloc[1500:, 1::3] = np.nan
    assert counted(answers).n_factors == 3


def test_both_halves_of_real_answers_have_five_traits_among_more_dimensions():
    answers = read_bfi().answers
    for half in (answers.iloc[::2], answers.iloc[1::2]):
        count = counted(half)
        assert count.n_factors == 5 < len(count.dimensions)


@pytest.mark.slow
def test_the_long_inventories_have_their_domains(shared):
    public, sapa = str(shared("data/public")), str(shared("data/sapa"))
    found = [counted(s.answers) for s in (read_big5(public), read_hexaco(public), read_spi(sapa))]
    assert (found[0].n_factors, found[2].n_factors) == (5, 5)
    assert 6 in found[1].level_loadings
    assert max(found[2].level_loadings) > 20  # it has 27 facets
    if found[1].n_factors != 6:
        pytest.xfail("HEXACO's headline is a near tie between 7 and its published 6")


def test_realistic_simulations_are_mostly_counted_right_and_sure_counts_nearly_always():
    truths = [simulate(**random_design("realistic", seed)) for seed in range(25)]
    found = [chances(truth.survey.answers) for truth in truths]
    right = np.array([f.idxmax() == t.n_traits for f, t in zip(found, truths, strict=True)])
    sure = np.array([each.max() >= 0.8 for each in found])
    assert [each.sum() for each in found] == pytest.approx([1] * 25)
    assert right.sum() >= 20
    assert sure.sum() >= 12
    assert (sure & ~right).sum() <= 1


def test_the_count_ignores_the_order_of_items_and_people():
    answers = simulate("realistic", n_people=500, n_traits=3, seed=2).survey.answers
    np.testing.assert_allclose(chances(answers), chances(answers.iloc[::-1, ::-1]), atol=0.01)


def test_the_model_is_plain_arrays():
    with np.load(bundled(MODEL), allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} == {"f"}


def test_facets_are_a_second_level_that_splits_from_their_domains():
    rng = np.random.default_rng(0)
    domains = rng.normal(size=(3000, 3)).repeat(3, axis=1)
    facets = (0.85 * domains + 0.527 * rng.normal(size=domains.shape)).repeat(4, axis=1)
    answers = answer(0.7 * (facets + rng.normal(size=facets.shape)), 5, rng)
    found = counted(answers)
    assert (found.n_factors, [*found.level_loadings]) == (3, [3, 9])
    assert found.levels.index[found.levels["supported"]].tolist() == [3, 9]
    broad, fine = (found.level_loadings[k].abs().idxmax(axis=1) for k in (3, 9))
    links = found.splits.pivot(index="factor", columns="parent", values="correlation")
    assert fine.map(links.idxmax(axis=1)).equals(broad)
    assert links.max(axis=1).between(0.8, 0.97).all()
    ax = plot_levels(found).axes[0]
    assert (len(ax.texts), len(ax.lines)) == (12, 9)

    chosen = counted(answers, n_factors=9)
    assert chosen.loadings.abs().idxmax(axis=1).value_counts().tolist() == [4] * 9
    assert chosen.certainty == found.count_shares[9]
    assert "The count was 3, and 9 were fitted." in chosen.notes


def test_the_quick_factor_analysis_agrees_with_the_polychoric_one():
    answers = simulate("skewed", n_people=5000, n_traits=2, n_categories=3).survey.answers
    np.testing.assert_allclose(counted(answers).loadings, tl.efa(answers, 2).loadings, atol=0.03)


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
