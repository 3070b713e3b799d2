import numpy as np
import pandas as pd
import pytest

import traitlab as tl


@pytest.fixture(scope="module")
def three(validation):
    return validation["reliability"]["model"]


def test_scores_of_ordered_items_match_lavaan(three, keyed_bfi, scales_reference):
    found = tl.factor_scores(tl.cfa(three, keyed_bfi), keyed_bfi[:8])
    np.testing.assert_allclose(found.scores, scales_reference["ordinal_scores"], atol=1e-3)


def test_scores_of_continuous_items_match_lavaan(three, keyed_bfi, scales_reference):
    expected = scales_reference["continuous"]
    found = tl.factor_scores(tl.cfa(three, keyed_bfi, estimator="MLR"), keyed_bfi[:8])
    np.testing.assert_allclose(found.scores, expected["scores"], atol=1e-3)
    np.testing.assert_allclose(found.errors.iloc[0], expected["errors"], atol=1e-3)


def test_errors_describe_the_distance_from_the_true_trait():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=3000)
    latent = 0.75 * trait[:, None] + np.sqrt(1 - 0.75**2) * rng.normal(size=(3000, 5))
    answers = pd.DataFrame(np.searchsorted([-1, 0, 1], latent), columns=list("abcde"))
    answers = answers.assign(e=50 + 10 * latent[:, 4])
    fit = tl.cfa("F =~ a + b + c + d + e", answers, continuous=["e"])
    gappy = answers.mask(rng.random(answers.shape) < 0.4)
    found, blank = tl.factor_scores(fit, gappy), gappy.isna().all(axis=1)
    assert ((found.scores.F - trait) / found.errors.F).std() == pytest.approx(1, abs=0.05)
    assert found.scores.F.isna().equals(blank) and found.notes[0].startswith(f"{blank.sum()} of")


def test_fits_that_give_no_scores_are_refused(keyed_bfi):
    with pytest.raises(tl.InputError, match="groups"):
        tl.factor_scores(tl.cfa("F =~ N1 + N2 + N3", keyed_bfi, group="gender"), keyed_bfi)
    with pytest.raises(tl.InputError, match="no solution"):
        tl.factor_scores(tl.cfa("F =~ N1 + N2", keyed_bfi), keyed_bfi)
