"""How labels and items become the text that a language model learns and continues.

The paper's pattern is `#Anxiety#Neuroticism@I worry about things.` The keyed pattern lists a few
items of one construct, a line each, so that a model learns to follow a key and to follow examples:

    High anxiety: I feel on edge without knowing why.
    Low anxiety: My nerves seldom bother me.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

_LONGEST_LIST = 4
_UNNAMED_SHARE = 0.2  # lists without their label teach what an item of no particular trait is
_SHOWN = (
    ("thrift", 1, "I mend things rather than replace them."),
    ("curiosity", -1, "I learn only what I have to."),
    ("courage", 1, "I defend an unpopular cause in public."),
    ("patience", -1, "I tap my foot when I am made to wait."),
)


def paper_prompt(labels: Iterable[str]) -> str:
    """Return the part of the paper's pattern that comes before the stem."""
    return "".join(f"#{re.sub('[#@]', ' ', label).strip()}" for label in labels) + "@"


def paper_examples(items: pd.DataFrame) -> list[str]:
    """Encode each stem of a pool once, after all of its labels."""
    labels = items.groupby("text", sort=False)["label"].unique()
    return [paper_prompt(names) + text for text, names in labels.items()]


def split_paper_pattern(text: str) -> tuple[list[str], str]:
    """Separate the labels from the stem. Text that breaks the pattern has no labels."""
    found = re.fullmatch(r"#([^@]+)@(.*)", text, re.DOTALL)
    return (found[1].split("#"), found[2]) if found else ([], text)


def keyed_prompt(
    label: str, key: int, examples: Iterable[tuple[str, int]] = (), definition: str = ""
) -> str:
    """Ask for an item of `label` in the direction of `key`, after examples with their keys."""
    heading = f"{label}: {definition.rstrip('.')}.\n" if definition else ""
    return heading + _keyed_lines(label, examples) + _keyed_opening(label, key)


def keyed_examples(items: pd.DataFrame, rng: np.random.Generator) -> list[str]:
    """Deal a pool's stems into short lists, each stem under one of its labels.

    Rare labels are preferred: they say more about a stem, and look more like a new construct.
    """
    rarity = items.groupby("label")["text"].transform("size") ** -0.5
    dealt = items.iloc[np.argsort(rng.exponential(size=len(items)) / rarity.to_numpy())]
    lists = []
    for label, rows in dealt.drop_duplicates("text").groupby("label"):
        pairs = list(zip(rows["text"], rows["key"], strict=True))
        while pairs:
            size = rng.integers(1, _LONGEST_LIST + 1)
            lists.append(_keyed_lines(label * (rng.random() > _UNNAMED_SHARE), pairs[:size]))
            del pairs[:size]
    return lists


def primer() -> str:
    """Return a few lines that show the keyed pattern to a model that was not tuned on it."""
    return "".join(_keyed_lines(label, [(text, key)]) for label, key, text in _SHOWN)


def _keyed_lines(label: str, examples: Iterable[tuple[str, int]]) -> str:
    return "".join(f"{_keyed_opening(label, key)} {text}\n" for text, key in examples)


def _keyed_opening(label: str, key: int) -> str:
    # In lower case and after a space, a label is the word whose meaning the model already knows.
    level = {1: "High", -1: "Low", 0: "About"}[key]
    return f"{level} {label.lower().replace('/', ' and ')}".strip() + ":"
