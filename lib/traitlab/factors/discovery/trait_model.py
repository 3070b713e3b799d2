"""One fitted network, read as rotated traits: from answers to scores, and to items' curves."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.factors.discovery.curves import BENT_VARIANCE
from traitlab.factors.discovery.evidence import encoder_inputs
from traitlab.factors.vae.ordinal import LOGIT, cuts, decode, encode
from traitlab.factors.vae.stacked_runs import Arrays
from traitlab.psychometrics.exploratory.rotation import rotate

BENT_SHARE = 0.1  # a non-linear item's bends are also this much of its common variance

_LEVELS = np.linspace(-2.5, 2.5, 21)
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class TraitModel:
    """All that is needed to score new people; it holds nobody's answers.

    Attributes
    ----------
    linear_loadings : ndarray of shape (n_items, n_linear)
        The linear factors, which fill the gaps in what the encoder reads.
    turn : ndarray of shape (n_latent, n_traits)
        The traits are `latents @ turn`.
    """

    categories: Categories
    linear_loadings: np.ndarray
    weights: Arrays
    turn: np.ndarray

    @property
    def correlations(self) -> np.ndarray:
        return self.turn.T @ self.turn

    def scores(self, ranks: np.ndarray) -> np.ndarray:
        """Give each person's expected traits, or NaN for a person without answers."""
        parts = [
            encode(self.weights, encoder_inputs(part, self.categories, self.linear_loadings))[0]
            for part in np.array_split(ranks, len(ranks) // _ROWS_AT_ONCE + 1)
        ]
        blank = (ranks == MISSING).all(axis=1, keepdims=True)
        return np.where(blank, np.nan, np.vstack(parts) @ self.turn)

    def logits(self, traits: np.ndarray) -> np.ndarray:
        """Turn traits, (..., n_traits), into each item's logit, (..., n_items)."""
        return decode(self.weights, traits @ np.linalg.pinv(self.turn))

    def expected_answers(self, logits: np.ndarray) -> np.ndarray:
        """Turn logits into mean answers, in the items' own codes."""
        codes = self.categories.codes.T
        steps = np.nan_to_num(np.diff(np.where(np.isfinite(codes), codes, np.nan), axis=0))
        passed = zip(steps, cuts(self.weights), strict=True)
        return codes[0] + sum(step * expit(logits - cut) for step, cut in passed)

    def population(self) -> np.ndarray:
        """Return the traits of evenly spread imaginary people, to take averages over."""
        return _normal_points(len(self.turn)) @ self.turn


def rotated(model: TraitModel, starts: int, seed: int) -> TraitModel:
    """Turn the traits obliquely until each item's slope, anywhere, is along few of them.

    In a linear model the slopes are the same everywhere, and this is oblimin.
    """
    n_traits = model.turn.shape[1]
    points = model.population()[: 32 if model.weights["bends"].any() else 1, None]
    nudge = 0.25 * np.eye(n_traits)
    slopes = (model.logits(points + nudge) - model.logits(points - nudge)) / 0.5
    slopes /= np.sqrt(model.logits(model.population()).var(axis=0) + LOGIT**2)
    root = np.linalg.cholesky(model.correlations)
    stacked = slopes.mT.reshape(-1, n_traits) @ root / len(points) ** 0.25
    matrix = root @ rotate(stacked, starts=starts, seed=seed).matrix
    return replace(model, turn=model.turn @ np.linalg.inv(matrix).T)


@cache
def _normal_points(n_latent: int) -> np.ndarray:
    """Return normal points whose mean is exactly 0, and whose covariance is the identity."""
    half = np.random.default_rng(0).standard_normal((1024, n_latent))
    points = np.stack([half, -half], axis=1).reshape(-1, n_latent)
    return points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / len(points))).T


@dataclass(frozen=True)
class Shapes:
    """How each item depends on the traits, on a scale on which its propensity has variance 1.

    Attributes
    ----------
    loadings : ndarray of shape (n_items, n_traits)
    bent, common : ndarray of shape (n_items,)
        The variance due to bends and products, and that due to the traits altogether.
    """

    loadings: np.ndarray
    bent: np.ndarray
    common: np.ndarray

    @property
    def nonlinear(self) -> np.ndarray:
        return self.bent >= np.maximum(BENT_VARIANCE, BENT_SHARE * self.common)


def item_shapes(model: TraitModel) -> Shapes:
    """Find standardised loadings that also make sense for curves.

    A linear item's loading is its slope. A single-peaked item may have no slope on average, so
    a non-linear item's loading is how far it moves when that trait alone is drawn anew. For a
    straight line the two agree.
    """
    traits = model.population()
    logits = model.logits(traits)
    slopes, straight = _straightened(traits, logits)
    total = logits.var(axis=0) + LOGIT**2
    shapes = Shapes(
        slopes.T / np.sqrt(total[:, None]),
        (logits - straight).var(axis=0) / total,
        logits.var(axis=0) / total,
    )
    if not shapes.nonlinear.any():
        return shapes
    others = np.random.default_rng(0).permutation(traits)
    redrawn = (np.where(one, others, traits) for one in np.eye(len(slopes), dtype=bool))
    moves = np.array([(model.logits(new) - logits).var(axis=0) / 2 for new in redrawn])
    reach = np.copysign(np.sqrt(moves / total), slopes).T
    return replace(shapes, loadings=np.where(shapes.nonlinear[:, None], reach, shapes.loadings))


def response_curves(model: TraitModel, loadings: pd.DataFrame) -> pd.DataFrame:
    """Trace each item's expected answer along its main trait, with the other traits at 0.

    Where a second trait loads at least half as much, it is also set to -1 and to 1.
    """
    traits = model.population()
    logits = model.logits(traits)
    slopes, centre = _straightened(traits, logits)[0], logits.mean(axis=0)
    size = loadings.abs().to_numpy()
    order = np.argsort(-size, axis=1)
    main, other = order[:, 0], order[:, min(1, size.shape[1] - 1)]
    items = np.arange(len(size))
    other = np.where(size[items, other] >= size[items, main] / 2, other, main)
    unit, parts = np.eye(size.shape[1]), []
    for first, second in sorted({*zip(main.tolist(), other.tolist(), strict=True)}):
        theirs = (main == first) & (other == second)
        for other_level in (0,) if first == second else (-1, 0, 1):
            path = _LEVELS[:, None] * unit[first] + other_level * unit[second]
            shown = {"nonlinear": model.logits(path), "linear": centre + path @ slopes}
            columns = {
                "item": loadings.index[theirs].repeat(len(_LEVELS)),
                "factor": loadings.columns[first],
                "level": np.tile(_LEVELS, theirs.sum()),
                "other": "" if first == second else loadings.columns[second],
                "other_level": other_level,
            }
            for name, values in shown.items():
                columns[name] = model.expected_answers(values)[:, theirs].T.ravel()
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def nonlinear_items(shapes: Shapes, curves: pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """List the non-linear items with their main factor and their shape, the most bent first."""

    def name_shape(item: pd.DataFrame) -> str:
        lines = item.pivot(index="level", columns="other_level", values="nonlinear").loc[-2:2]
        span = np.ptp(lines)
        if np.ptp(lines.iloc[-1] - lines.iloc[0]) > span / 2:
            return "product"
        line = lines[0].to_numpy()
        turns = max(line.max() - line[[0, -1]].max(), line[[0, -1]].min() - line.min())
        return "single-peaked" if turns > span / 10 else "bent"

    table = pd.DataFrame({"common": shapes.common, "nonlinear": shapes.bent}, items)
    table = table[shapes.nonlinear].sort_values("nonlinear", ascending=False)
    theirs = [curves[curves["item"].isin([item])] for item in table.index]
    table.insert(0, "shape", [name_shape(item) for item in theirs])
    table.insert(0, "factor", [item["factor"].iloc[0] for item in theirs])
    return table


def _straightened(traits: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress logits on traits; return the slopes, (n_traits, n_items), and the fitted values."""
    centred = traits - traits.mean(axis=0)
    slopes = np.linalg.lstsq(centred, logits)[0]
    return slopes, centred @ slopes + logits.mean(axis=0)
