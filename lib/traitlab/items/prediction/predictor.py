"""What items will do when people answer them, predicted from their wording alone.

An adapter on public encoders turns each text into a vector no longer than 1, much like a row of
factor loadings. The dot product of two vectors is the predicted correlation, with more added for
items that say nearly the same. docs/predictor.md is the model card.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.core.files import bundled
from traitlab.items.prediction.vocabulary import is_english
from traitlab.items.prediction.wording import as_sentence

if TYPE_CHECKING:
    from traitlab.items.prediction.adapter import Reader

ADAPTER = bundled("data/predictor.safetensors")
ENCODERS = (
    "sentence-transformers/nli-mpnet-base-v2",  # untuned, it also judges likeness of meaning
    "sentence-transformers/all-roberta-large-v1",
)
MAX_TEXTS, MAX_MATRIX, MAX_CHARACTERS = 50_000, 5_000, 1_000

_SHARED_WORDING = 0.5  # the share of their own variance that two items of one meaning share
# benchmarks/predictor/calibrate.py fits these on inventories that were never trained on.
_SLOPE, _INTERCEPT = 0.234, 0.265  # a scale's observed mean correlation, from the predicted one
_ERROR = 0.107  # the SD of what that line leaves over, for five items
# The line holds for items that belong together. Unrelated ones are predicted well as they are.
_UNRELATED, _RELATED = 0.05, 0.15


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

    Raises
    ------
    InputError
        If a text is not English, since its predictions would mean nothing.
    """
    texts = check_texts(texts, MAX_MATRIX)
    check_english(texts)
    labels = pd.Index(texts, dtype=str)
    matrix = correlations(loadings(texts))
    return pd.DataFrame(matrix, index=labels.rename("predicted r"), columns=labels)


def predict_reliability(texts: Iterable[str], keys: Sequence[int] | None = None) -> float:
    """Predict the standardised alpha of the items' sum, reversing those whose key is -1.

    Without `keys`, each item is keyed by the sign of its loading on the first component. Wording
    alone understates how well a scale's items agree, so this is calibrated on real scales, and
    is not the alpha of `predict_correlations`.
    """
    mean, n_items = mean_correlation(texts, keys)
    return _alpha_of(_calibrated(mean), n_items)


def reliability_interval(
    texts: Iterable[str], keys: Sequence[int] | None = None
) -> tuple[float, float]:
    """Return the range in which nine in ten scales with this predicted alpha are observed."""
    mean, n_items = mean_correlation(texts, keys)
    reach = NormalDist().inv_cdf(0.95) * _ERROR * error_factor(n_items)
    low, high = (_alpha_of(_calibrated(mean) + side * reach, n_items) for side in (-1, 1))
    return low, high


def mean_correlation(texts: Iterable[str], keys: Sequence[int] | None) -> tuple[float, int]:
    """Return the mean predicted correlation of the keyed items, uncalibrated, and their number."""
    r = predict_correlations(texts).to_numpy()
    n = len(r)
    if n < 2:
        raise InputError("Reliability needs at least two items. Give the whole scale.")
    signs = np.where(np.linalg.eigh(r)[1][:, -1] < 0, -1, 1) if keys is None else np.asarray(keys)
    if signs.shape != (n,) or not np.isin(signs, (1, -1)).all():
        raise InputError(f"Give one key, 1 or -1, for each of the {n} items.")
    return float((signs @ r @ signs - n) / (n * (n - 1))), n


def error_factor(n_items: int) -> float:
    """Scale the error of a mean correlation: a part averages out over items, a part does not."""
    return (0.6 + 2 / n_items) ** 0.5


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
    """Return the correlation matrix that rows of `loadings` imply.

    Items whose vectors point the same way also share some of their own variance. An odd power of
    the cosine keeps the sign, and keeps the matrix positive definite (Schur's product theorem).
    """
    lengths = np.linalg.norm(vectors, axis=1)
    matrix, own = vectors @ vectors.T, np.sqrt(1 - lengths**2)
    matrix += _SHARED_WORDING * np.outer(own, own) * (matrix / np.outer(lengths, lengths)) ** 5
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


def check_english(texts: Sequence[str]) -> None:
    """Refuse texts that the encoders cannot read."""
    for number, text in enumerate(texts, 1):
        if not is_english(text):
            raise InputError(
                f"Item {number}, {text!r}, is not English, and predictions from wording hold for "
                "English only. Translate it, or leave it out."
            )


def _calibrated(mean: float) -> float:
    trust = np.interp(mean, [_UNRELATED, _RELATED], [0, 1])
    return float(mean + trust * max(0, _INTERCEPT + _SLOPE * mean - mean))


def _alpha_of(mean: float, n_items: int) -> float:
    mean = max(mean, -0.5 / (n_items - 1))  # at twice this the sum has no variance left
    return float(standardised_alpha(np.array(n_items * (1 + (n_items - 1) * mean)), n_items))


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

    return Reader(ENCODERS[0], {}, device, {})
