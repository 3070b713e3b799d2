"""Hashing, safe writing, and where traitlab's own files are."""

import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def bundled(name: str) -> Path:
    """Locate `data/...` or `notebooks/...`, in an installed wheel or in a checkout."""
    installed = PACKAGE / "bundled"
    return (installed if installed.is_dir() else PACKAGE.parents[1]) / name


def sha256(path: Path) -> str:
    """Hash a file's contents."""
    # Hugging Face's cache names large files by this hash, which saves reading gigabytes.
    if path.is_symlink() and re.fullmatch(r".*/blobs/[0-9a-f]{64}", path.resolve().as_posix()):
        return path.resolve().name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hashes(folder: Path) -> dict[str, str]:
    """Hash every file below `folder`, by its relative name."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256(path) for path in files}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is whole.

    A killed process or a full disk therefore leaves the old file, never half of a new one.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
