"""Deciding which generated items deserve a judge's time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.pools import ItemPool, as_pool
from traitlab.items.constructs import ON_CONSTRUCT, Construct, construct_fit
from traitlab.items.ledger import COLUMNS, KEPT, REASONS, item_id
from traitlab.items.prediction import grammar, predictor
from traitlab.items.prediction.similarity import COPY, nearest_items
from traitlab.items.writing.generation import Constructs, parse_constructs

Existing = ItemPool | str | Path | Sequence[str]

_BETTER_BY = 0.1  # related constructs share items, so a rival has to fit clearly better
_EXTREME = 1.5  # z-score of desirability
_BLOCK = 2000


def screen_items(
    samples: pd.DataFrame, pool: Existing, constructs: Constructs = ()
) -> pd.DataFrame:
    """Give every sample a row in a ledger, and keep those that pass all checks.

    Parameters
    ----------
    samples : DataFrame
        As `generate_items` returns it. Items from elsewhere need only `text` and `construct`.
    pool : ItemPool, a table's path, or a sequence of str
        The existing items, which must be neither copied nor paraphrased.
    constructs : optional
        The samples' constructs with their definitions or markers, and any further ones that the
        items should be distinct from. By default the samples' constructs are known by name.

    Returns
    -------
    DataFrame with the columns of `ledger.COLUMNS`, a row for each sample
        `reason` is `ledger.KEPT` or one of `ledger.REASONS`. Of a `family` of paraphrases, the
        member that fits best is kept. `key` is the sign of the predicted fit.
    """
    ledger = _describe(samples, pool, constructs)
    text, fit = ledger["text"], ledger["predicted_fit"]
    faults = {
        "unfinished": ~ledger["ended"] | text.eq(""),
        "broken sentence": text.map(grammar.is_broken),
        "double-barrelled": text.map(grammar.is_double_barrelled),
        "copy of a pool item": ledger["similarity"] >= COPY,
        "paraphrase of a pool item": ledger["meaning_similarity"] >= predictor.PARAPHRASE,
        "off the construct": fit < ON_CONSTRUCT,
        "fits another construct better": ledger["best_fit"] > fit + _BETTER_BY,
    }
    sound = ledger[~pd.DataFrame(faults).any(axis=1)]
    ledger["family"] = ""
    for _, rows in sound.sort_values("predicted_fit", ascending=False).groupby("construct"):
        ledger.loc[rows.index, "family"] = rows["id"].to_numpy()[_families(rows["text"].tolist())]
    faults["duplicate"] = ledger.index.isin(sound.index[sound["id"].duplicated()])
    faults["paraphrase of a kept item"] = ledger["family"] != ledger["id"]
    ledger = _decide(ledger, faults)
    # One wording can serve only one scale of a questionnaire.
    kept = ledger[ledger["kept"]].sort_values("predicted_fit", ascending=False)
    shared = kept.index[kept["text"].duplicated()]
    ledger.loc[shared, ["kept", "reason"]] = [False, "written for several constructs"]
    return ledger


def paper_screen(ledger: pd.DataFrame) -> pd.DataFrame:
    """Decide on a ledger's items again, by Hommel et al.'s filters alone.

    These drop copies of the pool, duplicates, and items written for more than one construct.
    """
    n_constructs = ledger.groupby("text")["construct"].transform("nunique")
    faults = {
        "unfinished": ledger["reason"].eq("unfinished"),
        "copy of a pool item": ledger["similarity"] >= COPY,
        "duplicate": ledger["id"].duplicated(),
        # After the prompt's "@", a model may go on to write further labels and a second "@".
        "written for several constructs": (n_constructs > 1) | ledger["text"].str.contains("@"),
    }
    return _decide(ledger, faults)


def _decide(ledger: pd.DataFrame, faults: dict[str, pd.Series]) -> pd.DataFrame:
    order = sorted(faults, key=REASONS.index)
    reason = np.select([np.asarray(faults[name], bool) for name in order], order, KEPT)
    return ledger.assign(reason=reason, kept=reason == KEPT)[list(COLUMNS)]


def _describe(samples: pd.DataFrame, pool: Existing, constructs: Constructs) -> pd.DataFrame:
    """Measure all that the checks need."""
    if samples.empty or samples.reindex(columns=["text", "construct"]).isna().any(axis=None):
        raise InputError("Screening needs rows that each have a `text` and a `construct`.")
    unknown: dict[str, object] = {"ended": True, "asked_key": 0, "temperature": 0.0, "seed": 0}
    unknown |= dict.fromkeys(["recipe", "model", "settings"], "")
    rows = samples.assign(**{k: v for k, v in unknown.items() if k not in samples})
    rows = rows.reset_index(drop=True).assign(rating="", judges="", fielded=False)
    given = {c.name: c for c in parse_constructs(constructs)} if constructs else {}
    wanted = {name: Construct(name) for name in rows["construct"]} | given
    existing = (
        as_pool(pool).stems
        if isinstance(pool, ItemPool | str | Path)
        else predictor.check_texts(pool)
    )
    existing += [marker for construct in wanted.values() for marker in construct.markers]
    if not existing:
        raise InputError("There are no existing items to compare with. Give a pool.")

    codes, distinct = pd.factorize(rows["text"].replace("", "."))
    texts = distinct.tolist()
    fits = construct_fit(texts, list(wanted.values())).iloc[codes]
    own = fits.to_numpy()[rows.index, fits.columns.get_indexer(rows["construct"])]
    measures = pd.concat(
        [nearest_items(texts, existing), _nearest_meanings(texts, existing)], axis=1
    )
    measures["predicted_desirability"] = predictor.predict_desirability(texts).to_numpy()
    measures["flags"] = list(map(_flags, texts, measures["predicted_desirability"], strict=True))
    return rows.assign(
        **measures.iloc[codes].reset_index(drop=True),
        id=list(map(item_id, rows["text"], rows["construct"], strict=True)),
        key=np.where(own < 0, -1, 1),
        predicted_fit=np.abs(own),
        predicted_construct=fits.abs().idxmax(axis=1).to_numpy(),
        best_fit=fits.abs().max(axis=1).to_numpy(),
    )


def _nearest_meanings(texts: list[str], existing: list[str]) -> pd.DataFrame:
    vectors, known = predictor.embed(texts), predictor.embed(existing)
    blocks = np.array_split(vectors, -(-len(vectors) // _BLOCK))
    nearest = np.concatenate([(block @ known.T).argmax(axis=1) for block in blocks])
    return pd.DataFrame(
        {
            "nearest_meaning": [existing[number] for number in nearest],
            "meaning_similarity": (vectors * known[nearest]).sum(axis=1).astype(float),
        }
    )


def _flags(text: str, desirability: float) -> str:
    extreme = ["very desirable" if desirability > 0 else "very undesirable"]
    return "; ".join(extreme * int(abs(desirability) > _EXTREME) + grammar.difficulties(text))


def _families(texts: list[str]) -> np.ndarray:
    """Going down the list, let each text join the nearest earlier head or become one itself."""
    vectors = predictor.embed(texts)
    heads: list[int] = []
    head_vectors, family = np.empty_like(vectors), np.arange(len(texts))
    for number, vector in enumerate(vectors):
        likeness = head_vectors[: len(heads)] @ vector
        if heads and likeness.max() >= predictor.PARAPHRASE:
            family[number] = heads[likeness.argmax()]
        else:
            head_vectors[len(heads)] = vector
            heads.append(number)
    return family
