"""The pattern, fine-tuning and sampling, on the tiny model and against transformers itself."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from traitlab import InputError
from traitlab.core import devices
from traitlab.data.pools import ItemPool, starter_pool
from traitlab.items.constructs import Construct
from traitlab.items.pretrained import locate
from traitlab.items.writing import descent, language, pattern, sampling, tuning
from traitlab.items.writing.generation import generate_items
from traitlab.items.writing.guidance import Guidance
from traitlab.papers.hommel import decoding

# A language small enough for the tiny model to master: the label and key decide the verb.
VERBS = {
    ("Anger", 1): "argue",
    ("Anger", -1): "listen",
    ("Trust", 1): "believe",
    ("Trust", -1): "check",
}
NOUNS = ["friends", "work", "plans", "money", "time"]
ENDS = [f"{word} my {noun}" for word in ("with", "for", "about") for noun in NOUNS]
TOY = ItemPool(
    "toy",
    pd.DataFrame(
        [(f"I {verb} {end}.", *cell) for cell, verb in VERBS.items() for end in ENDS],
        columns=["text", "label", "key"],
    ),
)


@pytest.fixture(scope="module", autouse=True)
def exact_arithmetic():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "has_bfloat16", lambda: False)
        yield


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    options = {"recipe": "paper", "steps": 80, "learning_rate": 0.01}
    return tuning.fine_tune(tmp_path_factory.mktemp("paper"), TOY, "tiny", **options)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, paper):
    options = {"steps": 120, "learning_rate": 0.005}
    return tuning.fine_tune(tmp_path_factory.mktemp("keyed"), TOY, paper.folder, **options)


@pytest.fixture(scope="module")
def model(paper):
    return language.load(paper.folder)


def test_the_papers_example_of_its_pattern():
    rows = pd.DataFrame({"text": "I worry about things", "label": ["Anxiety", "Neuroticism"]})
    assert pattern.paper_examples(rows) == ["#Anxiety#Neuroticism@I worry about things"]


@given(st.lists(st.text("ab #@", min_size=1).map("x{}".format), min_size=1), st.text())
def test_delimiters_in_labels_or_stems_do_not_break_the_pattern(labels, stem):
    found, text = pattern.split_paper_pattern(pattern.paper_prompt(labels) + stem)
    assert (len(found), text) == (len(labels), stem)


def test_keyed_lists_hold_every_stem_once_under_a_label_and_key_of_its_own():
    items = starter_pool().items
    lines = "".join(pattern.keyed_examples(items, np.random.default_rng(0))).splitlines()
    assert sorted(line.split(": ")[1] for line in lines) == sorted(set(items["text"]))
    allowed = {
        f"{'High' if key == 1 else 'Low'}{name}: {text}"
        for text, label, key in items.to_numpy()
        for name in ("", f" {label.lower()}")
    }
    assert set(lines) <= allowed


def test_no_stem_is_on_both_sides_of_the_split():
    learnt, held_out = tuning.split_by_stem(starter_pool().items, seed=3)
    assert held_out["text"].nunique() == 62 and not set(learnt["text"]) & set(held_out["text"])


def test_batches_hold_every_row_once_with_little_padding():
    rng = np.random.default_rng(0)
    rows = [[0] * length for length in rng.integers(8, 40, 2000)]
    batches = descent.like_lengths(rows, rng)
    assert sorted(n for batch in batches for n in batch) == list(range(2000))
    padded = [len(batch) * max(len(rows[n]) for n in batch) for batch in batches]
    assert max(padded) <= descent.BATCH_TOKENS and sum(padded) < 1.02 * sum(map(len, rows))


def test_loss_equals_transformers_own_and_counts_the_end_token(paper, model):
    rows = [
        [*row, 0] for row in model.encode(["#Anger@I argue.", "#Trust@I check with my friends."])
    ]
    stock = transformers.AutoModelForCausalLM.from_pretrained(paper.folder).eval()
    totals = [stock(t := torch.tensor([r]), labels=t).loss.item() * (len(r) - 1) for r in rows]
    assert descent.row_losses(model, rows, [1, 1]) == pytest.approx(totals, abs=1e-3)


def test_updating_during_the_backward_pass_equals_plain_adam():
    ours, plain = language.load(locate("tiny")), language.load(locate("tiny"))
    rows = ours.encode(TOY.stems[:6])
    descent.train(ours, [rows, rows], rows, 0.01, checks=[])
    optimiser = torch.optim.Adam(plain.network.parameters(), betas=(0.9, 0.98))
    for rate in (0.01, 0.01 / 1.8):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        (language.token_losses(plain, rows).sum() / sum(len(r) - 1 for r in rows)).backward()
        optimiser.step()
    assert descent.mean_loss(ours, rows) == pytest.approx(descent.mean_loss(plain, rows), abs=1e-3)


def test_the_papers_recipe_learns_labels_and_ends_its_items(paper):
    assert paper.losses["held_out"].iloc[-1] < 1 < paper.losses["held_out"].iloc[0]
    assert paper.label_accuracy == 1
    samples = generate_items(paper, ["anger", "Trust"], 30, temperatures=[0.5])
    verbs = samples["text"].str.split().str[1]
    assert samples["ended"].all()
    assert (verbs.isin(["argue", "listen"]) == samples["construct"].eq("anger")).mean() > 0.9


@pytest.mark.parametrize("key", [1, -1])
def test_the_keyed_recipe_writes_the_key_asked_for(keyed, key):
    samples = generate_items(keyed.folder, ["Anger", "Trust"], 20, key=key)
    expected = [VERBS[name, key] for name in samples["construct"]]
    assert (samples["text"].str.split().str[1] == expected).mean() > 0.85


def test_a_pool_without_keys_gives_a_writer_that_is_asked_for_none(tmp_path):
    TOY.items[["text", "label"]].to_csv(tmp_path / "pool.csv", index=False)
    writer = tuning.fine_tune(tmp_path / "model", tmp_path / "pool.csv", "tiny", steps=1)
    assert writer.stems == tuple(TOY.stems)
    assert generate_items(writer, "Anger", 3)["asked_key"].eq(0).all()


def test_markers_and_definitions_reach_the_prompt(keyed, monkeypatch):
    seen, sample = [], sampling.sample
    monkeypatch.setattr(
        sampling, "sample", lambda m, p, *a, **k: seen.extend(p) or sample(m, p, *a, **k)
    )
    factor = Construct("F1", markers=["I argue."], keys=[-0.7])
    generate_items(keyed, [factor, "Envy: wanting what others have"], 1)
    assert seen == ["Low: I argue.\nHigh:", "Envy: wanting what others have.\nHigh envy:"]


def test_same_seed_same_model_and_items(tmp_path, keyed):
    options = {"recipe": "paper", "steps": 2, "label_tokens": True}
    first, second = (tuning.fine_tune(tmp_path / name, TOY, "tiny", **options) for name in "ab")
    assert first.settings["sha256"] == second.settings["sha256"]
    assert language.load(first.folder).tokenizer.tokenize("#Anger@")[0] == "#Anger"
    drawn = [generate_items(keyed, "Anger", 12, seed=seed)["text"].tolist() for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_shared_rows_give_what_each_sample_would_give_alone(model, architecture):
    if architecture == "llama":
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        config = transformers.LlamaConfig(
            vocab_size=2000, num_hidden_layers=1, initializer_range=0.5, **sizes
        )
        model = language.LanguageModel(
            transformers.LlamaForCausalLM(config).eval(), model.tokenizer, False
        )
    prompts = ["#Anger@"] * 4 + ["#Trust#Anger@I"] * 3 + [""]
    together = sampling.sample(model, prompts, 1.2, seed=5)["text"]
    luck = 1 - np.random.default_rng(5).random((len(prompts), sampling.MAX_TOKENS))
    endings = model.endings("\n")
    for prompt, text, numbers in zip(prompts, together, luck, strict=True):
        row, new = model.encode([prompt])[0], []
        for number in numbers:
            chances = (model.network(torch.tensor([row + new])).logits[0, -1] / 1.2).softmax(-1)
            new.append(int((chances.cumsum(0) < number * chances.sum()).sum()))
            if new[-1] in endings:
                break
        assert model.tokenizer.decode(new, skip_special_tokens=True).rstrip() == text


def test_plain_sampling_follows_the_whole_distribution(model, monkeypatch):
    """transformers would cut it at the 50 likeliest tokens."""
    monkeypatch.setattr(sampling, "MAX_TOKENS", 1)
    chances = sampling.reshape(sampling.next_logits(model, "#Anger@I"), 2.0)[0].double().numpy()
    pieces = [text.rstrip() for text in model.tokenizer.batch_decode([[n] for n in range(2000)])]
    expected = pd.Series(chances).groupby(pieces).sum().sort_values(ascending=False)
    drawn = sampling.sample(model, ["#Anger@I"] * 2000, 2.0)["text"]
    rank = pd.Series(range(len(expected)), expected.index)[drawn.where(drawn.isin(pieces), "")]
    edges = [0, 1, 2, 50, 500]
    counts = np.histogram(rank, [*edges, 2000])[0]
    shares = np.add.reduceat(expected.to_numpy(), edges)
    assert counts[3:].sum() > 100
    assert chisquare(counts, 2000 * shares / shares.sum()).pvalue > 0.001


@given(st.integers(0, 99), st.floats(0.3, 2), st.integers(1, 30), st.floats(0.1, 0.99))
def test_reshaping_equals_transformers_own(seed, temperature, top_k, top_p):
    logits = torch.tensor(np.random.default_rng(seed).normal(size=(3, 40)), dtype=torch.float32)
    scores = transformers.TemperatureLogitsWarper(temperature)(None, logits)
    scores = transformers.TopKLogitsWarper(top_k)(None, scores)
    expected = transformers.TopPLogitsWarper(top_p)(None, scores).softmax(-1)
    assert torch.allclose(sampling.reshape(logits, temperature, top_k, top_p), expected, atol=1e-5)


def test_every_strategy_of_the_paper(paper, model):
    table = decoding.compare_decoding(paper, "#Anger@I").groupby("strategy")["text"].agg(list)
    assert len(table) == 7 and len(set(table["Beam search, 3 beams"])) == 3
    assert table["Greedy search"] == [
        "I" + sampling.sample(model, ["#Anger@I"], top_k=1)["text"][0]
    ]
    chances = decoding.next_tokens(paper, "#Anger@I")
    assert chances["Top-k 10"].gt(0).sum() == 10
    reshaped = decoding.at_temperature(chances["Plain sampling"], 1.5)
    assert np.allclose(reshaped, chances["Temperature 1.5"], atol=1e-5)
    assert decoding.unprompted(paper)["labels"].isin(["Anger", "Trust"]).mean() > 0.7


def test_guidance_favours_plausible_lifted_tokens_and_tires_of_them():
    own, neutral = [0.5, 0.4, 0.001, 0.099], [0.9, 0.001, 1e-9, 0.099]
    logits = torch.tensor([[own], [neutral], [own]]).log()
    guidance, first, second = Guidance(["", ""], ["", ""], ["a", "b"]), np.array([0]), np.array([1])
    fresh = guidance.steer(logits, first, np.array([3]))[0]
    assert fresh.argmax() == 1 and fresh[2] == -torch.inf
    guidance.record(first, torch.tensor([1]))
    assert guidance.steer(logits, first, np.array([3]))[0, 1] < fresh[1]
    assert guidance.steer(logits, second, np.array([3]))[0, 1] == fresh[1]


@pytest.mark.parametrize("architecture", ["mamba", "mamba2", "llama"])
def test_other_architectures_are_sampled_as_generate_would(model, architecture):
    torch.manual_seed(0)
    sizes = {
        "mamba": {},
        "mamba2": {"num_heads": 4, "head_dim": 8, "n_groups": 1, "state_size": 8, "chunk_size": 8},
        "llama": {"intermediate_size": 16, "num_attention_heads": 2},
    }[architecture]
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=2000, hidden_size=16, num_hidden_layers=2, eos_token_id=0, **sizes
    )
    config.initializer_range, config.tie_word_embeddings = 0.5, False
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    other = language.LanguageModel(network, model.tokenizer, False)
    prompts = ["#Anger@", "#Anger@", "#Trust#Anger@I check with"]
    ours = sampling.sample(other, prompts, top_k=1)["text"].tolist()
    assert ours == [
        sampling.search(other, prompt, 1)[0].split("\n")[0].rstrip() for prompt in prompts
    ]
    assert len(set(ours)) == 2 and len(set(ours[0].split())) > 5


def test_the_batch_size_decides_how_many_steps_make_a_pass(tmp_path):
    options = {"recipe": "paper", "steps": 2}
    small, large = (
        tuning.fine_tune(tmp_path / str(size), TOY, "tiny", batch_tokens=size, **options)
        for size in (50, 200)
    )
    assert 3 < large.settings["epochs"] / small.settings["epochs"] < 5


def test_models_that_could_run_code_are_refused(tmp_path):
    pickled = shutil.copytree(locate("tiny"), tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        locate(pickled)
    custom = shutil.copytree(locate("tiny"), tmp_path / "custom")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "own.Config"}}
    (custom / "config.json").write_text(json.dumps(config))
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="no code of its own"):
        generate_items(custom, "Envy", 1)
    assert not (tmp_path / "ran").exists()


def test_bad_requests_are_refused(tmp_path, paper):
    (tmp_path / "thesis.txt").write_text("precious")
    for message, call in {
        "not a folder here": lambda: locate(tmp_path / "absent"),
        "not an empty folder": lambda: tuning.fine_tune(tmp_path, TOY, "tiny"),
        "recipe 'papr'": lambda: tuning.fine_tune(None, TOY, "tiny", recipe="papr"),
        "knows no keys": lambda: generate_items(paper, "Anger", key=-1),
        "whole number": lambda: generate_items(paper, "Anger", 10**9),
        "temperatures": lambda: generate_items(paper, "Anger", temperatures=[0]),
        "too long": lambda: generate_items("tiny", "Envy: " + "zq " * 200),
        "twice": lambda: generate_items(paper, ["Envy", "envy: again"]),
        "No construct": lambda: generate_items(paper, []),
        "Only a chat model": lambda: generate_items(paper, "Envy", respondents="nurses"),
        "batch_tokens": lambda: tuning.fine_tune(None, TOY, "tiny", batch_tokens=0),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.slow
def test_gpt2_keeps_its_probabilities_in_bfloat16(monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda: True)
    folder, prompt = locate(tuning.GPT2), "#Pessimism@I am"
    ours = language.load(folder)
    stock = transformers.AutoModelForCausalLM.from_pretrained(folder).eval()
    truth = stock(torch.tensor(ours.encode([prompt]))).logits[0, -1].detach().log_softmax(-1)
    found = sampling.next_logits(ours, prompt)[0].float().cpu().log_softmax(-1)
    assert (truth.exp() * (truth - found)).sum() < 0.002
