"""A causal language model in memory, in the fastest arithmetic that the device has."""

import ctypes
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from transformers.pytorch_utils import Conv1D

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.items.prediction.encoder import fastest_dtype


@dataclass(frozen=True)
class LanguageModel:
    """A network and its tokenizer. With `half`, matrix products are done in bfloat16."""

    network: Any
    tokenizer: Any
    half: bool

    def arithmetic(self) -> AbstractContextManager[None]:
        """Return the context in which to call the network."""
        return torch.autocast(self.network.device.type, torch.bfloat16, enabled=self.half)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenize, opening each text with the start token unless it has a special one."""
        tokenizer = self.tokenizer
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        special = set(tokenizer.all_special_ids)
        rows = tokenizer(list(texts), add_special_tokens=False)["input_ids"]
        return [row if special.intersection(row[:1]) else [start, *row] for row in rows]

    def pad(self, rows: Sequence[Sequence[int]], side: str) -> tuple[torch.Tensor, torch.Tensor]:
        """Return tokens and mask, both (rows, longest).

        Padding is known by the mask alone: told by its token, it would hide every item's end.
        """
        tensors = [torch.tensor(row) for row in rows]
        tokens = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side).to(self.network.device)
        return tokens.where(tokens >= 0, self.tokenizer.eos_token_id), (tokens >= 0).long()

    def endings(self, stops: str) -> np.ndarray:
        """Return the special tokens, and those that hold any of the characters `stops`."""
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        found = [token for token, piece in enumerate(pieces) if any(s in piece for s in stops)]
        return np.array([*self.tokenizer.all_special_ids, *found])


def load(folder: str | Path) -> LanguageModel:
    """Read a model from a folder of safetensors, running none of its code."""
    _return_freed_memory()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely = {"local_files_only": True, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        config = transformers.AutoConfig.from_pretrained(folder, **safely)
        if tokenizer.eos_token_id is None or not tokenizer.tokenize("I worry"):
            raise ValueError("its tokenizer is missing or has no end token")
        if getattr(config, "activation_function", "") == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function in one pass
        network, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            attn_implementation="eager",  # faster than the fused kernels on texts this short
            output_loading_info=True,
            **safely,
        )
        if report["missing_keys"] or hasattr(network, "roberta"):
            raise ValueError("it was not trained to continue text")
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"The model in {folder} cannot write items: {str(error).splitlines()[0]}. Choose a "
            "causal language model that needs no code of its own, such as openai-community/gpt2."
        ) from error
    if config.model_type == "gpt2" and config.tie_word_embeddings:
        _centre_logits(network.transformer)
    model = LanguageModel(network.to(devices.device()).eval(), tokenizer, has_bfloat16())
    if model.half:  # the matrices only: norms and the residual stream keep their precision
        for layer in network.modules():
            if isinstance(layer, torch.nn.Linear | Conv1D):
                layer.to(torch.bfloat16)
    return model


def token_losses(model: LanguageModel, rows: Sequence[Sequence[int]]) -> torch.Tensor:
    """Return minus the log-probability of each token but the first: (rows, longest - 1).

    Places after a row's end hold 0.
    """
    tokens, mask = model.pad(rows, "right")
    with model.arithmetic():  # padding on the right needs no mask: nothing real attends to it
        logits = model.network(input_ids=tokens[:, :-1], use_cache=False).logits
    if not logits.requires_grad:  # a gradient can do with bfloat16, a reported loss cannot
        logits = logits.float()
    losses = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), tokens[:, 1:].flatten(), reduction="none"
    )
    return losses.view(len(rows), -1).float() * mask[:, 1:]


def _return_freed_memory() -> None:
    """Stop glibc from keeping a gigabyte of freed tensors, whose sizes change at every step."""
    mmap_threshold = -3  # from malloc.h
    with suppress(AttributeError, OSError, TypeError):  # other systems have no such calls
        ctypes.CDLL(None).mallopt(mmap_threshold, 4 * 2**20)
        ctypes.CDLL(None).malloc_trim(0)


def has_bfloat16() -> bool:
    """Tell whether the device multiplies in bfloat16 natively."""
    if devices.device() == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return fastest_dtype("cpu") == torch.bfloat16


@torch.no_grad()
def _centre_logits(gpt2: Any) -> None:
    """Move the mean token vector into the position vectors, which changes no probability.

    GPT-2's logits lie near -100, where bfloat16 would round them to the nearest half.
    """
    mean = gpt2.wte.weight.mean(dim=0)
    gpt2.wte.weight -= mean
    gpt2.wpe.weight += mean
