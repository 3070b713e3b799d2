from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct, construct_fit
from traitlab.items.prediction.selection import _search, select_items

OUTGOING = [
    "I chat with anyone who will listen.",
    "I liven up any gathering.",
    "I introduce myself to strangers at parties.",
    "I feel energized by big crowds.",
]
RESERVED = ["I barely say a word in company.", "I hide in a corner at social events."]
TIDY = [
    "I keep my receipts in a folder.",
    "I put my tools back where they belong.",
    "I let dirty dishes pile up.",
    "I leave my clothes all over the floor.",
]
POOL = [*TIDY, *OUTGOING, *RESERVED]


def test_picks_are_on_the_construct_keyed_and_balanced():
    picks = select_items(POOL, "Extraversion", 4)
    assert set(picks.query("key == -1")["text"]) == set(RESERVED)
    assert set(picks.query("key == 1")["text"]) < set(OUTGOING)
    assert picks["on_construct"].all()
    assert [POOL[i] for i in picks.index] == list(picks["text"])


def test_the_opposite_name_turns_the_keys():
    picks = select_items(POOL, "Introversion", 4)
    assert set(picks.query("key == 1")["text"]) == set(RESERVED)


def test_balance_never_brings_in_an_item_from_another_construct():
    assert set(select_items([*TIDY, *OUTGOING], "Extraversion", 4)["text"]) == set(OUTGOING)


def test_too_few_fitting_items_are_filled_up_and_marked():
    picks = select_items([*OUTGOING[:2], *TIDY], "Extraversion", 3)
    assert list(picks["on_construct"]) == [True, True, False]


def test_near_synonyms_are_not_picked_together():
    synonyms = ["I am a very outgoing person.", "I am really outgoing.", "I'm an outgoing person."]
    picks = select_items([*synonyms, *OUTGOING], "Extraversion", 3)
    assert picks["text"].isin(synonyms).sum() <= 1


def test_another_construct_keeps_its_items():
    sad = ["I feel gloomy and hopeless.", "I cry because I am so unhappy."]
    afraid = ["I fret about what could go wrong.", "I get jittery before appointments."]
    for other, expected in (("Depression", afraid), ("Anxiety", sad)):
        name = "Anxiety" if other == "Depression" else "Depression"
        assert set(select_items([*sad, *afraid], name, 2, others=[other])["text"]) == set(expected)
    plain = select_items([*sad, *afraid], "Neuroticism", 4)
    contested = select_items([*sad, *afraid], "Neuroticism", 4, others="Depression")
    assert plain["on_construct"].all()
    assert not contested.set_index("text").loc[sad, "on_construct"].any()


def test_a_definition_or_markers_give_meaning_to_a_made_up_name():
    by_definition = select_items(POOL, "Zorbity", 3, definition="keeping things neat and in order")
    markers = Construct("F1", markers=["My desk is neat.", "My home is a mess."], keys=[0.7, -0.6])
    for picks in (by_definition, select_items(POOL, markers, 3)):
        assert set(picks["text"]) < set(TIDY)
        assert list(picks["key"]) == [1 if text in TIDY[:2] else -1 for text in picks["text"]]


def test_texts_come_back_as_given_and_a_repeat_counts_once():
    given_texts = pd.Series(
        [" i liven up any gathering", OUTGOING[1], RESERVED[0]], index=[7, 7, 9]
    )
    picks = select_items(given_texts, "Extraversion", 2).sort_index()
    assert list(picks["text"]) == [" i liven up any gathering", RESERVED[0]]
    with pytest.raises(InputError, match="2 distinct"):
        select_items(given_texts, "Extraversion", 3)


def test_plain_sound_items_are_picked_before_faulty_ones():
    sound = ["I find my job boring.", "Time drags when I am at work."]
    faulty = [
        "My occupational responsibilities engender pervasive ennui.",
        "My job is dull and my boss is rude.",
        "Meine Arbeit ist langweilig.",
    ]
    construct = "Boredom at work: finding one's job dull"
    assert set(select_items([*faulty, *sound], construct, 2)["text"]) == set(sound)
    assert select_items([*faulty, *sound], construct, 3)["problems"].ne("").sum() == 1
    with pytest.raises(InputError, match=r"Item 3, .* is not English"):
        select_items([*faulty, *sound], construct, 5)


def test_a_definition_may_follow_the_name():
    apart = select_items(POOL, "Zorbity", 3, definition="keeping things neat and in order")
    assert select_items(POOL, "Zorbity: keeping things neat and in order", 3).equals(apart)


def test_one_item_can_be_picked():
    assert select_items(POOL, "Orderliness", 1)["text"].item() in TIDY


def test_fit_is_signed_for_each_construct():
    fit = construct_fit([OUTGOING[1], TIDY[3]], ["Extraversion", "Orderliness"])
    assert fit.iloc[0, 0] > 0.4 > abs(fit.iloc[0, 1])
    assert -fit.iloc[1, 1] > 0.4 > abs(fit.iloc[1, 0])


@pytest.mark.parametrize("n", [0, -1, 2.5, "5", True, len(POOL) + 1])
def test_an_impossible_count_is_refused(n):
    with pytest.raises(InputError, match="Ask for"):
        select_items(POOL, "Extraversion", n)


@pytest.mark.parametrize(
    "call",
    [
        lambda: select_items(POOL, " ", 2),
        lambda: select_items(POOL, None, 2),
        lambda: select_items(POOL, "Warmth", 2, others=["warmth"]),
        lambda: Construct("F1", markers=TIDY, keys=[1]),
        lambda: Construct("F1", markers=TIDY[:1], keys=[np.nan]),
        lambda: Construct("F1", markers=TIDY[0]),
        lambda: construct_fit(POOL, Construct("F1", markers=TIDY[:1] * 2, keys=[1, -1])),
    ],
)
def test_an_unusable_construct_is_refused(call):
    with pytest.raises(InputError):
        call()


@given(st.integers(0, 1000), st.integers(1, 5))
def test_the_search_is_as_good_as_trying_every_balanced_subset(seed, n):
    random = np.random.default_rng(seed)
    single, vectors = random.random(10), random.random((10, 3)) / 2
    paired, sides = vectors @ vectors.T / n, np.repeat([1, -1, 0], [5, 2, 3])

    def worth(items):
        items = list(items)
        balanced = min((sides[items] == 1).sum(), (sides[items] == -1).sum()) >= n // 2
        return (
            single[items].sum()
            + np.triu(paired[np.ix_(items, items)], 1).sum()
            - 99 * (not balanced)
        )

    best = max(map(worth, combinations(range(10), n)))
    assert worth(_search(single, paired, sides, n)) == pytest.approx(best, abs=0.02)
