"""A two-layer GPT-2 with random weights: it runs every step in seconds and writes nonsense."""

import json
from pathlib import Path

import numpy as np

from traitlab.core.files import bundled

_END = "<|endoftext|>"
_WIDTH, _LAYERS, _POSITIONS = 48, 2, 256


def write_tiny_model(folder: Path) -> None:
    """Fill `folder` with the model and a vocabulary learnt from the starter pool."""
    from safetensors.numpy import save_file
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    corpus = [str(bundled("data/starter_pool.csv"))]
    tokenizer.train(corpus, vocab_size=2000, special_tokens=[_END], show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "model_type": "gpt2",
        "vocab_size": tokenizer.get_vocab_size(),
        "n_positions": _POSITIONS,
        "n_embd": _WIDTH,
        "n_layer": _LAYERS,
        "n_head": 2,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    weights = _random_weights(tokenizer.get_vocab_size())
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})


def _random_weights(n_tokens: int) -> dict[str, np.ndarray]:
    rng, w = np.random.default_rng(0), _WIDTH
    block = {
        "attn.c_attn": (w, 3 * w),
        "attn.c_proj": (w, w),
        "mlp.c_fc": (w, 4 * w),
        "mlp.c_proj": (4 * w, w),
        "ln_1": (w,),
        "ln_2": (w,),
    }
    shapes = {f"h.{n}.{name}": shape for n in range(_LAYERS) for name, shape in block.items()}
    # The keyed recipe leaves the token vectors as they are, so they must start well apart.
    weights = {"wte.weight": rng.normal(0, 0.25, (n_tokens, w))}
    weights["wpe.weight"] = rng.normal(0, 0.1, (_POSITIONS, w))
    for name, shape in {**shapes, "ln_f": (w,)}.items():
        weights[f"{name}.weight"] = rng.normal(0, 0.05, shape) if shape[1:] else np.ones(shape)
        weights[f"{name}.bias"] = np.zeros(shape[-1])
    return {f"transformer.{name}": array.astype("float32") for name, array in weights.items()}
