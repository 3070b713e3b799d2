"""A small language model, tuned to read items as a judge would. docs/reviewing.md is its card."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from traitlab.core import devices
from traitlab.core.files import bundled

if TYPE_CHECKING:
    from traitlab.items.prediction.adapter import Reader

MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
ADAPTER = bundled("data/judge.safetensors")
FAULTS = ("nonsense", "grammar", "two claims", "double negation")
POLES = ("high", "low", "neither")


def fault_chances(sentences: Sequence[str]) -> pd.DataFrame:
    """Return the chance of each of `FAULTS`, a row for each sentence."""
    return pd.DataFrame(expit(_head(sentences, "faults")), columns=list(FAULTS))


def pole_odds(sentences: Sequence[str], name: str, definition: str) -> np.ndarray:
    """Return two columns of log odds: that a sentence marks either pole, and the high one."""
    pairs = [(sentence, hypothesis(name, definition)) for sentence in sentences]
    high, low, neither = _head(pairs, "poles").T
    return np.column_stack([np.logaddexp(high, low) - neither, high - low])


def same_odds(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """Return the log odds that the two sentences of a pair say the same, read in both orders."""
    both_ways = [*pairs, *((second, first) for first, second in pairs)]
    return _head(both_ways, "same").reshape(2, -1).mean(axis=0)


def hypothesis(name: str, definition: str) -> str:
    """Word a construct as the judge saw constructs in training."""
    return f"This shows {name.lower()}: {definition}".rstrip(":. ") + "."


def _head(texts: Sequence[str | tuple[str, str]], name: str) -> np.ndarray:
    return _reader(ADAPTER, devices.device()).head(texts, name)


@cache
def _reader(adapter: Path, device: str) -> Reader:
    from traitlab.items.prediction.adapter import load_adapter

    return load_adapter(adapter, device)[0]
