"""Huang and Zhang's procedure, on answers whose traits are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import traitlab as tl
from traitlab.data.simulate import simulate
from traitlab.factors import muting, stability, trials
from traitlab.factors.generalisation import groups, scores, subsets
from traitlab.factors.held_out import over_runs, z_scores
from traitlab.factors.linear import fit_linear
from traitlab.factors.loadings import best_matches, latent_loadings, rotate_runs
from traitlab.factors.naming import closest_scales, names_and_signs
from traitlab.papers.huang_zhang import claims, findings


@pytest.fixture(scope="module")
def known():
    return simulate(n_people=1500, n_traits=3, items_per_trait=6, seed=1)


@pytest.fixture(scope="module")
def by_size(known):
    return {size: trials.run_trial(known.survey, size, runs=3) for size in (2, 3, 6)}


def test_linear_model_is_factor_analyzers_principal_with_varimax(known, factor_analyzer):
    answers = known.survey.answers
    fit = fit_linear(answers, 3, runs=1)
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

    fit = fit_linear(known.survey.answers, 3, runs=1)
    z, loadings = z_scores(known.survey.answers.to_numpy()[fit.splits.test[0]]), fit.loadings[0]
    weights = 1 / (1 - np.square(loadings).sum(axis=1))
    rebuilt = LinearRegression(fit_intercept=False).fit(loadings, z.T, weights).predict(loadings).T
    expected = pd.DataFrame(z).corrwith(pd.DataFrame(rebuilt)).to_numpy()
    assert fit.bartlett.items[0].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_the_stable_factors_in_use_are_the_true_traits(known, by_size):
    found = by_size[6].stability[trials.VAE]
    assert sorted(name[3:] for name in found.loadings) == ["Trait 1", "Trait 2", "Trait 3"]
    assert (
        best_matches(known.loadings, found.loadings).min() > 0.95
    )  # varimax, of correlated traits
    assert trials.settled_size(by_size, trials.VAE) == trials.fullest_size(by_size) == 3
    assert (
        "in use, stable factors number 3 at a bottleneck of 3, and no"
        in findings.describe_count(by_size)
    )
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


def test_factors_are_named_and_pointed_by_the_keys():
    items = pd.DataFrame({"domain": [*"AAAABBBB"], "facet": [*"aabbccdd"], "key": [1, -1] * 4})
    loadings = pd.DataFrame({"x": [-1, 1, -1, 1, 0, 0, 0, 0], "y": [0, 0, 0, 0, 0, 0, 1, -1]})
    assert closest_scales(loadings, items)["level"].tolist() == ["domain", "facet"]
    assert names_and_signs(loadings, items).to_dict() == {"F1 A": -1, "F2 d": 1}
    assert names_and_signs(loadings, items.drop(columns="key")).index.tolist() == ["F1 A", "F2 d"]
    assert names_and_signs(loadings, None).to_dict() == {"F1": 1, "F2": 1}


def test_muting_sees_products_that_loadings_miss():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 20_000))
    observed = np.c_[a + b, a * b + noise]
    drops = muting.correlation_drops(observed, np.c_[a, b], lambda s: np.c_[s.sum(1), s.prod(1)])
    half = np.sqrt(0.5)
    assert drops == pytest.approx(np.array([[1 - half] * 2, [half] * 2]), abs=0.02)


def test_muting_marks_each_traits_own_items_in_both_models(known, by_size):
    muted = muting.mute(by_size[6].vae, known.survey)
    for drops in muted.drops.values():
        assert (drops.idxmax(axis=1).str[3:] == known.survey.items["domain"]).all()
    assert len(muting.marked_items(muted, known.survey.items["text"], 0.2)) == 18
    assert claims.muting_like_loadings({6: muted})["verdict"] == "replicated"


def test_factors_split_below_the_true_number_and_stay_put_above_it(by_size):
    assert claims.staying_put({1.0: by_size})["verdict"] == "replicated"
    assert claims.extra_latents({1.0: by_size})["verdict"] == "replicated"
    too_narrow = {size: by_size[size] for size in (2, 3)}
    assert claims.linear_splitting(too_narrow)["verdict"] == "replicated"
    assert claims.staying_put({1.0: too_narrow})["verdict"] == "not replicated"
    assert claims.extra_latents({1.0: too_narrow})["verdict"] == "not replicated"


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        (True, "replicated"),
        ({"size": {5: False}, "weight": {1: False}}, "not replicated"),
        (
            {"size": {5: True, 8: True}, "weight": {1: True, 2: False}},
            "depends on the weight (holds at 1)",
        ),
        ({"size": {5: True}, "weight": {2: False}}, "depends on the size (holds at 5)"),
    ],
)
def test_verdicts(held, expected):
    assert claims.verdict(held) == expected


def test_only_the_papers_data_give_a_verdict(known, by_size):
    claim = claims.sample_size(1500, {"Everyone": known.survey})
    assert claims.table(known.survey, claim)["verdict"].item() == claims.NOT_TESTED
    assert (
        claims.table(replace(known.survey, source="paper"), claim)["verdict"].item() == "replicated"
    )
    assert claims.with_fewer_people({1500: by_size[3]})["verdict"] == claims.NOT_TESTED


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
    people = pd.DataFrame({"group": np.where(is_home, "North America", "Abroad")})
    survey = subsets.with_people(replace(known.survey, people=people), np.flatnonzero(kept))
    differences = groups.compare_groups(survey, 3, runs=3)
    for model in ("VAE", "Linear"):
        means = (
            differences.sort_index()
            .xs((model, "mean", "Abroad"))["estimate"]
            .rename(lambda name: name[3:])
        )
        # The mean of a half-normal, shrunk by the scores' validity of about .88.
        assert means.to_dict() == pytest.approx(
            {"Trait 1": 0.7, "Trait 2": 0, "Trait 3": 0}, abs=0.2
        )
    assert claims.regions(differences)[0]["verdict"] == "not replicated"
    assert groups.largest_gaps(differences).loc[("VAE", "mean"), "notable"] == 1


def test_without_groups_or_criteria_nothing_is_made_up(known):
    survey = replace(known.survey, people=pd.DataFrame(index=known.survey.answers.index))
    assert "No groups" in groups.describe_groups(groups.compare_groups(survey, 3))
    assert "Nothing was" in scores.describe_prediction(scores.predict_criteria(survey, 3), survey)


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


def test_subsets_are_nested_and_fit_small_surveys(known, by_size):
    samples = subsets.fewer_people(known.survey, [400, 20, 100, 9000])
    assert list(samples) == [100, 400, 1500]
    assert samples[100].answers.index.isin(samples[400].answers.index).all()
    short = subsets.fewer_items(known.survey, by_size[3], 79)
    assert [part.answers.shape[1] for part in short.values()] == [18, 9, 9]
    assert trials.usable_sizes(
        [8, 12], subsets.with_items(known.survey, known.survey.items.index[:6])
    ) == [2, 3]


def test_people_needed_is_the_smallest_sample_that_finds_the_factors(by_size):
    # A bottleneck too narrow for the three traits plays the part of too few people.
    sentence = subsets.people_needed({100: by_size[2], 500: by_size[3], 1500: by_size[3]})
    assert sentence.startswith("VAE: samples of 500 people or more")
    assert "VAE: no smaller sample" in subsets.people_needed({100: by_size[2], 1500: by_size[3]})


def test_a_facet_that_runs_against_its_domain_is_scored_by_its_own_keys(known):
    items = known.survey.items.assign(facet=known.survey.items["domain"])
    mixed = items.assign(facet_key=items["key"], key=items["key"] * np.resize([1, -1], len(items)))
    right, found = (
        scores.scale_alphas(replace(known.survey, items=table), "facet") for table in (items, mixed)
    )
    pd.testing.assert_frame_equal(found, right)
    closest = closest_scales(known.loadings, mixed)
    assert (closest["level"] == "facet").all() and (closest["congruence"] > 0.95).all()
