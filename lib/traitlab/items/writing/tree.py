"""Continuing many long prompts that mostly agree, reading each token once.

All texts lie in one sequence, as the branches of a tree, and a token attends only to those on its
way to the root. The worked examples that open every prompt are thus read and stored once.
"""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

_CHUNK = 256  # tokens read in one pass


class Tree:
    """The tokens that a network has read, with their keys and values.

    Parameters
    ----------
    network
        A transformers model with full attention in every layer, set to `ATTENTION`.
    """

    def __init__(self, network: Any) -> None:
        self._network = network
        self._places: dict[tuple[int, int], int] = {}  # (parent's place, token): place
        self._paths: list[list[int]] = []  # each place's way from the root, itself included
        self._tokens: list[int] = []
        self._read = 0
        self._stores: dict[int, torch.Tensor] = {}  # by layer: (2, 1, heads, room, width)
        self._states: dict[int, torch.Tensor] = {}  # by place: the last layer's output

    @torch.inference_mode()
    def logits(self, texts: Sequence[Sequence[int]]) -> torch.Tensor:
        """Score every token as the next of each text: (texts, vocabulary)."""
        ends = [self._add(text) for text in texts]
        while self._read < len(self._tokens):
            self._read_on()
        return self._network.lm_head(torch.stack([self._states[end] for end in ends])).float()

    def keep(self, texts: Sequence[Sequence[int]]) -> None:
        """Forget what came after the opening that `texts` share with the first text read."""
        size = 0
        while size < self._read and all(
            text[size : size + 1] == [self._tokens[size]] and len(self._paths[size]) == size + 1
            for text in texts
        ):
            size += 1
        self._places = {key: place for key, place in self._places.items() if place < size}
        del self._paths[size:], self._tokens[size:]
        self._read = size

    def remember(self, layer: int, new: torch.Tensor) -> torch.Tensor:
        """Store a layer's new keys and values, and return them after all earlier ones."""
        end = self._read + new.shape[-2]
        store = self._stores.get(layer, new[..., :0, :])
        if store.shape[-2] < end:
            store = self._stores[layer] = torch.nn.functional.pad(store, (0, 0, 0, 2 * _CHUNK))
        store[..., self._read : end, :] = new
        return store[..., :end, :]

    def _add(self, text: Sequence[int]) -> int:
        place = -1
        for token in text:
            parent, place = place, self._places.setdefault((place, token), len(self._tokens))
            if place == len(self._tokens):
                self._tokens.append(token)
                self._paths.append([*self._paths[parent], place] if parent >= 0 else [place])
        return place

    def _read_on(self) -> None:
        new = slice(self._read, min(self._read + _CHUNK, len(self._tokens)))
        paths, device = self._paths[new], self._network.device
        seen = torch.zeros(len(paths), new.stop, dtype=torch.bool)
        for row, path in zip(seen, paths, strict=True):
            row[path] = True
        states = self._network.model(
            input_ids=torch.tensor([self._tokens[new]], device=device),
            position_ids=torch.tensor([[len(path) - 1 for path in paths]], device=device),
            attention_mask={"full_attention": seen.to(device)},
            use_cache=False,
            tree=self,
        ).last_hidden_state[0]
        self._states |= dict(enumerate(states, new.start))
        self._read = new.stop


def _attend(
    layer: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    seen: torch.Tensor,
    *,
    tree: Tree,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Attend to the tree. Heads that share keys go as further rows, so that no key is copied."""
    keys, values = tree.remember(layer.layer_idx, torch.stack([key, value]))
    rows = query.reshape(1, key.shape[1], -1, query.shape[-1])
    mask = seen.repeat(query.shape[1] // key.shape[1], 1)
    mixed = torch.nn.functional.scaled_dot_product_attention(
        rows, keys, values, mask, scale=scaling
    )
    return mixed.reshape(query.shape).transpose(1, 2), None


ATTENTION = "traitlab_tree"
transformers.AttentionInterface.register(ATTENTION, _attend)
