"""Whether factors learnt in one group look the same in the others."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors.generalisation.subsets import with_people
from traitlab.factors.held_out import z_scores
from traitlab.factors.loadings import equal_models, typical_run
from traitlab.factors.naming import landmarks
from traitlab.factors.vae.gaussian import MIN_PEOPLE, fit_vae

NOTABLE = 0.2  # for a mean or an SD, in the training sample's SDs; for a correlation, as it is
SMALLEST, _MOST_GROUPS = 10, 10
_LEVELS = ["model", "statistic", "group", "factor"]
_COLUMNS = ["n", "against", "first", "second", "value", "estimate", "low", "high"]


def group_sizes(survey: Survey, home: str = "", smallest: int = SMALLEST) -> pd.Series:
    """Count the people in the ten largest groups, with `home` first, or else the largest.

    The result is empty unless that one is large enough to train on and there is another.
    """
    sizes = survey.people.get("group", pd.Series()).value_counts().rename("people")
    sizes = sizes[sizes >= smallest].head(_MOST_GROUPS)
    is_home = (sizes.index == home) & (sizes >= MIN_PEOPLE)
    sizes = pd.concat([sizes[is_home], sizes[~is_home]])
    return sizes if len(sizes) > 1 and sizes.iloc[0] >= MIN_PEOPLE else sizes[:0]


def compare_groups(survey: Survey, n_latent: int, home: str = "", **settings: Any) -> pd.DataFrame:
    """Train both models on 80% of the home group, and compare the others with its held-out fifth.

    Everyone is scored by a typical run and scaled by the training sample's statistics; scaling
    each group by its own would remove the differences in question. The training sample itself is
    no fair reference, since the models fit it too well. `settings` are those of `fit_vae`.

    Returns
    -------
    DataFrame indexed by model, statistic ("mean", "SD" or "correlation"), group and factor
        The group's `n` and `value`, and its difference from the group named in `against` as
        `estimate`, `low` and `high` (95%). The statistic concerns the factors `first` and
        `second`, which differ only for a correlation. Empty if `group_sizes` is.
    """
    names, rows = group_sizes(survey, home).index, []
    if len(names):
        members = {name: np.flatnonzero(survey.people["group"] == name) for name in names}
        at_home = members.pop(names[0])
        answers = with_people(survey, at_home).answers
        vae = fit_vae(answers, n_latent, thorough=True, **settings)
        values = survey.answers[answers.columns].to_numpy("float32")
        for model, (fit, runs) in equal_models(vae, answers, landmarks(survey)).items():
            run = typical_run(runs)
            seen, held_out = at_home[fit.splits.seen(run.run)], at_home[fit.splits.test[run.run]]
            raw = run.scores(fit, z_scores(values, like=values[seen]))
            scores = pd.DataFrame(z_scores(raw, like=raw[seen]), columns=run.loadings.columns)
            rows += [
                (model, statistic, group, factor, len(people), names[0], *numbers)
                for group, people in members.items()
                for statistic, factor, *numbers in _gaps(scores.iloc[people], scores.iloc[held_out])
            ]
    return pd.DataFrame(rows, columns=_LEVELS + _COLUMNS).set_index(_LEVELS)


def clearance(differences: pd.DataFrame) -> pd.Series:
    """Give how far each interval lies from zero. A difference is notable beyond `NOTABLE`."""
    return np.maximum(differences["low"], -differences["high"]).astype(float).fillna(-np.inf)


def largest_gaps(differences: pd.DataFrame) -> pd.DataFrame:
    """Give each model's clearest difference in each statistic, and count the notable ones."""
    by_kind = clearance(differences).groupby(level=["model", "statistic"], sort=False)
    largest = differences.loc[by_kind.idxmax()].reset_index(["group", "factor"])
    largest["notable"] = by_kind.agg(lambda clear: (clear > NOTABLE).sum())
    largest["of"] = by_kind.size()
    return largest.drop(columns=["against", "first", "second", "value"])


def _gaps(scores: pd.DataFrame, reference: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    at_home = _statistics(reference)
    for name, (value, variance) in _statistics(scores).items():
        gap, margin = value - at_home[name][0], 1.96 * np.sqrt(variance + at_home[name][1])
        statistic, first, second = name
        label = first if first == second else f"{first} with {second}"
        yield statistic, label, first, second, value, gap, gap - margin, gap + margin


def _statistics(scores: pd.DataFrame) -> dict[tuple[str, str, str], tuple[float, float]]:
    """Give each statistic with its sampling variance, which assumes no normal distribution."""
    found, n, spread = {}, len(scores), scores.std().clip(lower=1e-9)
    z = (scores - scores.mean()) / spread
    for factor in scores:
        found["mean", factor, factor] = scores[factor].mean(), spread[factor] ** 2 / n
        found["SD", factor, factor] = (
            spread[factor],
            (spread[factor] * z[factor] ** 2 / 2).var() / n,
        )
    for first, second in combinations(scores, 2):
        a, b = z[first].to_numpy(), z[second].to_numpy()
        r = a @ b / (n - 1)
        found["correlation", first, second] = r, np.var(a * b - r * (a**2 + b**2) / 2) / n
    return found
