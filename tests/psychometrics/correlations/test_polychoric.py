import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri
from scipy.stats import norm

import traitlab as tl
from traitlab.psychometrics.correlations.bivariate import excess
from traitlab.psychometrics.correlations.polychoric import thresholds


def joint_below(h, k, rho):
    """The bivariate normal distribution by adaptive quadrature over the first variable."""
    spread = np.sqrt(1 - rho**2)
    return quad(
        lambda x: np.exp(-x * x / 2) * ndtr((k - rho * x) / spread), -9, h, epsabs=1e-13, limit=200
    )[0] / np.sqrt(2 * np.pi)


def from_table(table):
    cells = np.argwhere(np.ones_like(table))
    return pd.DataFrame(np.repeat(cells, np.ravel(table), axis=0), columns=["a", "b"], dtype=float)


def most_likely(table):
    table = np.array(table, dtype=float)
    h, k = (ndtri(table.sum(axis).cumsum() / table.sum()).clip(max=9) for axis in (1, 0))

    def misfit(rho):
        corners = np.pad([[joint_below(x, y, rho) for y in k] for x in h], (1, 0))
        return -(table * np.log(np.diff(np.diff(corners), axis=0).clip(1e-300))).sum()

    return minimize_scalar(misfit, bounds=(-0.99, 0.99), options={"xatol": 1e-7}).x


@pytest.mark.parametrize("rho", [-0.999, -0.92, -0.3, 0, 0.1, 0.55, 0.75, 0.925, 0.97, 0.999])
def test_the_bivariate_normal_is_exact(rho):
    h, k = np.array([-2.5, 0, 0.7]), np.array([-0.7, 0.68, 3])
    expected = [[joint_below(x, y, rho) - ndtr(x) * ndtr(y) for y in k] for x in h]
    found = excess(h[:, None], k[:, None], np.array([rho], dtype=float))[..., 0]
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize(
    "table",
    [
        [[30, 10], [8, 25]],
        [[0, 2, 9], [1, 7, 3], [12, 1, 0]],
        [[40, 3, 0, 1], [2, 9, 6, 30]],
        [[200, 24, 0], [25, 150, 13], [0, 16, 90]],
    ],
)
def test_a_correlation_maximises_the_likelihood(table):
    assert tl.polychoric(from_table(table)).loc["a", "b"] == pytest.approx(
        most_likely(table), abs=1e-5
    )


def test_a_two_by_two_table_gets_half_a_person_in_its_empty_cell():
    answers = from_table([[30, 0], [12, 25]])
    answers["wider"] = np.arange(len(answers)) % 5
    expected = most_likely([[29.5, 0.5], [12.5, 24.5]])
    assert tl.polychoric(answers).loc["a", "b"] == pytest.approx(expected, abs=1e-5)


@given(st.integers(0, 10_000), st.permutations(range(4)))
def test_order_recoding_and_reversal_change_nothing_but_signs(simulate, seed, order):
    answers = simulate([0.8, 0.7, -0.5, 0.2], n=150, seed=seed)
    answers = answers.assign(x2=answers.x2.clip(2, 3)).mask(answers.shift(7) == 1)
    recoded = answers.assign(x1=6 - answers.x1, x3=answers.x3.replace(5, 7)).iloc[::-1, order]
    signs = np.array([-1, 1, 1, 1])
    found = tl.polychoric(recoded).loc[answers.columns, answers.columns]
    np.testing.assert_allclose(found, tl.polychoric(answers) * np.outer(signs, signs), atol=1e-7)


def test_true_values_are_recovered_from_incomplete_answers(simulate):
    cuts = [-0.2, 0.6, 1.5]
    answers = simulate([0.9, -0.7, 0.4], n=40_000, cuts=cuts)
    answers = answers.mask(np.random.default_rng(1).random(answers.shape) < 0.3)
    np.testing.assert_allclose(tl.polychoric(answers).x1, [1, -0.63, 0.36], atol=0.02)
    np.testing.assert_allclose(thresholds(answers), [cuts] * 3, atol=0.03)


def test_thresholds_skip_unused_categories():
    answers = pd.DataFrame({"a": [1] * 10 + [3] * 20 + [4] * 10, "b": [0, 1] * 20})
    expected = [norm.ppf([0.25, 0.75]), [0, np.nan]]
    np.testing.assert_allclose(thresholds(answers), expected)


def test_items_that_nobody_answered_together_are_refused(simulate):
    answers = simulate([0.7] * 3)
    answers.loc[:250, "x1"] = answers.loc[251:, "x3"] = np.nan
    with pytest.raises(tl.InputError, match="0 people answered both 'x1' and 'x3'"):
        tl.polychoric(answers)


@pytest.mark.parametrize("correlation", ["polychoric", "pearson"])
def test_a_follow_up_question_has_no_correlation_with_its_filter(correlation, simulate):
    answers = simulate([0.7] * 3)
    answers["x3"] = answers.x3.where(answers.x1 == 3)
    with pytest.raises(tl.InputError, match="'x1' or 'x3' is constant among"):
        tl.efa(answers, 1, correlation=correlation)
