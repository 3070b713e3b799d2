from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import traitlab as tl


def test_the_strong_items_are_found_and_both_keys_kept(simulate):
    answers = simulate([0.8] * 5 + [0.4] * 8 + [-0.6, -0.35, -0.35, -0.35, 0], n=1200)
    found = tl.short_form(answers, 5)
    assert set(found.items) - {f"x{i}" for i in range(1, 6)} == {"x14"}
    assert found.keys.to_dict()["x14"] == -1 and found.problems == ()


def test_an_unrelated_item_is_not_kept_for_the_sake_of_its_key(simulate):
    answers = simulate([0.7] * 7 + [-0.04], n=600)
    assert "x8" not in tl.short_form(answers, 4).items


def test_near_duplicates_do_not_crowd_out_the_rest(simulate):
    loadings = np.c_[np.full(12, 0.68), [0.65] * 3 + [0] * 9]
    answers = simulate(loadings, n=1500)
    assert set(tl.item_analysis(answers).item_rest.nlargest(3).index) == {"x1", "x2", "x3"}
    assert len({"x1", "x2", "x3"} & set(tl.short_form(answers, 5).items)) <= 1


def test_the_people_held_out_judge_and_do_not_choose(simulate):
    answers = simulate(np.linspace(0.5, 0.7, 9), n=450)
    found = tl.short_form(answers, 4, seed=3)
    held = answers.loc[found.held_out]
    figures = found.figures.loc["held out"]
    assert figures["n"] == 150
    assert figures["omega"] == pytest.approx(tl.omega(held[found.items]).value, abs=1e-6)
    assert figures["r_full"] == pytest.approx(held[found.items].sum(axis=1).corr(held.sum(axis=1)))
    answers.loc[held.index, found.items[0]] = np.random.default_rng(0).permutation(
        held[found.items[0]]
    )
    assert tl.short_form(answers, 4, seed=3).items == found.items


def test_the_form_is_among_the_most_reliable_of_all_subsets(simulate):
    answers = simulate(np.random.default_rng(1).uniform(0.3, 0.8, 8), n=900)
    found = tl.short_form(answers, 4)
    every = [tl.alpha(answers[list(form)]).value for form in combinations(answers, 4)]
    assert tl.alpha(answers[found.items]).value >= sorted(every)[-2]


def test_facets_and_kept_items_are_obeyed(simulate):
    answers = simulate([0.8] * 6 + [0.5] * 3 + [0.3] * 3, n=600)
    facets = pd.Series(np.repeat(list("aabc"), 3), answers.columns)
    found = tl.short_form(answers, 6, facets=facets, keep=["x12"])
    assert list(facets[found.items]) == list("aabbcc") and "x12" in found.items


def test_a_form_of_noise_is_not_passed(simulate):
    assert "not reliable" in tl.short_form(simulate([0] * 20, n=200), 5).problems[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 6}, "from 3 to 5"),
        ({"n": 3, "holdout": 0.01}, "each part needs 30"),
        ({"n": 3, "keep": ["y"]}, "keep names y"),
        ({"n": 3, "facets": {"x1": "a"}}, "have no facet"),
    ],
)
def test_impossible_requests_are_refused(options, message, simulate):
    with pytest.raises(tl.InputError, match=message):
        tl.short_form(simulate([0.7] * 6), **options)
