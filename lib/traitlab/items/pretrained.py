"""Finding a pretrained model's files, by name or in a folder, without importing PyTorch."""

import json
from contextlib import suppress
from pathlib import Path

from traitlab.core.cache import cached_folder
from traitlab.core.errors import InputError
from traitlab.items.writing.tiny import write_tiny_model

# Weights come last, so a copy that has them is complete. Pickles and code are never fetched.
_DOWNLOADS = (["*.json", "*.txt", "*.model", "*.jinja"], ["model*.safetensors"])


def locate(name: str | Path) -> Path:
    """Return the folder of a pretrained model, downloading it the first time.

    Parameters
    ----------
    name : str or Path
        A folder, a name on the Hugging Face hub, or "tiny" for a small untrained GPT-2 that
        needs no download. A model downloaded before is reused, so its revision stays put.

    Raises
    ------
    InputError
        If the model cannot be had, or its weights are not in the safetensors format.
    """
    if name == "tiny":
        return cached_folder(write_tiny_model)
    if not str(name).strip():
        raise InputError("No model was named. Give a folder or a name such as 'gpt2'.")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(str(name))
    if not _is_complete(folder):
        raise InputError(
            f"The model {str(name)!r} lacks config.json or weights in the safetensors format. "
            "Other formats can run code when read. Choose another model, or save this one "
            "again with transformers' `save_pretrained`."
        )
    return folder


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    with suppress(ValueError):  # a malformed name is reported below
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
    try:
        with disable_progress_bars():
            for patterns in _DOWNLOADS:
                folder = snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*")
    except Exception as error:  # the hub and its HTTP client share no base class
        raise InputError(
            f"The model {name!r} is not a folder here and could not be downloaded from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and the connection, or "
            "give the folder of a copy."
        ) from error
    return Path(folder)


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    with suppress(OSError, ValueError, KeyError):
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    return all((folder / name).is_file() for name in ("config.json", *weights))
