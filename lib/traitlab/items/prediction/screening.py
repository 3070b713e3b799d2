"""Deciding which generated items deserve a judge's time."""

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct, Constructs, as_constructs
from traitlab.items.ledger import COLUMNS, FAULTS, KEPT, item_id
from traitlab.items.prediction.review import Existing, assess, existing_items, in_words
from traitlab.items.prediction.similarity import COPY, originals

_UNKNOWN = {"ended": True, "asked_key": 0, "temperature": 0.0, "seed": 0} | dict.fromkeys(
    ["recipe", "model", "settings"], ""
)


def screen_items(
    samples: pd.DataFrame, pool: Existing | None = None, constructs: Constructs = ()
) -> pd.DataFrame:
    """Give every sample a row in a ledger, and keep those that `review_items` would pass.

    Parameters
    ----------
    samples : DataFrame
        As `generate_items` returns it. Items from elsewhere need only `text` and `construct`.
    pool : ItemPool, a table's path, or a sequence of str, optional
        The existing items, which must be neither copied nor paraphrased.
    constructs : optional
        The samples' constructs with their definitions or markers, and any further ones that the
        items should be distinct from. By default the samples' constructs are known by name.

    Returns
    -------
    DataFrame with the columns of `ledger.COLUMNS`, a row for each sample
        `reason` is `ledger.KEPT` or one of `ledger.REASONS`. Of a `family` of paraphrases, the
        member with the highest `endorsement` is kept.
    """
    ledger = _describe(samples, pool, constructs)
    faults = {"unfinished": ~ledger["ended"] | ledger["text"].eq("")}
    faults |= {
        name: ledger["faults"].map(lambda found, name=name: name in found) for name in FAULTS
    }
    sound = ledger[~pd.DataFrame(faults).any(axis=1)]
    ledger["family"] = ""
    best_first = sound.sort_values("endorsement", ascending=False, kind="stable")
    for _, rows in best_first.groupby("construct"):
        ledger.loc[rows.index, "family"] = rows["id"].to_numpy()[originals(rows["text"].tolist())]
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
    """Drop each item for the first of the `faults` that it has."""
    reason = np.select([np.asarray(found, bool) for found in faults.values()], list(faults), KEPT)
    return ledger.assign(reason=reason, kept=reason == KEPT)[list(COLUMNS)]


def _describe(samples: pd.DataFrame, pool: Existing | None, constructs: Constructs) -> pd.DataFrame:
    """Add to the samples all that the checks need."""
    if samples.empty or samples.reindex(columns=["text", "construct"]).isna().any(axis=None):
        raise InputError("Screening needs rows that each have a `text` and a `construct`.")
    rows = samples.assign(**{k: v for k, v in _UNKNOWN.items() if k not in samples})
    rows = rows.reset_index(drop=True).assign(rating="", judges="", fielded=False)
    wanted = {name: Construct(name) for name in rows["construct"].unique()}
    wanted |= {construct.name: construct for construct in as_constructs(constructs)}
    existing = existing_items(pool)
    judged = pd.concat(
        assess(
            texts.replace(r"^\s*$", ".", regex=True).tolist(),
            wanted[name],
            [other for other in wanted.values() if other.name != name],
            existing,
        ).set_axis(texts.index)
        for name, texts in rows.groupby("construct", sort=False)["text"]
    )
    # The ledger's keys are 1 or -1, and its predictions are numbers, whatever the text.
    judged = judged.fillna({"endorsement": 0, "predicted_fit": 0, "predicted_desirability": 0})
    return rows.assign(
        **judged.assign(key=judged["key"].replace(0, 1), problems=judged["faults"].map(in_words)),
        id=list(map(item_id, rows["text"], rows["construct"], strict=True)),
    )
