"""Every value that lavaan, semTools and psych gave for real answers."""

import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.psychometrics.exploratory.congruence import match_factors
from traitlab.psychometrics.reliability.alpha import alpha


@pytest.fixture
def answers_of(bfi, shared):
    def big5():
        return pd.read_csv(shared("data/public/BIG5/data.csv"), sep="\t").replace(0, np.nan)

    def machine():
        return pd.read_csv(shared("data/machine_items/responses.csv")).query("author_keeps == 1")

    return {
        "small_sample": lambda: bfi[:220],
        "reversed_first_item": lambda: bfi[:220],
        "five_factors": lambda: bfi,
        "five_factors_pairwise": lambda: bfi,
        "binary": lambda: (bfi[:300] > 3).astype(float).mask(bfi[:300].isna()),
        "correlated_residuals": big5,
        "sparse_tables": machine,
    }


@pytest.mark.parametrize(
    "case",
    [
        "small_sample",
        "reversed_first_item",
        "five_factors",
        "five_factors_pairwise",
        "binary",
        "correlated_residuals",
        "sparse_tables",
    ],
)
def test_cfa_matches_lavaan(case, reference, answers_of):
    expected = reference["cfa"][case]
    fit = tl.cfa(expected["model"], answers_of[case](), expected["missing"])
    assert (fit.converged, fit.problems, fit.n) == (True, (), expected["n"])
    for name, value in expected["fit"].items():
        assert fit.fit[name] == pytest.approx(value, rel=1e-5, abs=1e-5), name

    free = fit.estimates.loc[fit.estimates.se > 0, ["lhs", "op", "rhs", "est", "se"]]
    theirs = pd.DataFrame(expected["estimates"])
    pd.testing.assert_frame_equal(free.reset_index(drop=True), theirs, rtol=0, atol=2e-5)
    theirs = pd.DataFrame(expected["modification_indices"])
    pd.testing.assert_frame_equal(fit.modification_indices[:3], theirs, rtol=1e-4)


@pytest.mark.parametrize(("scale", "prefix"), [("neuroticism", "N"), ("agreeableness", "A")])
def test_reliabilities_match_semtools_and_psych(scale, prefix, reference, bfi):
    expected, answers = reference["omega"][scale], bfi.filter(like=prefix).dropna()
    result = tl.omega(answers)
    assert result.reversed == (["A1"] if prefix == "A" else [])
    assert result.value == pytest.approx(expected["green_yang_model"], abs=1e-5)
    by_sample = tl.omega(answers, variance="sample").value
    assert by_sample == pytest.approx(expected["green_yang_sample"], abs=1e-5)
    assert alpha(answers).value == pytest.approx(expected["alpha"], abs=1e-7)

    # The two variants that traitlab does not report follow from its loadings and thresholds.
    keyed = answers * np.where(answers.columns.isin(result.reversed), -1, 1)
    loadings, observed = result.loadings.to_numpy(), tl.polychoric(keyed).to_numpy()
    true = loadings.sum() ** 2
    assert true / observed.sum() == pytest.approx(expected["latent_sample"], abs=1e-5)
    implied = true + (1 - loadings**2).sum()
    assert true / implied == pytest.approx(expected["latent_model"], abs=1e-5)


def test_polychorics_match_lavaan(reference, bfi):
    expected, found = reference["polychoric"], tl.polychoric(bfi.dropna())
    assert list(found.index) == list(found.columns) == expected["items"]
    np.testing.assert_allclose(found, expected["correlations"], atol=1e-6)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("minres_oblimin_polychoric", ()),
        ("principal_axis_varimax_pearson", ("principal", "varimax", "pearson")),
    ],
)
def test_efa_matches_psych(case, options, reference, bfi):
    expected, found = reference["efa"][case], tl.efa(bfi.dropna(), 5, *options)
    theirs = pd.DataFrame(expected["loadings"], bfi.columns)
    match = match_factors(theirs, found.loadings)
    order, signs = list(match.partner), match.sign.to_numpy()
    np.testing.assert_allclose(found.loadings[order] * signs, theirs, atol=1e-3)
    np.testing.assert_allclose(found.communality, expected["communality"], atol=1e-5)
    correlations = found.factor_correlations.loc[order, order] * np.outer(signs, signs)
    np.testing.assert_allclose(correlations, expected["factor_correlations"], atol=1e-4)
