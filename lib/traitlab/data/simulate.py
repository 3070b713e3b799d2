"""Simulated questionnaires whose traits are known, to see when a method finds the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from traitlab.core.errors import InputError, nearest
from traitlab.data.survey import Survey

KINDS = (
    "plain",
    "noise",
    "weak",
    "correlated",
    "skewed",
    "single_peaked",
    "products",
    "missing",
    "realistic",
)

# Agreement as a function of the distance between a person's trait and the item's ideal point.
PEAKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "bell": lambda distance: np.exp(-(distance**2) / 2),
    "parabola": lambda distance: -(distance**2),
    "tent": lambda distance: -np.abs(distance),
    "wave": lambda distance: np.cos(np.clip(1.2 * distance, -np.pi, np.pi)),
}
# Agreement as a function of the item's own trait and of another one.
PRODUCTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "pure": lambda own, other: own * other,
    "moderated": lambda own, other: own * (0.6 + other),
    "bounded": lambda own, other: np.tanh(own) * np.tanh(other),
}


@dataclass(frozen=True)
class Simulation:
    """Simulated answers together with the truth behind them.

    Attributes
    ----------
    survey : Survey
    loadings : DataFrame of shape (n_items, n_traits)
        Standardised loadings. A non-linear item's is the square root of the share of its
        variance that the trait is involved in, without a sign.
    factor_correlations : DataFrame of shape (n_traits, n_traits)
    traits : DataFrame of shape (n_people, n_traits)
    nonlinear : Series of bool, by item
    """

    survey: Survey
    loadings: pd.DataFrame
    factor_correlations: pd.DataFrame
    traits: pd.DataFrame
    nonlinear: pd.Series

    @property
    def n_traits(self) -> int:
        return self.loadings.shape[1]

    def __repr__(self) -> str:
        return repr(self.survey)


def simulate(
    kind: str = "plain",
    *,
    n_people: int = 2000,
    n_traits: int = 4,
    items_per_trait: int | Sequence[int] = 10,
    n_categories: int = 5,
    form: str | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate ordered answers from known traits.

    Parameters
    ----------
    kind : str
        "plain": loadings of .5 to .8, a few cross-loadings, traits correlated up to .3.
        "noise": as many items, but no trait. "weak": loadings of .3 to .5.
        "correlated": traits correlated .4 to .6. "skewed": most people at one end of the scale.
        "single_peaked": people agree most at the item's own level of the trait.
        "products": three items in ten depend on a product of two traits.
        "missing": 10 to 40% of answers are absent, at random, by an earlier answer or by dropout.
        "realistic": traits correlated up to .75 and, by chance, facets, pairs of like items,
        wording factors, response styles, minor factors and skew.
    items_per_trait : int, or one for each trait
    form : str, optional
        A key of `PEAKS` or `PRODUCTS`, for those two kinds. Drawn at random if not given.
    """
    forms = {"single_peaked": list(PEAKS), "products": list(PRODUCTS)}.get(kind, [])
    if kind not in KINDS:
        raise InputError(f"The kind {kind!r} is unknown. Did you mean {nearest(kind, KINDS)!r}?")
    if form is not None and form not in forms:
        raise InputError(f"{kind!r} has no form {form!r}. Leave it out, or use one of {forms}.")
    if n_traits < (2 if kind == "products" else 1) or min(n_people, n_categories) < 2:
        raise InputError(
            "A simulation needs two people, two categories and a trait (two for products). "
            "For answers without any trait, use the kind 'noise'."
        )
    rng = np.random.default_rng(seed)
    form = form or str(rng.choice(forms or [""]))
    owner = np.repeat(np.arange(n_traits), items_per_trait)  # each item's trait
    realistic = kind == "realistic"
    correlations = _uneven(n_traits, rng) if realistic else _trait_correlations(kind, n_traits, rng)
    traits = rng.standard_normal((n_people, n_traits)) @ np.linalg.cholesky(correlations).T
    if realistic:
        loadings, nuisance = _realistic_loadings(owner, correlations, rng)
        signal = traits @ loadings.T + rng.standard_normal((n_people, len(nuisance))) @ nuisance
    else:
        loadings = _loadings(kind, owner, correlations, rng)
        signal = traits @ loadings.T
    nonlinear = np.zeros(len(owner), dtype=bool)
    if forms:
        bend = _single_peaks if kind == "single_peaked" else _products
        for item, (curve, involved) in bend(traits, owner, form, rng).items():
            strength = rng.uniform(0.6, 0.85)
            signal[:, item] = strength * (curve - curve.mean()) / curve.std()
            loadings[item], nonlinear[item] = strength * np.isin(range(n_traits), involved), True
    unique = np.sqrt(np.clip(1 - signal.var(axis=0), 0.1, None))
    shift = rng.uniform(0.6, 1.5, len(owner)) if kind == "skewed" else np.zeros(len(owner))
    if kind == "skewed" and rng.random() < 0.5:
        shift = shift * rng.choice([-1, 1], len(owner))
    propensity = signal + unique * rng.standard_normal(signal.shape)
    if realistic:
        # Some people favour the ends of the scale, and a reversed item is skewed the other way.
        propensity *= rng.lognormal(0, rng.uniform(0, 0.3), (n_people, 1))
        lean = rng.normal(rng.normal(0, 0.5), 0.3, n_traits)[owner]
        shift = rng.normal(lean, 0.3) * np.sign(loadings[np.arange(len(owner)), owner])
    codes = answer(propensity, n_categories, rng, shift)
    if kind == "missing":
        codes[_unanswered(codes, rng)] = np.nan

    names = pd.Index([f"Trait {number + 1}" for number in range(n_traits)])
    items = pd.Index([f"q{number + 1}" for number in range(len(owner))])
    kept = names[: 0 if kind == "noise" else n_traits]
    return Simulation(
        _survey(kind, pd.DataFrame(codes, columns=items), names[owner], loadings, len(kept)),
        pd.DataFrame(loadings, items, names)[kept],
        pd.DataFrame(correlations, names, names).loc[kept, kept],
        pd.DataFrame(traits, columns=names)[kept],
        pd.Series(nonlinear, items),
    )


def answer(
    propensity: np.ndarray,
    n_categories: int,
    rng: np.random.Generator,
    shift: float | np.ndarray = 0.0,
) -> np.ndarray:
    """Cut standardised propensities, (n_people, n_items), into the codes 1 to `n_categories`.

    Each item gets its own uneven thresholds; `shift` raises them, which skews the answers.
    """
    n_items = propensity.shape[1]
    shares = rng.dirichlet(np.full(n_categories, 12.0), n_items).cumsum(axis=1)[:, :-1]
    centres = np.add(shift, rng.uniform(-0.3, 0.3, n_items))
    thresholds = ndtri(shares) + centres[:, None]  # (n_items, n_categories - 1)
    return sum((propensity > cut for cut in thresholds.T), np.ones(propensity.shape))


def random_design(kind: str, seed: int, *, small: bool = False) -> dict[str, Any]:
    """Draw arguments for `simulate`: 1 to 10 traits, 300 to 20,000 people, 2 to 7 categories.

    A trait has 3 to 15 items, or at least 6 where they are weak or non-linear. There are at
    least ten people for each item, the usual rule of thumb; with `small`, there are fewer.
    A "realistic" design is one as studies have them, with 150 to 5,000 people.
    """
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    if kind == "realistic":
        return _realistic_design(rng)
    n_traits = int(rng.integers(2 if kind in ("products", "correlated") else 1, 11))
    fewest = 6 if kind in ("weak", "single_peaked", "products") else 3
    sizes = rng.integers(fewest, 16, n_traits)
    if rng.random() < 0.5:
        sizes[:] = max(sizes[0], 5)
    enough = max(300, 10 * int(sizes.sum()))
    people = np.log([300, enough] if small else [enough, 20_000])
    return {
        "kind": kind,
        "n_people": round(np.exp(rng.uniform(*people))),
        "n_traits": n_traits,
        "items_per_trait": sizes.tolist(),
        "n_categories": int(rng.integers(2, 8)),
        "seed": int(rng.integers(2**31)),
    }


def _realistic_design(rng: np.random.Generator) -> dict[str, Any]:
    odds = np.array([22, 18, 17, 14, 10, 6, 4, 3, 2, 1.5, 1, 0.7, 0.4, 0.2, 0.1, 0.1])
    n_traits = int(rng.choice(len(odds), p=odds / odds.sum())) + 1
    longest = {1: 40, 2: 22, 3: 18}.get(n_traits, 14 if n_traits < 8 else 10)
    usual = np.exp(rng.uniform(np.log(4), np.log(longest)))
    sizes = np.maximum(np.round(usual * rng.lognormal(0, rng.choice([0, 0.3]), n_traits)), 3)
    people = np.log([max(150, 3 * sizes.sum()), 5000])
    return {
        "kind": "realistic",
        "n_people": round(np.exp(rng.uniform(*people))),
        "n_traits": n_traits,
        "items_per_trait": sizes.astype(int).tolist(),
        "n_categories": int(rng.choice([2, 3, 4, 5, 5, 5, 5, 6, 7, 7])),
        "seed": int(rng.integers(2**31)),
    }


def _trait_correlations(kind: str, n_traits: int, rng: np.random.Generator) -> np.ndarray:
    """Correlate the traits through one factor above them, which keeps the matrix valid."""
    low, high = (0.4, 0.6) if kind == "correlated" else (0.0, 0.3)
    level = np.clip(rng.uniform(low, high) + rng.uniform(-0.1, 0.1, n_traits), low, high)
    if kind != "correlated" and rng.random() < 0.3:
        level[:] = 0
    return np.sqrt(np.outer(level, level)) + np.diag(1 - level)


def _loadings(
    kind: str, owner: np.ndarray, correlations: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Give each item its own trait, one in ten a second trait, and some a reversed key."""
    n_items, n_traits = len(owner), len(correlations)
    low, high = {"noise": (0, 0), "weak": (0.3, 0.5)}.get(kind, (0.5, 0.8))
    crossing = rng.choice([0, -low / 2, low / 2], n_items, p=[0.9, 0.05, 0.05])
    loadings = np.zeros((n_items, n_traits))
    loadings[np.arange(n_items), rng.integers(n_traits, size=n_items)] = crossing
    loadings[np.arange(n_items), owner] = rng.uniform(low, high, n_items)
    common = ((loadings @ correlations) * loadings).sum(axis=1)
    keys = np.where(rng.random(n_items) < rng.choice([0, 0.4]), -1, 1)
    return loadings * (keys / np.sqrt(np.maximum(common / 0.8, 1)))[:, None]


def _uneven(n_traits: int, rng: np.random.Generator) -> np.ndarray:
    """Correlate the traits through a general factor and two others, by .75 at most."""
    general = rng.choice([0.2, 0.45, 0.6, 0.78], p=[0.3, 0.3, 0.25, 0.15])
    above = rng.normal([float(general), 0, 0], [0.1, 0.22, 0.22], (n_traits, 3))
    above /= np.maximum(np.linalg.norm(above, axis=1, keepdims=True) / np.sqrt(0.75), 1)
    if general < 0.7:
        above *= rng.choice([-1, 1], (n_traits, 1), p=[0.25, 0.75])
    return above @ above.T + np.diag(1 - (above**2).sum(axis=1))


def _realistic_loadings(
    owner: np.ndarray, correlations: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give the loadings on the traits, and those on all that is no trait, (n_other, n_items)."""
    n_items, n_traits = len(owner), len(correlations)
    items, own = np.arange(n_items), np.eye(n_traits)[owner]
    closest = np.abs(correlations - np.eye(n_traits)).max()
    # Few would publish subscales that are both very close and weak.
    strength = rng.normal(rng.uniform(max(0.45, 0.72 * closest), 0.78), 0.05, n_traits)[owner]
    main = rng.normal(strength, rng.uniform(0.05, 0.13)).clip(0.15, 0.9)
    crossing = rng.normal(0, rng.uniform(0.02, 0.12) * (1.2 - closest), own.shape)
    crossing *= np.where(rng.random(own.shape) < 0.1 / n_traits, 3, 1)
    reversed_share = rng.choice([0, 0.2, 0.35, 0.5, 0.5], n_traits) * (rng.random() < 0.65)
    keys = np.where(rng.random(n_items) < reversed_share[owner], -1, 1)

    others, facets = [], rng.uniform(0.15, 0.7) * (rng.random() < 0.75)
    for trait in range(n_traits):
        theirs = rng.permutation(items[owner == trait])
        if len(theirs) >= 6:
            for facet in np.array_split(theirs, rng.integers(2, min(len(theirs) // 2, 6) + 1)):
                others.append(np.isin(items, facet) * main * facets * rng.uniform(0.3, 1.3) * keys)
        for _ in range(rng.binomial(len(theirs) // 4, 0.25)):
            pair = np.isin(items, rng.choice(theirs, 2, replace=False))
            others.append(pair * rng.uniform(0.25, 0.55) * keys)
    wording = (keys < 0) * main * rng.uniform(0.15, 0.7) * (rng.random() < 0.5)
    others += [wording] if rng.random() < 0.5 else list(own.T * wording)
    others.append(rng.uniform(0, 0.28) * rng.normal(1, 0.3, n_items))  # acquiescence
    # Tucker, Koopman and Linn's minor factors: many, each smaller than the last.
    minor = rng.normal(size=(20, n_items)) * rng.uniform(0.85, 0.97) ** np.arange(20)[:, None]
    minor *= np.sqrt(rng.uniform(0.02, 0.15) / (minor**2).sum(axis=0).mean())
    nuisance = np.vstack([*others, minor])
    loadings = np.where(own, main[:, None], crossing) * keys[:, None]
    common = ((loadings @ correlations) * loadings).sum(axis=1) + (nuisance**2).sum(axis=0)
    shrink = np.sqrt(np.maximum(common / 0.88, 1))
    return loadings / shrink[:, None], nuisance / shrink


def _single_peaks(
    traits: np.ndarray, owner: np.ndarray, form: str, rng: np.random.Generator
) -> dict[int, tuple[np.ndarray, list[int]]]:
    """Return each single-peaked item's curve and trait: all items, or every second one."""
    reach, step = rng.uniform(1.0, 2.0), rng.choice([1, 2], p=[0.75, 0.25])
    return {
        item: (PEAKS[form](traits[:, owner[item]] - rng.uniform(-reach, reach)), [owner[item]])
        for item in range(0, len(owner), step)
    }


def _products(
    traits: np.ndarray, owner: np.ndarray, form: str, rng: np.random.Generator
) -> dict[int, tuple[np.ndarray, list[int]]]:
    """Return each product item's curve and traits: its own, and the next or any other one."""
    n_traits, shared_partner = traits.shape[1], rng.random() < 0.7
    curves = {}
    for own in range(n_traits):
        items = np.flatnonzero(owner == own)
        for item in items[: round(0.3 * len(items))]:
            other = (own + (1 if shared_partner else rng.integers(1, n_traits))) % n_traits
            curves[item] = (PRODUCTS[form](traits[:, own], traits[:, other]), [own, other])
    return curves


def _unanswered(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Choose the missing answers: at random, by the first answer, or by dropping out."""
    n_people, n_items = codes.shape
    share, mechanism = rng.uniform(0.1, 0.4), rng.integers(3)
    if mechanism == 2:
        last = np.where(rng.random(n_people) < 2 * share, rng.random(n_people), 1) * n_items
        return rng.permutation(n_items) > last[:, None]
    rate = share * (0.5 + (codes[:, :1] > codes[:, 0].mean())) if mechanism else share
    return (rng.random(codes.shape) < rate) & (np.arange(n_items) > 0)


def _survey(
    kind: str, answers: pd.DataFrame, domains: pd.Index, loadings: np.ndarray, n_traits: int
) -> Survey:
    items = pd.DataFrame({"text": answers.columns, "domain": domains}, index=answers.columns)
    items = items.assign(facet=None, key=np.where(loadings.sum(axis=1) < 0, -1, 1))
    if not n_traits:
        items = items.assign(domain=None, key=np.nan)
    label = kind.replace("_", "-")
    said = f"Simulated answers ({label}; true number of traits: {n_traits}), not real people."
    people = pd.DataFrame(index=answers.index)
    return Survey(f"simulated {label}", answers, items, people, "simulated", said)
