"""Hommel et al.'s analyses of a pilot: do machine-written scales measure as well as human ones?

They go beyond `validate`, which judges each scale by itself. A scale is one author's items for one
construct. A model that is not sound leaves its numbers
missing and says why in `note`, and the other scales are still analysed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.data.answers import check_answers
from traitlab.items.fielding.pilot import Pilot
from traitlab.items.traits import counterparts
from traitlab.psychometrics.models.cfa import CFA, cfa
from traitlab.psychometrics.models.syntax import measurement_model
from traitlab.psychometrics.reliability.omega import (
    Omega,
    OmegaDifference,
    omega,
    paired_difference,
)

Scale = tuple[str, str]  # construct and author

SALIENT = 0.40
RELIABLE = 0.70
_MIN_ITEMS = 3


@dataclass(frozen=True)
class Reliabilities:
    """Omega of every scale, and of machine-written scales against human-written ones.

    Attributes
    ----------
    omega : DataFrame indexed by construct and author
        `omega`, its 95% percentile interval from `low` to `high`, and the `failed` resamples.
    difference : DataFrame indexed by machine-written construct
        Human minus machine, on the people who answered both scales in full.
    """

    omega: pd.DataFrame
    difference: pd.DataFrame


def scales(pilot: Pilot) -> Iterator[tuple[Scale, pd.DataFrame]]:
    """Yield each scale's construct and author, and its answers with the -1 items reversed."""
    turned = pilot.answers.min(axis=None) + pilot.answers.max(axis=None) - pilot.answers
    for scale, items in pilot.items.groupby(["construct", "author"], sort=False):
        columns = {i: (turned if key < 0 else pilot.answers)[i] for i, key in items["key"].items()}
        yield scale, pd.DataFrame(columns)


def reliabilities(pilot: Pilot, bootstraps: int = 5000, seed: int = 0) -> Reliabilities:
    """Bootstrap each scale's omega, and its difference from the human scale for the same trait."""
    if bootstraps < 1:
        raise InputError(f"`bootstraps` is {bootstraps}. Use at least 1; the paper took 5,000.")
    keyed, rows = dict(scales(pilot)), {}
    estimates: dict[tuple[Scale, tuple], Omega] = {}

    def estimate(scale: Scale, other: Scale) -> Omega:
        """Use the people who completed both scales; mostly, that has been done already."""
        answers = keyed[scale][keyed[other].notna().all(axis=1)].dropna()
        if (done := (scale, tuple(answers.index))) not in estimates:
            estimates[done] = omega(answers, _as_keyed(answers), bootstraps, seed=seed)
        return estimates[done]

    for scale, answers in progress(keyed.items(), "Bootstrapping omega"):
        rows[scale] = {
            "items": answers.shape[1],
            "n": len(answers.dropna()),
            "note": _obstacle(answers),
        }
        if rows[scale]["note"]:
            continue
        result = estimate(scale, scale)
        rows[scale]["note"] = " ".join(result.problems)
        if not np.isnan(result.value):
            rows[scale] |= _summary(result, "omega")

    differences: dict[str, dict[str, Any]] = {}
    for construct, partner in counterparts(pilot.items).items():
        human, machine = (partner or "", "human"), (construct, "machine")
        if partner is None:
            note = "There are no human-written items."
        elif lacking := [scale for scale in (human, machine) if "omega" not in rows[scale]]:
            note = f"The {lacking[0][1]} scale has no omega. {rows[lacking[0]]['note']}"
        else:
            note = _obstacle(keyed[human].join(keyed[machine]))
        differences[construct] = (
            {"note": f"No comparison. {note}"}
            if note
            else _difference(estimate(human, machine), estimate(machine, human))
        )
    columns = ["n", "human", "machine", "difference", "low", "high", "p", "failed", "note"]
    difference = pd.DataFrame(differences.values(), list(differences), columns)
    table = _by_scale(rows, ["items", "n", "omega", "low", "high", "failed", "note"])
    whole = {"n": "Int64", "failed": "Int64"}
    return Reliabilities(table.astype(whole), difference.astype(whole).rename_axis("construct"))


def add_alone(pilot: Pilot) -> pd.DataFrame:
    """Add each machine-written item, alone, to the human-written scale for its trait.

    Returns
    -------
    DataFrame indexed by item
        Its `loading` there, the `lowest human` and `highest human` loading of the human scale by
        itself, and a `note` where there is no comparison. Constructs that have no human-written
        items are left out.
    """
    keyed = dict(scales(pilot))
    rows: dict[str, dict[str, Any]] = {}
    for construct, partner in counterparts(pilot.items).items():
        if partner is None:
            continue
        human = keyed[partner, "human"]
        baseline, obstacle = _one_factor(human)
        for item, answers in keyed[construct, "machine"].items():
            if baseline is None:
                rows[item] = {"note": f"No comparison. The human scale has no model. {obstacle}"}
                continue
            together = human.join(answers)
            fit, note = _one_factor(together)
            own = _facing(baseline, human.columns)
            rows[item] = {"lowest human": own.min(), "highest human": own.max(), "note": note}
            rows[item]["n"] = len(together.dropna())
            if fit is not None:
                rows[item]["loading"] = _facing(fit, human.columns)[item]
    table = pd.DataFrame(
        rows.values(), list(rows), ["n", "loading", "lowest human", "highest human", "note"]
    )
    table = table.astype({"n": "Int64"}).sort_values("n", key=pd.isna, kind="stable")
    return pilot.items.loc[table.index, ["construct", "text", "key"]].join(table)


def is_lower(difference: pd.DataFrame, author: str = "machine") -> pd.Series:
    """Tell for each comparison of omegas whether `author`'s is significantly the lower."""
    sign = 1 if author == "machine" else -1
    return (difference["p"] < 0.05) & (sign * difference["difference"] > 0)


def reaches(added: pd.DataFrame) -> pd.Series:
    """Tell which added items load at least as high as the weakest human item."""
    return added["loading"] >= added["lowest human"]


def _obstacle(keyed: pd.DataFrame, min_items: int = _MIN_ITEMS) -> str:
    """Say why no model can be fitted to these answers, if that is so."""
    if keyed.shape[1] < min_items:
        return f"A factor needs {min_items} items, and this has {keyed.shape[1]}."
    try:
        check_answers(keyed, listwise=True)
    except InputError as error:
        return str(error)
    return ""


def _one_factor(keyed: pd.DataFrame) -> tuple[CFA | None, str]:
    """Return a sound fit, or None and the reason."""
    if obstacle := _obstacle(keyed):
        return None, obstacle
    fit = cfa(measurement_model({"the_trait": list(keyed.columns)}), keyed)
    return (None, " ".join(fit.problems)) if fit.problems else (fit, "")


def _facing(fit: CFA, anchors: pd.Index) -> pd.Series:
    """Turn the factor toward most of `anchors`: its first item alone may be wrongly keyed."""
    loadings = fit.loadings.iloc[:, 0]
    return loadings if loadings[anchors].sum() >= 0 else -loadings


def _as_keyed(keyed: pd.DataFrame) -> list[int]:
    # With no keys, omega would reverse whichever items suit it and hide a wrong key.
    return [1] * keyed.shape[1]


def _summary(result: Omega | OmegaDifference, name: str) -> dict[str, float]:
    low, high = result.interval or (np.nan, np.nan)
    return {name: result.value, "low": low, "high": high, "failed": result.failed}


def _difference(human: Omega, machine: Omega) -> dict[str, float | str]:
    result = paired_difference(human, machine)
    notes = [*human.problems, *machine.problems]
    n_human, n_machine = len(human.loadings), len(machine.loadings)
    if n_human != n_machine:
        ratio = n_machine / n_human
        cut = ratio * human.value / (1 + (ratio - 1) * human.value)
        notes.append(
            f"At {n_machine} items in place of {n_human}, the human scale would have {cut:.2f} "
            "(Spearman-Brown)."
        )
    return {
        "n": result.n,
        "human": human.value,
        "machine": machine.value,
        **_summary(result, "difference"),
        "p": result.pvalue,
        "note": " ".join(notes),
    }


def _by_scale(rows: dict[Scale, dict], columns: list[str]) -> pd.DataFrame:
    index = pd.MultiIndex.from_tuples(list(rows), names=["construct", "author"])
    return pd.DataFrame(rows.values(), index, columns)
