import numpy as np
import pandas as pd
import pytest

import traitlab as tl


def test_reliabilities_match_semtools(validation, keyed_bfi):
    expected = validation["reliability"]
    fit = tl.cfa(expected["model"], keyed_bfi)
    table = tl.reliability(fit)
    assert table.omega.to_dict() == pytest.approx(expected["omega"], abs=1e-5)
    assert table.ave.to_dict() == pytest.approx(expected["ave"], abs=1e-5)
    np.testing.assert_allclose(tl.htmt(fit), expected["htmt2"], atol=1e-5)
    assert pytest.approx(expected["htmt2"][0][2], abs=1e-5) == table.htmt.N


def test_items_that_load_negatively_count_in_reverse(validation, bfi):
    fit = tl.cfa(validation["reliability"]["model"], bfi)
    table = tl.reliability(fit)
    assert table.omega.to_dict() == pytest.approx(validation["reliability"]["omega"], abs=1e-5)
    assert list(table.reversed) == ["A1", "C4, C5", ""]
    assert tl.reliability(fit, dict.fromkeys(bfi, 1)).omega.C < 0.1


def test_continuous_and_second_order_omegas_match_semtools(scales_reference, validation, keyed_bfi):
    fit = tl.cfa(validation["reliability"]["model"], keyed_bfi, estimator="MLR")
    expected = scales_reference["continuous"]["omega"]
    assert tl.reliability(fit).omega.to_dict() == pytest.approx(expected, abs=1e-4)
    expected = scales_reference["second_order"]
    table = tl.reliability(tl.cfa(expected["model"], keyed_bfi), dict.fromkeys(keyed_bfi, 1))
    assert table.omega.to_dict() == pytest.approx(expected["omega"], abs=1e-4)


def test_bifactor_omegas_match_semtools(scales_reference, keyed_bfi):
    expected = scales_reference["bifactor"]
    table = tl.reliability(tl.cfa(expected["model"], keyed_bfi, orthogonal=True))
    found = table.omega.to_dict() | {"total": table.omega_total.G}
    assert found == pytest.approx(expected["omega"], abs=1e-3)


@pytest.mark.parametrize("second_order", [False, True])
def test_hierarchical_coefficients_recover_a_known_structure(second_order):
    rng = np.random.default_rng(0)
    loadings = np.c_[np.full(12, 0.6), np.repeat(np.eye(3), 4, axis=0) * 0.4]
    values = rng.normal(size=(20_000, 4)) @ loadings.T + rng.normal(0, 0.48**0.5, (20_000, 12))
    answers = pd.DataFrame(values, columns=list("abcdefghijkl"))
    general = "A + B + C" if second_order else " + ".join(answers)
    model = f"A =~ a+b+c+d; B =~ e+f+g+h; C =~ i+j+k+l; G =~ {general}"
    table = tl.reliability(tl.cfa(model, answers, estimator="MLR", orthogonal=not second_order))
    whole, part = 7.2**2 + 3 * 1.6**2 + 12 * 0.48, 2.4**2 + 1.6**2 + 4 * 0.48
    columns = ["omega_total", "omega_hierarchical", "omega_subscale", "ecv"]
    expected = [
        [1 - 4 * 0.48 / part, 2.4**2 / part, 1.6**2 / part, 0.16 / 0.52],
        [1 - 12 * 0.48 / whole, 7.2**2 / whole, np.nan, 0.36 / 0.52],
    ]
    np.testing.assert_allclose(table.loc[["A", "G"], columns], expected, atol=0.015)


def test_a_sum_of_ordered_and_continuous_items_has_the_reliability_of_parallel_forms(simulate):
    coarse, fine = (simulate([0.7] * 8, 40_000, cuts) for cuts in ([0, 1], np.linspace(-4, 4, 80)))
    both = coarse.assign(x4=fine.x4 / 10, x8=fine.x8 / 10)
    retest = both.iloc[:, :4].sum(axis=1).corr(both.iloc[:, 4:].sum(axis=1))
    fit = tl.cfa("F =~ x1 + x2 + x3 + x4", both, continuous=["x4"])
    assert pytest.approx(retest, abs=0.008) == tl.reliability(fit).omega.F


def test_continuous_items_count_in_the_ave_by_their_variance(simulate):
    answers = simulate([0.9, 0.5, 0.5], 5000, np.linspace(-4, 4, 80)) * [2, 1, 1]
    fit = tl.cfa("F =~ x1 + x2 + x3", answers, estimator="MLR")
    assert pytest.approx((4 * 0.81 + 2 * 0.25) / 6, abs=0.03) == tl.reliability(fit).ave.F


def test_answers_in_place_of_a_fit_are_refused(bfi):
    with pytest.raises(tl.InputError, match="result of `cfa`"):
        tl.reliability(bfi)
