import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab import InputError
from traitlab.items.constructs import Construct
from traitlab.items.prediction import grammar, vocabulary
from traitlab.items.prediction.review import review_items

BOREDOM = "Job boredom: being bored at work"
SOUND = {
    "I find my job boring.": 1,
    "I catch myself yawning and watching the clock during my shift.": 1,
    "My work keeps me engaged.": -1,
    "I am rarely short of something interesting to do at work.": -1,
}
FAULTY = {
    "My job is dull and my boss is rude.": "double-barrelled",
    "I am not uninterested in my work.": 'double negation ("not uninterested")',
    "My occupational responsibilities engender pervasive ennui.": "hard to read",
    "I feel compelled to warn me about global warming.": "nonsense",
    "My shifts is very slow.": "broken sentence",
    "I like my coworkers.": "off the construct",
    "My work bores me.": 'paraphrase (of "I find my job boring.")',
    "Meine Arbeit ist langweilig.": "not English",
}


@pytest.fixture(scope="module")
def review():
    return review_items([*SOUND, *FAULTY], BOREDOM).set_index("text")


def test_sound_items_of_both_keys_pass(review):
    rows = review.loc[list(SOUND)]
    assert rows["problems"].tolist() == [""] * len(SOUND) and rows["passed"].all()
    assert rows["key"].tolist() == list(SOUND.values())


@pytest.mark.parametrize("text", FAULTY)
def test_a_fault_is_named(review, text):
    assert FAULTY[text] in review["problems"][text] and not review["passed"][text]


def test_endorsement_ranks_sound_items_above_faulty_ones(review):
    faulty = review.loc[list(FAULTY)[:6], "endorsement"]
    assert 1 > review.loc[list(SOUND), "endorsement"].min() > faulty.max() > 0


def test_another_language_gets_no_predictions_but_the_checks_that_apply():
    texts = ["Ich bin müde.", "ich bin müde", "Ich bin sehr, " * 14 + "müde."]
    review = review_items(texts, BOREDOM)
    assert review["key"].eq(0).all()
    assert review[["endorsement", "predicted_fit", "reading_grade"]].isna().all(axis=None)
    assert review["problems"].tolist() == [
        "not English",
        'not English; duplicate (of "Ich bin müde.")',
        "not English; hard to read (43 words)",
    ]


@pytest.mark.parametrize(
    "spoil", [" {}".format, str.lower, str.upper, lambda t: t[:-1] + "\u00a0\n"]
)
def test_spacing_capitals_and_full_stops_do_not_matter(review, spoil):
    typed = pd.Series(map(spoil, SOUND), index=[9, 9, 2, 1])
    again = review_items(typed, BOREDOM)
    assert again["text"].tolist() == typed.tolist() and again["passed"].all()
    assert np.allclose(again["endorsement"], review.loc[list(SOUND), "endorsement"])


def test_a_pool_item_is_named_when_it_is_copied_or_reworded():
    pool = ["I find my work boring.", "I sleep well."]
    copy, reworded, new = (
        review_items([text], BOREDOM, pool=pool)["problems"][0]
        for text in ("I find my work boring", "My job bores me.", "My work keeps me engaged.")
    )
    assert copy == f'copy of a pool item ("{pool[0]}")'
    assert reworded == f'paraphrase of a pool item ("{pool[0]}")'
    assert new == ""


def test_markers_can_define_the_construct():
    tidy = Construct("F1", markers=["My desk is neat.", "My home is a mess."], keys=[1, -1])
    review = review_items(["I let dirty dishes pile up.", "I liven up any gathering."], tidy)
    assert review["passed"].tolist() == [True, False] and review["key"][0] == -1


def test_no_items_give_an_empty_review_and_bad_input_a_reason():
    assert review_items([], BOREDOM).columns[:5].tolist() == [
        *("text", "key", "endorsement", "passed", "problems")
    ]
    for texts, construct in [("One text.", BOREDOM), ([None], BOREDOM), (list(SOUND), ": dull")]:
        with pytest.raises(InputError):
            review_items(texts, construct)


@pytest.mark.parametrize(
    "text",
    [
        "I am fond of the.",
        "I like the the sea.",
        "I are told to wait.",
        "Forgiveness@I take days.",
        "I want a apple.",
        "I feel comortable alone.",
    ],
)
def test_plain_slips(text):
    assert grammar.slips(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don't dislike crowds.", "don't dislike"),
        ("I am never not tired.", "never not"),
        ("I don't understand art.", ""),
        ("I am not interested in sport.", ""),
        ("I don't like it when people don't listen.", ""),
    ],
)
def test_only_a_negation_that_undoes_another_is_double(text, words):
    assert grammar.double_negation(text) == words


@pytest.mark.parametrize(
    ("text", "english"),
    [
        *((text, True) for text in ["Sentimental", "I am naïve.", "I ofen feel anxios."]),
        *((text, False) for text in ["Je suis timide.", "Ik ben in de war.", "Soy sociable."]),
        *((text, False) for text in ["私は元気です", "Ninapenda watu sana.", "?", "asdf qwrt"]),
    ],
)
def test_english_is_told_from_other_text(text, english):
    assert vocabulary.is_english(text) == english


def test_reading_grade_is_flesch_kincaid():
    counted = {"table": 2, "liked": 1, "wanted": 2, "being": 2, "lonely": 2, "patience": 2}
    assert {word: vocabulary.syllables(word) for word in counted} == counted
    # The formula's usual example: 13 words and 24 syllables.
    text = "The Australian platypus is seemingly a hybrid of a mammal and reptilian creature."
    assert vocabulary.reading_grade(text) == pytest.approx(11.3, abs=0.1)


@given(st.text(max_size=60))
def test_the_rules_take_any_text(text):
    assert vocabulary.reading_grade(text) >= 0 and vocabulary.difficulty(text) >= 0
    assert grammar.double_negation(text) in text.lower()
    assert set(vocabulary.hard_words(text)) <= set(vocabulary.words(text))
