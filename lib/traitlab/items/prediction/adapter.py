"""The trained part of the predictor: low-rank changes to public encoders, and heads on them."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.items.prediction.encoder import Encoder, mean_by_text
from traitlab.items.pretrained import locate

FORMAT = "1"
_BATCH = 64


class Reader:
    """An encoder with its part of an adapter merged in. It encodes no text twice.

    `tensors` holds `<part>.up` and `<part>.down`, whose product is added to that part's weights,
    and `<head>.weight` and `<head>.bias`, which read a text's mean token state.
    """

    def __init__(
        self, name: str, n_layers: int, device: str, tensors: dict[str, torch.Tensor]
    ) -> None:
        self.tensors, self.layers = tensors, range(n_layers)
        self.encoder = Encoder(locate(name), n_layers, device, self._change)
        self.known: dict[str, np.ndarray] = {}

    def head(self, texts: Sequence[str], name: str) -> np.ndarray:
        """Return a head's output, of shape (n_texts, head's width)."""
        weight, bias = (self.tensors[f"{name}.{kind}"].numpy() for kind in ("weight", "bias"))
        return self.states(texts) @ weight.T + bias

    def states(self, texts: Sequence[str]) -> np.ndarray:
        """Return each text's mean token state, of shape (n_texts, encoder's width)."""
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        ids = self.encoder.tokenize(new)
        order = sorted(range(len(new)), key=lambda i: len(ids[i]))
        for start in progress(range(0, len(new), _BATCH), "Reading items"):
            batch = order[start : start + _BATCH]
            lengths = [len(ids[i]) for i in batch]
            with torch.inference_mode():
                tokens = self.encoder.look_up([ids[i] for i in batch])
                means = mean_by_text(self.encoder.run(tokens, lengths, self.layers), lengths)
            self.known.update(zip([new[i] for i in batch], means.cpu().numpy(), strict=True))
        width = self.encoder.config["hidden_size"]
        return np.array([self.known[text] for text in texts], float).reshape(-1, width)

    def _change(self, part: str) -> torch.Tensor | None:
        if f"{part}.up" not in self.tensors:
            return None
        return self.tensors[f"{part}.up"] @ self.tensors[f"{part}.down"]


def load_adapter(path: Path, device: str) -> list[Reader]:
    """Return a reader for each encoder of an adapter, whose tensors are `<encoder>:<name>`."""
    with safe_open(path, "pt") as file:
        about = file.metadata()
    if about["format"] != FORMAT:
        raise InputError(f"{path.name} was made for another version. Reinstall traitlab.")
    layers = json.loads(about["layers"])
    tensors: dict[str, dict[str, torch.Tensor]] = {encoder: {} for encoder in layers}
    for key, tensor in load_file(path).items():
        encoder, name = key.split(":")
        tensors[encoder][name] = tensor.float()
    return [Reader(encoder, layers[encoder], device, tensors[encoder]) for encoder in layers]
