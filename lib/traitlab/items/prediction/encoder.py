"""A BERT-style encoder that spends no arithmetic on padding.

Texts lie end to end in one (tokens, width) matrix, sorted by length. Skipping transformers also
saves its import, which takes longer than encoding a questionnaire.
"""

import json
import math
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch.nn import functional

# Our name for each part of a layer, and BERT's names for the pieces stacked in it.
_PARTS = {
    "attend": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "mix": ["attention.output.dense"],
    "mix_norm": ["attention.output.LayerNorm"],
    "widen": ["intermediate.dense"],
    "narrow": ["output.dense"],
    "narrow_norm": ["output.LayerNorm"],
}
_MPNET_PARTS = _PARTS | {
    "attend": ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
    "mix": ["attention.attn.o"],
    "mix_norm": ["attention.LayerNorm"],
}
MAX_TOKENS = 128


def fastest_dtype(device: str) -> torch.dtype:
    """Return bfloat16 on a CPU that has instructions for it, which triples the speed."""
    native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Encoder:
    """The first `n_layers` of a BERT, RoBERTa or MPNet, with `changes` added to its weights."""

    def __init__(
        self,
        folder: Path,
        n_layers: int,
        device: str,
        changes: Callable[[str], torch.Tensor | None] = lambda part: None,
    ) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.device, self.dtype = device, fastest_dtype(device)
        self.parts = {}
        with safe_open(folder / "model.safetensors", "pt") as file:
            self.words = file.get_tensor("embeddings.word_embeddings.weight")
            self.positions = file.get_tensor("embeddings.position_embeddings.weight")
            if self.config["model_type"] != "bert":  # the others count on from the padding's id
                self.positions = self.positions[self.config["pad_token_id"] + 1 :]
            if self.config["model_type"] == "mpnet":
                table = file.get_tensor("encoder.relative_attention_bias.weight")
                parts, self.distance_bias = _MPNET_PARTS, _distance_bias(table).to(device)
            else:
                first_type = file.get_tensor("embeddings.token_type_embeddings.weight")[0]
                parts, self.distance_bias = _PARTS, torch.zeros(1, 1, 1, 1, device=device)
                self.positions = self.positions + first_type
            pieces = {"norm": ["embeddings.LayerNorm"]} | {
                f"{layer}.{part}": [f"encoder.layer.{layer}.{name}" for name in names]
                for layer in range(n_layers)
                for part, names in parts.items()
            }
            for part, names in pieces.items():
                change = changes(part)
                dtype = self.dtype if change is None else torch.float32
                weight, bias = (
                    torch.cat([file.get_tensor(f"{name}.{kind}").to(dtype) for name in names])
                    for kind in ("weight", "bias")
                )
                weight = weight if change is None else weight.add_(change)
                self.parts[part] = weight.to(device, self.dtype), bias.to(device, self.dtype)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token ids."""
        return [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))]

    def look_up(self, tokens: Sequence[Sequence[int]]) -> torch.Tensor:
        """Return the first layer's input, of shape (all tokens, width)."""
        ids = torch.tensor([token for text in tokens for token in text])
        places = torch.tensor([place for text in tokens for place in range(len(text))])
        states = self.words[ids] + self.positions[places]
        return self._norm(states.to(self.device, self.dtype), "norm")

    def run(self, states: torch.Tensor, lengths: Sequence[int], layers: range) -> torch.Tensor:
        """Pass `states`, the tokens of texts with these `lengths`, through `layers`."""
        for layer in layers:
            attended = self._attend(self.linear(states, f"{layer}.attend"), lengths)
            states = self._norm(states + self.linear(attended, f"{layer}.mix"), f"{layer}.mix_norm")
            wide = functional.gelu(self.linear(states, f"{layer}.widen"))
            states = states + self.linear(wide, f"{layer}.narrow")
            states = self._norm(states, f"{layer}.narrow_norm")
        return states

    def linear(self, states: torch.Tensor, part: str) -> torch.Tensor:
        """Apply one weight matrix; training adds its low-rank change here."""
        return functional.linear(states, *self.parts[part])

    def _norm(self, states: torch.Tensor, part: str) -> torch.Tensor:
        epsilon = self.config["layer_norm_eps"]
        return functional.layer_norm(states, states.shape[1:], *self.parts[part], epsilon)

    def _attend(self, projected: torch.Tensor, lengths: Sequence[int]) -> torch.Tensor:
        # Neighbours of equal length form a batch that needs no mask.
        runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        blocks = projected.float().split([count * length for count, length in runs])
        attended = []
        for (count, length), block in zip(runs, blocks, strict=True):
            heads = block.view(count, length, 3, self.config["num_attention_heads"], -1)
            bias = self.distance_bias[..., :length, :length].contiguous()
            result = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4), bias)
            attended.append(result.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(attended).to(self.dtype)


def _distance_bias(table: torch.Tensor) -> torch.Tensor:
    """Spread MPNet's 32 buckets of distance, exact up to 8, to (1, heads, tokens, tokens)."""
    places = torch.arange(MAX_TOKENS)
    offset = places[None] - places[:, None]
    far = 8 + (torch.log(offset.abs() / 8) / math.log(16) * 8).long()
    bucket = torch.where(offset.abs() < 8, offset.abs(), far.clamp(max=15)) + 16 * (offset > 0)
    return table[bucket].permute(2, 0, 1)[None]


def mean_by_text(states: torch.Tensor, lengths: Sequence[int]) -> torch.Tensor:
    """Average (all tokens, width) to (texts, width)."""
    counts = torch.tensor(lengths, device=states.device)
    return torch.segment_reduce(states.float(), "mean", lengths=counts)
