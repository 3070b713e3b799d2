"""The default writer's way of working, on scripted answers and on tiny random chat models."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import traitlab as tl
from traitlab.core import devices
from traitlab.items.pretrained import locate
from traitlab.items.writing import chat, compact, instruction, tree
from traitlab.items.writing.instruction import Request, Steering

ENVY = tl.Construct("Envy", "wanting what others have")
TEMPLATE = "{% for m in messages %}{{ m.content }}\n{% endfor %}"


class Script:
    """Answers as a well-behaved model would, and keeps the requests."""

    def __init__(self, reply="High: I envy.\nLow: I am content.\nHigh: I covet.\nLow: I cheer.\n"):
        self.reply, self.asked = reply, []

    def __call__(self, requests):
        self.asked += requests
        return ["Signs: coveting; resenting.\n" if r.lines == 1 else self.reply for r in requests]


def write(script, construct=ENVY, n=12, key=0, **wishes):
    return instruction.write(script, [construct], Steering(**wishes), n, key, [0.7], 0)


def tiny_chat_model(folder, architecture):
    shutil.copytree(locate("tiny"), folder)
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 4}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    tokens = {"vocab_size": 2000, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(architecture, **sizes, **heads, **tokens)
    config.initializer_range, config.max_position_embeddings = 0.1, 4096
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    network.save_pretrained(folder)
    return network


def test_items_are_written_for_each_facet_and_for_the_whole():
    samples = write(Script())
    assert samples["facet"].tolist() == ["coveting"] * 4 + ["resenting"] * 4 + [""] * 4
    assert samples["asked_key"].tolist() == [1, -1] * 6 and samples["ended"].all()
    assert write(Script(), n=3, key=-1)["text"].tolist() == [
        "I am content.",
        "I cheer.",
        "I am content.",
    ]


def test_every_wish_reaches_the_model():
    script = Script()
    wishes = {"respondents": "nurses", "time_frame": "the past week", "reading_level": "age 10"}
    samples = write(script, facets=["bitterness"], examples=[("I wish them well.", -1)], **wishes)
    assert set(samples["facet"]) == {"bitterness"} and all(r.lines > 1 for r in script.asked)
    question, opening = script.asked[0].turns[-1]["content"], script.asked[0].opening
    assert all(wish in question and wish in opening for wish in wishes.values())
    assert "Low: I wish them well." in question and "bitterness" in opening


@pytest.mark.parametrize(
    ("time_frame", "words"),
    [
        ("the last year", "In the last year,"),
        ("past week", "In the past week,"),
        ("today", "Today,"),
    ],
)
def test_a_time_frame_begins_the_items(time_frame, words):
    script = Script()
    write(script, time_frame=time_frame)
    assert script.asked[-1].opening.endswith(f"\nHigh: {words}")


def test_a_factor_is_known_by_its_markers_and_not_its_name():
    script = Script()
    write(script, tl.Construct("F2", markers=["I talk a lot.", "I keep quiet."], keys=[0.7, -0.6]))
    question = script.asked[0].turns[-1]["content"]
    assert "High: I talk a lot." in question and "Low: I keep quiet." in question
    assert "F2" not in str(script.asked)


def test_markup_and_chatter_are_left_out_and_so_is_a_line_cut_off():
    reply = 'Sure!\r\n1. **High:** "I envy."\r\n\r\n- low: I am content.\r\nHigh: I cov'
    samples = write(Script(reply), n=4)
    assert samples["text"].tolist() == ["I envy.", "I am content.", "", ""]
    assert samples["ended"].tolist() == [True, True, False, False]


@settings(max_examples=25)
@given(st.text(), st.integers(1, 9), st.sampled_from([0, 1, -1]))
def test_any_answer_gives_as_many_samples_as_were_asked_for(reply, n, key):
    samples = write(lambda requests: [reply] * len(requests), n=n, key=key)
    assert len(samples) == n and (not key or samples["asked_key"].eq(key).all())


@pytest.mark.parametrize(
    "wishes",
    [
        {"respondents": 12},
        {"time_frame": "x" * 1000},
        {"facets": ["a"] * 13},
        {"facets": [None]},
        {"examples": [("I envy.", 2)]},
        {"examples": [" "]},
    ],
)
def test_bad_wishes_are_refused_before_any_model_is_fetched(wishes):
    with pytest.raises(tl.InputError, match=r"Give|An example"):
        tl.write_scale("Envy", "no/such-model", **wishes)


def test_a_tree_gives_the_logits_of_each_text_alone(tmp_path):
    network = tiny_chat_model(tmp_path / "model", "smollm3")
    rng = np.random.default_rng(0)
    opening = rng.integers(2000, size=600).tolist()
    first = [[*opening, 5, 6], [*opening, 5, 7, 8], [*opening[:300], 9], opening]
    second = [[*opening[:400], 3], [*opening[:400], 3, 4]]
    with torch.no_grad():
        truth = torch.stack([network(torch.tensor([t])).logits[0, -1] for t in first + second])
    network.set_attn_implementation(tree.ATTENTION)
    read = tree.Tree(network)
    found = read.logits(first)
    read.keep(second)
    assert torch.allclose(torch.cat([found, read.logits(second)]), truth, atol=1e-4)


def test_a_tree_keeps_its_tensors_on_the_networks_device(tmp_path):
    config = tiny_chat_model(tmp_path / "model", "smollm3").config
    with torch.device("meta"):  # like a GPU, it refuses tensors from the CPU
        network = transformers.AutoModelForCausalLM.from_config(config)
    network.set_attn_implementation(tree.ATTENTION)
    assert tree.Tree(network).logits([[1, 2, 3], [1, 4]]).is_meta


def test_rounding_survives_activations_that_dwarf_the_rest():
    torch.manual_seed(0)
    weight, inputs = torch.randn(100, 256), torch.randn(8, 256)
    inputs[:, 3], weight[:, 3] = 200, 0
    inputs[0] *= 1000
    with pytest.warns(UserWarning, match="quantized"):
        layer = compact.CompactLinear(weight)
    truth = inputs @ weight.T
    assert ((layer(inputs) - truth).norm(dim=1) / truth.norm(dim=1)).max() < 0.35


def test_the_compact_network_predicts_what_the_full_one_does(tmp_path):
    full = tiny_chat_model(tmp_path / "model", "smollm3")
    tokens = torch.arange(40)[None]
    with torch.no_grad():
        truth = full(tokens).logits.log_softmax(-1)
        found = compact.load(tmp_path / "model", full.config).eval()(tokens).logits.log_softmax(-1)
    divergence = (truth.exp() * (truth - found)).sum(-1).mean()
    assert divergence < 0.02 * (truth.exp() * (truth + np.log(2000))).sum(-1).mean()


@pytest.mark.parametrize("architecture", ["smollm3", "llama"])
def test_a_local_chat_model_says_what_generate_would(tmp_path, monkeypatch, architecture):
    network = tiny_chat_model(tmp_path / "model", architecture)
    monkeypatch.setattr(chat, "_PLAUSIBLE", 1.0)  # only the likeliest token
    monkeypatch.setattr(chat, "_MOST_TOKENS", 8)
    monkeypatch.setattr(devices, "has_bfloat16", lambda: False)
    monkeypatch.setattr(compact, "load", lambda *_: network)
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Envy"}]
    requests = [Request(turns, opening, 1, 0.7, 0) for opening in ("I worry", "My friends say")]
    tokenizer, expected = transformers.AutoTokenizer.from_pretrained(tmp_path / "model"), []
    rules = "Be brief./system_override\n" if architecture == "smollm3" else "Be brief.\n\n"
    for request in requests:
        prompt = tokenizer(f"{rules}Envy\n{request.opening}", return_tensors="pt")["input_ids"]
        found = network.generate(prompt, do_sample=False, max_new_tokens=8)[0, prompt.shape[1] :]
        expected.append(request.opening + tokenizer.decode(found))
    state = torch.get_rng_state()
    answer = chat.answerer(str(tmp_path / "model"))
    assert answer(requests) == expected and torch.equal(state, torch.get_rng_state())


def test_a_chat_model_that_writes_no_items_is_named(tmp_path, monkeypatch):
    tiny_chat_model(tmp_path / "chatty", "smollm3")
    monkeypatch.setattr(chat, "_MOST_TOKENS", 3)
    assert repr(tl.open_writer(tmp_path / "chatty")) == "chatty, not tuned."
    with pytest.raises(tl.InputError, match="chatty answered with no items"):
        tl.generate_items(tmp_path / "chatty", ENVY, 4)


@pytest.mark.slow
def test_the_default_writer_proposes_a_scale_of_both_keys():
    proposal = tl.write_scale("Envy: resenting what others have")
    assert sorted(proposal.scale["key"]) == [-1, -1, 1, 1, 1]
    assert proposal.scale["facet"].nunique() >= 4
    assert json.loads(proposal.ledger["settings"][0])["decoding"] == "facets first"
