"""The estimator and the treatment of missing answers that suit a set of keyed scales."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from traitlab.data.answers import continuous_columns
from traitlab.psychometrics.models.cfa import CFA, cfa
from traitlab.psychometrics.models.esem import ESEM, esem
from traitlab.psychometrics.models.syntax import measurement_model

MOST_INCOMPLETE = 0.2

type Scales = Mapping[Hashable, pd.Index]


def people_used(answers: pd.DataFrame) -> pd.DataFrame:
    """Keep the complete rows or, if that would lose too many people, all who answered anything."""
    given = answers.notna().to_numpy()
    complete, some = given.all(axis=1), given.any(axis=1)
    return answers[complete if complete.sum() >= (1 - MOST_INCOMPLETE) * some.sum() else some]


def model_options(scales: Scales, keyed: pd.DataFrame) -> dict[str, Any]:
    """The arguments with which `cfa` or `invariance` fits one factor for each scale.

    A scale with any slider counts as continuous throughout.
    """
    keyed = keyed[[item for items in scales.values() for item in items]]
    sliders = continuous_columns(keyed)
    continuous = [item for items in scales.values() if items.isin(sliders).any() for item in items]
    gaps = people_used(keyed).isna().any(axis=None)
    options = {"model": measurement_model(_factors(scales)), "answers": keyed}
    if len(continuous) == keyed.shape[1]:
        return options | {"estimator": "MLR", "missing": "fiml" if gaps else "listwise"}
    return options | {"continuous": continuous, "missing": "pairwise" if gaps else "listwise"}


def explore_scales(scales: Scales, keyed: pd.DataFrame, seed: int) -> ESEM:
    """Let every item load on every scale's factor, and rotate toward the scales."""
    options = model_options(scales, keyed)
    del options["model"]
    return esem(
        n_factors=len(scales), rotation="target", target=_factors(scales), seed=seed, **options
    )


def _factors(scales: Scales) -> dict[str, list[Hashable]]:
    """A scale may bear the name of an item, which a factor may not."""
    taken = {str(item) for items in scales.values() for item in items}
    return {f"{name}{'_' * (str(name) in taken)}": list(items) for name, items in scales.items()}


def fit_scales(scales: Scales, keyed: pd.DataFrame) -> CFA:
    """Fit correlated factors, one for each scale."""
    return cfa(**model_options(scales, keyed))
