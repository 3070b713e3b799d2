"""An instruction-tuned model on this machine, answering the requests of `instruction`."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.items.writing import compact, language
from traitlab.items.writing.instruction import Answerer, Request, without_system
from traitlab.items.writing.tree import ATTENTION, Tree

_MOST_TOKENS = 88  # in one answer; four items take about 55, or 75 with a time frame
_LONGEST_PROMPT = 2500
_PLAUSIBLE = 0.1  # tokens less likely than this times the best stay out
# Taken off the logits in items. These begin a second claim, a negation, an absolute or a hedge;
# the model can still choose one where its sentence needs it.
_PENALTIES = {
    ",": 3, ";": 9, " and": 3.5, " but": 5, " or": 3.5, " because": 2, " even": 2,
    " don": 1.5, " doesn": 1.5, " not": 1.5, " never": 2.5, " no": 1,
    " always": 1.5, " constantly": 1.5, " all": 0.5, " sometimes": 1, " often": 0.5,
    " like": 0.5, " find": 0.5,
}  # fmt: skip


def answerer(folder: str) -> Answerer:
    """Load a chat model. SmolLM3 has a faster way of its own; any other goes through `generate`."""
    with language.opening(folder) as (_, config):
        is_smollm = config.model_type == "smollm3" and not config.use_sliding_window
    if not is_smollm:
        return partial(_through_generate, language.load(folder))
    stamps = tuple(path.stat().st_mtime_ns for path in sorted(Path(folder).iterdir()))
    network, tokenizer = _smollm(folder, devices.device(), stamps)
    return partial(_in_a_tree, Tree(network), tokenizer)


@lru_cache(1)  # loading is a third of the wait for a scale
def _smollm(folder: str, device: str, _stamps: tuple[int, ...]) -> tuple[Any, Any]:
    with language.opening(folder) as (tokenizer, config):
        if device == "cpu" and compact.is_available():
            network = compact.load(Path(folder), config)
        else:
            network = language.read_network(folder, config, torch.bfloat16).to(device)
    network.set_attn_implementation(ATTENTION)
    return network.eval(), tokenizer


@torch.inference_mode()
def _in_a_tree(tree: Tree, tokenizer: Any, requests: Sequence[Request]) -> list[str]:
    prompts = []
    for request in requests:
        # Without the override, SmolLM3's template adds today's date, and a seed would last a day.
        rules, *turns = request.turns
        rules = rules | {"content": rules["content"] + "/system_override"}
        prompts.append(_prompt(tokenizer, [rules, *turns], request.opening, _LONGEST_PROMPT))
    tree.keep(prompts)
    penalties = _penalties(tokenizer)
    rngs = [np.random.default_rng(request.seed) for request in requests]
    drawn: list[list[int]] = [[] for _ in requests]
    going = list(range(len(requests)))
    for _ in progress(range(_MOST_TOKENS), "Writing"):
        with devices.reproducible():
            logits = tree.logits([prompts[n] + drawn[n] for n in going]).cpu()
        for n, row in zip(going, logits, strict=True):
            if requests[n].lines > 1:
                row[list(penalties)] -= torch.tensor(list(penalties.values()))
            (likely,) = torch.where(row >= row.max() + np.log(_PLAUSIBLE))
            chances = (row[likely].double() / requests[n].temperature).softmax(0)
            drawn[n].append(int(rngs[n].choice(likely.numpy(), p=chances.numpy())))
        going = [n for n in going if not _is_over(tokenizer, requests[n], drawn[n])]
        if not going:
            break
    return [_reply(tokenizer, *pair) for pair in zip(requests, drawn, strict=True)]


@torch.inference_mode()
def _through_generate(model: language.LanguageModel, requests: Sequence[Request]) -> list[str]:
    """Answer like requests together. Like prompts need no padding, which some models misread."""
    tokenizer, device = model.tokenizer, model.network.device
    room = min(model.longest - _MOST_TOKENS, _LONGEST_PROMPT)
    bias = [[[token], -float(penalty)] for token, penalty in _penalties(tokenizer).items()]

    alike: dict[tuple[str, str, float], list[int]] = {}
    for number, request in enumerate(requests):
        alike.setdefault((str(request.turns), request.opening, request.temperature), []).append(
            number
        )
    replies = {}
    for numbers in progress(alike.values(), "Writing"):
        request = requests[numbers[0]]
        prompt = _prompt(tokenizer, without_system(request.turns), request.opening, room)
        tokens = torch.tensor([prompt] * len(numbers), device=device)

        is_over = partial(_are_over, tokenizer, request, len(prompt))
        with torch.random.fork_rng([device] * (device.type == "cuda")), model.arithmetic():
            torch.manual_seed(request.seed)
            found = model.network.generate(
                input_ids=tokens,
                attention_mask=torch.ones_like(tokens),
                do_sample=True,
                temperature=float(request.temperature),
                min_p=_PLAUSIBLE,
                top_k=0,
                top_p=1.0,
                sequence_bias=bias if bias and request.lines > 1 else None,
                max_new_tokens=_MOST_TOKENS,
                stopping_criteria=[is_over],
                pad_token_id=tokenizer.eos_token_id,
                use_cache=True,
            )
        for number, row in zip(numbers, found[:, len(prompt) :].tolist(), strict=True):
            replies[number] = _reply(tokenizer, request, row)
    return [replies[number] for number in range(len(requests))]


def _prompt(tokenizer: Any, turns: list[dict[str, str]], opening: str, room: int) -> list[int]:
    text = tokenizer.apply_chat_template(
        turns, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    tokens = tokenizer(text + opening, add_special_tokens=False)["input_ids"]
    if len(tokens) > room:
        raise InputError("A prompt is too long for this model. Shorten the definition or examples.")
    return tokens


def _penalties(tokenizer: Any) -> dict[int, float]:
    encoded = tokenizer(list(_PENALTIES), add_special_tokens=False)["input_ids"]
    pairs = zip(encoded, _PENALTIES.values(), strict=True)
    return {tokens[0]: float(penalty) for tokens, penalty in pairs if len(tokens) == 1}


def _is_over(tokenizer: Any, request: Request, drawn: list[int]) -> bool:
    text = tokenizer.decode(drawn)
    return (
        drawn[-1] == tokenizer.eos_token_id or "\n\n" in text or text.count("\n") >= request.lines
    )


def _are_over(
    tokenizer: Any, request: Request, given: int, rows: torch.Tensor, *_: Any
) -> torch.Tensor:
    over = [_is_over(tokenizer, request, row[given:]) for row in rows.tolist()]
    return torch.tensor(over, device=rows.device)


def _reply(tokenizer: Any, request: Request, drawn: list[int]) -> str:
    text = request.opening.rpartition("\n")[2] + tokenizer.decode(drawn, skip_special_tokens=True)
    return text + "\n" * (drawn[-1] == tokenizer.eos_token_id)
