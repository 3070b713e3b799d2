import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.core import archive
from traitlab.psychometrics.models import sample, traces
from traitlab.psychometrics.models.difference import compare_models

ONE_FACTOR = "F =~ x1 + x2 + x3 + x4"


@pytest.fixture(scope="module")
def mixed(bfi):
    some = bfi[:500]
    return some.assign(N2=(some.N2 + 1) // 2, A3=(some.A3 > 4).astype(float).mask(some.A3.isna()))


def by_parameter(estimates):
    ends = np.sort(estimates[["lhs", "rhs"]].to_numpy(), axis=1)
    return estimates.set_axis(ends[:, 0] + estimates.op + ends[:, 1])[["est", "se", "std.all"]]


@pytest.mark.parametrize(
    "case",
    [
        "labels_and_fixed_values",
        "fixed_covariance",
        "shared_covariance",
        "marker",
        "just_identified",
        "two_indicators",
        "cross_loading",
        "second_order",
        "bifactor",
        "heywood",
    ],
)
def test_models_of_every_kind_match_lavaan(case, more_reference, mixed):
    expected = more_reference["cfa"][case]
    # lavaan's `std.lv = TRUE` fixes a factor's variance even beside a fixed loading.
    variance = "\nA ~~ 1*A" if case == "labels_and_fixed_values" else ""
    fit = tl.cfa(expected["model"] + variance, mixed, "pairwise")
    assert (not fit.problems) == expected["proper"]
    assert fit.fit[list(expected["fit"])].to_dict() == pytest.approx(expected["fit"], abs=1e-4)
    ours = by_parameter(fit.estimates[fit.estimates.op != "|"])
    theirs = by_parameter(pd.DataFrame(expected["estimates"]))
    pd.testing.assert_frame_equal(ours, theirs, check_like=True, check_names=False, atol=2e-4)


def test_the_difference_test_matches_lavaan_in_any_order(more_reference, mixed):
    expected = more_reference["difference"]
    shuffled = "N =~ a*N5 + N3 + a*N4 + N2 + N1"
    for models in [(expected["full"], expected["restricted"]), (shuffled, expected["full"])]:
        found = compare_models(*models, mixed, "pairwise")
        assert list(found) == pytest.approx(expected["test"], rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("N =~ N1 + N2 + N3 + N4", "in only one model"),
        ("N =~ N1 + N2 + N3 + N4 + N5; N3 ~~ N4", "same degrees of freedom"),
        ("N =~ N1 + N2 + N3 + N4 + N5; N3 ~~ N4 + N5", "cannot reproduce"),
        ("N =~ N1 + N2 + N3; M =~ N4 + N5; N ~~ 0*M", "second model cannot be compared"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(other, message, bfi):
    with pytest.raises(tl.InputError, match=message):
        compare_models("N =~ N1 + N2 + N3 + N4 + N5; N1 ~~ N2", other, bfi)


def test_fitted_and_bifactor_models_are_compared(bfi):
    two = "A =~ A1 + A2 + A3 + A4 + A5; C =~ C1 + C2 + C3 + C4 + C5"
    bifactor, some = f"{two}; G =~ {' + '.join(bfi.loc[:, 'A1':'C5'])}", bfi
    fits = tl.cfa(two, some), tl.cfa(bifactor, some, orthogonal=True)
    found = compare_models(*fits)
    assert found["df.diff"] == 9 and "left out" in found.name
    pd.testing.assert_series_equal(found, compare_models(two, bifactor, some, orthogonal=True))
    with pytest.raises(tl.InputError, match="differ in `answers`"):
        compare_models(fits[1], tl.cfa(two, bfi[:600]))
    with pytest.raises(tl.InputError, match="differ in `estimator`"):
        compare_models(fits[1], tl.cfa(two, some, estimator="MLR"))


def test_a_fixed_loading_frees_only_its_own_factors_variance(bfi):
    plain, marked = (
        tl.cfa(f"N =~ {m}N1 + N2 + N3 + N4; C =~ C1 + C2 + C3", bfi) for m in ("", "1*")
    )
    pd.testing.assert_series_equal(marked.fit, plain.fit)
    variances = marked.estimates.query("op == '~~' and lhs == rhs").set_index("lhs").est
    assert variances[["N", "C"]].tolist() == pytest.approx([plain.loadings.N.N1**2, 1])


def test_orthogonal_fixes_the_covariances(bfi):
    model = "A =~ A1 + A2 + A3; C =~ C1 + C2 + C3"
    written = tl.cfa(model + "; A ~~ 0*C", bfi)
    pd.testing.assert_series_equal(tl.cfa(model, bfi, orthogonal=True).fit, written.fit)


def test_names_are_kept_and_other_columns_are_not_read(simulate):
    answers = simulate([0.8, 0.7, -0.6, 0.5])
    names = ["Q 1", "2back", "Q2_-1", 31]
    renamed = answers.set_axis(names, axis=1).assign(comment="text", age=999.5, F=np.nan)
    fit = tl.cfa("F =~ Q 1 + 2back + Q2_-1 + 31", renamed)
    assert list(fit.loadings.index) == list(fit.residuals.columns) == names
    assert list(fit.estimates.rhs[:4]) == list(map(str, names))
    np.testing.assert_array_equal(fit.estimates.est, tl.cfa(ONE_FACTOR, answers).estimates.est)


def test_residuals_are_observed_less_implied(bfi):
    fit = tl.cfa("A =~ A1 + A2 + A3; C =~ C1 + C2 + C3", bfi, "pairwise")
    implied = fit.loadings @ fit.factor_correlations @ fit.loadings.T
    expected = (tl.polychoric(bfi[fit.loadings.index]) - implied) * (1 - np.eye(6))
    np.testing.assert_allclose(fit.residuals, expected, atol=1e-12)


@pytest.mark.parametrize("n", [60, 700])
def test_tiles_and_single_precision_give_the_same_fit(n, simulate, monkeypatch):
    answers = simulate([0.6] * 16, n=n)
    model = "F =~ " + " + ".join(answers)
    whole = tl.cfa(model, answers)
    for name, value in {"_LARGEST_ROOT": 0, "_BLOCK": 3000, "_LARGE": 0}.items():
        monkeypatch.setattr(sample, name, value)
    monkeypatch.setattr(traces, "_TILE", 20)
    tiled = tl.cfa(model, answers)
    exact = ~whole.fit.index.str.endswith("robust")
    np.testing.assert_allclose(tiled.fit[exact], whole.fit[exact], rtol=1e-4, atol=1e-5)
    assert tiled.fit["cfi.robust"] == pytest.approx(whole.fit["cfi.robust"], abs=0.02)
    np.testing.assert_allclose(tiled.estimates.se, whole.estimates.se, rtol=1e-5)


def test_estimated_traces_are_close_to_the_exact_ones(bfi, monkeypatch):
    model = "; ".join(f"{trait} =~ {' + '.join(bfi.filter(like=trait))}" for trait in "ACENO")
    exact = tl.cfa(model, bfi, "pairwise").fit
    monkeypatch.setattr(sample, "_LARGEST_ROOT", 0)
    monkeypatch.setattr(traces, "_MOST_EXACT", 0)
    names = ["chisq.scaled", "baseline.chisq.scaled"]
    assert 0 < (tl.cfa(model, bfi, "pairwise").fit / exact - 1)[names].abs().max() < 0.002


@pytest.mark.parametrize(
    ("model", "first_words"),
    [
        ("F =~ N1 + N2", "not identified"),
        (
            "F =~ N1 + N2; G =~ A2 + A3 + A4 + A5; F ~~ 0*G",
            "not identified: many values of 'F =~ N1'",
        ),
        ("F =~ A2 + O4 + N4", "did not converge"),
    ],
)
def test_a_fit_without_a_solution_says_so_and_has_no_numbers(model, first_words, bfi):
    fit = tl.cfa(model, bfi)
    assert not fit.converged
    assert first_words in repr(fit).splitlines()[0]
    assert fit.estimates.est.isna().all() and fit.fit.drop(["npar", "df"]).isna().all()
    assert fit.loadings.isna().all(axis=None) and fit.modification_indices.empty


@pytest.mark.parametrize(
    ("model", "first_words"),
    [
        ("F =~ 1.1*N1 + N2 + N3 + N4; F ~~ 1*F", "negative residual variance"),
        ("F =~ N1 + N3 + N5; G =~ N2 + N4", "improper: the covariance matrix of F, G"),
    ],
)
def test_an_improper_fit_says_so_first_and_on_its_tables(model, first_words, bfi):
    fit = tl.cfa(model, bfi)
    assert first_words in repr(fit).splitlines()[0]
    assert "Report the" not in repr(fit)
    assert all("UNSOUND" in repr(table) for table in (fit.fit, fit.estimates, fit.loadings))


def test_a_sound_fit_prints_in_lavaans_order(bfi):
    text = repr(tl.cfa("N =~ N1 + N2 + N3 + N4 + N5; N1 ~~ N2", bfi))
    order = ["converged", "Estimator", "2,694 used of 2,800", "User Model", "Baseline", "CFI"]
    order += ["Report the Scaled", "Latent Variables", "Covariances", "Thresholds", "Variances"]
    assert sorted(order, key=text.index) == order
    assert "WARNING" not in text and "UNSOUND" not in text


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a.assign(x2=a.x2.replace(5, 999)), "'x2' has the stray code 999"),
        (lambda a: a.assign(x4=a.x1), "'x4' is a copy of 'x1'"),
        (lambda a: a.assign(x1=a.x1.where(a.x3 == 2)), "'x3' is constant once"),
        (lambda a: a[:8], "Too few rows: 8"),
        (lambda a: pd.concat([a, a.x2], axis=1), "Two columns are named 'x2'"),
    ],
)
def test_bad_answers_are_refused(spoil, message, simulate):
    with pytest.raises(tl.InputError, match=message):
        tl.cfa(ONE_FACTOR, spoil(simulate([0.7] * 4)))


def test_results_survive_the_archive(bfi, tmp_path):
    scale = bfi.filter(like="A")[:300]
    results = [
        tl.cfa("F =~ A1 + A2 + A3 + A4", scale),
        tl.cfa("F =~ A1 + A2", scale),
        tl.efa(scale, 1),
        tl.omega(scale, bootstrap=20),
        tl.omega_difference(scale, bfi.filter(like="N")[:300], bootstrap=20),
        tl.parallel_analysis(scale),
        tl.alpha(scale),
        tl.item_analysis(scale),
        tl.kappa(scale.A2, scale.A3),
    ]
    archive.save(results, tmp_path / "results.zip")
    assert repr(archive.load(tmp_path / "results.zip")) == repr(results)
