"""From a construct's name to a proposed scale, in one call."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct, Constructs, as_constructs
from traitlab.items.prediction import predictor
from traitlab.items.prediction.review import Existing, existing_items
from traitlab.items.prediction.screening import screen_items
from traitlab.items.prediction.selection import MAX_PICKS, select_items
from traitlab.items.writing.generation import generate_items
from traitlab.items.writing.instruction import Steering
from traitlab.items.writing.tuning import Writer, open_writer
from traitlab.items.yields import remaining_items

_SHOWN = ["id", "text", "construct", "key", "facet", "endorsement", "predicted_fit", "flags"]
LEAST_SAMPLES, _SAMPLES_AN_ITEM, _UNINSTRUCTED_SAMPLES = 40, 6, 300
_TOO_ALIKE = 0.78  # a cosine of meanings: short of a paraphrase, but it makes the same point
_NEAR_BEST = 0.05  # in the chance of endorsement


@dataclass(frozen=True)
class Proposal:
    """A scale that nobody has rated or answered yet.

    Attributes
    ----------
    scale : DataFrame
        The proposed items: `id`, `text`, `construct`, `key`, `facet`, `endorsement`,
        `predicted_fit`, `flags` and `author`. There are fewer than asked for if fewer passed.
    pool : DataFrame
        All items that passed the screen, best first, with the same columns.
    ledger : DataFrame
        Every sample drawn.
    predicted_alpha : float
        From the wording alone; NaN for fewer than two items.
    """

    scale: pd.DataFrame
    pool: pd.DataFrame
    ledger: pd.DataFrame
    predicted_alpha: float

    @property
    def summary(self) -> str:
        """The yield and the predicted reliability, in words."""
        supply = remaining_items(self.ledger).iloc[0]
        scale = (
            f" The {len(self.scale)} proposed have a predicted alpha of {self.predicted_alpha:.2f}."
        )
        return (
            f"{supply.name}: {len(self.pool)} of {len(self.ledger)} machine-written samples passed "
            f"the screen, and 100 more would add about {supply['next_100']:.0f}."
        ) + scale * (len(self.scale) > 1)

    def __repr__(self) -> str:
        lines = [f"{row.key:+d}  {row.text}" for row in self.scale.itertuples()]
        return "\n".join([self.summary, *lines])


def write_scale(
    construct: str | Construct,
    writer: Writer | str | Path | None = None,
    pool: Existing | None = None,
    *,
    n: int = 5,
    n_samples: int | None = None,
    others: Constructs = (),
    respondents: str = "",
    time_frame: str = "",
    reading_level: str = "",
    facets: Sequence[str] = (),
    examples: Sequence[str | tuple[str, int]] = (),
    seed: int = 0,
) -> Proposal:
    """Write items for a construct, screen them, and propose a scale with a third or more reversed.

    Parameters
    ----------
    construct : str or Construct
        A name, "name: definition", or a `Construct` with markers (see `factor_construct`).
    writer : Writer, str or Path, optional
        See `open_writer`. The default needs no tuning and no key, and a download of 6.2 GB.
    pool : ItemPool, a table's path, or a sequence of str, optional
        Items that must not be copied; by default those that the writer was tuned on, if any.
    n : int
        How many items to propose.
    n_samples : int, optional
        How many to draw: from a chat model six for each item but at least 40, and else 300.
    others : optional
        Constructs that the scale should be distinct from.
    respondents, time_frame, reading_level, facets, examples
        Steer a chat model; see `generate_items`.
    """
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or not 1 <= n <= MAX_PICKS:
        raise InputError(f"A scale cannot have {n!r} items. Ask for 1 to {MAX_PICKS}.")
    target, *rivals = as_constructs([construct, *as_constructs(others)])
    steering = Steering(respondents, time_frame, reading_level, facets, examples)
    existing = existing_items(pool)  # before the long wait, in case it cannot be read
    writer = open_writer(writer)
    if n_samples is None:
        enough = max(LEAST_SAMPLES, _SAMPLES_AN_ITEM * n)
        n_samples = enough if writer.recipe == "instructed" else _UNINSTRUCTED_SAMPLES
    samples = generate_items(writer, target, n_samples, seed=seed, **vars(steering))
    existing = [*(writer.stems if pool is None else existing), *dict(steering.shown)]
    return propose(screen_items(samples, existing, [target, *rivals]), target, n, rivals)


def propose(
    ledger: pd.DataFrame, construct: Construct, n: int, rivals: Sequence[Construct] = ()
) -> Proposal:
    """Choose `n` of a ledger's items, all of one construct."""
    settings = [json.loads(text or "{}") for text in ledger["settings"]]
    kept = ledger.assign(facet=[how.get("facet", "") for how in settings])[ledger["kept"]]
    # The user's facets are covered in any case, and the writer's own only by items near the best.
    margin = 1 if "facets" in settings[0] else _NEAR_BEST
    kept = kept.sort_values("endorsement", ascending=False, kind="stable")
    # A chat model nearly always writes the key that it means, so an item that reads otherwise to
    # the review is ambiguous at best.
    is_clear = kept["recipe"].ne("instructed") | kept["key"].eq(kept["asked_key"])
    sides = {key: kept[is_clear & kept["key"].eq(key)] for key in (1, -1)}
    n_reversed = max(-(-n // 3) * (n > 1), n - len(sides[1]))
    low = _pick(sides[-1], construct, n_reversed, rivals, margin, kept.iloc[:0])
    high = _pick(sides[1], construct, n - len(low), rivals, margin, low)
    scale, ranked = (
        rows[_SHOWN].assign(author="machine").reset_index(drop=True)
        for rows in (pd.concat([high, low]), kept[is_clear])
    )
    texts, keys = scale["text"].tolist(), scale["key"].tolist()
    alpha = predictor.predict_reliability(texts, keys) if len(scale) > 1 else np.nan
    return Proposal(scale, ranked, ledger, alpha)


def _pick(
    rows: pd.DataFrame,
    construct: Construct,
    n: int,
    rivals: Sequence[Construct],
    margin: float,
    taken: pd.DataFrame,
) -> pd.DataFrame:
    """Choose `n` rows, best first, from as many facets as can be, and other ones than `taken`."""
    if len(rows) <= n or not n:
        return rows.head(n)
    rows = _unlike(rows, taken, n)
    endorsement = rows["endorsement"]
    rows = rows[endorsement >= endorsement.iloc[n - 1] - margin]
    turn = rows.groupby("facet").cumcount()
    turn += rows["facet"].map(taken["facet"].value_counts()).fillna(0).astype(int)
    rows = rows[turn <= turn.nsmallest(n).max()] if rows["facet"].any() else rows
    texts = rows["text"].tolist()
    return rows.iloc[select_items(texts, construct, n, others=rivals).index]


def _unlike(rows: pd.DataFrame, taken: pd.DataFrame, least: int) -> pd.DataFrame:
    """Leave out rows that echo a better or a `taken` one, as long as `least` remain."""
    rows = rows.head(predictor.MAX_MATRIX)
    meanings = predictor.embed([*taken["text"], *rows["text"]])
    kept, spare = list(range(len(taken))), len(rows) - least
    for number in range(len(taken), len(meanings)):
        if spare and (meanings[kept] @ meanings[number] >= _TOO_ALIKE).any():
            spare -= 1
        else:
            kept.append(number)
    return rows.iloc[np.array(kept[len(taken) :]) - len(taken)]
