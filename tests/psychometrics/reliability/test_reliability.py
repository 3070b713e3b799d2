import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import traitlab as tl


def test_omega_is_the_correlation_of_parallel_forms(simulate):
    loadings = [0.8, 0.7, 0.6, 0.5]
    both = simulate(loadings * 2, n=60_000, cuts=[0.3, 1.2])
    first, second = both.iloc[:, :4], both.iloc[:, 4:]
    retest = first.sum(axis=1).corr(second.sum(axis=1))
    assert tl.omega(first).value == pytest.approx(retest, abs=0.008)


def test_each_resample_equals_a_fit_of_the_people_drawn(simulate):
    # Rare categories vanish from some resamples, and binary tables lose a cell.
    answers = simulate([0.8, 0.8, 0.7, 0.6, 0.6], n=70, cuts=[-2, -0.5, -0.45, 0.6, 2], seed=3)
    answers[["x1", "x2"]] = (answers[["x1", "x2"]] > [2, 4]).astype(float)
    result, rng = tl.omega(answers, bootstrap=30, seed=5), np.random.default_rng(5)
    refits = [tl.omega(answers.iloc[rng.integers(70, size=70)], [1] * 5).value for _ in range(30)]
    np.testing.assert_allclose(result.draws, refits, atol=1e-6)
    assert result.failed == np.isnan(refits).sum()
    assert result.interval == pytest.approx(
        np.nanpercentile(refits, [2.5, 97.5], method="weibull"), abs=1e-6
    )


def test_failed_resamples_are_counted_and_announced(simulate):
    result = tl.omega(simulate([0.85, 0.4, 0.4], n=40, seed=1), bootstrap=200)
    assert 10 < result.failed == np.isnan(result.draws).sum() < 200
    assert "resamples failed" in repr(result).splitlines()[0]


def test_reversed_items_are_found_and_named(simulate):
    answers = simulate([-0.7, 0.7, 0.6, -0.6, 0.5])
    found = tl.omega(answers)
    assert found.reversed == tl.alpha(answers).reversed == ["x1", "x4"]
    assert "Reversed: x1, x4" in repr(found) and (found.loadings > 0).all()
    keys = pd.Series({"x5": 1, "x4": -1, "x3": 1, "x2": 1, "x1": -1, "other": 1})
    assert tl.omega(answers, keys).value == found.value
    by_hand = tl.omega(answers.assign(x1=6 - answers.x1, x4=6 - answers.x4))
    assert (by_hand.value, by_hand.reversed) == (pytest.approx(found.value), [])


def test_given_keys_are_obeyed_and_doubted(simulate):
    answers = simulate([-0.7, 0.7, 0.6, 0.6, 0.5])
    wrong = tl.omega(answers, [1] * 5)
    assert wrong.value < tl.omega(answers).value - 0.2
    assert wrong.reversed == [] and "x1" in wrong.problems[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ([1, 1], "2 keys for 3 items"),
        ({"x1": 1, "x2": 1}, "'x3' has no key"),
        ([1, 0, 1], "'x2' is 0"),
    ],
)
def test_bad_keys_are_refused(keys, message, simulate):
    with pytest.raises(tl.InputError, match=message):
        tl.omega(simulate([0.7] * 3), keys)


def test_a_scale_without_a_proper_solution_has_no_omega(bfi):
    result = tl.omega(bfi[["A2", "O4", "N4"]], bootstrap=10)
    assert np.isnan(result.value) and repr(result).startswith("WARNING")


def test_a_difference_pairs_the_resamples(simulate):
    answers = simulate([0.8] * 4 + [0.5] * 4, n=300)
    answers.iloc[0, 0] = answers.iloc[1, 7] = np.nan
    strong, weak = answers.iloc[:, :4], answers.iloc[:, 4:]
    result = tl.omega_difference(strong, weak, bootstrap=200)
    assert result.n == 298 and result.pvalue == pytest.approx(2 / (201 - result.failed))
    assert result.value == tl.omega(strong[2:]).value - tl.omega(weak[2:]).value
    assert 0 < result.interval[0] < result.value < result.interval[1]
    # Only shared resamples make a scale's difference from itself vanish in every one.
    same = tl.omega_difference(strong, strong.iloc[:, ::-1], bootstrap=50)
    assert same.interval == pytest.approx((0, 0), abs=1e-6)
    with pytest.raises(tl.InputError, match="different rows"):
        tl.omega_difference(strong, weak[::-1])


def test_alpha_and_item_statistics_match_psych(more_reference, bfi):
    expected, scale = more_reference["agreeableness"], bfi.filter(like="A")
    assert tl.alpha(scale).interval == pytest.approx(expected["interval"], abs=1e-6)
    table = tl.item_analysis(scale)
    for name in ("item_rest", "alpha_if_dropped"):
        np.testing.assert_allclose(table[name], expected[name], atol=1e-6)
    assert list(table.key) == [-1, 1, 1, 1, 1]
    assert table.ceiling.A1 == table.share_6.A1 == (scale.A1.dropna() == 6).mean()
    assert (
        pytest.approx(tl.omega(scale.dropna().drop(columns="A3")).value)
        == table.omega_if_dropped.A3
    )


def test_kappa_matches_psych_and_scikit_learn(more_reference, bfi):
    found = tl.kappa(bfi.N1, bfi.N2[::-1])
    low, value, high = more_reference["kappa_N1_N2"]
    assert (found.value, *found.interval) == pytest.approx((value, low, high), abs=1e-6)
    first, second = list("yynnymn"), list("ynnnyyn")
    assert tl.kappa(first, second).value == pytest.approx(cohen_kappa_score(first, second))


def test_kappa_is_undefined_when_nothing_varies():
    assert np.isnan(tl.kappa([True] * 5, [True] * 5).value)


def test_omega_stays_below_one_and_misfit_is_said_first(bfi):
    answers = bfi.filter(regex="N|C|O")
    found = tl.omega(answers)
    assert found.value < 1 and found.problems[0].startswith("One factor does not fit")
    model = "F =~ " + " + ".join(answers)
    assert found.srmr == pytest.approx(tl.cfa(model, answers).fit["srmr"])


def test_chance_in_a_small_sample_is_not_called_misfit(simulate):
    found = [tl.omega(simulate([0.6] * 6, n=40, seed=seed), [1] * 6) for seed in range(10)]
    assert max(each.srmr for each in found) > 0.08
    assert not any("does not fit" in problem for each in found for problem in each.problems)


def test_every_result_says_who_was_left_out(simulate):
    answers = simulate([0.7] * 4, n=100)
    answers.iloc[:10, 1] = answers.iloc[10:13] = np.nan
    said = (
        "13 of 100 people were left out: 10 skipped at least one item (most often x2, by 10) and "
        "3 answered none of the items."
    )
    table = tl.item_analysis(answers)
    assert (
        said == tl.alpha(answers).notes[0] == tl.omega(answers).notes[0] == table.attrs["notes"][0]
    )
    assert set(table.n_complete) == {87}
    for result in tl.efa(answers, 1), tl.parallel_analysis(answers, draws=5), tl.irt(answers):
        assert "3 of 100 people were left out" in repr(result)


def test_skew_and_kurtosis_match_psych(bfi, scales_reference):
    table = tl.item_analysis(bfi.filter(like="N"))
    for name in ("skew", "kurtosis"):
        np.testing.assert_allclose(table[name], scales_reference[name], atol=1e-5)


def test_sliders_have_the_reliability_that_their_loadings_imply(simulate):
    sliders = simulate([0.7, 0.7, -0.7, 0.7], n=5000, cuts=np.linspace(-4, 4, 100))
    truth = 2.8**2 / (2.8**2 + 4 * 0.51)
    found = tl.omega(sliders, bootstrap=5)
    assert (tl.alpha(sliders).value, found.value) == pytest.approx((truth, truth), abs=0.015)
    assert found.reversed == ["x3"] and found.interval == pytest.approx((truth, truth), abs=0.03)
    np.testing.assert_allclose(tl.efa(sliders, 1).loadings.F1, [0.7, 0.7, -0.7, 0.7], atol=0.03)
    assert tl.parallel_analysis(sliders, draws=5).n_factors == 1
    assert tl.item_analysis(sliders).item_rest.min() > 0.55


@pytest.mark.parametrize("coefficient", [tl.alpha, tl.omega, tl.item_analysis])
def test_an_age_among_ratings_is_not_taken_for_a_slider(coefficient, keyed_bfi):
    with pytest.raises(tl.InputError, match="'age' looks continuous"):
        coefficient(keyed_bfi[["N1", "N2", "N3", "age"]])


def test_a_total_among_the_items_and_sparse_categories_are_named(simulate):
    answers = simulate([0.7] * 5, n=200, cuts=[0])
    with_total = answers.assign(total=answers.sum(axis=1))
    for result in tl.efa(with_total, 1, correlation="pearson"), tl.alpha(with_total):
        assert result.problems[0].startswith("total follows from")
    answers.loc[0, "x2"] = 3
    assert "x2 has a single 3" in tl.efa(answers, 1).notes[0]
