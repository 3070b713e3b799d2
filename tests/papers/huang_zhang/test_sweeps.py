"""The paper's sweeps, rules and sentences, on answers whose traits are known."""

from dataclasses import replace

import pandas as pd
import pytest

import traitlab as tl
from traitlab.factors.generalisation.invariance import ScaleInvariance
from traitlab.factors.generalisation.subsets import with_items
from traitlab.papers import huang_zhang
from traitlab.papers.huang_zhang import claims, findings, sweeps


@pytest.fixture(scope="module")
def survey():
    known = tl.simulate(n_people=1500, n_traits=3, items_per_trait=6, seed=1).survey
    return replace(known, source="paper")


@pytest.fixture(scope="module")
def by_size(survey):
    return {size: huang_zhang.run_trial(survey, size, runs=3) for size in (2, 3, 6)}


def test_the_count_settles_at_the_true_number(by_size):
    assert sweeps.settled_size(by_size, "VAE") == 3
    assert findings.describe_count(by_size).endswith(
        "finds 3 stable factors at a bottleneck of 3, and no more at a wider one."
    )


def test_factors_split_below_the_true_number_and_stay_put_above_it(survey, by_size):
    too_narrow = {size: by_size[size] for size in (2, 3)}
    narrow = claims.on_stability(survey, too_narrow, {1.0: too_narrow})["verdict"]
    assert narrow.tolist() == ["replicated", "not replicated", "not replicated"]
    wide = claims.on_stability(survey, by_size, {1.0: by_size})["verdict"]
    assert wide.tolist()[1:] == ["replicated", "replicated"]
    both = claims.on_stability(survey, by_size, {0.5: too_narrow, 1.0: by_size}).iloc[1]
    assert both["verdict"] == "depends on a setting"
    assert both["reason"].endswith("when the KL weight is 1.0, but not when it is 0.5.")


def test_only_the_papers_data_give_a_verdict(survey, by_size):
    muted = {6: huang_zhang.mute(by_size[6].vae, survey)}
    assert claims.on_muting(survey, muted)["verdict"].item() == "replicated"
    other = replace(survey, source="other")
    assert claims.on_muting(other, muted)["verdict"].item() == "not tested"


@pytest.mark.parametrize(
    ("comparable", "gap", "expected"),
    [
        ([True, True], 0.1, ["replicated", "replicated", "not replicated"]),
        ([True, False], 0.5, ["not replicated", "not replicated", "replicated"]),
        ([False, False], 0.5, ["not replicated", "not tested", "not tested"]),
    ],
)
def test_regions_are_judged_only_on_invariant_factors(survey, by_size, comparable, gap, expected):
    """The scores' means differ on both factors, and their SDs on B alone."""
    rows = [("VAE", kind, name, name) for kind in ("mean", "SD") for name in "AB"]
    scores = pd.DataFrame(rows, columns=["model", "statistic", "first", "second"])
    scores = scores.assign(estimate=[1, 1, 0, 1], low=[0.9, 0.9, -0.1, 0.9], high=1.1)
    scales = pd.DataFrame({"holds": "loadings", "differ": "", "comparable": comparable}, [*"AB"])
    means = pd.DataFrame({"estimate": gap, "low": gap - 0.05, "high": gap + 0.05}, [*"AB"])
    tested = ScaleInvariance(pd.Series(), scales, means[comparable], None)
    differences = scores.set_index(["model", "statistic"])
    table = claims.on_generalisation(survey, tested, differences, {1500: by_size[3]}, {})
    assert table["verdict"].tolist()[:3] == expected
    assert table.loc["Reconstruction with 2,099 people", "verdict"] == "not tested"


def test_without_groups_or_criteria_nothing_is_made_up(survey, by_size):
    bare = replace(survey, people=pd.DataFrame(index=survey.answers.index))
    tested = huang_zhang.compare_scales(bare, sweeps.scales_to_compare(bare, by_size[3]))
    assert "was not tested" in findings.describe_groups(tested)
    assert huang_zhang.compare_groups(bare, 3).empty
    assert "Nothing was" in findings.describe_prediction(
        huang_zhang.predict_criteria(bare, 3), bare
    )


def test_a_users_own_scales_are_the_ones_compared(survey, by_size):
    own = replace(survey, source="other", items=survey.items.assign(domain=[*"AB"] * 9))
    assert list(sweeps.scales_to_compare(own, by_size[3])) == ["A", "B"]
    unkeyed = replace(own, items=own.items.assign(domain=None))
    assert [len(keys) for keys in sweeps.scales_to_compare(unkeyed, by_size[3]).values()] == [6] * 3


def test_subsets_are_nested_and_fit_small_surveys(survey, by_size):
    samples = sweeps.fewer_people(survey, [400, 20, 100, 9000])
    assert list(samples) == [100, 400, 1500]
    assert samples[100].answers.index.isin(samples[400].answers.index).all()
    short = sweeps.fewer_items(survey, by_size[3], 79)
    assert [part.answers.shape[1] for part in short.values()] == [18, 9, 9]
    assert sweeps.usable_sizes([8, 12], with_items(survey, survey.items.index[:6])) == [2, 3]


def test_people_needed_is_the_smallest_sample_that_finds_the_factors(by_size):
    # A bottleneck too narrow for the three traits plays the part of too few people.
    sentence = findings.describe_people({100: by_size[2], 500: by_size[3], 1500: by_size[3]})
    assert "the VAE has 3 stable factors. Samples of 500 or more" in sentence
    assert "No smaller sample" in findings.describe_people({100: by_size[2], 1500: by_size[3]})


def test_one_trait_is_one_factor_in_every_sentence(survey):
    one = with_items(survey, survey.items.index[:6])
    trial = huang_zhang.run_trial(one, 1, runs=3)
    text = " ".join(
        [
            findings.describe_gain(trial),
            findings.describe_count({1: trial}),
            findings.describe_people({500: trial, 1500: trial}),
            findings.describe_reliability(huang_zhang.reliability(trial, one)),
        ]
    )
    assert "1 stable factor" in text and "With 1 factor in each model" in text
    assert "factors" not in text
