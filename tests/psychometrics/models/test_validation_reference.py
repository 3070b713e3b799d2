"""Every value that lavaan and semTools gave for groups, regressions, MLR and ESEM."""

import numpy as np
import pandas as pd
import pytest

import traitlab as tl


def assert_matches(found, expected):
    assert (found.problems, found.n) == ((), expected["n"])
    theirs = pd.DataFrame(expected["table"]).T
    ours = found.table[theirs.columns]
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=2e-6, atol=1e-5)
    means = found.means[["factor", "group", "est", "se"]].astype({"group": str})
    pd.testing.assert_frame_equal(means, pd.DataFrame(expected["means"]), rtol=0, atol=5e-6)


def test_invariance_by_gender(validation, keyed_bfi):
    expected = validation["invariance"]["bfi_gender"]
    assert_matches(tl.invariance(expected["model"], keyed_bfi, keyed_bfi.gender), expected)


def test_invariance_by_country(validation, shared):
    big5 = pd.read_csv(shared("data/public/BIG5/data.csv"), sep="\t").replace(0, np.nan)
    some = big5[big5.country.isin(["GB", "IN", "US"])].groupby("country").head(1000)
    expected = validation["invariance"]["countries"]
    assert_matches(tl.invariance(expected["model"], some, some.country), expected)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("robust_indices", {}),
        ("latent_regression", {}),
        ("with_age", {"continuous": ["age"]}),
        ("continuous", {"estimator": "MLR", "missing": "fiml"}),
    ],
)
def test_models_match_lavaan(case, options, validation, keyed_bfi):
    expected = validation[case]
    fit = tl.cfa(expected["model"], keyed_bfi.assign(age=keyed_bfi.age / 10), **options)
    assert (fit.problems, fit.n) == ((), expected["n"])
    theirs = pd.Series(expected["fit"]).replace("NA", np.nan).astype(float)
    pd.testing.assert_series_equal(fit.fit[theirs.index], theirs, rtol=5e-6, atol=1e-6)
    free = fit.estimates.loc[fit.estimates.se > 0, ["lhs", "op", "rhs", "est", "se"]]
    theirs = pd.DataFrame(expected["estimates"])
    pd.testing.assert_frame_equal(free.reset_index(drop=True), theirs, rtol=0, atol=2e-5)


def test_esem_matches_lavaan(validation, keyed_bfi):
    expected, fit = validation["esem"], tl.esem(keyed_bfi.filter(regex=r"^[ACN]\d"), 3)
    assert (fit.problems, fit.n) == ((), expected["n"])
    assert fit.fit[list(expected["fit"])].to_dict() == pytest.approx(expected["fit"], rel=1e-5)
    np.testing.assert_allclose(fit.loadings, expected["loadings"], atol=5e-5)
    np.testing.assert_allclose(fit.factor_correlations, expected["factor_correlations"], atol=5e-5)
