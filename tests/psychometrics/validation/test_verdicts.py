import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

import traitlab as tl


def one_scale(answers, keys=1, **options):
    items = pd.DataFrame({"domain": "Calm", "key": keys}, answers.columns)
    return tl.validate(answers, items, bootstrap=0, **options)


def two_groups(r, size=4):
    return np.kron(np.linalg.cholesky([[1, r], [r, 1]]), np.full((size, 1), 0.75))


@pytest.mark.parametrize(
    ("loadings", "status", "weak", "said"),
    [
        ([0.7] * 6, "holds up", "", "no item is weak"),
        ([0.75] * 5 + [0.1], "holds up with reservations", "x6", "Rewrite or replace x6"),
        ([0.8] * 3, "holds up with reservations", "", "cannot be tested"),
        ([0.85] * 2, "holds up with reservations", "", "α = "),
        ([0.58] * 4, "needs revision", "", "similar item"),
        ([0.8] * 7 + [-0.7], "needs revision", "x8", "Check the key of x8"),
        (two_groups(0), "needs revision", "", "2 different things"),
        (two_groups(0.65, 5), "holds up with reservations", "", "2 related groups"),
        (
            np.c_[[0.7] * 8, [0.6] * 2 + [0] * 6],
            "holds up with reservations",
            "",
            "x1 and x2 have more",
        ),
        ([0] * 4, "fails", "x1, x2, x3, x4", "next to nothing"),
        ([0.7], "cannot be judged", "", "at least three items"),
    ],
)
def test_a_known_fault_gets_its_verdict(loadings, status, weak, said, simulate):
    found = one_scale(simulate(loadings, n=800)).verdicts.loc["Calm"]
    assert (found.status, found.weak_items) == (status, weak)
    assert found.verdict.startswith(f"Calm {status}") and said in found.verdict
    assert found.holds == status.startswith("holds")


@pytest.mark.parametrize("keys", [1, np.nan])
@pytest.mark.parametrize(("size", "n"), [(2, 30), (3, 300), (5, 40), (20, 50)])
def test_noise_fails(size, n, keys, simulate):
    assert one_scale(simulate([0] * size, n), keys).verdicts.status.Calm == "fails"


def test_answers_that_were_already_reversed_are_recognised(simulate):
    found = one_scale(simulate([0.7] * 5), [1, -1, 1, -1, 1]).verdicts.loc["Calm"]
    assert "reversed twice" in found.verdict and not found.holds


def test_missing_keys_are_found_to_agree_with_those_given(simulate):
    found = one_scale(simulate([0.7, -0.7, -0.7, -0.7]), [1, np.nan, np.nan, np.nan])
    assert list(found.items.key) == [1, -1, -1, -1] and found.found_keys == ["x2", "x3", "x4"]


def test_the_parts_equal_the_calls_that_they_stand_for():
    survey = tl.read_bfi()
    answers, people = survey.answers[:700], survey.people[:700]
    items = survey.items[survey.items.index.str.match("C|N")]
    group = people.group.mask(people.index < 40)
    found = tl.validate(answers, items, group, people[["age"]], bootstrap=20)
    careful = answers.filter(like="C")
    omega, row = tl.omega(careful, items.key, 20), found.reliability.loc["Conscientiousness"]
    assert (row["omega"], row["omega.lower"], row["n"]) == pytest.approx(
        (omega.value, omega.interval[0], omega.n)
    )
    assert row["alpha"] == pytest.approx(tl.alpha(careful, items.key).value)
    joint = tl.cfa("C =~ C1+C2+C3+C4+C5; N =~ N1+N2+N3+N4+N5", answers)
    assert found.fit.loc["All scales", "cfi.scaled"] == pytest.approx(joint.fit["cfi.scaled"])
    alone = tl.invariance("N =~ N1+N2+N3+N4+N5", answers, group).table["chisq.scaled"]
    np.testing.assert_allclose(found.invariance.loc["Neuroticism", "chisq.scaled"], alone)
    scored = found.scores.Neuroticism.dropna()
    test = pearsonr(scored, people.age[scored.index])
    expected = (test.statistic, *test.confidence_interval(), test.pvalue, len(scored))
    assert tuple(found.criteria.loc[("Neuroticism", "age")]) == pytest.approx(expected)


def test_a_scale_that_cannot_be_judged_stops_no_other(simulate):
    good, bad = simulate([0.75] * 5), simulate([0.7] * 4, cuts=[0], seed=1).add_prefix("y")
    answers = good.assign(x5=3.0).join(bad.assign(total=bad.sum(axis=1)))
    items = pd.DataFrame({"domain": ["x1"] * 5 + ["with total"] * 5, "key": 1}, answers.columns)
    found = tl.validate(answers, items, bootstrap=0).verdicts
    assert found.holds.x1 and found.weak_items.x1 == "x5"
    assert "total follows from" in found.verdict["with total"] and not found.holds["with total"]


def test_twin_scales_and_a_misplaced_item_are_named(simulate):
    loadings = np.zeros((13, 2))
    loadings[:8, 0], loadings[8:12, 1], loadings[12] = 0.75, 0.8, (0.7, 0.2)
    answers = simulate(loadings, n=800)
    items = pd.DataFrame({"domain": list("aaaabbbbccccc"), "key": 1}, answers.columns)
    found = tl.validate(answers, items, bootstrap=0).verdicts.verdict
    assert "hardly be told from b" in found.a and "x13 goes more with" in found.c


def test_an_item_that_differs_between_groups_is_named(simulate):
    answers, group = simulate([0.75] * 6, n=1000), pd.Series(["a", "b"] * 490 + ["c"] * 20)
    shifted = simulate([0.75] * 6, n=1000, cuts=(-0.5, 0.3, 1.0, 1.8))
    found = one_scale(answers.assign(x3=answers.x3.mask(group == "b", shifted.x3)), group=group)
    assert "x3 works differently" in found.verdicts.verdict.Calm
    assert list(found.group_sizes.index) == ["a", "b"] and found.reliability.n.Calm == 1000


def test_sliders_and_many_gaps_keep_everyone(simulate):
    gaps = np.random.default_rng(0).random((600, 6)) < 0.25
    for cuts, missing in (np.linspace(-4, 4, 100), "fiml"), ((-1, 0, 1), "pairwise"):
        answers = simulate([0.7] * 6, 600, cuts)
        found = one_scale(answers.mask(gaps))
        assert found.scales["Calm"].fit.missing == missing and found.verdicts.holds.Calm
        assert found.reliability.omega.Calm == pytest.approx(tl.omega(answers).value, abs=0.02)


def test_a_code_for_no_answer_is_refused(simulate):
    answers = simulate([0.7] * 4)
    with pytest.raises(tl.InputError, match="criterion 'age'"):
        one_scale(answers, criteria=pd.DataFrame({"age": [-99, *np.arange(499) % 40 + 18]}))
    answers.iloc[:9, 1] = 99
    with pytest.raises(tl.InputError, match="99"):
        one_scale(answers)
