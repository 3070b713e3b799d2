"""A short form chosen from real answers, and judged on people who took no part in the choice."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, check_seed
from traitlab.core.progress import progress
from traitlab.data.answers import check_answers
from traitlab.psychometrics.correlations.diagnostics import redundant_columns
from traitlab.psychometrics.correlations.matrices import correlate
from traitlab.psychometrics.keys import Keys, cronbach, key_signs, reverse
from traitlab.psychometrics.printing import POOR_SRMR, decimals, headed, left_out, listed, noted
from traitlab.psychometrics.reliability.alpha import item_rest, require_one_scale
from traitlab.psychometrics.reliability.composites import reliability
from traitlab.psychometrics.validation.fitting import fit_scales, people_used

MAX_ITEMS = 300
_FEWEST_IN_A_PART = 30
# Residual correlations of .03 then cost as much as .009 of reliability, and those of .08 as .064.
_MISFIT_WEIGHT = 10
_CELLS_TO_SEARCH = 1e7
_MOST_STARTS = 30


@dataclass(frozen=True)
class ShortForm:
    """The chosen items, and how they do.

    Attributes
    ----------
    items : list
        In the order of the columns.
    keys : Series by chosen item
    figures : DataFrame
        `n`, `alpha`, `omega`, `cfi.scaled`, `rmsea.scaled`, `srmr`, and the sum's correlations
        with the full scale (`r_full`) and with the items not chosen (`r_rest`). Report the row
        "held out"; the row "chosen on" is flattered by the search.
    held_out : Index
        The people who took no part in the choice.
    problems, notes : tuple of str
    """

    items: list
    keys: pd.Series
    figures: pd.DataFrame
    held_out: pd.Index
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        names = [f"{item}{' (reversed)' * (key < 0)}" for item, key in self.keys.items()]
        title = f"Short form of {len(names)} items: {listed(names, MAX_ITEMS)}"
        return headed(self.problems, title, decimals(self.figures), noted(self.notes))


@dataclass(frozen=True)
class _Pool:
    """The keyed items among the people who choose, and what a form must hold.

    `latent` correlations are polychoric, with `loadings` on one factor. `kinds`, of shape
    (n_items, n_kinds), marks the members of each facet, key or required set, of which a
    form needs at least `quotas`.
    """

    latent: np.ndarray
    covariances: np.ndarray
    loadings: np.ndarray
    kinds: np.ndarray
    quotas: np.ndarray


def short_form(
    answers: pd.DataFrame,
    n: int,
    keys: Keys = None,
    *,
    facets: pd.Series | None = None,
    keep: Iterable[Hashable] = (),
    holdout: float = 1 / 3,
    seed: int = 0,
) -> ShortForm:
    """Search for the `n` items of a scale that are reliable, fit one factor and stand for the rest.

    At least a quarter of the form is keyed each way, as far as the scale itself is.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        The long form of one scale: ratings or sliders.
    n : int
    keys : dict, Series or list of 1 and -1, optional
        Without keys, they are found as for `alpha`, among the people who choose.
    facets : Series or dict by item, optional
        Areas of content, which then get equal numbers of items.
    keep : list of items
        Those that the form must have.
    holdout : float
        The share of people who are set aside to judge the form.
    seed : int
    """
    check_seed(seed)
    answers = check_answers(answers, min_items=4, max_items=MAX_ITEMS, continuous=True)
    items, notes = answers.columns, list(left_out(answers, listwise=False))
    if not isinstance(n, int | np.integer) or not 3 <= n < len(items):
        raise InputError(f"n is {n!r}. Ask for a whole number of items from 3 to {len(items) - 1}.")
    require_one_scale(answers)
    for sentence in redundant_columns(answers):
        raise InputError(sentence)
    rng = np.random.default_rng(seed)
    choosing, held = _split(
        answers[answers.notna().any(axis=1)], holdout, max(_FEWEST_IN_A_PART, 3 * n), rng
    )

    pearson = correlate(choosing, "pearson").to_numpy()
    signs, arbitrary = key_signs(pearson, items, keys)
    turn, spread = np.outer(signs, signs), choosing.std().to_numpy()
    covariances = pearson * np.outer(spread, spread) * turn
    # An item that has nothing to do with the scale points either way by chance, and has no key.
    sound = item_rest(covariances) > 3 / np.sqrt(len(choosing))
    kinds, quotas = _requirements(items, n, signs * sound, facets, list(keep))
    latent = correlate(choosing).to_numpy() * turn
    loadings = _one_factor(latent[None] - np.eye(len(items)))[0]
    pool = _Pool(latent, covariances, loadings, kinds, quotas)
    chosen = np.sort(_search(pool, n, rng))
    if (kinds[chosen].sum(axis=0) < quotas).any():
        notes.append("No form of this length has all the facets, keys and kept items asked for.")

    parts = {"held out": held, "chosen on": choosing}
    figures = pd.DataFrame(
        {name: _figures(reverse(part, signs), chosen) for name, part in parts.items()}
    ).T
    problems, fair = [], figures.loc["held out"]
    if not fair["omega"] >= 0.6:
        problems.append(
            "The form is not reliable among the people held out. Ask for more items, or check the "
            "keys."
        )
    elif fair["srmr"] > POOR_SRMR and fair["pvalue.scaled"] < 0.01:
        problems.append(
            "One factor does not fit the form among the people held out. If the scale has several "
            "traits, shorten each by itself."
        )
    return ShortForm(
        items=items[chosen].tolist(),
        keys=pd.Series(signs[chosen], items[chosen], name="key"),
        figures=figures.drop(columns="pvalue.scaled").astype({"n": int}),
        held_out=held.index,
        problems=tuple(problems),
        notes=(*notes, *arbitrary),
    )


def _split(
    answers: pd.DataFrame, holdout: float, fewest: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    held = rng.permutation(len(answers)) < holdout * len(answers)
    if min(held.sum(), (~held).sum()) < fewest:
        raise InputError(
            f"With holdout={holdout:.2g}, {(~held).sum():,} people would choose the items and "
            f"{held.sum():,} judge them, but each part needs {fewest}. Collect more answers, or "
            "move holdout toward 0.5."
        )
    return answers[~held], answers[held]


def _requirements(
    items: pd.Index, n: int, signs: np.ndarray, facets: pd.Series | None, keep: list[Hashable]
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the kinds of item that a form needs, and say how many of each."""
    if unknown := [item for item in keep if item not in items]:
        raise InputError(
            f"keep names {listed(unknown)}, which the answers lack. List column names."
        )
    if len(set(keep)) > n:
        raise InputError(f"keep names {len(set(keep))} items, but n is {n}. Keep fewer.")
    # A kept item counts many times over, so that no other need can outweigh it.
    needs: list[tuple] = [(items.isin(keep) * len(items), len(set(keep)) * len(items))]
    for side in (signs > 0, signs < 0):
        needs.append((side, min(side.sum(), max(1, int(n * min(side.mean(), 0.25) + 0.5)))))
    if facets is not None:
        of_item = pd.Series(facets).reindex(items)
        if of_item.hasnans:
            raise InputError(
                f"{listed(items[of_item.isna()])} have no facet. Give every item one, by name."
            )
        if of_item.nunique() > n:
            raise InputError(f"{n} items cannot cover {of_item.nunique()} facets. Ask for more.")
        for facet in of_item.unique():
            members = (of_item == facet).to_numpy()
            needs.append((members, min(members.sum(), n // of_item.nunique())))
    return np.array([kind for kind, _ in needs], int).T, np.array([quota for _, quota in needs])


def _search(pool: _Pool, n: int, rng: np.random.Generator) -> np.ndarray:
    """Swap one item at a time for its best replacement, from several starts."""
    size = len(pool.latent)
    n_starts = int(np.clip(_CELLS_TO_SEARCH / (n**3 * (size - n)) * 3, 1, _MOST_STARTS))
    starts = [np.argsort(-item_rest(pool.covariances))[:n]]
    starts += [rng.permutation(size)[:n] for _ in range(n_starts - 1)]
    found = []
    for form in progress(starts, "Short forms"):
        merit, place, unchanged = _merit(pool, form[None])[0], 0, 0
        while unchanged < n:
            rivals = np.tile(form, (size - n, 1))
            rivals[:, place] = np.setdiff1d(np.arange(size), form)
            merits = _merit(pool, rivals)
            if merits.max() > merit + 1e-9:
                form, merit, unchanged = rivals[merits.argmax()], merits.max(), 0
            place, unchanged = (place + 1) % n, unchanged + 1
        found.append((merit, form))
    return max(found, key=lambda pair: pair[0])[1]


def _merit(pool: _Pool, forms: np.ndarray) -> np.ndarray:
    """Reliability, plus the correlation with the full scale, less misfit and any unmet need.

    Near-duplicates can make a factor of their own that is reliable and fits. So half the misfit
    is to the long form's factor, which they cannot take over.
    """
    n, cells = forms.shape[1], (forms[:, :, None], forms[:, None])
    between = 1 - np.eye(n)
    covariances, latent = pool.covariances[cells], pool.latent[cells] * between
    misfit = sum(
        ((latent - loadings[:, :, None] * loadings[:, None] * between) ** 2).sum(axis=(1, 2))
        for loadings in (_one_factor(latent), pool.loadings[forms])
    )
    spread, total = np.sqrt(np.diag(pool.covariances))[forms], covariances.sum(axis=(1, 2))
    slopes = spread * _one_factor(covariances / spread[:, :, None] / spread[:, None] * between)
    true = slopes.sum(axis=1) ** 2
    omega = true / (true + (spread**2 - slopes**2).sum(axis=1))
    with_all = pool.covariances.sum(axis=0)
    r_full = with_all[forms].sum(axis=1) / np.sqrt((total * with_all.sum()).clip(1e-12))
    unmet = (pool.quotas - pool.kinds[forms].sum(axis=1)).clip(0).sum(axis=1)
    return omega + r_full - _MISFIT_WEIGHT * misfit / (2 * n * (n - 1)) - 10 * unmet


def _one_factor(correlations: np.ndarray) -> np.ndarray:
    """Least-squares loadings, to about two decimals, of many matrices with empty diagonals."""
    n = correlations.shape[1]
    sums = correlations.sum(axis=2)
    loadings = sums / np.sqrt(sums.sum(axis=1, keepdims=True).clip(0.01) * (n - 1) / n)
    for _ in range(8):
        others = (loadings**2).sum(axis=1, keepdims=True) - loadings**2
        loadings = ((loadings + np.matvec(correlations, loadings) / others.clip(0.01)) / 2).clip(
            -1, 1
        )
    return loadings


def _figures(keyed: pd.DataFrame, chosen: np.ndarray) -> pd.Series:
    form = keyed.iloc[:, chosen]
    fit = fit_scales({"form": form.columns}, form)
    proper = fit.converged and fit.loadings.abs().max(axis=None) <= 1
    centred = keyed - keyed.mean()  # so that a skipped item does not shift a person's mean
    short = centred[form.columns].mean(axis=1)
    return pd.Series(
        {
            "n": fit.n,
            "alpha": cronbach(people_used(form).cov().to_numpy()),
            "omega": reliability(fit, [1] * len(chosen))["omega"].iloc[0] if proper else np.nan,
            **fit.fit[["pvalue.scaled", "cfi.scaled", "rmsea.scaled", "srmr"]],
            "r_full": short.corr(centred.mean(axis=1)),
            "r_rest": short.corr(centred.drop(columns=form.columns).mean(axis=1)),
        }
    )
