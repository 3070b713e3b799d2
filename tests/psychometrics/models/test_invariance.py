import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.core import archive

SIX = "F =~ x1 + x2 + x3 + x4 + x5 + x6"
CUTS = (-1.2, -0.4, 0.3, 1.1)


def grouped(means, n=600, cuts=CUTS, shift=0.0, slope=0.0, seed=0):
    """Six items that load .7. Outside the first group, x3 has a `shift` and an added `slope`."""
    rng, group = np.random.default_rng(seed), np.repeat(np.arange(len(means)), n)
    trait = rng.normal(np.take(means, group))
    latent = 0.7 * trait[:, None] + rng.normal(0, 0.51**0.5, (len(group), 6))
    latent[:, 2] += (shift + slope * trait) * (group > 0)
    values = latent if cuts is None else (latent[..., None] > cuts).sum(axis=2) + 1.0
    return pd.DataFrame(values, columns=[f"x{i + 1}" for i in range(6)]), pd.Series(group)


def test_equal_items_give_the_true_means():
    found = tl.invariance(SIX, *grouped([0, 0.5, -0.3]))
    assert (found.level, found.comparable, found.freed) == ("intercepts", True, [])
    assert "measure alike" in found.verdict and found.partial_fit is None
    assert (np.abs(found.means.est - [0.5, -0.3]) < 2.5 * found.means.se).all()


@pytest.mark.parametrize(
    ("bias", "column", "size"),
    [({"shift": 0.5}, "intercept.diff", 0.5), ({"slope": -0.4}, "loading.diff", -0.4)],
)
def test_a_biased_item_is_named_sized_and_freed(bias, column, size):
    found = tl.invariance(SIX, *grouped([0, 0.3], n=3000, **bias))
    assert found.freed == found.items.index[found.items.differs].tolist() == ["x3"]
    assert found.items.loc["x3", column] == pytest.approx(size, abs=0.07)
    assert found.comparable and "x3 differs" in found.verdict
    assert abs(found.partial_means.est[0] - 0.3) < 2.5 * found.partial_means.se[0]


def test_a_partial_model_is_the_one_that_cfa_fits():
    answers, group = grouped([0, 0.3], n=1000, shift=0.6)
    found, given = (
        tl.invariance(SIX, answers, group),
        tl.invariance(SIX, answers, group, partial="x3"),
    )
    fit = tl.cfa(SIX, answers, group=group, equal="intercepts", partial=["F =~ x3", "x3~1"])
    assert found.partial_fit["chisq.scaled"] == pytest.approx(fit.fit["chisq.scaled"], rel=1e-5)
    pd.testing.assert_frame_equal(given.means, found.partial_means, atol=1e-5)
    assert found.means.est[0] > found.partial_means.est[0] + 0.08


def test_unevenly_moved_thresholds_are_found():
    answers, group = grouped([0, 0], n=1500)
    moved = grouped([0, 0], n=1500, cuts=(-1.2, -0.9, 0.8, 1.1))[0]
    found = tl.invariance(SIX, answers.assign(x2=answers.x2.where(group == 0, moved.x2)), group)
    assert found.freed == ["x2"] and found.items["threshold.diff"].idxmax() == "x2"


def test_a_small_groups_noise_does_not_enlarge_a_large_groups_trifle():
    answers, group = grouped([0, 0, 0], n=8000, cuts=None, shift=0.1)
    answers["x3"] += 0.35 * (group == 2)  # well within chance for the 20 people who are kept
    kept = (group < 2) | (group.index % 400 == 0)
    found = tl.invariance(SIX, answers[kept], group[kept], estimator="MLR")
    assert found.items.effect["x3"] > 0.2 and not found.items.differs.any()


def test_too_many_biased_items_forbid_a_comparison():
    answers, group = grouped([0, 0], n=1000, cuts=None)
    answers += np.outer(group, [0.9, 0.5, 0, -0.4, -0.8, -1.2])
    found = tl.invariance(SIX, answers, group, estimator="MLR")
    assert list(found.table.index) == ["configural", "loadings", "intercepts"]
    assert (found.level, found.comparable) == ("loadings", False)
    assert "should not be compared" in found.verdict


def test_binary_items_are_tested_in_one_step():
    answers, group = grouped([0, 0.5], n=3000, cuts=np.linspace(-1, 1, 6)[:, None])
    found = tl.invariance(SIX, answers, group)
    assert found.table["df.diff"].tolist()[1:] == [0, 0, 4]
    assert found.comparable and "two-category" in " ".join(found.notes)
    assert found.means.est[0] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("seed", range(4))
def test_binary_items_of_one_difficulty_still_give_a_result(seed):
    found = tl.invariance(SIX, *grouped([0, 0], n=200, cuts=[0.3], seed=seed))
    assert found.problems == () and found.comparable


def test_a_category_that_one_group_lacks_is_merged_in_all():
    answers, group = grouped([0, 0.2], n=300)
    lacking = answers.assign(x4=answers.x4.mask((answers.x4 == 5) & (group == 1), 4))
    found, merged = (
        tl.invariance(SIX, a, group) for a in (lacking, lacking.replace({"x4": {5: 4}}))
    )
    pd.testing.assert_frame_equal(found.table, merged.table)
    assert "x4 (4+5, for 1)" in found.notes[-1]


@pytest.mark.slow
def test_twenty_groups():
    truth = np.linspace(0, 0.8, 20)
    found = tl.invariance(SIX, *grouped(truth, n=250))
    assert found.comparable and found.table.df.tolist() == [180, 408, 503, 598]
    assert (np.abs(found.means.est - truth[1:]) < 3 * found.means.se).all()


def test_a_marker_or_other_units_change_nothing():
    answers, group = grouped([0, 0.4], n=300, cuts=None)
    plain = tl.invariance(SIX, answers, group, estimator="MLR")
    other = tl.invariance(SIX.replace("x1", "1*x1"), answers * 20 + 50, group, estimator="MLR")
    pd.testing.assert_frame_equal(other.means, plain.means, atol=1e-5)
    pd.testing.assert_frame_equal(other.table, plain.table, atol=1e-4)


def test_groups_are_matched_by_label_and_sorted_by_category(tmp_path):
    answers, group = grouped([0, 0.5], n=200)
    names = group.map({0: "west", 1: "east"}).mask(group.index < 7)
    by_name = tl.invariance(SIX, answers, names.sample(frac=1, random_state=0))
    by_order = tl.invariance(
        SIX, answers, names.astype(pd.CategoricalDtype(["west", "no", "east"]))
    )
    assert by_name.means.est[0] < -0.2 < 0.2 < by_order.means.est[0]
    assert by_order.sizes.to_dict() == {"west": 193, "east": 200}
    assert by_name.notes[0] == "7 of 400 people were left out: they have no group."
    results = [by_name, tl.cfa(SIX, answers, group=names)]
    archive.save(results, tmp_path / "results.zip")
    assert repr(archive.load(tmp_path / "results.zip")) == repr(results)


def test_without_equalities_each_group_gets_its_own_fit():
    answers, group = grouped([0, 0.5], n=200)
    both, alone = tl.cfa(SIX, answers.assign(g=group), group="g"), tl.cfa(SIX, answers[group == 1])
    pd.testing.assert_frame_equal(both.loadings.loc[1], alone.loadings, atol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a, g: (a, g * 0), "Everyone is in one group"),
        (lambda a, g: (a, g.mask(g.index < 5, 7)), r"Too few people in group 7 \(5\)"),
        (lambda a, g: (a, g[1:]), "different rows"),
        (lambda a, g: (a, list(g)[1:]), "199 entries for 200 people"),
        (lambda a, g: (a, "sex"), "no column 'sex'"),
        (lambda a, g: (a.assign(x5=a.x5.where(g == 0, 3)), g), "'x5' varies too little in group 1"),
    ],
)
def test_groups_that_cannot_be_compared_are_refused(spoil, message):
    with pytest.raises(tl.InputError, match=message):
        tl.invariance(SIX, *spoil(*grouped([0, 0], n=100)))
