"""A causal language model in memory, in the fastest arithmetic that the device has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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

_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@dataclass(frozen=True)
class LanguageModel:
    """A network and its tokenizer. With `half`, matrix products are done in bfloat16."""

    network: Any
    tokenizer: Any
    half: bool

    @contextmanager
    def arithmetic(self) -> Iterator[None]:
        """Call the network inside this."""
        precision = torch.autocast(self.network.device.type, torch.bfloat16, enabled=self.half)
        with devices.reproducible(), precision:
            yield

    @property
    def longest(self) -> int:
        """The most tokens that the network can read."""
        return getattr(self.network.config, "max_position_embeddings", 2048)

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


@contextmanager
def opening(folder: str | Path) -> Iterator[tuple[Any, Any]]:
    """Give a folder's tokenizer and configuration, running none of its code.

    Inside, transformers is silent, and a model that cannot be read raises an `InputError`.
    """
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    hook = transformers.logging.set_tqdm_hook(_no_bar)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, clean_up_tokenization_spaces=False, **_SAFELY
        )
        config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
        if tokenizer.eos_token_id is None or not tokenizer.tokenize("I worry"):
            raise ValueError("its tokenizer is missing or has no end token")
        yield tokenizer, config
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise InputError(
            f"The model in {folder} cannot write items: {str(error).splitlines()[0]}. Choose a "
            "causal language model that needs no code of its own, such as openai-community/gpt2."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)


def _no_bar(factory: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return factory(*args, **kwargs | {"disable": True})


def read_network(folder: str | Path, config: Any, dtype: torch.dtype) -> Any:
    """Read the weights, from safetensors only. Call it inside `opening`."""
    network, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder,
        config=config,
        dtype=dtype,
        use_safetensors=True,
        attn_implementation="eager",  # faster than the fused kernels on texts this short
        output_loading_info=True,
        **_SAFELY,
    )
    if report["missing_keys"] or hasattr(network, "roberta"):
        raise ValueError("it was not trained to continue text")
    return network


def load(folder: str | Path) -> LanguageModel:
    """Read a model that can be tuned or sampled."""
    with opening(folder) as (tokenizer, config):
        if getattr(config, "activation_function", "") == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function in one pass
        network = read_network(folder, config, torch.float32)
    if config.model_type == "gpt2" and config.tie_word_embeddings:
        _centre_logits(network.transformer)
    # A state-space model's recurrence would add up the rounding errors.
    half = devices.has_bfloat16() and not hasattr(config, "conv_kernel")
    model = LanguageModel(network.to(devices.device()).eval(), tokenizer, half)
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


@torch.no_grad()
def _centre_logits(gpt2: Any) -> None:
    """Move the mean token vector into the position vectors, which changes no probability.

    GPT-2's logits lie near -100, where bfloat16 would round them to the nearest half.
    """
    mean = gpt2.wte.weight.mean(dim=0)
    gpt2.wte.weight -= mean
    gpt2.wpe.weight += mean
