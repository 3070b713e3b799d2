"""Reliability and discriminant validity of the sum scores that a fitted model describes."""

from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.psychometrics.keys import Keys, forward, read_keys
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.measurement import Measurement, measurement
from traitlab.psychometrics.reliability.sums import answer_covariances, answer_variances


def reliability(fit: CFA, keys: Keys = None) -> pd.DataFrame:
    """Give the reliability of the sum of each factor's items, from the model's own variance.

    Ordered items count as they were answered (Green and Yang's formula).

    Parameters
    ----------
    fit : CFA
    keys : dict or Series of 1 and -1, optional
        Without keys, an item that loads against the others counts in reverse.

    Returns
    -------
    DataFrame indexed by factor
        `items`; `omega`, the share of the sum's variance that is due to this factor; `ave`, its
        share of the items' variances; `htmt`, the largest ratio with another factor; and the items
        `reversed`. If some factor spans others, also `omega_total` (due to all factors),
        `omega_hierarchical` (due to the general one), `omega_subscale` (due to this factor, with
        the general one held constant) and `ecv` (that part's share of its items' common variance).
    """
    model = measurement(fit)
    reach, phi = model.reach, model.factor_correlations
    common, spans = model.loadings @ phi @ model.loadings.T, reach != 0
    # A general factor has all of another's items, and more.
    above = (spans[:, :, None] >= spans[:, None]).all(axis=0)
    above &= ~above.T
    rows = {}
    for f, factor in enumerate(fit.loadings.columns):
        own = np.flatnonzero(spans[:, f])
        if len(own) < 2:
            continue
        wider = np.flatnonzero(above[:, f])
        general = wider[spans[:, wider].sum(axis=0).argmax()] if len(wider) else f
        signs = np.where(reach[:, general] < 0, -1, 1)[own]
        signs *= forward(signs, model.items[own])[0]
        if keys is not None:
            signs = read_keys(keys, model.items)[own]
        share = partial(_share, model, own, signs)
        loadings = reach[own, f]
        rows[factor] = {
            "items": len(own),
            "omega": share(np.outer(loadings, loadings)),
            "ave": np.average(loadings**2, weights=model.spread[own] ** 2),
            "reversed": ", ".join(map(str, model.items[own[signs < 0]])),
        }
        if len(wider) or above[f].any():
            shared = common[np.ix_(own, own)]
            apart = np.outer(loadings, loadings) * (1 - phi[general, f] ** 2 * (general != f))
            rows[factor] |= {
                "omega_total": share(shared),
                "omega_hierarchical": share(np.outer(*[reach[own, general]] * 2)),
                "omega_subscale": share(apart) if len(wider) else np.nan,
                "ecv": np.trace(apart) / np.trace(shared),
            }
    if not rows:
        raise InputError("No factor of this model has two items, so none has a reliability.")
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("factor")
    ratios = htmt(fit)
    table["htmt"] = ratios.mask(np.eye(len(ratios), dtype=bool)).max(axis=1)
    table = table[[*table.columns.drop("reversed"), "reversed"]]
    return table.rename_axis(columns=fit.loadings.columns.name)


def htmt(fit: CFA) -> pd.DataFrame:
    """Give the heterotrait-monotrait ratio of each pair of factors, as semTools' `htmt` does.

    It estimates how strongly two scales would correlate without measurement error, from the
    sample's correlations alone. The means are geometric (HTMT2). Factors that share an item have
    no ratio.
    """
    model = measurement(fit)
    scales = dict(
        zip(fit.loadings.columns, (model.items[f != 0] for f in model.loadings.T), strict=True)
    )
    return _ratios(fit.correlations, scales)


def _ratios(correlations: pd.DataFrame, scales: Mapping[Hashable, pd.Index]) -> pd.DataFrame:
    """HTMT2 of the scales that have two items or more."""
    names = [name for name, items in scales.items() if len(items) > 1]
    members = np.array([correlations.index.isin(scales[name]) for name in names], float)
    members = members.reshape(len(names), len(correlations))
    shared, sizes = members @ members.T, members.sum(axis=1)
    logs = members @ np.log(correlations.abs().to_numpy().clip(1e-12)) @ members.T
    means = logs / (np.outer(sizes, sizes) - shared)
    ratios = np.exp(means - np.add.outer(np.diag(means), np.diag(means)) / 2)
    ratios[(shared > 0) & ~np.eye(len(names), dtype=bool)] = np.nan
    return pd.DataFrame(ratios, names, names)


def _share(model: Measurement, own: np.ndarray, signs: np.ndarray, true: np.ndarray) -> float:
    return _sum_variance(model, own, signs, true) / _sum_variance(model, own, signs)


def _sum_variance(
    model: Measurement, own: np.ndarray, signs: np.ndarray, true: np.ndarray | None = None
) -> float:
    """The variance of a keyed sum, or its covariance with a parallel form that shares `true`."""
    rho = model.correlations[np.ix_(own, own)] if true is None else true
    cuts, ordinal = model.thresholds[:, own], np.flatnonzero(model.ordinal[own])
    # An ordered answer covaries with a continuous one as if it were a line of this slope.
    slopes = np.exp(-(cuts**2) / 2).sum(axis=0) / np.sqrt(2 * np.pi)
    slopes = np.where(model.ordinal[own], slopes, model.spread[own])
    covariances = rho * np.outer(slopes, slopes)
    if len(ordinal):
        a, b = (ordinal[ends] for ends in np.triu_indices(len(ordinal)))
        covariances[a, b] = covariances[b, a] = answer_covariances(cuts, a, b, rho[a, b])
        if true is None:
            covariances[ordinal, ordinal] = answer_variances(cuts[:, ordinal])
    return float(signs @ covariances @ signs)
