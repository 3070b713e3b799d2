"""Linear factors, stability, muting and scores, on answers whose traits are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import traitlab as tl
from traitlab.data.simulate import simulate
from traitlab.data.survey import Survey
from traitlab.factors import muting, stability, trials
from traitlab.factors.generalisation import groups, scores, subsets
from traitlab.factors.generalisation.invariance import compare_scales, keyed_scales, marker_scales
from traitlab.factors.held_out import over_runs, split_people, z_scores
from traitlab.factors.linear import fit_linear
from traitlab.factors.loadings import best_matches, latent_loadings, rotate_runs
from traitlab.factors.naming import closest_scales, landmarks, name_factors


@pytest.fixture(scope="module")
def known():
    return simulate(n_people=1500, n_traits=3, items_per_trait=6, seed=1)


@pytest.fixture(scope="module")
def by_size(known):
    return {size: trials.run_trial(known.survey, size, runs=3) for size in (3, 6)}


def test_linear_model_is_factor_analyzers_principal_with_varimax(known, factor_analyzer):
    answers = known.survey.answers
    fit = fit_linear(answers, 3, split_people(1500, 1, seed=0))
    peer = factor_analyzer(3, rotation="varimax", method="principal")
    peer.fit(answers.iloc[fit.splits.seen(0)])
    (run,) = rotate_runs(latent_loadings(fit, answers))
    match = tl.match_factors(run.loadings, pd.DataFrame(peer.loadings_, answers.columns))
    order, signs = match.partner.to_list(), match.sign.to_numpy()
    assert run.loadings.to_numpy() == pytest.approx(peer.loadings_[:, order] * signs, abs=0.005)
    seen = answers.iloc[fit.splits.seen(0)]
    thurstone = peer.transform(seen)[:, order] * signs
    assert run.scores(fit, z_scores(seen.to_numpy())) == pytest.approx(thurstone, abs=0.02)


def test_bartlett_scores_are_weighted_least_squares(known):
    from sklearn.linear_model import LinearRegression

    fit = fit_linear(known.survey.answers, 3, split_people(1500, 1, seed=0))
    z, loadings = z_scores(known.survey.answers.to_numpy()[fit.splits.test[0]]), fit.loadings[0]
    weights = 1 / (1 - np.square(loadings).sum(axis=1))
    rebuilt = LinearRegression(fit_intercept=False).fit(loadings, z.T, weights).predict(loadings).T
    expected = pd.DataFrame(z).corrwith(pd.DataFrame(rebuilt)).to_numpy()
    assert fit.bartlett.items[0].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_the_stable_factors_in_use_are_the_true_traits(known, by_size):
    found = by_size[6].stability[trials.VAE]
    assert list(found.loadings) == ["Trait 1", "Trait 2", "Trait 3"]
    assert (
        best_matches(known.loadings, found.loadings).min() > 0.95
    )  # varimax, of correlated traits
    assert by_size[6].n_in_use == 3
    assert by_size[6].origin.stand_in == known.survey.stand_in
    assert (
        stability.stable_factors(by_size[6].vae, known.survey.answers, used_only=True).n_stable == 3
    )


def test_the_papers_rule_keeps_unused_latents(by_size):
    factors = by_size[6].factors
    assert [run.loadings.shape[1] for run in factors[trials.EVERY_LATENT]] == [6, 6, 6]
    assert [run.loadings.shape[1] for run in factors[trials.VAE]] == [3, 3, 3]


def test_other_answers_than_the_fitted_ones_are_refused(known, by_size):
    with pytest.raises(tl.InputError, match="same table"):
        stability.stable_factors(by_size[3].vae, known.survey.answers.iloc[:, ::-1])


def noisy_runs(truth, rng, n_runs=4):
    """Copies of `truth` in any order and direction, each with one factor of its own."""
    copies = [
        np.c_[truth + rng.normal(0, 0.1, truth.shape), rng.normal(size=len(truth))]
        for _ in range(n_runs)
    ]
    width = truth.shape[1] + 1
    return [pd.DataFrame(rng.permutation(c, axis=1) * rng.choice([-1, 1], width)) for c in copies]


@given(st.integers(0, 999), st.integers(1, 4))
def test_clusters_ignore_order_and_sign_and_leave_out_chance_factors(seed, n_factors):
    rng = np.random.default_rng(seed)
    truth = pd.DataFrame(rng.normal(size=(120, n_factors)))
    found = stability.cluster_factors(noisy_runs(truth.to_numpy(), rng))
    assert found.n_stable == n_factors
    assert best_matches(truth, found.loadings).min() > 0.99
    assert found.loadings.std().to_numpy() == pytest.approx(1, abs=0.3)  # signs did not cancel


def test_the_threshold_rises_until_similar_factors_part():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 6))
    truth[:, 1] = 0.8 * truth[:, 0] + 0.6 * truth[:, 1]
    found = stability.cluster_factors(noisy_runs(truth, rng, n_runs=6))
    assert found.n_stable == 6
    assert found.threshold == pytest.approx(np.corrcoef(truth.T)[0, 1], abs=0.04)


def test_a_factor_that_one_run_lacks_is_not_stable():
    truth = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)))
    assert stability.cluster_factors([truth, truth, truth[[0]]]).n_stable == 1
    assert stability.cluster_factors([truth[[]], truth[[]]]).n_stable == 0


def test_factors_are_named_pointed_and_ordered_by_the_keys(known):
    items = pd.DataFrame({"domain": [*"AAAABBBB"], "facet": [*"aabbccdd"], "key": [1, -1] * 4})
    answers = known.survey.answers.iloc[:, :8].set_axis(items.index, axis=1)
    survey = replace(known.survey, answers=answers, items=items)
    loadings = pd.DataFrame({"y": [0, 0, 0, 0, 0, 0, 1, -1], "x": [-1, 1, -1, 1, 0, 0, 0, 0]})
    assert closest_scales(loadings, survey)["level"].tolist() == ["facet", "domain"]
    named = loadings @ name_factors(loadings, landmarks(survey))
    assert list(named) == ["A", "d"]
    assert named["A"].equals(-loadings["x"].astype(float).rename("A"))
    assert list(name_factors(loadings)) == ["F1", "F2"]


@pytest.mark.parametrize("unknown", [[], ["key"], ["key", "domain"]])
@given(seed=st.integers(0, 999))
def test_a_factor_has_one_name_sign_and_place_in_any_solution(known, unknown, seed):
    items = known.survey.items.assign(**dict.fromkeys(unknown, np.nan))
    marks, rng = landmarks(replace(known.survey, items=items)), np.random.default_rng(seed)
    truth = known.loadings @ name_factors(known.loadings, marks)
    (run,) = noisy_runs(known.loadings.to_numpy(), rng, n_runs=1)
    run = run.set_axis(truth.index)
    named = run @ name_factors(run, marks)
    assert list(named)[:3] == list(truth)
    assert named[truth.columns].corrwith(truth).min() > 0.85
    assert named.columns.is_unique


def test_a_factor_without_a_scale_points_toward_the_item_in_its_name(known):
    survey = replace(known.survey, items=known.survey.items.assign(domain=None, key=np.nan))
    named = -known.loadings @ name_factors(-known.loadings, landmarks(survey))
    assert min(column[name.removesuffix(" factor")] for name, column in named.items()) > 0.5


def test_muting_sees_products_that_loadings_miss():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 20_000))
    observed = np.c_[a + b, a * b + noise]
    drops = muting.correlation_drops(observed, np.c_[a, b], lambda s: np.c_[s.sum(1), s.prod(1)])
    half = np.sqrt(0.5)
    assert drops == pytest.approx(np.array([[1 - half] * 2, [half] * 2]), abs=0.02)


def test_muting_marks_each_traits_own_items_in_both_models(known, by_size):
    muted = muting.mute(by_size[6].vae, known.survey)
    for drops in muted.drops.values():
        assert (drops.idxmax(axis=1) == known.survey.items["domain"]).all()
    assert len(muting.marked_items(muted, known.survey.items["text"], 0.2)) == 18
    assert list(muted.vae) == list(by_size[3].stability[trials.VAE].loadings)


def test_intervals_are_widened_for_overlapping_splits():
    values = np.array([0.2, 0.5, 0.3, 0.6])
    plain = stats.ttest_1samp(values, 0).confidence_interval()
    found = over_runs(values)
    assert found["high"] - found["low"] == pytest.approx((plain.high - plain.low) * np.sqrt(2))


def test_a_shifted_group_is_not_scaled_away():
    known = simulate(n_people=3000, n_traits=3, items_per_trait=6, seed=1)
    # Those abroad are the other half's people who are high on the first trait.
    is_home = np.arange(3000) < 1500
    kept = is_home | (known.traits.iloc[:, 0] > 0).to_numpy()
    people = pd.DataFrame({"group": np.where(is_home, "Home", "Abroad")})
    survey = subsets.with_people(replace(known.survey, people=people), np.flatnonzero(kept))
    differences = groups.compare_groups(survey, 3, "Home", runs=3)
    for model in ("VAE", "Linear"):
        means = differences.sort_index().xs((model, "mean", "Abroad"))["estimate"]
        # The mean of a half-normal, shrunk by the scores' validity of about .88.
        assert means.to_dict() == pytest.approx(
            {"Trait 1": 0.7, "Trait 2": 0, "Trait 3": 0}, abs=0.2
        )
    assert groups.largest_gaps(differences).loc[("VAE", "mean"), "notable"] == 1


def test_only_invariant_scales_have_their_means_compared():
    """Abroad is 0.5 SD higher on two traits, and reads half of the second one's items otherwise."""
    rng, abroad = np.random.default_rng(0), np.arange(4000) % 3 > 0
    traits = rng.normal(size=(4000, 2)) + 0.5 * abroad[:, None]
    agreement = 0.7 * traits.repeat(6, axis=1) + 0.7 * rng.normal(size=(4000, 12))
    agreement[:, 6:] += abroad[:, None] * np.array([0.9, -0.9, 0.6, -0.6, 0.3, -0.3])
    keys = np.resize([-1, 1, 1], 12)
    answers = pd.DataFrame(np.digitize(agreement * keys, [-1.2, -0.4, 0.4, 1.2]) + 1.0)
    answers = answers.add_prefix("item ")
    items = pd.DataFrame({"domain": ["fair"] * 6 + ["unfair"] * 6, "key": keys}, answers.columns)
    people = pd.DataFrame({"group": np.where(abroad, "Abroad", "Home")})
    survey = Survey("two traits", answers, items, people)
    scales = keyed_scales(survey) | {"pair": items["key"][:2]}
    tested = compare_scales(survey, scales, "Home")
    assert tested.scales["comparable"].to_dict() == {"fair": True, "unfair": False, "pair": False}
    assert tested.means["estimate"].to_dict() == pytest.approx({("fair", "Abroad"): 0.5}, abs=0.1)


def test_a_factors_markers_load_most_on_it_and_keep_their_sign():
    loadings = pd.DataFrame({"a": [-0.8, 0.5, 0.3, 0.45], "b": [0.1, 0.6, 0.0, 0.0]}, [*"wxyz"])
    scales = marker_scales(loadings)
    assert (scales["a"].to_dict(), scales["b"].to_dict()) == ({"w": -1, "z": 1}, {"x": 1})


def test_reliability_compares_equally_many_factors(known, by_size):
    table = scores.reliability(by_size[6], known.survey)
    assert list(table.loc["VAE"].index) == list(table.loc["Linear"].index)
    assert len(table) == 6


def test_split_half_reliability_is_close_to_the_true_one(known, by_size):
    table = scores.reliability(by_size[3], known.survey, known.traits)
    assert table["estimate"].to_numpy() == pytest.approx(table["true"].to_numpy(), abs=0.08)


def test_prediction_finds_a_trait_and_not_noise(known):
    noise = np.random.default_rng(0).normal(size=1500)
    people = pd.DataFrame({"trait": known.traits.iloc[:, 0].mask(noise > 1), "noise": noise})
    r2 = scores.predict_criteria(replace(known.survey, people=people), 8, runs=3)
    means = scores.prediction_intervals(r2).sort_index().loc[3, "estimate"]
    alpha = scores.scale_alphas(known.survey).loc["Trait 1", "alpha"]
    assert means["trait"].to_dict() == pytest.approx(
        dict.fromkeys(["VAE", "Linear", "Sum scores"], alpha), abs=0.06
    )
    assert means["noise"].max() < 0.005


def test_a_facet_that_runs_against_its_domain_is_scored_by_its_own_keys(known):
    items = known.survey.items.assign(facet=known.survey.items["domain"])
    mixed = items.assign(facet_key=items["key"], key=items["key"] * np.resize([1, -1], len(items)))
    right, found = (
        scores.scale_alphas(replace(known.survey, items=table), "facet") for table in (items, mixed)
    )
    pd.testing.assert_frame_equal(found, right)
    closest = closest_scales(known.loadings, replace(known.survey, items=mixed))
    assert (closest["level"] == "facet").all() and (closest["congruence"] > 0.95).all()
