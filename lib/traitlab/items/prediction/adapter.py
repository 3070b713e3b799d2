"""Reading texts with public encoders, changed by adapters that traitlab ships.

An adapter is one safetensors file. Its metadata gives each encoder's settings, and its tensors are
named `<encoder>:<name>`, where the name is one of

- `lora.<peft's name>`, a low-rank change to a layer;
- `weights.<transformers' name>`, which replaces a parameter;
- `<head>.weight` and `<head>.bias`, which read a text's mean token state.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
import transformers
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.items.pretrained import locate

type Text = str | tuple[str, str]
type Tensors = dict[str, torch.Tensor]

FORMAT = "2"
MAX_TOKENS = 128
_BATCH = 32


class Reader:
    """An encoder with its part of an adapter merged in. It encodes no text or pair twice."""

    def __init__(
        self, name: str, settings: Mapping[str, Any], device: str, tensors: Tensors
    ) -> None:
        self.tensors, self.device = tensors, device
        self.known: dict[Text, np.ndarray] = {}
        fast = device == "cpu" and devices.has_bfloat16()
        # Loading draws random numbers, which must not disturb the user's.
        with _quietly(), torch.random.fork_rng(devices=[]):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(locate(name))
            network = transformers.AutoModel.from_pretrained(
                locate(name),
                dtype=torch.bfloat16 if fast else torch.float32,
                ignore_mismatched_sizes=True,
                **settings,
            )
            network.load_state_dict(_named(tensors, "weights."), strict=False)
            self.network = _merged(network, _named(tensors, "lora.")).to(device).eval()

    def head(self, texts: Sequence[Text], name: str) -> np.ndarray:
        """Return a head's output, of shape (n_texts, head's width)."""
        weight, bias = (self.tensors[f"{name}.{kind}"].numpy() for kind in ("weight", "bias"))
        return self.states(texts) @ weight.T + bias

    def states(self, texts: Sequence[Text]) -> np.ndarray:
        """Return each text's mean token state, of shape (n_texts, encoder's width)."""
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        new.sort(key=lambda text: len(self.tokenizer.tokenize("".join(text))))  # little padding
        for start in progress(range(0, len(new), _BATCH), "Reading items"):
            batch = new[start : start + _BATCH]
            with torch.inference_mode(), devices.reproducible():
                self.known.update(zip(batch, self.encode(batch).cpu().numpy(), strict=True))
        width = self.network.config.hidden_size
        return np.array([self.known[text] for text in texts], float).reshape(-1, width)

    def encode(self, texts: Sequence[Text]) -> torch.Tensor:
        """Run one batch through the network; training calls this too."""
        tokens = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        ).to(self.device)
        states = self.network(**tokens).last_hidden_state.float()  # (texts, tokens, width)
        mask = tokens["attention_mask"][..., None]
        return (states * mask).sum(1) / mask.sum(1)


def load_adapter(path: Path, device: str) -> list[Reader]:
    """Return a reader for each encoder of an adapter."""
    with safe_open(path, "pt") as file:
        about = file.metadata()
    if about["format"] != FORMAT:
        raise InputError(f"{path.name} was made for another version. Reinstall traitlab.")
    tensors = {key: tensor.float() for key, tensor in load_file(path).items()}
    return [
        Reader(name, settings, device, _named(tensors, f"{name}:"))
        for name, settings in json.loads(about["encoders"]).items()
    ]


def save_adapter(path: Path, settings: dict[str, dict], tensors: dict[str, Tensors]) -> None:
    """Write what `load_adapter` reads, from each encoder's settings and tensors."""
    flat = {f"{name}:{key}": value for name in tensors for key, value in tensors[name].items()}
    save_file(flat, path, {"format": FORMAT, "encoders": json.dumps(settings)})


def _merged(network: torch.nn.Module, changes: Tensors) -> torch.nn.Module:
    if not changes:
        return network
    down = {key: tensor for key, tensor in changes.items() if key.endswith(".lora_A.weight")}
    layers = [key.removeprefix("base_model.model.").removesuffix(".lora_A.weight") for key in down]
    rank = len(next(iter(down.values())))
    settings = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=layers)
    changed = peft.get_peft_model(network, settings)
    peft.set_peft_model_state_dict(changed, changes)
    return changed.merge_and_unload()


def _named(tensors: Tensors, prefix: str) -> Tensors:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep transformers from reporting the layers that we leave out on purpose."""
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()
