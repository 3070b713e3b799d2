"""MLR, missing answers, and continuous variables beside ordinal items."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import traitlab as tl
from traitlab.psychometrics.models.groups import in_groups
from traitlab.psychometrics.models.implied import jacobian, sparse_jacobian, structure
from traitlab.psychometrics.models.likelihood import NormalSample
from traitlab.psychometrics.models.model import build_model, with_locations
from traitlab.psychometrics.models.syntax import parse

FIVE = "F =~ x1 + x2 + x3 + x4 + x5"


@pytest.fixture(scope="module")
def sliders():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(4000, 1)) * 0.7 + rng.normal(0, 0.51**0.5, (4000, 5))
    return pd.DataFrame(50 + 12 * latent, columns=[f"x{i + 1}" for i in range(5)]).round()


def test_fiml_undoes_the_bias_of_selective_gaps(sliders):
    gappy = sliders.assign(x2=sliders.x2.mask(sliders.x1 > 50), x3=sliders.x3.mask(sliders.x4 > 55))
    listwise, fiml = (tl.cfa(FIVE, gappy, rule, estimator="MLR") for rule in ("listwise", "fiml"))
    np.testing.assert_allclose(fiml.loadings, 0.7, atol=0.03)
    np.testing.assert_allclose(fiml.means, 50, atol=0.6)
    assert listwise.loadings.F.min() < 0.6 and "left out" in listwise.notes[0]
    assert (fiml.n, fiml.notes) == (4000, ())


@pytest.mark.parametrize("options", [{"estimator": "MLR"}, {"continuous": ["x1", "x2"]}])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_units_do_not_matter(options, unit, sliders):
    answers = sliders[:400].assign(**{x: (sliders[x] // 10).clip(3, 6) for x in ("x3", "x4", "x5")})
    model = "F =~ x2 + x3 + x4 + x5; F ~ x1"
    plain, other = (tl.cfa(model, answers.assign(x1=answers.x1 * u), **options) for u in (1, unit))
    pd.testing.assert_frame_equal(
        other.estimates[["z", "std.all"]], plain.estimates[["z", "std.all"]], atol=1e-3
    )
    assert other.fit["chisq.scaled"] == pytest.approx(plain.fit["chisq.scaled"], rel=1e-4)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_likelihood_and_its_derivatives_are_scipys(seed):
    rng = np.random.default_rng(seed)
    answers = rng.normal(size=(40, 3)) @ (np.eye(3) + 0.3)
    answers[:, 1:][rng.random((40, 2)) < 0.3] = np.nan
    sample, point = NormalSample(answers, True), np.array([0.3, -0.2, 0.1, 1, 1.5, 2, 0.1, 0, -0.4])
    covariances = np.array([[1, 0.3, -0.2], [0.3, 1.5, 0.1], [-0.2, 0.1, 2]])
    expected = sum(
        multivariate_normal.logpdf(row[has], point[6:][has], covariances[np.ix_(has, has)])
        for row, has in zip(answers, ~np.isnan(answers), strict=True)
    )
    deviance, pull = sample.deviance(point)
    assert deviance == pytest.approx(-2 * expected)
    np.testing.assert_allclose(sample.scores(point).sum(axis=0), pull, atol=1e-9)
    moved = [
        [sample.deviance(point + sign * step) for step in 1e-6 * np.eye(9)] for sign in (1, -1)
    ]
    pairs = list(zip(*moved, strict=True))
    np.testing.assert_allclose([(b[0] - a[0]) / 4e-6 for a, b in pairs], pull, atol=1e-5)
    np.testing.assert_allclose(
        [(b[1] - a[1]) / 2e-6 for a, b in pairs], sample.curvature(point), atol=1e-4
    )


@pytest.mark.parametrize("locations", [True, False])
def test_slopes_are_the_derivatives_of_the_statistics(locations):
    syntax = "F =~ a + b + c; G =~ c + d + e; G ~ F + z; F ~~ z; a ~~ d"
    model = build_model(parse(syntax, "abcdez"), "abcdez", continuous="ez")
    if locations:
        model = in_groups(with_locations(model, [3, 2, 1, 2, 1, 1]), 2, "loadings")
    values = np.random.default_rng(0).uniform(0.3, 1, len(model.terms))
    steps = 1e-6 * np.eye(len(values))
    change = (
        structure(model, values + steps).statistics - structure(model, values - steps).statistics
    )
    np.testing.assert_allclose(
        jacobian(model, structure(model, values)), change.T / 2e-6, atol=1e-7
    )
    if not locations:
        thin = sparse_jacobian(model, structure(model, values))
        np.testing.assert_allclose(thin.toarray(), change.T / 2e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "looks continuous.*estimator='MLR'"),
        ({"estimator": "ULSMV"}, "'ULSMV' is not supported"),
        ({"missing": "fiml"}, "not supported with WLSMV"),
        ({"missing": "pairwise", "estimator": "MLR"}, "not supported with MLR"),
        ({"continuous": ["X1"]}, "Did you mean 'x1'"),
        ({"equal": "loadings"}, "equal needs a group"),
        ({"equal": "residuals", "group": "x1"}, "strict invariance"),
    ],
)
def test_options_that_are_not_offered_are_refused_by_name(options, message, sliders):
    with pytest.raises(tl.InputError, match=message):
        tl.cfa(FIVE, sliders, **options)


def test_a_total_among_the_items_is_named(sliders):
    answers = sliders[:300].assign(x5=sliders.x1 + sliders.x2 + sliders.x3)
    with pytest.raises(tl.InputError, match="x5 follows from the other columns"):
        tl.cfa(FIVE, answers, estimator="MLR")
    assert tl.cfa(FIVE, answers, continuous=list(answers)).problems[0].startswith("x5 follows")
