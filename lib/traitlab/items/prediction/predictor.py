"""What items will do when people answer them, predicted from their wording alone.

An adapter on public encoders turns each text into a vector no longer than 1, much like a row of
factor loadings. The dot product of two vectors is the predicted correlation. docs/predictor.md
is the model card.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.core.files import bundled
from traitlab.items.prediction.wording import as_sentence

if TYPE_CHECKING:
    from traitlab.items.prediction.adapter import Reader

ADAPTER = bundled("data/predictor.safetensors")
ENCODERS = (
    "sentence-transformers/nli-mpnet-base-v2",  # untuned, it also judges likeness of meaning
    "sentence-transformers/all-roberta-large-v1",
)
PARAPHRASE = 0.75  # the cosine of `embed` from which two items count as saying the same
MAX_TEXTS, MAX_MATRIX, MAX_CHARACTERS = 50_000, 5_000, 1_000


def predict_correlations(texts: Iterable[str]) -> pd.DataFrame:
    """Predict the signed Pearson correlations of English self-report items.

    Parameters
    ----------
    texts : iterable of str
        Up to 5,000 items, each worded as respondents will read it.

    Returns
    -------
    DataFrame of shape (n_items, n_items)
        A positive definite correlation matrix, labelled by text. A text given twice counts as
        a question asked twice, whose answers agree less than perfectly.
    """
    texts = check_texts(texts, MAX_MATRIX)
    labels = pd.Index(texts, dtype=str)
    matrix = correlations(loadings(texts))
    return pd.DataFrame(matrix, index=labels.rename("predicted r"), columns=labels)


def predict_reliability(texts: Iterable[str], keys: Sequence[int] | None = None) -> float:
    """Predict the standardised alpha of the items' sum, reversing those whose key is -1.

    Without `keys`, each item is keyed by the sign of its loading on the first component.
    """
    r = predict_correlations(texts).to_numpy()
    if len(r) < 2:
        raise InputError("Reliability needs at least two items. Give the whole scale.")
    signs = np.where(np.linalg.eigh(r)[1][:, -1] < 0, -1, 1) if keys is None else np.asarray(keys)
    if signs.shape != (len(r),) or not np.isin(signs, (1, -1)).all():
        raise InputError(f"Give one key, 1 or -1, for each of the {len(r)} items.")
    return float(standardised_alpha(signs @ r @ signs, len(r)))


def predict_desirability(texts: Iterable[str]) -> pd.Series:
    """Predict how socially desirable agreeing is, as a z-score among typical personality items."""
    texts = check_texts(texts)
    scores = np.hstack(_heads(texts, "desirability")).mean(axis=1)
    return pd.Series(scores, texts, name="predicted desirability")


def embed(texts: Iterable[str]) -> np.ndarray:
    """Return unit vectors of shape (n_texts, width) whose cosine is the likeness of meaning."""
    sentences = [as_sentence(text) for text in check_texts(texts)]
    meanings = _untuned(devices.device()).states(sentences)
    return meanings / np.linalg.norm(meanings, axis=1, keepdims=True)


def loadings(texts: Iterable[str]) -> np.ndarray:
    """Return vectors of shape (n_texts, n_dimensions) whose dot products are the correlations."""
    members = [shrink(vectors) for vectors in _heads(check_texts(texts), "loadings")]
    return np.hstack(members) / np.sqrt(len(members))  # so the members' predictions are averaged


def shrink(vectors: np.ndarray) -> np.ndarray:
    """Bring rows inside the unit ball, which leaves every item some variance of its own."""
    return vectors / (1 + (vectors**2).sum(-1, keepdims=True)) ** 0.5


def correlations(vectors: np.ndarray) -> np.ndarray:
    """Return the correlation matrix that rows of `loadings` imply."""
    matrix = vectors @ vectors.T
    np.fill_diagonal(matrix, 1)
    return matrix


def standardised_alpha(total: np.ndarray, n_items: int) -> np.ndarray:
    """Return alpha from the sum of all entries of the keyed correlation matrix."""
    return n_items / (n_items - 1) * (1 - n_items / total)


def check_texts(texts: Iterable[str], limit: int = MAX_TEXTS) -> list[str]:
    """Return `texts` as a list, or say why they cannot be items."""
    if isinstance(texts, str | bytes | dict | set | pd.DataFrame) or not np.iterable(texts):
        raise InputError(
            f"The items came as one {type(texts).__name__}. Give a list or a column of texts."
        )
    texts = list(texts)
    if len(texts) > limit:
        raise InputError(f"There are {len(texts):,} texts. Give at most {limit:,} at a time.")
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"Item {number} is {text!r}, not a text. Word it, or leave it out.")
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"Item {number} has {len(text):,} characters. Shorten it to {MAX_CHARACTERS:,}."
            )
    return texts


def _heads(texts: list[str], head: str) -> list[np.ndarray]:
    sentences = [as_sentence(text) for text in texts]
    return [reader.head(sentences, head) for reader in _tuned(ADAPTER, devices.device())]


@cache
def _tuned(adapter: Path, device: str) -> list[Reader]:
    from traitlab.items.prediction.adapter import load_adapter

    return load_adapter(adapter, device)


@cache
def _untuned(device: str) -> Reader:
    from traitlab.items.prediction.adapter import Reader

    return Reader(ENCODERS[0], 12, device, {})
