import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.items.prediction import judge, predictor
from traitlab.items.prediction.adapter import load_adapter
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


def test_real_answers_that_were_never_trained_on_are_predicted(shared):
    items = pd.read_csv(shared("data/bainbridge/items.csv"), index_col="item")
    items = items[items["scale"].isin(["Empathy", "Grit"])]
    observed = pd.read_csv(shared("data/bainbridge/responses.csv"))[items.index].corr().to_numpy()
    predicted = predictor.predict_correlations(items["text"]).to_numpy()
    pairs = np.triu_indices(len(items), 1)
    assert np.corrcoef(predicted[pairs], observed[pairs])[0, 1] > 0.7


def test_new_items_fall_into_their_scales_with_their_keys():
    tidy = [UNRELATED, "I put my tools back where they belong.", "I let dirty dishes pile up."]
    design = np.array([[1, 1, -1, 0, 0, 0], [0, 0, 0, 1, 1, -1]])
    predicted = predictor.predict_correlations([*ITEMS[:3], *tidy]).to_numpy()
    pairs = np.triu_indices(6, 1)
    assert np.corrcoef(predicted[pairs], (design.T @ design)[pairs])[0, 1] > 0.85


def test_items_that_say_the_same_correlate_as_such_items_do():
    r = predictor.predict_correlations(["I find my job boring.", "I find my work boring."])
    assert 0.55 < r.iloc[0, 1] < 0.9


@pytest.mark.parametrize("call", [predictor.predict_correlations, predictor.predict_reliability])
def test_other_languages_are_refused_by_name(call):
    with pytest.raises(InputError, match=r"Item 2, 'Ich rede gern\.', is not English"):
        call([CHATTY, "Ich rede gern."])


@given(st.integers(0, 1000), st.floats(0.01, 20))
def test_any_vectors_give_a_positive_definite_matrix(seed, size):
    vectors = predictor.shrink(size * np.random.default_rng(seed).normal(size=(6, 2)))
    assert np.linalg.eigvalsh(predictor.correlations(vectors[[0, 0, 1, 2, 3, 4, 5]])).min() > 0


def test_any_texts_give_a_valid_correlation_matrix():
    texts = [CHATTY, CHATTY, SILENT, "very " * 199, "I [SEP] </s> <pad> talk"]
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
    monkeypatch.setattr("traitlab.items.prediction.adapter.Reader.encode", None)
    assert len(predictor.predict_desirability(ITEMS[::-1])) == len(ITEMS)


def test_alpha_is_high_for_a_scale_and_low_for_a_wrong_key_or_unrelated_items():
    alpha = predictor.predict_reliability(ITEMS[:3], [1, 1, -1])
    low, high = predictor.reliability_interval(ITEMS[:3])
    assert predictor.predict_reliability(ITEMS[:3]) == pytest.approx(alpha)
    assert 0 < low < 0.55 < alpha < high < 0.9
    assert predictor.predict_reliability(ITEMS[:3], [1, 1, 1]) < 0
    assert predictor.predict_reliability([CHATTY, UNRELATED, "I prefer tea to coffee."]) < 0.3


def test_calibration_keeps_the_order_of_scales():
    assert (np.diff([predictor._calibrated(r) for r in np.linspace(-0.3, 0.9, 200)]) > 0).all()


def test_desirability_orders_virtue_above_vice():
    texts = ["I am honest and kind to all.", "I prefer tea to coffee.", "I cheat my friends."]
    virtue, neutral, vice = predictor.predict_desirability(texts)
    assert virtue > 0.7 > neutral > -0.7 > vice


def test_a_paraphrase_is_told_from_another_item_on_the_trait():
    first, paraphrase, other = predictor.embed(
        ["I lose my temper quickly.", "I get angry very fast.", "I slam doors."]
    )
    assert first @ paraphrase > 0.75 > first @ other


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
        assert tuple(json.loads(file.metadata()["encoders"])) == predictor.ENCODERS


def test_an_adapter_of_another_format_is_refused(tmp_path, monkeypatch):
    from safetensors.numpy import save_file

    save_file({}, tmp_path / "newer.safetensors", {"format": "99"})
    monkeypatch.setattr(predictor, "ADAPTER", tmp_path / "newer.safetensors")
    with pytest.raises(InputError, match="another version"):
        predictor.predict_correlations(ITEMS)


@pytest.mark.slow
def test_every_tensor_follows_the_network_to_its_device():
    """The meta device, like a GPU, refuses tensors that were left on the CPU."""
    [reader] = load_adapter(judge.ADAPTER, "meta")  # MPNet reads its mask, which meta cannot
    assert reader.encode(ITEMS).device.type == "meta"


@pytest.mark.slow
def test_predictions_hardly_depend_on_the_processor_or_on_other_texts(monkeypatch):
    def afresh(*batches):
        predictor._tuned.cache_clear()
        return predictor.correlations(np.vstack([predictor.loadings(b) for b in batches]))

    together = afresh(ITEMS)
    assert np.allclose(afresh(ITEMS[:1], ITEMS[1:]), together, atol=0.005)
    monkeypatch.setattr("traitlab.core.devices.has_bfloat16", lambda: False)
    assert np.allclose(afresh(ITEMS), together, atol=0.01)
    predictor._tuned.cache_clear()


def test_loading_leaves_random_numbers_and_logging_alone():
    import torch
    import transformers

    before = torch.get_rng_state(), transformers.logging.get_verbosity()
    load_adapter(judge.ADAPTER, "cpu")
    assert torch.equal(torch.get_rng_state(), before[0])
    assert transformers.logging.get_verbosity() == before[1]
