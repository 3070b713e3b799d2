import numpy as np
import pandas as pd
import pytest

import traitlab as tl

SIMPLE = np.kron(np.eye(2), [[0.8], [0.7], [0.6], [0.7]])
TARGET = {"late": ["x5", "x6", "x7", "x8"], "early": ["x1", "x2", "x3", "x4"]}


def test_a_target_names_and_orders_the_factors(simulate):
    answers = simulate(SIMPLE, n=3000)
    fit = tl.esem(answers, 2, "target", target=TARGET)
    np.testing.assert_allclose(fit.loadings[["early", "late"]], SIMPLE, atol=0.05)
    table = pd.DataFrame(np.where(SIMPLE[:, ::-1], np.nan, 0), answers.columns, list(TARGET))
    pd.testing.assert_frame_equal(tl.esem(answers, 2, "target", target=table).errors, fit.errors)
    pd.testing.assert_series_equal(fit.fit, tl.esem(answers, 2).fit)


def test_a_bifactor_rotation_finds_the_general_factor(simulate):
    general = np.tile([0.7, 0.5, 0.6, 0.4], 3)[:, None]
    truth = np.hstack([general, np.kron(np.eye(3), [[0.3], [0.6], [0.45], [0.55]])])
    fit = tl.esem(simulate(truth, n=20_000), 4, "bifactor")
    np.testing.assert_allclose(fit.loadings, truth, atol=0.06)
    np.testing.assert_allclose(fit.factor_correlations, np.eye(4), atol=1e-10)


@pytest.mark.parametrize("estimator", ["WLSMV", "MLR"])
def test_one_factor_is_the_confirmatory_model(estimator, bfi):
    answers = bfi.filter(like="N")[:400]
    fit = tl.esem(answers, 1, estimator=estimator)
    same = tl.cfa("F1 =~ N1 + N2 + N3 + N4 + N5", answers, estimator=estimator)
    pd.testing.assert_frame_equal(fit.estimates, same.estimates, atol=1e-4)
    assert "Standardised loadings (geomin)" in repr(fit) and "left out" in repr(fit)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["WLSMV", "MLR"])
def test_standard_errors_are_the_spread_over_samples(estimator, simulate):
    samples = (simulate(SIMPLE, n=800, seed=seed) for seed in range(200))
    fits = [tl.esem(each, 2, "target", target=TARGET, estimator=estimator) for each in samples]
    spread = np.std([fit.loadings for fit in fits], axis=0)
    np.testing.assert_allclose(np.mean([fit.errors for fit in fits], axis=0), spread, rtol=0.17)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_factors": 5}, "can identify at most 4"),
        ({"rotation": "varimax"}, "'varimax' is not offered"),
        ({"rotation": "target"}, "go together"),
        ({"rotation": "bifactor"}, "at least 3 factors"),
        ({"rotation": "target", "target": {"a": ["x1"], "b": ["y"]}}, "names 'y'"),
        ({"rotation": "target", "target": TARGET, "n_factors": 3}, "needs 3 factors"),
    ],
)
def test_what_cannot_be_rotated_is_refused(options, message, simulate):
    with pytest.raises(tl.InputError, match=message):
        tl.esem(simulate(SIMPLE), **{"n_factors": 2} | options)
