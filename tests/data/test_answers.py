import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.answers import check_answers, continuous_columns, pairwise_pearson
from traitlab.data.strays import stray_codes


def draw(*scales, n=200, seed=0):
    rng = np.random.default_rng(seed)
    columns = {f"q{i}": rng.choice(list(scale), n) for i, scale in enumerate(scales)}
    return pd.DataFrame(columns, dtype=float)


def strays_of(answers):
    found = stray_codes([item.value_counts().to_dict() for _, item in answers.items()])
    return {item: codes for item, codes in zip(answers, found, strict=True) if codes}


@pytest.mark.parametrize("code", [8, 9, 55, 99, 999, -1, -2, -9, -99])
@pytest.mark.parametrize("times", [1, 150])
@pytest.mark.parametrize("neighbour", [range(1, 6), range(-2, 3), range(10, 14)])
def test_a_code_outside_the_scale_is_stray(code, times, neighbour):
    answers = draw(range(1, 6), range(1, 6), neighbour, n=400)
    answers.iloc[:times, 1] = code
    assert strays_of(answers) == {"q1": [code]}


@pytest.mark.parametrize(
    ("scale", "code"),
    [
        (range(11), 99),
        (range(11), -9),
        (range(11), -1),
        (range(4), -1),
        (range(1, 8), 9),
        (range(2), 9),
        (range(2), -9),
        (range(1, 3), -1),
        (range(-2, 3), -9),
        (range(-3, 4), 99),
        (range(10, 14), 0),
        (range(10, 14), -1),
    ],
)
def test_stray_codes_beside_other_scales(scale, code):
    answers = draw(scale, scale)
    answers.iloc[0, 0] = code
    assert strays_of(answers) == {"q0": [code]}


@pytest.mark.parametrize(
    "scales",
    [
        [range(-2, 3), range(-1, 3), [-2, 0, 1, 2]],
        [range(-2, 4), range(-1, 4), range(4)],
        [range(-1, 3), range(3)],
        [[-3, -2, -1, 1, 2, 3], [-1, 1, 2, 3]],
        [[-1, 1], [0, 1], [0, 100], [1, 5]],
        [range(11), [0, 5, 6, 7, 8, 9, 10]],
        [range(1, 6), range(10, 14), range(1, 8), range(2)],
        [[1, 3, 4, 5], [1, 2, 3, 4, 7], [1, 5, 6, 7]],
        [[0, 25, 50, 75, 100], [10, 20, 30, 40]],
        [range(-4, 0), range(1, 10)],
    ],
)
def test_real_scales_have_no_stray_codes(scales):
    assert strays_of(draw(*scales)) == {}


def test_a_rare_extreme_answer_is_kept():
    answers = draw(range(6), range(4), n=60)
    answers.iloc[0, 0] = 10
    assert strays_of(answers) == {}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: a.to_numpy(), "DataFrame"),
        (lambda a: a.set_axis(["x", "x", "y"], axis=1), "named 'x'"),
        (lambda a: a.assign(q1="agree"), "'q1' holds 'agree'"),
        (lambda a: a.assign(q1=pd.Timestamp("2020-01-01")), "'q1' holds '2020"),
        (lambda a: a.assign(q1=a.q1 + 0.25), "'q1' looks continuous.*1.25"),
        (lambda a: a.assign(q1=a.q1.replace(5, np.inf)), "'q1'.*inf"),
        (lambda a: a.assign(q1=np.arange(200)), "'q1' looks continuous.*200 different"),
        (lambda a: a.assign(q1=a.q1.replace(5, 999)), "'q1' has the stray code 999"),
        (lambda a: a.assign(q1=3), "'q1' is constant: every answer is 3"),
        (lambda a: a.assign(q1=np.nan), "'q1' has no answers"),
        (lambda a: a.assign(q2=a.q0.mask(a.q1 == 1)), "'q2' is a copy of 'q0'"),
        (lambda a: a.assign(q2=6 - a.q0), "'q2' is a reversed copy of 'q0'"),
        (lambda a: a.head(5), "Too few rows: 5"),
        (lambda a: a.head(0), "Too few rows: 0"),
        (lambda a: a[["q0"]], "at least 2 items"),
        (lambda a: pd.DataFrame(np.ones((30, 1001))), "limit is 1,000"),
    ],
)
def test_bad_answers_are_refused_by_name(spoil, message):
    with pytest.raises(InputError, match=message):
        check_answers(spoil(draw(*[range(1, 6)] * 3)))


def test_an_item_made_constant_by_dropping_rows_is_refused():
    answers = draw(range(2), range(1, 6), range(1, 6))
    answers.loc[answers.q0 == 0, "q1"] = np.nan
    assert len(check_answers(answers)) == 200
    with pytest.raises(InputError, match="'q0' is constant once incomplete rows are dropped"):
        check_answers(answers, listwise=True)


def test_copies_in_a_long_table_are_judged_by_every_row():
    answers = draw(*[range(1, 6)] * 3, n=9000)
    answers["rare"] = (answers.index == 1).astype(float)  # constant in most samples of the rows
    for item in ["q1", "rare"]:
        copied = answers.assign(again=answers[item])
        with pytest.raises(InputError, match=f"'again' is a copy of '{item}'"):
            check_answers(copied)
        copied.loc[2, "again"] = 1 + (answers.loc[2, item] == 1)
        assert check_answers(copied).shape == copied.shape


def test_other_column_types_become_their_codes():
    plain = draw(range(1, 4), range(2), range(1, 6))
    plain.iloc[0, [0, 2]] = np.nan
    words = plain.q0.map({1: "never", 2: "at times", 3: "often"})
    typed = plain.assign(
        q0=pd.Categorical(words, ["never", "at times", "often"], ordered=True),
        q1=plain.q1.astype(bool),
        q2=plain.q2.astype("Int64"),
    )
    pd.testing.assert_frame_equal(check_answers(typed), plain)


@given(st.integers(0, 1000), st.sampled_from([0, 0.3]))
def test_pairwise_pearson_agrees_with_pandas(seed, missing):
    answers = draw(range(1, 6), range(2), range(-3, 4), seed=seed)
    answers = answers.mask(np.random.default_rng(seed + 1).random(answers.shape) < missing)
    np.testing.assert_allclose(pairwise_pearson(answers.to_numpy())[0], answers.corr(), atol=1e-12)


def test_sliders_pass_on_request_but_not_their_missing_codes():
    answers = draw(range(101), range(1, 6), np.linspace(-3, 3, 61))
    assert continuous_columns(answers) == ["q0", "q2"]
    pd.testing.assert_frame_equal(check_answers(answers, continuous=True), answers)
    with pytest.raises(InputError, match="'q2' looks continuous"):
        check_answers(answers, continuous=["q0"])
    for item, code in [("q0", -1), ("q0", 999), ("q1", 99), ("q2", -99), ("q2", 99)]:
        spoiled = answers.copy()
        spoiled.loc[0, item] = code
        with pytest.raises(InputError, match=f"'{item}' has the stray code {code}"):
            check_answers(spoiled, continuous=True)
