import numpy as np
import pandas as pd
import pytest
from factor_analyzer import Rotator
from sklearn.decomposition import FactorAnalysis

import traitlab as tl
from traitlab.psychometrics.correlations.matrices import correlate, smooth
from traitlab.psychometrics.exploratory.congruence import tucker
from traitlab.psychometrics.exploratory.rotation import OBLIQUE, ORTHOGONAL, rotate


@pytest.mark.parametrize(("ours", "theirs"), [("minres", "minres"), ("pca", "principal")])
def test_extractions_match_factor_analyzer(ours, theirs, bfi, factor_analyzer):
    complete = bfi.dropna()
    expected = factor_analyzer(3, None, theirs, svd_method="lapack").fit(complete).loadings_[:, :3]
    found = tl.efa(complete, 3, ours, None, "pearson").loadings
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_maximum_likelihood_matches_scikit_learn(bfi):
    complete = bfi.dropna()
    peer = FactorAnalysis(4, tol=1e-9, max_iter=10_000, svd_method="lapack")
    peer.fit((complete - complete.mean()) / complete.std(ddof=0))
    found = tl.efa(complete, 4, "ml", None, "pearson")
    np.testing.assert_allclose(1 - found.communality, peer.noise_variance_, atol=1e-4)
    assert found.problems == ()


def test_maximum_likelihood_meets_its_normal_equations(bfi):
    found, observed = tl.efa(bfi, 5, "ml", None, "pearson"), bfi.corr().to_numpy()
    loadings = found.loadings.to_numpy()
    implied = loadings @ loadings.T + np.diag(1 - found.communality)
    np.testing.assert_allclose(observed @ np.linalg.solve(implied, loadings), loadings, atol=1e-3)


@pytest.mark.parametrize("rotation", [*OBLIQUE, *ORTHOGONAL])
def test_a_rotation_keeps_the_fit_and_follows_the_order_and_sign(rotation, bfi):
    plain, found = tl.efa(bfi, 5, rotation=None), tl.efa(bfi, 5, rotation=rotation)
    # This fails if the factor correlations are not reordered along with the loadings.
    common = found.loadings @ found.factor_correlations @ found.loadings.T
    np.testing.assert_allclose(common, plain.loadings @ plain.loadings.T, atol=1e-9)
    np.testing.assert_allclose(found.communality, np.diag(common))
    np.testing.assert_allclose(np.diag(found.factor_correlations), 1)
    assert found.variance.is_monotonic_decreasing and (found.loadings.sum() > 0).all()
    assert found.problems == ()


def test_several_starts_escape_a_stationary_point():
    simple = np.kron(np.eye(2), np.full((4, 1), 0.7))
    halfway = simple @ np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    assert np.abs(Rotator("oblimin").fit_transform(halfway)).min() > 0.4
    found = rotate(halfway, "oblimin")
    np.testing.assert_allclose(np.sort(found.loadings), np.sort(simple), atol=1e-4)
    np.testing.assert_allclose(halfway @ found.matrix, found.loadings)


def test_missing_answers_are_not_imputed(simulate):
    answers = simulate([0.8] * 6, n=3000)
    gaps = answers.mask(np.random.default_rng(0).random(answers.shape) < 0.4)
    whole, partial = (tl.efa(a, 1, correlation="pearson").loadings for a in (answers, gaps))
    np.testing.assert_allclose(partial, whole, atol=0.04)


def test_smoothing_is_reported_with_its_size(bfi):
    few = (bfi.dropna()[:60] > 3).astype(float)
    raw = correlate(few).to_numpy()
    smoothed, _ = smooth(raw)
    assert np.linalg.eigvalsh(raw)[0] < 0 < np.linalg.eigvalsh(smoothed)[0]
    found = tl.efa(few, 2)
    assert found.smoothing == np.abs(smoothed - raw).max()
    assert f"{found.smoothing:.2g}" in found.problems[-1] and repr(found).startswith("WARNING")


def test_a_heywood_case_is_announced(bfi):
    assert "Heywood" in tl.efa(bfi[["A2", "O4", "N4"]], 1).problems[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_factors": 0}, "n_factors is 0"),
        ({"n_factors": 3}, "at most 2"),
        ({"n_factors": 2, "method": "wls"}, "'wls'"),
        ({"n_factors": 2, "rotation": "twist"}, "'twist'"),
        ({"n_factors": 2, "correlation": "kendall"}, "'kendall'"),
    ],
)
def test_bad_options_are_refused(options, message, simulate):
    with pytest.raises(tl.InputError, match=message):
        tl.efa(simulate([0.7] * 5), **options)


@pytest.mark.parametrize("correlation", ["polychoric", "pearson"])
@pytest.mark.parametrize("n_factors", [1, 3])
def test_parallel_analysis_finds_the_true_count(n_factors, correlation, simulate):
    answers = simulate(np.kron(np.eye(n_factors), np.full((5, 1), 0.6)))
    answers.iloc[::9, 0] = np.nan
    before = answers.copy()
    assert tl.parallel_analysis(answers, correlation).n_factors == n_factors
    pd.testing.assert_frame_equal(answers, before)


def test_parallel_analysis_finds_nothing_in_noise(simulate):
    counts = [
        tl.parallel_analysis(
            simulate([0] * 5, 100, seed=seed), "pearson", draws=20, seed=seed + 100
        ).n_factors
        for seed in range(100)
    ]
    assert counts.count(0) >= 90


def test_factors_are_matched_whatever_their_order_and_sign():
    reference = pd.DataFrame({"a": [3.0, 4, 0], "b": [0, 0, 1]})
    other = pd.DataFrame({"x": [0, 0, -2.0], "y": [4, 3, 0], "z": [0, 0, 0]})[::-1]
    np.testing.assert_allclose(tucker(reference, other), [[0, 0.96, 0], [-1, 0, 0]])
    match = tl.match_factors(reference, other)
    assert (list(match.partner), list(match.sign)) == (["y", "x"], [1, -1])
    with pytest.raises(tl.InputError, match="only one solution"):
        tl.match_factors(reference, other[1:])
