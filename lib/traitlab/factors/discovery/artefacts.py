"""What makes items correlate without being a trait: straight-liners, item pairs, acquiescence."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from traitlab.factors.discovery.evidence import Evidence
from traitlab.psychometrics.exploratory.rotation import rotate

_FEWEST_ANSWERS = 5  # from which one answer throughout is a straight line
PAIR_EXCESS = 0.15  # by which a pair's correlation exceeds what the other items account for
_OPPOSITE = -0.55  # the correlation of two items' common parts from which they are opposites
_MOST_ACQUIESCENCE = 0.35  # as a loading; more than this is content
_NOTABLE_STYLE, _NOTABLE_WORDING = 0.15, 0.35  # loadings
_ROUNDS = 20  # a pair's correlation is left to the model, which then needs more steps


@dataclass(frozen=True)
class Artefacts:
    """Item `pairs`, of shape (n_pairs, 2), and every item's loading on acquiescence, `style`."""

    pairs: np.ndarray
    style: float

    def removed(self, evidence: Evidence) -> Evidence:
        """Take the style out of the correlations, and give the pairs' own correlations no say."""
        trust = evidence.trust.copy()
        trust[*self.pairs.T] = trust[*self.pairs.T[::-1]] = 0
        return replace(evidence, correlations=evidence.correlations - self.style**2, trust=trust)


def straight_liners(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark who gave one answer throughout, and those among them who are best left out.

    Sincere people do so too, but then many others nearly do, or the answer is the usual one for
    nearly every item, as "never" is on a list of symptoms.
    """
    given = ~np.isnan(answers)
    enough, n_given = given.sum(axis=1) >= _FEWEST_ANSWERS, given.sum(axis=1)
    lowest = np.fmin.reduce(answers, axis=1)
    straight = enough & (lowest == np.fmax.reduce(answers, axis=1))
    suspect, codes = np.zeros_like(straight), np.unique(answers[given])
    if straight.any():
        usual = codes[np.argmax([(answers == code).sum(axis=0) for code in codes], axis=0)]
        for code in np.unique(lowest[straight]):
            theirs = straight & (lowest == code)
            nearly = enough & (n_given - (answers == code).sum(axis=1) == 1)
            at_an_end = code in (codes[0], codes[-1]) and (usual == code).mean() >= 0.8
            if theirs.sum() > nearly.sum() + 2 * np.sqrt(nearly.sum()) and not at_an_end:
                suspect |= theirs
    return straight, suspect


def find_pairs(matrix: np.ndarray, n_people: float) -> tuple[np.ndarray, np.ndarray]:
    """Find the pairs of items that correlate far more with each other than with any third.

    Returns
    -------
    pairs : ndarray of shape (n_pairs, 2)
    unpaired : ndarray of shape (n_items, n_items)
        The correlations, with each pair's lowered to the most that either has with a third item.
    """
    sizes, items = np.abs(matrix - np.eye(len(matrix))), np.arange(len(matrix))
    partner, (second, first) = sizes.argmax(axis=1), np.sort(sizes, axis=1)[:, -2:].T
    rival = np.maximum(second, second[partner])
    needed = np.maximum(PAIR_EXCESS, 2 / np.sqrt(n_people))
    paired = (partner[partner] == items) & (first - rival >= needed)
    unpaired = matrix.copy()
    unpaired[items[paired], partner[paired]] *= (rival / first.clip(min=1e-9))[paired]
    return np.c_[items, partner][paired & (items < partner)], unpaired


def acquiescence(matrix: np.ndarray, loadings: np.ndarray) -> float:
    """Estimate the loading that every item has on agreeing, whatever it says.

    Content cancels in the sum of two opposite items, so what such sums share is the style. It is
    0 where too few items have an opposite. `loadings` are of all dimensions that beat chance.
    """
    lengths = np.linalg.norm(loadings, axis=1).clip(min=0.2)
    opposed = loadings @ loadings.T / np.outer(lengths, lengths) <= _OPPOSITE
    if opposed.any(axis=1).sum() < max(4, len(matrix) / 5):
        return 0.0
    weights = opposed.sum(axis=1) / lengths
    both = np.outer(weights, weights)
    common = matrix.copy()
    np.fill_diagonal(common, (loadings**2).sum(axis=1))
    return float(np.sqrt(np.clip((both * common).sum() / both.sum(), 0, _MOST_ACQUIESCENCE**2)))


def factor_without(
    suspects: Artefacts, evidence: Evidence, n_factors: int
) -> tuple[np.ndarray, Artefacts]:
    """Fit `n_factors`; give their loadings, and the suspects that the factors do not explain."""
    if not n_factors:
        return evidence.factor(0).loadings, replace(suspects, style=0.0)

    def fit(artefacts: Artefacts) -> tuple[np.ndarray, float]:
        solution = artefacts.removed(evidence).factor(n_factors, rounds=_ROUNDS)
        return solution.loadings, solution.misfit

    loadings, misfit = fit(suspects)
    if suspects.style:
        plain = replace(suspects, style=0.0)
        own_squares = (evidence.answered**2).sum() ** 2 * suspects.style**4
        plain_loadings, plain_misfit = fit(plain)
        # Two opposed traits look like one with a style, but then two factors fit as well without.
        if plain_misfit - misfit < min(own_squares / 4, plain_misfit / 5):
            suspects, loadings = plain, plain_loadings
    if not len(suspects.pairs):
        return loadings, suspects
    main = np.abs(rotate(loadings, starts=3).loadings).argmax(axis=1)
    # In a trait of three items, nothing tells a pair from two good items.
    is_needed = (np.bincount(main)[main[suspects.pairs]] <= 3).all(axis=1)
    is_real = _excess(suspects, evidence, loadings) >= PAIR_EXCESS
    found = replace(suspects, pairs=suspects.pairs[is_real & ~is_needed])
    return fit(found)[0], found


def tabulate(
    found: Artefacts, evidence: Evidence, loadings: pd.DataFrame, linear: np.ndarray
) -> pd.DataFrame:
    """List the artefacts beside rotated `loadings`, which come from the unrotated `linear` ones."""
    items, rows = loadings.index, []
    if found.style >= _NOTABLE_STYLE:
        rows.append(("acquiescence", tuple(items), found.style))
    residuals, pattern = found.removed(evidence).residuals(linear), loadings.to_numpy()
    for factor, column in enumerate(pattern.T):
        theirs = (np.abs(pattern).argmax(axis=1) == factor) & (np.abs(column) >= 0.2)
        fewer, more = sorted([theirs & (column < 0), theirs & (column > 0)], key=np.sum)
        if fewer.sum() >= 3:
            # A wording factor ties the items of each direction closer than the two directions.
            within = [
                residuals[np.ix_(p, p)].sum() / (p.sum() ** 2 - p.sum()) for p in (fewer, more)
            ]
            variance = sum(within) + 2 * residuals[np.ix_(fewer, more)].mean()
            if variance >= max(_NOTABLE_WORDING**2, 6 / fewer.sum() / np.sqrt(evidence.n_people)):
                rows.append(("wording", tuple(items[fewer]), np.sqrt(variance)))
    for pair, excess in zip(found.pairs, _excess(found, evidence, linear), strict=True):
        rows.append(("item pair", tuple(items[pair]), excess))
    return pd.DataFrame(rows, columns=["kind", "items", "size"])


def _excess(artefacts: Artefacts, evidence: Evidence, loadings: np.ndarray) -> np.ndarray:
    """Give the correlation of each pair beyond what the factors and the style account for."""
    left = replace(artefacts, pairs=artefacts.pairs[:0]).removed(evidence).residuals(loadings)
    return np.abs(left / np.outer(evidence.answered, evidence.answered))[*artefacts.pairs.T]
