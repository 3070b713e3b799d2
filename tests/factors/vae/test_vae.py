import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import traitlab as tl
from traitlab.core import archive
from traitlab.core.devices import load_keras
from traitlab.data.public import read_big5
from traitlab.data.simulate import simulate
from traitlab.factors.held_out import column_correlations, judge, split_people, z_scores
from traitlab.factors.vae.gaussian import person_loss
from traitlab.workflow.parameters import notebooks, sources


@pytest.fixture(scope="module")
def answers():
    return simulate(n_people=1500, n_traits=3, items_per_trait=6, seed=1).survey.answers


@pytest.fixture(scope="module")
def fit(answers):
    return tl.fit_vae(answers, 6, runs=3)


def test_spare_latents_are_shut_down(fit):
    assert fit.n_used.tolist() == [3, 3, 3]


def test_loss_and_latent_variances_are_those_of_probabilistic_pca(answers, fit):
    """On straight items the optimum is known in closed form (Tipping and Bishop, 1999)."""
    eigenvalues = np.linalg.eigvalsh(answers.corr())[::-1][:3]
    optimum = (answers.shape[1] - np.sum(eigenvalues - 1 - np.log(eigenvalues))) / 2
    assert fit.loss.mean() == pytest.approx(optimum, rel=0.025)
    variances = fit.latent_variance.sum(axis=1).mean()
    assert variances == pytest.approx(np.sum(1 - 1 / eigenvalues), rel=0.12)


def test_the_same_seed_gives_the_same_numbers(answers, fit):
    assert tl.fit_vae(answers, 6, runs=3).summary.equals(fit.summary)
    assert not tl.fit_vae(answers, 6, runs=3, seed=1).loss.equals(fit.loss)


def test_a_run_learns_nothing_from_its_test_part(answers, fit):
    altered = answers.copy()
    altered.iloc[fit.splits.test[0]] = 6 - altered.iloc[fit.splits.test[0], ::-1].to_numpy()
    weights = tl.fit_vae(altered, 6, runs=3).weights["output_kernel"]
    assert np.array_equal(weights[0], fit.weights["output_kernel"][0])
    assert not np.array_equal(weights[1], fit.weights["output_kernel"][1])


def test_missing_answers_are_left_out_of_the_loss(answers, fit):
    """Were they learnt as zeros, the item's reconstruction would shrink to a fifth."""
    holes = answers.copy()
    holes.iloc[np.arange(len(holes)) % 5 > 0, 0] = np.nan
    z = z_scores(answers.to_numpy("float32"))
    spreads = [f.decode(f.encode(z, 0), 0)[:, 0].std() for f in (tl.fit_vae(holes, 6, 3), fit)]
    assert spreads[0] > 0.7 * spreads[1]


def test_a_vae_without_a_latent_in_use_says_so(answers, fit):
    idle = tl.fit_vae(answers, 6, runs=3, kl_weight=10.0)
    assert idle.n_used.sum() == 0
    assert repr(idle).startswith("WARNING: The VAE uses none of its latents")
    assert fit.problems == ()


def test_notebook_01s_lines_of_keras_are_the_same_model(answers, fit, monkeypatch):
    keras = load_keras()
    prose = "\n".join(sources(notebooks(["01"])[0], "markdown"))
    (lines,) = [code for code in re.findall(r"```python\n(.*?)```", prose, re.S) if "keras" in code]
    names = {"survey": SimpleNamespace(answers=answers[:128]), "n_items": 18, "chosen": 6}
    names["kl_weight"] = 1.5
    exec(lines, names)
    model, z = names["model"], names["z"]
    assert model.history.history["loss"][-1] < model.history.history["loss"][0]

    for variable, array in zip(model.trainable_weights, fit.weights.values(), strict=True):
        variable.assign(array[0].reshape(variable.shape))
    noise = np.random.default_rng(0).standard_normal((128, 6), dtype="float32")
    monkeypatch.setattr(keras.random, "normal", lambda *_, **__: noise)
    model(z)
    settings = {"mean": 0.0, "precision": 1.0, "present": 1.0, "kl_weight": 1.5, "progress": 1.0}
    ours = person_loss({name: array[0] for name, array in fit.weights.items()}, z, noise, settings)
    assert float(model.losses[0]) == pytest.approx(np.mean(ours), rel=1e-5)


def test_a_stored_fit_reconstructs_as_before(answers, fit, tmp_path):
    archive.save(fit, tmp_path / "fit.zip")
    stored, z = archive.load(tmp_path / "fit.zip"), z_scores(answers.to_numpy()[fit.splits.test[2]])
    rebuilt = pd.DataFrame(stored.decode(stored.encode(z, 2), 2))
    assert rebuilt.corrwith(pd.DataFrame(z)).mean() == pytest.approx(fit.reconstruction[2], 1e-4)
    assert "6 latents" in repr(stored)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_latent": 0}, "n_latent"),
        ({"n_latent": 2.5}, "n_latent"),
        ({"runs": 0}, "runs"),
        ({"kl_weight": float("nan")}, "kl_weight"),
        ({"seed": -1}, "seed"),
        ({"n_middle": 10**7}, "limit"),
    ],
)
def test_bad_settings_are_refused(answers, options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.fit_vae(answers, **{"n_latent": 3} | options)


def test_a_stray_code_is_refused(answers):
    with pytest.raises(tl.InputError, match="99"):
        tl.fit_vae(answers.mask(answers.index.to_series() == 3, 99, axis=0), 3)


@given(st.integers(50, 400), st.integers(0, 99))
def test_splits_share_nobody_and_lose_nobody(n_people, seed):
    splits = split_people(n_people, 2, seed)
    assert sorted([*splits.seen(1), *splits.test[1]]) == [*range(n_people)]
    assert abs(splits.test.shape[1] - 0.2 * n_people) <= 0.5
    assert abs(splits.validation.shape[1] - 0.16 * n_people) <= 1
    assert set(splits.test[0]) != set(splits.test[1])


@given(st.integers(0, 999))
def test_correlations_and_z_scores_match_pandas_with_missing_answers(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(3, 2, (2, 40, 4))
    a[rng.random(a.shape) < 0.3] = np.nan
    frame = pd.DataFrame(a)
    assert column_correlations(a, b) == pytest.approx(frame.corrwith(pd.DataFrame(b)).to_numpy())
    expected = (frame - frame.mean()) / frame.std(ddof=0)
    assert z_scores(a) == pytest.approx(expected.to_numpy(), abs=1e-5, nan_ok=True)


def test_agreement_matches_scikit_learn_and_pandas():
    from sklearn.metrics import r2_score

    rng = np.random.default_rng(0)
    z = z_scores(rng.normal(size=(80, 7)))
    rebuilt = 0.5 * z + rng.normal(0, 0.4, z.shape)
    judged = judge([(z, rebuilt)], pd.RangeIndex(7)).runs.loc[0]
    assert judged["r2"] == pytest.approx(r2_score(z, rebuilt), abs=1e-5)
    by_person = pd.DataFrame(z).corrwith(pd.DataFrame(rebuilt), axis=1)
    assert judged["person_r"] == pytest.approx(by_person.mean())


@pytest.mark.slow
def test_jax_gives_tensorflows_numbers(fit):
    pytest.importorskip("jax")
    script = (
        "import traitlab as tl; from traitlab.data.simulate import simulate;"
        "data = simulate(n_people=1500, n_traits=3, items_per_trait=6, seed=1);"
        "fit = tl.fit_vae(data.survey.answers, 6, runs=3);"
        "import keras; assert keras.backend.backend() == 'jax'; print(fit.summary.to_json())"
    )
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    on_jax = pd.DataFrame(json.loads(output))
    assert on_jax.to_numpy() == pytest.approx(fit.summary.to_numpy(), abs=0.02)


@pytest.mark.slow
def test_products_of_traits_take_no_latents_of_their_own():
    answers = simulate("products", n_people=10_000, form="pure", seed=7).survey.answers
    assert tl.fit_vae(answers, 12).n_used.tolist() == [4] * 10


@pytest.mark.slow
@pytest.mark.parametrize("n_latent", [8, 12])
def test_short_training_keeps_big5s_weakest_latent(shared, n_latent):
    fit = tl.fit_vae(read_big5(str(shared("data/public"))).answers, n_latent)
    assert fit.n_used.tolist() == [7] * 10
    assert fit.loss.mean() < 19.6


@pytest.mark.slow
def test_short_training_keeps_a_simulated_weak_latent():
    """The optimum uses the components whose eigenvalue exceeds 1 / 0.9, here one of only 1.3."""
    rng = np.random.default_rng(0)
    loadings = np.zeros((50, 6))
    loadings[np.arange(48), np.arange(48) % 5], loadings[48:, 5] = 0.65, 0.58
    noise = rng.normal(size=(20_000, 50)) * np.sqrt(1 - np.square(loadings).sum(axis=1))
    agreement = rng.normal(size=(20_000, 6)) @ loadings.T + noise
    answers = pd.DataFrame(np.digitize(agreement, [-1.2, -0.4, 0.4, 1.2]) + 1)
    assert (np.linalg.eigvalsh(answers.corr()) > 1 / 0.9).sum() == 6
    assert tl.fit_vae(answers, 8).n_used.median() == 6
