"""Screening, the ledger and the choice of scales."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab import InputError
from traitlab.items import ledger, yields
from traitlab.items.constructs import factor_construct
from traitlab.items.prediction import screening
from traitlab.items.prediction.review import review_items
from traitlab.items.prediction.similarity import COPY, nearest_items, similarity

POOL = ["I like to be the center of attention.", "I worry about things."]
CONSTRUCTS = ["Envy: resenting what others have", "Tidiness"]
CASES = [
    ("I feel bitter when others have more than I do.", "Envy", ledger.KEPT),
    ("I feel bitter when others have more than I do.", "Envy", "duplicate"),
    ("I am happy for friends who earn more than $50.", "Envy", ledger.KEPT),
    ("I love to be the center of attention.", "Envy", "copy of a pool item"),
    ("I tend to worry about stuff.", "Envy", "paraphrase of a pool item"),
    ("I covet =SUM(A1) cars.", "Envy", "broken sentence"),
    ("I covet my neighbour's car and I hate trains.", "Envy", "double-barrelled"),
    ("I walk to work.", "Envy", "off the construct"),
    ("Ich bin oft neidisch.", "Envy", "not English"),
    ("I keep my desk neat.", "Envy", "off the construct"),
    ("I keep my desk neat.", "Tidiness", ledger.KEPT),
    ("", "Tidiness", "unfinished"),
]


@pytest.fixture(scope="module")
def screened():
    samples = pd.DataFrame([case[:2] for case in CASES], columns=["text", "construct"])
    return screening.screen_items(samples, POOL, CONSTRUCTS)


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def test_the_papers_similarities_and_its_threshold():
    assert round(similarity(POOL[0], "I love to be the center of attention."), 2) == 0.95
    assert similarity("I am easily angered.", "I am easily annoyed.") == pytest.approx(0.85)
    assert nearest_items(["abcdefghij"], ["abcdefghiX"])["similarity"][0] >= COPY


@given(st.lists(st.text("abé .", max_size=70), min_size=2, max_size=5))
def test_nearest_item_equals_the_textbook_distance(texts):
    text, *pool = texts
    best = max(1 - edit_distance(text, item) / max(len(text), len(item), 1) for item in pool)
    assert nearest_items([text], pool)["similarity"][0] == pytest.approx(best)


def test_every_sample_gets_its_reason_and_key(screened):
    assert screened["reason"].tolist() == [case[-1] for case in CASES]
    assert screened.loc[[0, 2, 10], "key"].tolist() == [1, -1, 1]
    assert screened.loc[4, "nearest_meaning"] == POOL[1]
    assert screened.loc[0, "endorsement"] > 0.5 > screened.loc[5:9, "endorsement"].max()
    assert yields.usable_yield(screened, "construct")["usable"].tolist() == [2, 1]


def test_the_screen_agrees_with_the_review(screened):
    rows = screened.iloc[[0, *range(2, 10)]]
    review = review_items(rows["text"], CONSTRUCTS[0], others=CONSTRUCTS[1], pool=POOL)
    assert review["problems"].tolist() == rows["problems"].tolist()
    assert review["passed"].tolist() == rows["kept"].tolist()


def test_of_paraphrases_one_is_kept_and_one_wording_serves_one_scale():
    texts = ["I keep my desk neat.", "I keep my desk tidy.", "I put my tools away."]
    samples = pd.DataFrame(
        {"text": [*texts, texts[2]], "construct": [*["Tidiness"] * 3, "Neatness"]}
    )
    reasons = screening.screen_items(samples)["reason"]
    assert set(reasons[:2]) == {ledger.KEPT, "paraphrase of a kept item"}
    assert set(reasons[2:]) == {ledger.KEPT, "written for several constructs"}


def test_the_papers_filters_drop_only_copies_duplicates_and_shared_items(screened):
    dropped = screening.paper_screen(screened).query("not kept")
    assert dropped.index.tolist() == [1, 3, 9, 10, 11]


def test_funnel_accounts_for_every_sample(screened):
    candidates = screened[screened["kept"]]
    outcome = pd.Series(["endorsed", "endorsed", "rejected"], candidates["id"])
    final = ledger.record_outcome(screened, outcome, ["a", "b"], candidates.head(1).assign(key=-1))
    assert final.query("fielded")["key"].to_dict() == {0: -1}  # and not its duplicate
    assert ledger.funnel(final)["left"].tolist() == [12, 11, 10, 9, 8, 7, 6, 4, 3, 2, 1]


@pytest.mark.parametrize("name", ["ledger.csv", "ledger.xlsx"])
def test_ledger_reads_back(screened, tmp_path, name):
    ledger.write_ledger(screened, tmp_path / name)
    pd.testing.assert_frame_equal(ledger.read_ledger(tmp_path / name), screened, check_dtype=False)


def test_other_formats_and_other_files_are_left_alone(screened, tmp_path):
    path = tmp_path / "ledger.csv"
    ledger.write_ledger(screened, path)
    path.write_bytes(path.read_bytes().replace(ledger.FORMAT.encode(), b"traitlab ledger 99"))
    with pytest.raises(InputError, match="update traitlab"):
        ledger.read_ledger(path)
    path.write_text("my,own\n1,2\n")
    with pytest.raises(InputError, match="is no ledger"):
        ledger.write_ledger(screened, path)


@given(st.text(), st.text())
def test_ids_suit_survey_platforms(text, construct):
    assert re.fullmatch("[a-z][a-z0-9]{11}", ledger.item_id(text, construct))


def test_supply_is_estimated_on_a_known_population():
    families = np.random.default_rng(0).integers(600, size=900)  # half of them are unusable
    rows = pd.DataFrame({"construct": "Envy", "family": [str(f) * int(f < 300) for f in families]})
    estimate = yields.remaining_items(rows).iloc[0]
    assert estimate["usable"] < 250 and estimate["at_least"] == pytest.approx(300, rel=0.12)
    assert estimate["next_100"] == pytest.approx(100 * (300 - estimate["usable"]) / 600, rel=0.3)
    assert yields.accumulation(rows)["Envy"].iloc[-1] == estimate["usable"]


def test_a_factor_is_described_by_its_strongest_items_with_their_signs():
    loadings = pd.Series({"a": 0.2, "b": -0.8, "c": 0.6}, name="F3")
    factor = factor_construct(loadings, pd.Series({"c": "C.", "b": "B.", "a": "A."}))
    assert (factor.name, factor.markers, factor.keys) == ("F3", ("B.", "C."), (-1, 1))
