import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import traitlab as tl


@pytest.fixture(scope="module")
def neurotic(bfi):
    return bfi.filter(like="N")


@pytest.fixture(scope="module")
def model(neurotic):
    return tl.irt(neurotic)


def test_the_graded_model_matches_mirt(model, neurotic, validation, scales_reference):
    expected = validation["graded"]
    assert (model.converged, model.problems, model.n) == (True, (), 2800)
    assert model.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-4)
    theirs = pd.DataFrame(expected["parameters"]).set_index("item")
    np.testing.assert_allclose(model.parameters, theirs, atol=1e-3)
    np.testing.assert_allclose(model.errors, scales_reference["graded_errors"], atol=1e-4)
    information = model.information(expected["information_at"])
    np.testing.assert_allclose(information, expected["information"], atol=1e-3)
    np.testing.assert_allclose(model.scores(neurotic[:10]), expected["first_scores"], atol=1e-4)


def test_known_parameters_and_errors_are_recovered_from_mixed_items_with_gaps():
    rng = np.random.default_rng(0)
    trait, slopes = rng.normal(size=4000), [2, 1.5, -1.2, 1, 2.5]
    levels = [[0.5], [-1, 1], [1, 0, -1], [-0.5], [-1, 0, 1]]
    answers = pd.DataFrame(
        {
            item: (rng.random((4000, 1)) < expit(a * (trait[:, None] - b))).sum(axis=1)
            for item, (a, b) in enumerate(zip(slopes, levels, strict=True))
        }
    ).mask(rng.random((4000, 5)) < 0.15)
    found = tl.irt(answers)
    truth = pd.DataFrame(
        [pd.Series([a, *b]) for a, b in zip(slopes, levels, strict=True)]
    ).to_numpy()
    np.testing.assert_array_equal(found.parameters.isna(), np.isnan(truth))
    assert ((found.parameters - truth) / found.errors).abs().max(axis=None) < 3
    missed = (found.scores(answers) - trait) / found.score_errors(answers)
    assert missed.std() == pytest.approx(1, abs=0.05)
    assert found.reliability == pytest.approx(
        found.scores(answers).corr(pd.Series(trait)) ** 2, abs=0.08
    )


def test_keys_change_an_items_sign_and_nobodys_score(bfi):
    answers = bfi.filter(like="A")[:400]
    plain, keyed = tl.irt(answers), tl.irt(answers, [-1, 1, 1, 1, 1])
    assert pytest.approx(-keyed.parameters.a.A1, abs=1e-3) == plain.parameters.a.A1
    assert "A1" in plain.notes[0] and keyed.notes == ()
    np.testing.assert_allclose(plain.scores(answers), keyed.scores(answers), atol=1e-3)


def test_a_person_without_answers_gets_no_score_and_an_unknown_answer_is_refused(model, neurotic):
    assert model.scores(neurotic[:2] * np.nan).isna().all()
    with pytest.raises(tl.InputError, match="'N2' has the answer 9"):
        model.scores(neurotic[:2].assign(N2=9))
    with pytest.raises(tl.InputError, match="lack N5"):
        model.scores(neurotic.drop(columns="N5"))


def test_two_traits_are_announced(bfi):
    assert tl.irt(bfi.filter(regex="N|C")[:500]).problems[0].startswith("One trait does not")
