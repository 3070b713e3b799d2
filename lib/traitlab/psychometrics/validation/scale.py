"""Everything that one scale's own answers say about it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.exploratory.efa import efa, most_factors
from traitlab.psychometrics.exploratory.parallel import parallel_analysis
from traitlab.psychometrics.keys import cronbach, reverse
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.invariance import Invariance, invariance
from traitlab.psychometrics.models.irt import IRT, irt
from traitlab.psychometrics.reliability.alpha import describe_items, feldt, require_one_scale
from traitlab.psychometrics.reliability.composites import reliability
from traitlab.psychometrics.reliability.green_yang import one_factor
from traitlab.psychometrics.reliability.omega import percentile_interval
from traitlab.psychometrics.validation.fitting import fit_scales, model_options, people_used

_NO_INTERVAL = (np.nan, np.nan)
_WORTH_EXPLORING = 0.04  # SRMR
_AS_ONE = 0.8  # the correlation from which groups of items are not worth telling apart


@dataclass(frozen=True)
class Clusters:
    """The groups into which a scale's items fall, and the mean correlation of their true scores."""

    groups: list[list[Hashable]]
    correlation: float


@dataclass(frozen=True)
class ScaleEvidence:
    """One scale's results. A part that does not apply is None or NaN, and `notes` say why.

    Attributes
    ----------
    items : DataFrame by item
        As from `item_analysis`, with each keyed item's `loading` on one factor and its `se`.
    n : int
        The people whom reliability and fit rest on.
    mean_correlation : float
        Of the keyed items (Pearson).
    fit : CFA
        One factor, for three items or more.
    clusters : Clusters
        If one factor fits imperfectly, and the items fall into groups.
    """

    items: pd.DataFrame
    n: int = 0
    mean_correlation: float = np.nan
    alpha: float = np.nan
    alpha_interval: tuple[float, float] = _NO_INTERVAL
    omega: float = np.nan
    omega_interval: tuple[float, float] = _NO_INTERVAL
    ave: float = np.nan
    fit: CFA | None = field(default=None, repr=False)
    clusters: Clusters | None = None
    irt: IRT | None = field(default=None, repr=False)
    invariance: Invariance | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()

    @property
    def reliability(self) -> float:
        """Omega or, where one factor cannot be fitted or misses whole groups of items, alpha."""
        understated = self.clusters is not None and self.omega < self.alpha
        return self.alpha if np.isnan(self.omega) or understated else self.omega


def assess_scale(
    name: Hashable,
    answers: pd.DataFrame,
    keys: pd.Series,
    bootstrap: int = 0,
    seed: int = 0,
) -> ScaleEvidence:
    """Estimate reliability and structure from the checked answers to two items or more."""
    require_one_scale(answers)
    keyed, scales = reverse(answers, keys), {name: answers.columns}
    used = people_used(keyed)
    given = used.notna().to_numpy(float)
    covariances, n_both = used.cov().to_numpy(), given.T @ given
    fit = fit_scales(scales, keyed) if len(keys) > 2 else None
    if n_both.min() < 20 or (used.nunique() < 2).any():
        raise InputError("Too few people gave varied answers to all its items. Collect more.")
    pairs, alpha = np.triu_indices(len(keys), 1), cronbach(covariances)
    items = describe_items(answers, keys.to_numpy(int), covariances)
    found: dict = {
        "n": len(used),
        "mean_correlation": float(used.corr().to_numpy()[pairs].mean()),
        "alpha": alpha,
        "alpha_interval": feldt(alpha, int(n_both[pairs].mean()), len(keys)),
        "fit": fit,
    }
    if fit is None or not fit.converged:
        return ScaleEvidence(items.assign(loading=np.nan, se=np.nan), **found)

    loadings = fit.loadings.iloc[:, 0]
    rows = fit.estimates[fit.estimates.op == "=~"]
    # The factor points as most of the items do, and in a tie as the forward ones.
    turn = np.sign(np.sign(loadings).sum()) or np.sign(loadings @ keys)
    items = items.assign(loading=loadings * turn, se=(rows.se * rows["std.all"] / rows.est).array)
    if loadings.abs().max() <= 1:
        summary = reliability(fit, keys.abs()).iloc[0]
        found |= {"omega": summary["omega"], "ave": summary["ave"]}
        if bootstrap and not fit.continuous:
            found["omega_interval"] = percentile_interval(one_factor(used, bootstrap, seed).draws)
    if fit.fit["srmr"] > _WORTH_EXPLORING and fit.fit["pvalue.scaled"] < 0.01:
        found["clusters"] = _clusters(used, fit, seed)
    return ScaleEvidence(items, **found)


def look_closer(
    name: Hashable, scale: ScaleEvidence, answers: pd.DataFrame, group: pd.Series | None
) -> ScaleEvidence:
    """Add the graded model and the invariance test, which say nothing of a scale that fails."""
    if scale.fit is None:
        return scale
    keys = scale.items["key"]
    if not scale.fit.continuous:
        scale = replace(scale, irt=irt(answers, keys))
    if group is None:
        return scale
    try:
        options = model_options({name: keys.index}, reverse(answers, keys))
        return replace(scale, invariance=invariance(group=group, **options))
    except InputError as refusal:
        return replace(scale, notes=(*scale.notes, f"Invariance was not tested. {refusal}"))


def _clusters(keyed: pd.DataFrame, fit: CFA, seed: int) -> Clusters | None:
    count = parallel_analysis(keyed, "pearson", draws=30, seed=seed).n_factors
    # Parallel analysis misses closely related factors, which leave misfit all over the scale.
    if fit.modification_indices["mi"].max() < fit.fit["chisq"] / 4:
        count = max(count, 2)
    if count < 2:
        return None
    method = "minres" if count <= most_factors(keyed.shape[1]) else "pca"
    solution = efa(keyed, count, method, seed=seed)
    strength = solution.loadings.abs()
    home = strength.idxmax(axis=1)[strength.max(axis=1) >= 0.3]
    # In a longer scale, two items are a pair with the same content rather than a facet.
    fewest = 2 if keyed.shape[1] < 7 else 3
    groups = [list(own.index) for _, own in home.groupby(home) if len(own) >= fewest]
    if len(groups) < 2:
        return None
    r = keyed.corr().mask(np.eye(keyed.shape[1], dtype=bool))
    means = np.array([[r.loc[a, b].mean(axis=None) for a in groups] for b in groups])
    if np.diag(means).min() <= 0:
        return None
    correlation = float(standardise(means)[np.triu_indices(len(groups), 1)].mean())
    return Clusters(groups, correlation) if correlation < _AS_ONE else None
