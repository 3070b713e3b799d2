"""Simulated scales whose faults are planted, and sound ones that must pass."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.answers import check_answers
from traitlab.data.public import read_bfi
from traitlab.data.simulate import simulate

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def scale(n_people=500, n_items=6, n_reversed=0, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    latent = 0.68 * rng.normal(size=(n_people, 1)) + 0.73 * rng.normal(size=(n_people, n_items))
    latent[:, :n_reversed] *= -1
    return pd.DataFrame(np.digitize(latent + shift, [-1.3, -0.5, 0.4, 1.2]) + 1.0).add_prefix("q")


def chance(answers, by_person=False):
    draws = np.random.default_rng(1).random((len(answers), 1 if by_person else answers.shape[1]))
    return np.broadcast_to(draws, answers.shape)


def from_some_item_on(answers):
    first = np.random.default_rng(2).integers(0, answers.shape[1], (len(answers), 1))
    return np.arange(answers.shape[1]) >= first


FAULTS = {
    "dropped out": ("0", lambda a: a.mask((chance(a, True) < 0.1) & from_some_item_on(a), 0)),
    "dropped out earlier": ("0", lambda a: a.mask(chance(a, True) < 0.1, 0)),
    "skipped": ("0", lambda a: a.mask(chance(a) < 0.05, 0)),
    "not applicable": ("6", lambda a: a.mask(chance(a) < 0.05, 6)),
    "in one item": ("6", lambda a: a.assign(q2=a.q2.mask(chance(a)[:, 0] < 0.2, 6))),
    "two kinds": ("6, 7", lambda a: a.mask(chance(a) < 0.05, 6).mask(chance(a) > 0.97, 7)),
    "midpoint added later": ("6", lambda a: a.replace({3: 6, 4: 3, 5: 4})),
    "midpoint added as 5": ("5", lambda a: a.replace({3: 5, 4: 3, 5: 4})),
}


@pytest.mark.parametrize("n_reversed", [0, 3])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_scored_non_answer_is_named_with_its_remedy(fault, n_reversed):
    codes, spoil = FAULTS[fault]
    spoiled = spoil(scale(n_reversed=n_reversed))
    for answers in (spoiled, spoiled.iloc[:, [3, 0, 5, 1, 4, 2]]):
        with pytest.raises(InputError, match=rf"code {codes} .*replace\(\[{codes}\]"):
            check_answers(answers)
    check_answers(spoiled.replace(list(map(int, codes.split(","))), np.nan))
    spoiled.attrs["trust_codes"] = True
    check_answers(check_answers(spoiled))


@given(st.integers(1, 5), st.sampled_from([0, 4]), st.sampled_from([-1, 0, 1]), st.booleans())
def test_straight_liners_are_no_reason_to_refuse(code, n_reversed, shift, from_zero):
    answers = scale(1000, 8, n_reversed, shift)
    tired = (chance(answers, True) > 0.95) & from_some_item_on(answers)
    check_answers(answers.mask((chance(answers, True) < 0.15) | tired, code) - from_zero)


@pytest.mark.parametrize(
    "kind", ["noise", "weak", "skewed", "single_peaked", "products", "missing"]
)
def test_simulated_scales_pass(kind):
    for n_categories in (2, 4, 6):
        answers = simulate(kind, n_people=800, n_categories=n_categories).survey.answers
        check_answers(answers)
        check_answers(answers.iloc[:, :10] - 1)


def assert_every_part_passes(answers, size):
    for start in range(0, answers.shape[1] - 1, size):
        for people in (answers, answers.head(150), answers.tail(60)):
            check_answers(people.iloc[:, start : start + size])


@pytest.mark.parametrize("size", [3, 5, 25])
def test_the_built_in_answers_pass(size):
    assert_every_part_passes(read_bfi().answers, size)


@pytest.mark.parametrize(
    ("name", "items", "size"),
    [
        ("public/BIG5/data.csv", r"^[ENACO]\d", 10),
        ("sapa/spi.csv", "^q_", 5),
        ("bainbridge/responses.csv", "^bfi", 12),
        ("more/DASS5000/data.csv", "", 14),
        ("more/RSE/data.csv", "^Q", 10),
        ("more/SD3/data.csv", r"\d", 9),
    ],
)
def test_real_inventories_pass(shared, name, items, size):
    path = shared(f"data/{name}")
    table = pd.read_csv(path, sep="\t" if "\t" in path.read_text()[:99] else ",")
    answers = table.filter(regex=items or ".").replace(0, np.nan)
    assert_every_part_passes(answers, size)
    assert_every_part_passes(answers, answers.shape[1])


def categorical(answers, words, categories=None):
    spelled = answers.map(lambda code: words[int(code) - 1])
    return spelled.astype(pd.CategoricalDtype(categories or words, ordered=True))


@pytest.mark.parametrize("word", ["Don't know", "Refused", "-9. Refusal", "Nie wiem"])
def test_a_non_answer_among_ordered_categories(word):
    answers = scale(40)
    unused = categorical(answers, AGREE, [word, *AGREE])
    pd.testing.assert_frame_equal(check_answers(unused), answers)
    unused.iloc[0, 1] = word
    with pytest.raises(InputError, match=f"'q1' has .*{word}.*remove_categories"):
        check_answers(unused)


@pytest.mark.parametrize(
    "words",
    [AGREE, ["Never", "Sometimes", "Often"], ["nigdy", "rzadko", "czasem", "dużo", "zawsze"]],
)
def test_categories_in_alphabetical_order(words):
    answers = scale(40).clip(upper=len(words))
    pd.testing.assert_frame_equal(check_answers(categorical(answers, words)), answers)
    with pytest.raises(InputError, match=r"alphabetical order.*reorder_categories"):
        check_answers(categorical(answers, words, sorted(words)))


def test_a_category_that_one_item_lacks_shifts_nothing():
    answers = scale(80)
    answers["q0"] = answers["q0"].replace(2, 3)
    words = categorical(answers, AGREE).apply(lambda item: item.cat.remove_unused_categories())
    pd.testing.assert_frame_equal(check_answers(words), answers)


def test_what_people_typed_is_not_quoted():
    answers = scale(40).assign(mail=[f"person{number}@example.org" for number in range(40)])
    with pytest.raises(InputError, match="'mail' holds text,"):
        check_answers(answers)
