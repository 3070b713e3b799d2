"""Reuse of costly steps. Deleting the cache loses nothing but time."""

import inspect
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Concatenate

import platformdirs
from filelock import FileLock

from traitlab.core import archive, devices
from traitlab.core.files import PACKAGE, bundled, folder_hashes, sha256

_NUMERIC_PACKAGES = ("numpy", "scipy", "pandas", "keras", "tensorflow", "torch", "transformers")


def cache_folder() -> Path:
    """Return `$TRAITLAB_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("TRAITLAB_CACHE") or platformdirs.user_cache_dir("traitlab"))


def cached[**P, T](step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Return `step(*args, **kwargs)`, from the cache if the same call was made before.

    Arguments and result must be things that `archive.save` stores. Pass a file or a model
    folder as a `Path`, which counts by its contents.
    """
    if not step.__module__.startswith("traitlab."):
        return step(*args, **kwargs)  # the key could not tell when other code has changed
    with _entry(step, inspect.signature(step).bind(*args, **kwargs)) as entry:
        path = entry.with_suffix(".zip")
        with suppress(OSError, *archive.UNREADABLE):
            return archive.load(path)
        result = step(*args, **kwargs)
        archive.save(result, path)
        return result


def cached_folder[**P](
    build: Callable[Concatenate[Path, P], object], *args: P.args, **kwargs: P.kwargs
) -> Path:
    """Return a folder filled by `build(folder, *args, **kwargs)`, such as a tuned model."""
    with _entry(build, inspect.signature(build).bind(None, *args, **kwargs)) as folder:
        receipt = folder.with_suffix(".json")
        with suppress(OSError, ValueError):
            if json.loads(receipt.read_bytes()) == folder_hashes(folder):
                return folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        build(folder, *args, **kwargs)
        receipt.write_text(json.dumps(folder_hashes(folder)), encoding="utf-8")
        return folder


@contextmanager
def _entry(step: Callable[..., Any], call: inspect.BoundArguments) -> Iterator[Path]:
    """Hold a call's place in the cache; another run that wants it waits and then reuses it."""
    call.apply_defaults()
    setting = (step.__module__, source_digest(), devices.describe())
    key = archive.fingerprint((setting, dict(call.arguments)))
    # Entries can hold respondents' scores, so other accounts are kept out of a new cache.
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    entry = cache_folder() / f"{step.__name__}-{key[:32]}"
    with FileLock(entry.with_suffix(".lock")):
        yield entry


@cache
def source_digest() -> str:
    """Hash the code, which pins the models, and the built-in data and library versions."""
    sources = sorted([*PACKAGE.rglob("*.py"), *bundled("data").glob("[a-z]*.*")])
    computing = [path for path in sources if not is_presentation(path)]
    return archive.fingerprint([*map(sha256, computing), *map(version, _NUMERIC_PACKAGES)])


def is_presentation(source: Path) -> bool:
    """Tell whether a source file only shows or keeps results, so that no step depends on it."""
    return any(source.is_relative_to(PACKAGE / part) for part in ("display", "workflow"))
