"""Saying what is wrong with an item. The screen and the selector use this same judgement."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from traitlab.data.pools import ItemPool, as_pool
from traitlab.items.constructs import (
    ON_CONSTRUCT,
    Construct,
    Constructs,
    as_constructs,
    construct_fit,
)
from traitlab.items.prediction import grammar, predictor, similarity, vocabulary
from traitlab.items.prediction.wording import as_sentence

type Existing = ItemPool | str | Path | Sequence[str]

FAULTS = (
    "not English",
    "broken sentence",
    "nonsense",
    "double-barrelled",
    "double negation",
    "hard to read",
    "copy of a pool item",
    "paraphrase of a pool item",
    "off the construct",
    "fits another construct better",
)
_BETTER_BY = 0.1  # related constructs share items, so a rival has to fit clearly better
_EXTREME = 1.5  # z-score of desirability


def review_items(
    texts: Iterable[str],
    construct: str | Construct,
    *,
    others: Constructs = (),
    pool: Existing | None = None,
) -> pd.DataFrame:
    """Say in words what is wrong with each draft item, and which way it is keyed."""
    texts = predictor.check_texts(texts, predictor.MAX_MATRIX)
    target, *rivals = as_constructs([construct, *as_constructs(others)])
    judged = assess(texts, target, rivals, pool)
    for number, original in enumerate(similarity.originals(texts)):
        if original != number:
            judged.at[number, "faults"]["paraphrase"] = f"of item {original + 1}"
    problems = judged["faults"].map(in_words).astype(str)
    table = judged.assign(text=texts, passed=problems.eq(""), problems=problems)
    shown = ["text", "key", "endorsement", "passed", "problems", "flags", "reading_grade"]
    return table[[*shown, "predicted_fit", "predicted_desirability"]]


def assess(
    texts: list[str], construct: Construct, rivals: Sequence[Construct], pool: Existing | None
) -> pd.DataFrame:
    """Judge each text by itself; `faults` maps names from `FAULTS` to details."""
    fits = construct_fit(texts, [construct, *rivals]).reset_index(drop=True)
    fit = fits[construct.name]
    table = pd.DataFrame(
        {
            "key": np.where(fit < 0, -1, 1),
            "predicted_fit": fit.abs(),
            "predicted_construct": fits.abs().idxmax(axis=1),
            "predicted_desirability": predictor.predict_desirability(texts).to_numpy(),
            "reading_grade": list(map(vocabulary.reading_grade, texts)),
        }
    )
    existing = as_pool(pool).stems if isinstance(pool, ItemPool | str | Path) else pool
    existing = [*predictor.check_texts(() if existing is None else existing), *construct.markers]
    if existing:
        table = table.join(similarity.nearest_items(texts, existing))
        table = table.join(similarity.nearest_meanings(texts, existing))
    else:
        table = table.assign(
            nearest_item="", similarity=0.0, nearest_meaning="", meaning_similarity=0.0
        )
    sentences = pd.Series(map(as_sentence, texts), dtype=str)
    wording = {
        "not English": ~sentences.map(vocabulary.is_english).astype(bool),
        "broken sentence": sentences.map(grammar.is_broken),
        "double-barrelled": sentences.map(grammar.is_double_barrelled),
        "double negation": sentences.map(grammar.has_double_negation),
        "hard to read": sentences.map(lambda text: len(vocabulary.hard_words(text)) > 1),
    }
    found = pd.DataFrame(
        wording
        | {
            "copy of a pool item": table["similarity"] >= similarity.COPY,
            "paraphrase of a pool item": table["meaning_similarity"] >= predictor.PARAPHRASE,
            "off the construct": fit.abs() < ON_CONSTRUCT,
            "fits another construct better": fits.abs().max(axis=1) > fit.abs() + _BETTER_BY,
        }
    )
    extreme = table["predicted_desirability"].abs() > _EXTREME
    side = np.where(table["predicted_desirability"] > 0, "very desirable", "very undesirable")
    return table.assign(
        faults=[dict.fromkeys(found.columns[row], "") for row in found.to_numpy(bool)],
        flags=np.where(extreme, side, ""),
        endorsement=expit(10 * (fit.abs() - ON_CONSTRUCT))
        * 0.2 ** pd.DataFrame(wording).sum(axis=1),
    )


def in_words(faults: dict[str, str]) -> str:
    """Join an item's faults, each with its details."""
    return "; ".join(f"{name} ({detail})" if detail else name for name, detail in faults.items())
