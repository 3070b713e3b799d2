"""Continuing many prompts at once, doing each piece of work once.

Samples that agree so far, which at first means all samples of a prompt, share one row of the
network's input. A row splits when its samples part, and goes when they have ended.
"""

from collections.abc import Callable, Sequence
from inspect import signature

import numpy as np
import pandas as pd
import torch

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.items.writing.guidance import Guidance, rule_out_implausible
from traitlab.items.writing.language import LanguageModel

MAX_TOKENS = 32  # about 25 words; what has not ended by then is no item
_CACHED_TOKENS = 12_000  # a batch's rows times their length: about 0.5 GB for GPT-2
_BLOCK = 8  # so many rows of logits stay in the processor's cache while they are reshaped


def reshape(
    logits: torch.Tensor,
    temperature: float | torch.Tensor = 1.0,
    top_k: int = 0,
    top_p: float = 1.0,
) -> torch.Tensor:
    """Turn logits (rows, vocabulary) into probabilities. By default nothing is cut off."""
    chances = (logits.float() / temperature).softmax(-1)
    if top_k:
        chances = chances * (chances >= chances.topk(min(top_k, logits.shape[-1])).values[:, -1:])
    if top_p < 1:
        ranked, order = (chances / chances.sum(-1, keepdim=True)).sort(descending=True)
        chances = chances.scatter(-1, order, ranked * (ranked.cumsum(-1) - ranked < top_p))
    return chances / chances.sum(-1, keepdim=True) if top_k or top_p < 1 else chances


def sample(
    model: LanguageModel,
    prompts: Sequence[str],
    temperature: float | Sequence[float] = 1.0,
    *,
    top_k: int = 0,
    top_p: float = 1.0,
    guidance: Guidance | None = None,
    stops: str = "\n",
    seed: int = 0,
) -> pd.DataFrame:
    """Draw one continuation of each prompt.

    Parameters
    ----------
    prompts : sequence of n str
        Repeat a prompt to draw from it several times, and keep like prompts together.
    temperature : float, or n floats
    top_k, top_p
        See `reshape`.
    guidance : Guidance, optional
    stops : str
        A sample ends with a special token, or a token that holds one of these characters.

    Returns
    -------
    DataFrame of n rows
        `text`, and `ended`, which is False if the text was cut off at `MAX_TOKENS`.
    """
    n, endings = len(prompts), model.endings(stops)
    contrasts = guidance.contrasts if guidance else ()
    codes, distinct = pd.factorize(np.array([*prompts, *contrasts], dtype=object))
    rows, encoded = codes.reshape(-1, n), model.encode(distinct)  # rows: (1 or 3, samples)
    lengths = np.array([len(row) for row in encoded])
    if lengths.max() + MAX_TOKENS > model.longest:
        raise InputError("A prompt is too long for this model. Shorten the definition or examples.")
    heat = torch.tensor(np.broadcast_to(temperature, n), dtype=torch.float32)[:, None]
    # Each sample has its own random numbers, so its draws do not depend on its batch.
    luck = torch.tensor(1 - np.random.default_rng(seed).random((n, MAX_TOKENS)), dtype=heat.dtype)
    heat, luck = heat.to(model.network.device), luck.to(model.network.device)

    def choose(logits: torch.Tensor, at: np.ndarray, who: np.ndarray, step: int) -> torch.Tensor:
        if guidance and step:
            scores = guidance.steer(logits[torch.from_numpy(at)], who, endings)
        elif guidance:  # a guided first word is seldom "I", and the sentence seldom recovers
            scores = rule_out_implausible(logits[at[0]])
        else:
            scores = logits[at[0]]
        cumulative = reshape(scores, heat[who], top_k, top_p).cumsum(-1)
        tokens = torch.searchsorted(cumulative, luck[who, step, None] * cumulative[:, -1:])[:, 0]
        if guidance and step:
            guidance.record(who, tokens)
        return tokens

    size = len(rows) * (lengths.max() + MAX_TOKENS // 4)
    drawn: list[list[int]] = []
    batches = np.array_split(np.arange(n), min(-(-n * size // _CACHED_TOKENS), n))
    for batch in progress(batches, "Writing"):
        drawn += _continue(model, encoded, rows[:, batch], batch, choose, endings)
    texts = model.tokenizer.batch_decode(drawn, skip_special_tokens=True)
    lines = [text.split("\n")[0].rstrip() for text in texts]
    return pd.DataFrame({"text": lines, "ended": [row[-1] in endings for row in drawn]})


@torch.inference_mode()
def _continue(
    model: LanguageModel,
    prompts: list[list[int]],
    rows: np.ndarray,
    who: np.ndarray,
    choose: Callable[..., torch.Tensor],
    endings: np.ndarray,
) -> list[list[int]]:
    """Draw the tokens of the samples `who`, whose prompts are numbered in `rows`."""
    drawn: dict[int, list[int]] = {number: [] for number in who}
    used, rows = np.unique(rows, return_inverse=True)
    tokens, mask = model.pad([prompts[number] for number in used], "left")
    memory, has_positions = None, "position_ids" in signature(model.network.forward).parameters
    for step in range(MAX_TOKENS):
        positions = {"position_ids": (mask.cumsum(-1) - 1).clamp(min=0)} if has_positions else {}
        # Each architecture knows what it needs; Mamba, for one, takes a mask only at first.
        inputs = model.network.prepare_inputs_for_generation(
            tokens,
            next_sequence_length=None if memory is None else 1,
            attention_mask=mask,
            cache=memory,
            use_cache=True,
            is_first_iteration=memory is None,
            logits_to_keep=1,
            **positions,
        )
        with model.arithmetic():
            output = model.network(**inputs)
        logits, memory = output.logits[:, -1], output.get("cache")
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(who), _BLOCK)]
        chosen = torch.cat([choose(logits, rows[:, b], who[b], step) for b in blocks]).cpu().numpy()
        for number, token in zip(who, chosen.tolist(), strict=True):
            drawn[number].append(token)
        going = ~np.isin(chosen, endings)
        if not going.any():
            break
        who, n_tokens = who[going], logits.shape[-1]
        branches, rows = np.unique(rows[:, going] * n_tokens + chosen[going], return_inverse=True)
        parents, last = torch.tensor(np.array(divmod(branches, n_tokens)), device=mask.device)
        tokens = torch.cat([tokens[parents], last[:, None]], dim=1)
        mask = torch.nn.functional.pad(mask[parents], (0, 1), value=1)
        if memory is not None:  # a model that keeps none reads its whole rows again
            memory.reorder_cache(parents)
    return list(drawn.values())


@torch.inference_mode()
def search(model: LanguageModel, prompt: str, beams: int) -> list[str]:
    """Return the likeliest continuations that a search finds. With one beam it is greedy."""
    tokens, mask = model.pad(model.encode([prompt]), "left")
    with model.arithmetic():
        found = model.network.generate(
            input_ids=tokens,
            attention_mask=mask,
            do_sample=False,
            num_beams=beams,
            num_return_sequences=beams,
            length_penalty=0.0 if beams > 1 else None,  # rank by joint probability
            max_new_tokens=MAX_TOKENS,
            eos_token_id=model.tokenizer.eos_token_id,
            pad_token_id=model.tokenizer.eos_token_id,
        )
    return model.tokenizer.batch_decode(found[:, tokens.shape[1] :], skip_special_tokens=True)


@torch.inference_mode()
def next_logits(model: LanguageModel, prompt: str) -> torch.Tensor:
    """Score every token as the next one: (1, vocabulary)."""
    with model.arithmetic():
        return model.network(input_ids=model.pad(model.encode([prompt]), "left")[0]).logits[:, -1]
