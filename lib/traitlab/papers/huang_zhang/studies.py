"""Which answers the trait notebooks analyse: the user's, the paper's, or a stand-in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, nearest
from traitlab.core.files import sha256
from traitlab.data.answers import continuous_columns
from traitlab.data.item_table import read_item_table
from traitlab.data.public import item_keys, read_bfi, read_big5, read_hexaco
from traitlab.data.responses.reading import read_responses
from traitlab.data.survey import Survey
from traitlab.psychometrics.printing import listed

# A group's name appears in the report, so a column of ids or free text must not pass for one.
SMALLEST_GROUP = 10
HOME_REGION = "North America"  # the paper trains on it, and compares the others with it
_OLDEST = 120

# For the simulation of HEXACO.
_REGION_SHARES = {HOME_REGION: 0.6, "West Europe": 0.2, "Asia": 0.12, "Oceania": 0.08}
_THRESHOLDS = np.array([-1.6, -0.9, -0.4, 0.0, 0.6, 1.3])
_DOMAIN_SHARE = 0.55  # of each facet's variance


def five_factor_study(
    data_dir: str = "",
    download: bool = False,
    responses: str = "",
    items: Sequence[str] = (),
    scale: Sequence[Any] = (),
    missing: Sequence[Any] = (),
    item_table: str = "",
    group: str = "",
    event: str = "",
    encoding: str = "",
) -> Survey:
    """Return the user's `responses`, else BIG5 if it can be had, else the built-in bfi."""
    if responses:
        return own_study(responses, items, scale, missing, item_table, group, event, encoding)
    if items or scale or missing or item_table or group or event or encoding:
        raise InputError(
            "`items`, `scale`, `missing`, `item_table`, `group`, `event` and `encoding` describe a "
            "file of your own. Name that file in `responses`."
        )
    if data_dir or download:
        return read_big5(data_dir, download)
    stand_in = "The SAPA Project's bfi answers (25 items) stand in for BIG5."
    return replace(read_bfi(), stand_in=stand_in)


def hexaco_study(
    data_dir: str = "",
    download: bool = False,
    checks: Sequence[str] = ("V1",),
    n_simulated: int = 4000,
    seed: int = 0,
) -> Survey:
    """Return HEXACO if it can be had, else a simulation of its layout."""
    if data_dir or download:
        return read_hexaco(data_dir, download, checks)
    return simulate_hexaco(n_simulated, seed)


def simulate_hexaco(n_people: int = 4000, seed: int = 0) -> Survey:
    """Simulate 240 seven-point items: 6 uncorrelated domains of 4 facets of 10 items.

    Items are linear in their facet, with loadings from .45 to .75. Regions share that structure
    and differ from North America in their domain means (SD 0.2).
    """
    rng = np.random.default_rng(seed)
    items = item_keys("hexaco")
    items["text"] = "Simulated " + items.index
    facet_of, facet_names = pd.factorize(items["facet"])
    domain_of, domain_names = pd.factorize(items.groupby("facet", sort=False)["domain"].first())

    region = rng.choice(len(_REGION_SHARES), n_people, p=list(_REGION_SHARES.values()))
    shifts = rng.normal(0, 0.2, (len(_REGION_SHARES), len(domain_names)))
    shifts[0] = 0
    domains = shifts[region] + rng.normal(size=(n_people, len(domain_names)))
    own = rng.normal(size=(n_people, len(facet_names)))
    facets = np.sqrt(_DOMAIN_SHARE) * domains[:, domain_of] + np.sqrt(1 - _DOMAIN_SHARE) * own

    loadings = rng.uniform(0.45, 0.75, len(items)) * items["key"].to_numpy()
    noise = rng.normal(size=(n_people, len(items))) * np.sqrt(1 - loadings**2)
    agreement = facets[:, facet_of] * loadings + noise + rng.normal(0, 0.4, len(items))
    answers = pd.DataFrame(np.digitize(agreement, _THRESHOLDS) + 1.0, columns=list(items.index))
    people = pd.DataFrame({"group": np.array(list(_REGION_SHARES))[region]})
    stand_in = "Simulated answers (6 domains, 24 facets) stand in for HEXACO."
    return Survey("simulated HEXACO", answers, items, people, "simulated", stand_in)


def own_study(
    responses: str,
    items: Sequence[str] = (),
    scale: Sequence[Any] = (),
    missing: Sequence[Any] = (),
    item_table: str = "",
    group: str = "",
    event: str = "",
    encoding: str = "",
) -> Survey:
    """Read a survey export, with an optional table of its items and a grouping column.

    Unless `items` says otherwise, the item table decides which columns are items.
    """
    paths = [Path(name).expanduser() for name in (responses, item_table) if name]
    described = read_item_table(paths[1]) if item_table else pd.DataFrame()
    chosen = list(items or described.index)
    read = read_responses(
        paths[0], chosen, scale, missing, exclude=group, event=event, encoding=encoding or None
    )
    sliders, notes = continuous_columns(read.answers), tuple(read.notes)
    if 0 < len(sliders) < read.answers.shape[1]:
        notes += (f"Sliders are left out, as these notebooks take ratings: {listed(sliders)}.",)
        read = replace(read, answers=read.answers.drop(columns=sliders))
    names = read.answers.columns
    # The reader forgives letter case in item names, so the item table may spell them otherwise.
    wording = described.get("text", pd.Series())
    wording = wording[wording != wording.index]  # a table without a text gives the item's name
    described = described.assign(text=wording).rename(index=lambda name: _spelling(name, names))
    known = described.reindex(index=names, columns=["text", "domain", "facet", "key"])
    known["text"] = read.text[names].mask(known["text"].notna(), known["text"])

    people = pd.DataFrame(index=read.answers.index)
    for criterion in ("age", "gender", "sex", "education"):
        values = read.other.get(_spelling(criterion, read.other.columns))
        if values is not None and pd.api.types.is_numeric_dtype(values):
            people[criterion] = _criterion(criterion, values)
    if group:
        people["group"], group_notes = _groups(read.other, group, paths[0])
        notes += group_notes
    files = {path.name: sha256(path) for path in paths}
    return Survey(paths[0].name, read.answers, known, people, notes=notes, files=files)


def _spelling(name: str, names: pd.Index) -> str:
    """Return the one of `names` that differs from `name` in letter case at most, else `name`."""
    return (
        name if name in names else {str(n).casefold(): n for n in names}.get(name.casefold(), name)
    )


def _criterion(name: str, values: pd.Series) -> pd.Series:
    """Keep what a regression can use: possible ages, and the two commonest codes for a gender."""
    if name == "age":
        return values.where(values.between(1, _OLDEST))
    commonest = values.value_counts().index[:2]
    return values if name == "education" else values.where(values.isin(commonest))


def _groups(columns: pd.DataFrame, group: str, path: Path) -> tuple[pd.Series, tuple[str, ...]]:
    name = _spelling(group, columns.columns)
    if name not in columns:
        raise InputError(
            f"{path.name} has no column {group!r} to group by. "
            f"Did you mean {nearest(group, map(str, columns))!r}?"
        )
    values = columns[name].convert_dtypes()  # so that the code 1.0 is named 1
    labels = values.astype("str").mask(values.isna()).replace("", None)
    is_small = labels.map(labels.value_counts()) < SMALLEST_GROUP
    if labels[~is_small].nunique() < 2:
        raise InputError(
            f"The column {name!r} of {path.name} does not form two groups of at least "
            f"{SMALLEST_GROUP} people. Choose another `group`, or leave it empty."
        )
    note = f"{is_small.sum()} people in groups of fewer than {SMALLEST_GROUP} have no group."
    return labels.mask(is_small), (note,) if is_small.any() else ()
