"""Saying what is wrong with an item. The screen and the selector use this same judgement."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from traitlab.data.pools import ItemPool, as_pool, item_pool
from traitlab.items.constructs import Construct, Constructs, as_constructs, construct_fit
from traitlab.items.ledger import FAULTS
from traitlab.items.prediction import grammar, judge, predictor, similarity, vocabulary
from traitlab.items.prediction.wording import as_sentence, construct_prompt, fold

type Existing = ItemPool | str | Path | Sequence[str]


# The log odds of marking the construct: a constant, and the weights of `construct_evidence`.
# benchmarks/predictor/calibrate.py fits the first on items that the judge was not trained on.
_BY_MEANING = np.array([-1.54, 0.95, 0.6, 1.53])
_BY_MARKERS = np.array([-4.0, 10.0])  # not fitted: off the construct below a fit of .25
_OFF_CONSTRUCT = 0.18  # low, since published items often mark their construct only loosely
_FIT_IN_KEY = 10.0  # the weight of the predicted fit beside the judge's log odds of the high pole

_BETTER_BY = 0.1  # related constructs share items, so a rival has to fit clearly better
_TOO_HARD, _TOO_LONG, _LONG = 2.5, 40, 20  # `vocabulary.difficulty`, and numbers of words
_EXTREME = 1.5  # z-score of desirability
_OVERLOOKED = 0.2  # the chance that a judge lets a fault pass


def review_items(
    texts: Iterable[str],
    construct: str | Construct,
    *,
    others: Constructs = (),
    pool: Existing | None = None,
) -> pd.DataFrame:
    """Say in words what is wrong with each draft item, and which way it is keyed.

    Parameters
    ----------
    texts : iterable of str
        Up to 5,000 items for one scale. Spacing, capitals and the full stop do not matter.
    construct : str or Construct
        "Name" or, better, "Name: definition". The name stands for the high pole.
    others : optional
        Constructs that the items should be distinct from.
    pool : optional
        Existing items that must be neither copied nor paraphrased: a list of texts, a table's
        path, an `ItemPool`, or a data folder that holds the IPIP table.

    Returns
    -------
    DataFrame with a row for each text, in the order given
        `text` as given; `key`, 1 or -1; `endorsement`, the predicted chance that a judge would
        accept the item; `passed`; `problems`, empty if it passed; `flags`, advice that fails
        nothing; `reading_grade`; `predicted_fit`, the keyed item's correlation with the
        construct; `predicted_desirability`, a z-score. Text that is not English has the key 0
        and no numbers.
    """
    texts = predictor.check_texts(texts, predictor.MAX_MATRIX)
    target, *rivals = as_constructs([construct, *as_constructs(others)])
    judged = assess(texts, target, rivals, existing_items(pool))
    _mark_repeats(texts, judged)
    problems = judged["faults"].map(in_words).astype(str)
    table = judged.assign(
        text=pd.Series(texts, dtype=str), passed=problems == "", problems=problems
    )
    shown = ["text", "key", "endorsement", "passed", "problems", "flags", "reading_grade"]
    return table[[*shown, "predicted_fit", "predicted_desirability"]]


def assess(
    texts: list[str],
    construct: Construct,
    rivals: Sequence[Construct] = (),
    existing: Sequence[str] = (),
) -> pd.DataFrame:
    """Judge each text by itself. The column `faults` maps names from `FAULTS` to details."""
    english = pd.Series(map(vocabulary.is_english, texts), dtype=bool)
    sentences = pd.Series(map(as_sentence, texts), dtype=str)[english].tolist()
    wording = _read_wording(sentences)
    meaning = _read_meaning(sentences, construct, rivals)
    table = pd.concat([wording, meaning], axis=1).set_axis(english.index[english])
    table = table.reindex(english.index).join(_compare(texts, [*existing, *construct.markers]))
    table["not English"] = pd.Series("", english.index).mask(english)
    lengths = pd.Series([len(vocabulary.words(text)) for text in texts], dtype=int)
    too_long = (lengths.astype(str) + " words").where(lengths > _TOO_LONG)  # in any language
    table["hard to read"] = table["hard to read"].astype(object).combine_first(too_long)
    details = table[list(FAULTS)].to_dict("records")
    return table.drop(columns=list(FAULTS)).assign(
        key=table["key"].fillna(0).astype(int),
        endorsement=table["on_construct"] * table["well_worded"],
        faults=pd.Series(
            [{k: v for k, v in row.items() if isinstance(v, str)} for row in details], dtype=object
        ),
        flags=table["flags"].fillna(""),
        predicted_construct=table["predicted_construct"].fillna(""),
    )


def existing_items(pool: Existing | None) -> list[str]:
    """Return the texts of a pool, however it was given."""
    if isinstance(pool, str | Path) and pool != "" and Path(pool).expanduser().is_dir():
        return item_pool(data_dir=str(pool)).stems
    if isinstance(pool, ItemPool | str | Path):
        return as_pool(pool).stems
    return predictor.check_texts(() if pool is None else pool)


def in_words(faults: dict[str, str]) -> str:
    """Join an item's faults, each with its details."""
    return "; ".join(f"{name} ({detail})" if detail else name for name, detail in faults.items())


def construct_evidence(
    sentences: list[str], construct: Construct
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each sentence's key, its fit once keyed, and the evidence that it is on the construct.

    The evidence is the fit and, unless markers define the construct, the judge's log odds and the
    likeness of meaning to the definition.
    """
    fit = construct_fit(sentences, construct).to_numpy()[:, 0]
    if construct.markers:
        return np.where(fit < 0, -1, 1), abs(fit), abs(fit)[:, None]
    either, high = judge.pole_odds(sentences, construct.name, construct.definition).T
    keys = np.where(high + _FIT_IN_KEY * fit < 0, -1, 1)
    [described] = predictor.embed([construct_prompt(construct.name, construct.definition)])
    likeness = predictor.embed(sentences) @ described
    return keys, keys * fit, np.column_stack([keys * fit, either, likeness])


def _on_construct(sentences: list[str], construct: Construct) -> pd.DataFrame:
    keys, fit, evidence = construct_evidence(sentences, construct)
    weights = _BY_MARKERS if construct.markers else _BY_MEANING
    chance = expit(weights[0] + evidence @ weights[1:])
    return pd.DataFrame({"key": keys, "predicted_fit": fit, "on_construct": chance})


# In the three tables below, a fault's column holds its details, and is missing without the fault.


def _read_meaning(
    sentences: list[str], construct: Construct, rivals: Sequence[Construct]
) -> pd.DataFrame:
    table = _on_construct(sentences, construct)
    fits = construct_fit(sentences, [construct, *rivals]).abs().reset_index(drop=True)
    closest = fits.idxmax(axis=1).astype(str)
    better = pd.Series(None, table.index, object)
    for rival in rivals:
        contested = closest.eq(rival.name) & (fits[rival.name] > fits[construct.name] + _BETTER_BY)
        rows = table.index[contested]
        theirs = _on_construct([sentences[row] for row in rows], rival)["on_construct"]
        better[rows[theirs.to_numpy() > table["on_construct"][rows]]] = rival.name
    off = pd.Series("", table.index).where(table["on_construct"] < _OFF_CONSTRUCT)
    faults = {"off the construct": off, "fits another construct better": better}
    return table.assign(predicted_construct=closest, **faults)


def _read_wording(sentences: list[str]) -> pd.DataFrame:
    chances = judge.fault_chances(sentences)
    suspected = (chances >= 0.5).to_dict("records")
    desirability = predictor.predict_desirability(sentences).to_numpy()
    faults = pd.DataFrame(map(_faults, sentences, suspected, strict=True), columns=FAULTS[1:6])
    # The judge's doubts count by their size, and what only a rule found counts as sure.
    by_judge = (1 - (1 - _OVERLOOKED) * chances).prod(axis=1)
    return faults.assign(
        well_worded=np.minimum(by_judge, np.where(faults.notna().any(axis=1), 2 * _OVERLOOKED, 1)),
        flags=pd.Series(map(_flags, sentences, desirability, strict=True), dtype=str),
        reading_grade=pd.Series(map(vocabulary.reading_grade, sentences), dtype=float),
        predicted_desirability=desirability,
    )


def _compare(texts: list[str], existing: list[str]) -> pd.DataFrame:
    if not existing or not texts:
        nothing = {"nearest_item": "", "similarity": 0.0, "nearest_meaning": ""}
        nothing |= {"meaning_similarity": 0.0} | dict.fromkeys(FAULTS[6:8])
        return pd.DataFrame(nothing, range(len(texts)))
    table = similarity.nearest_items([text.strip() for text in texts], existing)
    table = table.join(similarity.nearest_meanings(texts, existing))
    copied = table["similarity"] >= similarity.COPY
    reworded = similarity.are_paraphrases(list(zip(texts, table["nearest_meaning"], strict=True)))
    table["copy of a pool item"] = ('"' + table["nearest_item"] + '"').where(copied)
    table["paraphrase of a pool item"] = ('"' + table["nearest_meaning"] + '"').where(
        reworded & ~copied
    )
    return table


def _faults(sentence: str, suspected: dict[str, bool]) -> dict[str, str]:
    found = {}
    if (slips := grammar.slips(sentence)) or suspected["grammar"]:
        found["broken sentence"] = ", ".join(slips) or "bad grammar"
    if suspected["nonsense"]:
        found["nonsense"] = ""
    if suspected["two claims"]:
        found["double-barrelled"] = "two claims in one item"
    if (words := grammar.double_negation(sentence)) or suspected["double negation"]:
        found["double negation"] = f'"{words}"' if words else ""
    if vocabulary.difficulty(sentence) >= _TOO_HARD:
        grade = f"reading grade {vocabulary.reading_grade(sentence):.0f}"
        found["hard to read"] = ", ".join([grade, *_hard_words(sentence)])
    return found


def _flags(sentence: str, desirability: float) -> str:
    present = {
        "very desirable": desirability > _EXTREME,
        "very undesirable": desirability < -_EXTREME,
        "long": len(vocabulary.words(sentence)) > _LONG,
        "negation": grammar.has_negation(sentence),
    }
    return "; ".join([*(name for name in present if present[name]), *_hard_words(sentence)])


def _hard_words(sentence: str) -> list[str]:
    words = vocabulary.hard_words(sentence)
    return [f"hard words: {', '.join(words)}"] if words else []


def _mark_repeats(texts: list[str], judged: pd.DataFrame) -> None:
    """Fault each item that repeats another. Of such a family the first sound one is spared."""
    order = np.argsort([bool(faults) for faults in judged["faults"]], kind="stable")
    readable = [number for number in order if judged["key"][number]]
    heads = similarity.originals([texts[number] for number in readable])
    originals = {number: readable[head] for number, head in zip(readable, heads, strict=True)}
    first: dict[str, int] = {}
    for number, text in enumerate(texts):
        same = first.setdefault(fold(text), number)
        if same != number:
            judged["faults"][number]["duplicate"] = f'of "{texts[same].strip()}"'
        elif (original := originals.get(number, number)) != number:
            judged["faults"][number]["paraphrase"] = f'of "{texts[original].strip()}"'
