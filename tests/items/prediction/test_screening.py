"""Screening, the ledger and the choice of scales."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab import InputError
from traitlab.data.pools import starter_pool
from traitlab.items import ledger, yields
from traitlab.items.constructs import factor_construct
from traitlab.items.prediction import grammar, predictor, screening
from traitlab.items.prediction.similarity import COPY, nearest_items, similarity
from traitlab.items.writing import scales

POOL = ["I like to be the center of attention.", "I worry about things."]
# Text, construct, a name for its meaning, fit to Envy, fit to Greed, and the verdict due.
CASES = [
    ("I begrudge friends their luck.", "Envy", "luck", 0.7, 0.1, "paraphrase of a kept item"),
    ("I resent the luck of my friends.", "Envy", "luck", 0.8, 0.1, ledger.KEPT),
    ("I resent the luck of my friends.", "Envy", "luck", 0.8, 0.1, "duplicate"),
    ("I rejoice when others win $5 or $10.", "Envy", "win", -0.7, 0.0, ledger.KEPT),
    ("I love to be the center of attention.", "Envy", POOL[0], 0.7, 0.0, "copy of a pool item"),
    ("Fretting fills my days.", "Envy", POOL[1], 0.7, 0.0, "paraphrase of a pool item"),
    ("=SUM(A1)", "Envy", "sum", 0.7, 0.0, "broken sentence"),
    ("I covet cars and I hate trains.", "Envy", "cars", 0.7, 0.0, "double-barrelled"),
    ("I walk to work.", "Envy", "walk", 0.02, 0.0, "off the construct"),
    ("I hoard my money.", "Envy", "hoard", 0.6, 0.9, "fits another construct better"),
    ("I want what they own.", "Envy", "own", 0.7, 0.72, "written for several constructs"),
    ("I want what they own.", "Greed", "own", 0.7, 0.72, ledger.KEPT),
    ("", "Greed", "", 0.0, 0.0, "unfinished"),
]


@pytest.fixture
def screened(monkeypatch):
    """Screen the cases with a predictor that knows the truth about them."""
    known = {text or ".": rest for text, _, *rest in CASES} | {text: [text] for text in POOL}
    meanings = sorted({rest[0] for rest in known.values()})

    def embed(texts):
        return np.eye(len(meanings))[[meanings.index(known[text][0]) for text in texts]]

    def fit(texts, _):
        return pd.DataFrame([known[text][1:3] for text in texts], columns=["Envy", "Greed"])

    def desirability(texts):
        return pd.Series([2.5 * ("rejoice" in text) for text in texts])

    monkeypatch.setattr(predictor, "embed", embed)
    monkeypatch.setattr(predictor, "predict_desirability", desirability)
    monkeypatch.setattr(screening, "construct_fit", fit)
    samples = pd.DataFrame([case[:2] for case in CASES], columns=["text", "construct"])
    return screening.screen_items(samples, POOL)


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


@pytest.mark.parametrize(
    "text",
    [
        "I like to",
        "I am fond of the.",
        "i lost my capital.",
        "I like the the sea.",
        "I are told to wait.",
        "Forgiveness@I take days.",
        "I want a apple.",
        "I keep my word when I keep my word.",
        "I am sad. So it goes.",
    ],
)
def test_broken_sentences(text):
    assert grammar.is_broken(text)


def test_rules_spare_sound_items_and_flag_hard_ones():
    faulty = [
        s for s in starter_pool().stems if grammar.is_broken(s) or grammar.is_double_barrelled(s)
    ]
    assert len(faulty) <= 6
    assert grammar.is_double_barrelled("I am tidy and cheerful.")
    assert grammar.difficulties("I never don't worry.") == ["double negation"]
    assert grammar.difficulties("I appreciate philosophical individuality.") == ["hard words"]
    assert grammar.difficulties("I worry about things.") == []


def test_every_sample_gets_its_reason_key_and_flags(screened):
    assert screened["reason"].tolist() == [case[-1] for case in CASES]
    assert screened.loc[3, ["key", "flags"]].tolist() == [-1, "very desirable"]
    assert screened.loc[5, "nearest_meaning"] == POOL[1]
    assert yields.usable_yield(screened, "construct")["usable"].tolist() == [3, 1]


def test_the_papers_filters_drop_only_copies_duplicates_and_shared_items(screened):
    dropped = screening.paper_screen(screened).query("not kept")
    assert dropped.index.tolist() == [2, 4, 10, 11, 12]


def test_funnel_accounts_for_every_sample(screened):
    candidates = scales.shortlist(screened, 5)
    outcome = pd.Series(["endorsed", "endorsed", "rejected"], candidates["id"])
    final = ledger.record_outcome(screened, outcome, ["a", "b"], candidates.head(1).assign(key=-1))
    assert final.query("fielded")["key"].to_dict() == {1: -1}  # and not its duplicate
    assert ledger.funnel(final)["left"].tolist() == list(range(13, 0, -1))


@pytest.mark.parametrize("name", ["ledger.csv", "ledger.xlsx"])
def test_ledger_reads_back(screened, tmp_path, name):
    ledger.write_ledger(screened, tmp_path / name)
    pd.testing.assert_frame_equal(ledger.read_ledger(tmp_path / name), screened, check_dtype=False)


def test_other_formats_and_other_files_are_left_alone(screened, tmp_path):
    path = tmp_path / "ledger.csv"
    ledger.write_ledger(screened, path)
    path.write_bytes(path.read_bytes().replace(b"ledger 1", b"ledger 2"))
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


@pytest.mark.slow
def test_an_instruction_tuned_model_goes_from_a_definition_to_a_scale():
    construct = "Gratitude: noticing and appreciating what others do for one"
    proposal = scales.write_scale(construct, "HuggingFaceTB/SmolLM2-135M-Instruct", n_samples=40)
    assert len(proposal.ledger) == 40 and len(proposal.scale) == 5
    assert proposal.scale["text"].str.contains("thank|grat|appreciat").sum() >= 2


@pytest.mark.slow
def test_the_real_predictor_screens_plain_cases():
    verdicts = {
        "I chat with everyone at a party.": ledger.KEPT,
        "I avoid talking to strangers.": ledger.KEPT,
        "Being the center of attention is something I like.": "paraphrase of a pool item",
        "I keep my desk tidy.": "off the construct",
    }
    samples = pd.DataFrame({"text": list(verdicts), "construct": "Extraversion"})
    result = screening.screen_items(samples, POOL)
    assert result["reason"].tolist() == list(verdicts.values())
    assert result["key"].tolist()[:2] == [1, -1]


def test_a_scale_is_never_compared_with_shorter_random_ones(screened, monkeypatch):
    monkeypatch.setattr(predictor, "predict_reliability", lambda texts, _: len(texts) / 10)
    assert screened.query("kept and construct == 'Envy'").shape[0] == 2
    assert scales.compare_with_chance(screened.head(2), "Envy", screened)["random"].item() == 0.2
    longer = scales.compare_with_chance(screened.head(3), "Envy", screened)
    assert longer["chosen"].item() == 0.3 and np.isnan(longer["random"].item())
