"""Finding a pretrained model's files, by name or in a folder, without importing PyTorch."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from traitlab.core.cache import cached_folder
from traitlab.core.errors import InputError
from traitlab.items.writing.tiny import write_tiny_model

# The commits that traitlab was tested with. An adapter fits only the weights it was trained on.
REVISIONS = {
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "sentence-transformers/all-roberta-large-v1": "cf74d8acd4f198de950bf004b262e6accfed5d2c",
    "sentence-transformers/nli-mpnet-base-v2": "c2f4dd9a1dc4337c28cfbd650433f761bb304c50",
}
# Pickles and code are never fetched.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.txt", "*.model", "*.jinja", "model*.safetensors"],
    "ignore_patterns": "*/*",
}
_VOCABULARIES = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")


def locate(name: str | Path) -> Path:
    """Return the folder of a pretrained model, downloading whatever is not yet here.

    Parameters
    ----------
    name : str or Path
        A folder, a name on the Hugging Face hub, or "tiny" for a small untrained GPT-2 that
        needs no download. A model in `REVISIONS` comes at that commit; any other stays at the
        commit that was first downloaded.

    Raises
    ------
    InputError
        If the model cannot be had whole, or its weights are not in the safetensors format.
    """
    if name == "tiny":
        return cached_folder(write_tiny_model)
    if not str(name).strip():
        raise InputError("No model was named. Give a folder or a name such as 'gpt2'.")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(str(name))
    if lacking := _lacking(folder):
        raise InputError(
            f"The model {str(name)!r} lacks {', '.join(lacking)}, or they are damaged. Delete "
            f"{folder} and get it again, or save it with transformers' `save_pretrained`. Weights "
            "must be in the safetensors format, since others can run code when read."
        )
    return folder


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    wanted = {"repo_id": name, "revision": REVISIONS.get(name), **_FILES}
    begun = ""
    with suppress(OSError, ValueError):  # a malformed name is reported below
        folder = Path(snapshot_download(**wanted, local_files_only=True))
        if not (lacking := _lacking(folder)):
            return folder
        begun = f" The copy here still lacks {', '.join(lacking)}."
    try:
        with disable_progress_bars():
            files = snapshot_download(**wanted, dry_run=True)
        size = sum(file.file_size for file in files if file.will_download)
        print(f"Downloading {name} ({size / 1e6:,.0f} MB).", file=sys.stderr)
        return Path(snapshot_download(**wanted))
    except Exception as error:  # the hub and its HTTP client share no base class
        raise InputError(
            f"The model {name!r} is not a folder here and could not be downloaded from the "
            f"Hugging Face hub ({type(error).__name__}).{begun} Check the name and the connection "
            "and run again, which resumes the download, or give the folder of a copy."
        ) from error


def _lacking(folder: Path) -> list[str]:
    """Name the parts of a model that are absent or cut short."""
    weights = {"model.safetensors"}
    with suppress(OSError, ValueError, KeyError):
        index = json.loads((folder / "model.safetensors.index.json").read_bytes())
        weights = set(index["weight_map"].values())
    lacking = [] if (folder / "config.json").is_file() else ["config.json"]
    if not any(path.is_file() for pattern in _VOCABULARIES for path in folder.glob(pattern)):
        lacking.append("tokenizer.json")
    for name in sorted(weights):
        try:
            safe_open(folder / name, "numpy")
        except OSError, SafetensorError:
            lacking.append(name)
    return lacking
