import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.public import read_bfi
from traitlab.items.prediction import predictor
from traitlab.items.prediction.wording import as_sentence, fold

CHATTY = "I chat with anyone who will listen."
TALKER = "I do most of the talking at dinner."
SILENT = "I barely say a word in company."
UNRELATED = "I keep my receipts in a folder."
ITEMS = [CHATTY, TALKER, SILENT, UNRELATED]


def test_signs_follow_the_wording():
    r = predictor.predict_correlations(ITEMS)
    assert r.loc[CHATTY, TALKER] > 0.2
    assert r.loc[CHATTY, SILENT] < -0.15
    assert abs(r.loc[CHATTY, UNRELATED]) < 0.15


def test_negation_turns_the_sign():
    r = predictor.predict_correlations(["I enjoy busy parties.", "I do not enjoy busy parties."])
    assert r.iloc[0, 1] < -0.2


def test_the_shipped_adapter_recovers_real_answers_that_it_was_trained_on():
    bfi = read_bfi()
    predicted = predictor.predict_correlations(bfi.items["text"]).to_numpy()
    pairs = np.triu_indices(25, 1)
    assert np.corrcoef(predicted[pairs], bfi.answers.corr().to_numpy()[pairs])[0, 1] > 0.9


def test_any_texts_give_a_valid_correlation_matrix():
    texts = [CHATTY, CHATTY, SILENT, "?", "私は元気です", "=1+1", "very " * 199, "[SEP] </s> <pad>"]
    r = predictor.predict_correlations(texts)
    assert list(r.index) == list(r.columns) == texts
    assert np.array_equal(r, r.T)
    assert (np.diag(r) == 1).all()
    assert np.linalg.eigvalsh(r).min() > 0


def test_no_items_give_empty_results():
    assert predictor.predict_correlations([]).shape == (0, 0)
    assert len(predictor.embed([])) == len(predictor.predict_desirability([])) == 0


def test_spelling_variants_get_one_prediction():
    variants = [
        "Am  the life of the party",
        "i am the life of the party.",
        "I AM THE LIFE OF THE PARTY",
    ]
    vectors = predictor.loadings(["I am the life of the party.", *variants])
    assert np.allclose(vectors, vectors[0])


def test_a_text_is_encoded_once(monkeypatch):
    predictor.predict_correlations(ITEMS)
    monkeypatch.setattr("traitlab.items.prediction.encoder.Encoder.run", None)
    assert len(predictor.predict_desirability(ITEMS[::-1])) == len(ITEMS)


def test_reliability_is_spearman_brown_of_the_keyed_correlations():
    r = predictor.predict_correlations(ITEMS[:3]).to_numpy()
    mean = (r[0, 1] - r[0, 2] - r[1, 2]) / 3
    expected = pytest.approx(3 * mean / (1 + 2 * mean))
    assert predictor.predict_reliability(ITEMS[:3], [1, 1, -1]) == expected
    assert predictor.predict_reliability(ITEMS[:3]) == expected


def test_desirability_orders_virtue_above_vice():
    texts = ["I am honest and kind to all.", "I prefer tea to coffee.", "I cheat my friends."]
    virtue, neutral, vice = predictor.predict_desirability(texts)
    assert virtue > 0.7 > neutral > -0.7 > vice


def test_a_paraphrase_is_told_from_another_item_on_the_trait():
    first, paraphrase, other = predictor.embed(
        ["I lose my temper quickly.", "I get angry very fast.", "I slam doors."]
    )
    assert first @ paraphrase >= predictor.PARAPHRASE > first @ other


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (CHATTY, "one str"),
        (pd.DataFrame({"text": ITEMS}), "one DataFrame"),
        (None, "one NoneType"),
        ([CHATTY, np.nan], "Item 2 is nan"),
        ([CHATTY, "  "], "Item 2"),
        (["a" * 1001], "1,001 characters"),
        ([CHATTY] * 5001, "at most 5,000"),
    ],
)
def test_bad_texts_are_refused(texts, message):
    with pytest.raises(InputError, match=message):
        predictor.predict_correlations(texts)


@pytest.mark.parametrize(("texts", "keys"), [(ITEMS[:1], None), (ITEMS, [1]), (ITEMS[:2], [1, 0])])
def test_reliability_refuses_a_lone_item_and_bad_keys(texts, keys):
    with pytest.raises(InputError):
        predictor.predict_reliability(texts, keys)


@given(st.text(st.characters(codec="ascii"), min_size=1).filter(str.strip))
def test_tidying_a_text_keeps_it_the_same_item(text):
    assert fold(as_sentence(text)) == fold(text) == fold(f" {text} ")


def test_the_adapter_is_small_and_names_the_listed_encoders():
    from safetensors import safe_open

    assert predictor.ADAPTER.stat().st_size <= 15_000_000
    with safe_open(predictor.ADAPTER, "np") as file:
        assert tuple(json.loads(file.metadata()["layers"])) == predictor.ENCODERS


def test_an_adapter_of_another_format_is_refused(tmp_path, monkeypatch):
    from safetensors.numpy import save_file

    save_file({}, tmp_path / "newer.safetensors", {"format": "2"})
    monkeypatch.setattr(predictor, "ADAPTER", tmp_path / "newer.safetensors")
    with pytest.raises(InputError, match="another version"):
        predictor.predict_correlations(ITEMS)


@pytest.mark.slow
@pytest.mark.parametrize("name", predictor.ENCODERS)
def test_the_packed_encoder_matches_transformers(name, monkeypatch):
    import torch
    from transformers import AutoModel, AutoTokenizer

    from traitlab.items.prediction.adapter import Reader
    from traitlab.items.pretrained import locate

    texts = [*ITEMS, "I often find that " + "the days go by and " * 8 + "nothing is done."]
    batch = AutoTokenizer.from_pretrained(locate(name))(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(locate(name))(**batch, output_hidden_states=True)
    mask = batch["attention_mask"][..., None]
    expected = (states.hidden_states[8] * mask).sum(1) / mask.sum(1)
    monkeypatch.setattr(
        "traitlab.items.prediction.encoder.fastest_dtype", lambda device: torch.float32
    )
    assert np.allclose(Reader(name, 8, "cpu", {}).states(texts), expected, atol=1e-4)


@pytest.mark.slow
def test_predictions_hardly_depend_on_the_processor_or_on_other_texts(monkeypatch):
    import torch

    def afresh(*batches):
        predictor._tuned.cache_clear()
        return predictor.correlations(np.vstack([predictor.loadings(b) for b in batches]))

    together = afresh(ITEMS)
    assert np.allclose(afresh(ITEMS[:1], ITEMS[1:]), together, atol=0.003)
    monkeypatch.setattr(
        "traitlab.items.prediction.encoder.fastest_dtype", lambda device: torch.float32
    )
    assert np.allclose(afresh(ITEMS), together, atol=0.01)
    predictor._tuned.cache_clear()
