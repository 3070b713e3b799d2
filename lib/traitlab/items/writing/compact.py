"""The default writer's network in 8-bit integers: half the memory, and fast on any processor."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import safe_open
from scipy.linalg import hadamard

from traitlab.core.progress import progress

_MIXED = 64  # inputs that are rotated together
_LARGEST = 63  # seven bits: without VNNI, two products are summed in 16 bits and must not overflow
_ROWS = 64  # so many rows of a matrix stay in the processor's cache while they are rounded
_ROTATION = torch.tensor(hadamard(_MIXED) / _MIXED**0.5, dtype=torch.float32)


class CompactLinear(torch.nn.Module):
    """A linear layer without bias, whose weights and inputs are rounded to integers.

    A few of a language model's activations are hundreds of times larger than the rest, which
    rounding would wipe out. Rotating inputs and weights alike leaves their product as it is, and
    spreads those few over many (as in QuaRot: Ashkboos et al., 2024).
    """

    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        whole, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
        for start in range(0, len(weight), _ROWS):
            rows = slice(start, start + _ROWS)
            rotated, size = _rotate(weight[rows].float(), _LARGEST)
            whole[rows], scales[rows] = rotated.round_(), size[:, 0]
        zeros = torch.zeros(len(weight), dtype=torch.long)
        rounded = torch._make_per_channel_quantized_tensor(whole, scales.double(), zeros, 0)
        self.packed = torch.ops.quantized.linear_prepack(rounded, None)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Multiply. The kernel has one scale for all rows, so each is brought to one size first."""
        rotated, size = _rotate(inputs, 1)
        return torch.ops.quantized.linear_dynamic(rotated, self.packed, False).mul_(size)


def _rotate(rows: torch.Tensor, largest: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the rotated rows, scaled so that each reaches `largest`, and their scales."""
    rotated = (rows.reshape(-1, _MIXED) @ _ROTATION).view(rows.shape)
    reach = torch.maximum(rotated.amax(-1, keepdim=True), -rotated.amin(-1, keepdim=True))
    size = reach.clamp_(min=1e-12) / largest
    return rotated.mul_(1 / size), size


def is_available() -> bool:
    """Tell whether this build of PyTorch has integer kernels ready for use."""
    return torch.backends.quantized.engine != "none"


def load(folder: Path, config: Any) -> Any:
    """Read a SmolLM3 one matrix at a time, so that its full weights are never in memory."""
    with torch.device("meta"):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    network.model.rotary_emb = type(network.model.rotary_emb)(config)
    files: dict[str, Path] = {}
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as stored:
            files |= dict.fromkeys(stored.keys(), path)
    names = [name for name, _ in network.named_parameters(remove_duplicate=False)]
    with warnings.catch_warnings(), ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        # PyTorch means to retire these kernels, but has no others that are fast without AVX-512.
        warnings.filterwarnings("ignore", ".*quantized tensor creation functions")
        filled = pool.map(partial(_fill, network, files), reversed(names))
        list(progress(filled, "Loading the writer", len(names)))
    network.model.embed_tokens.register_forward_hook(lambda _, __, vectors: vectors.float())
    return network


def _fill(network: Any, files: dict[str, Path], name: str) -> None:
    source = "model.embed_tokens.weight" if name == "lm_head.weight" and name not in files else name
    with safe_open(files[source], "pt") as stored:
        weight = stored.get_tensor(source)
    path = name.removesuffix(".weight")
    layer = network.get_submodule(path)
    if isinstance(layer, torch.nn.Linear):
        network.set_submodule(path, CompactLinear(weight))
    else:
        layer.weight = torch.nn.Parameter(weight, requires_grad=False)
