"""The number of traits: the major linear dimensions, less those that are curves of the others."""

from dataclasses import dataclass

import numpy as np

from traitlab.factors.discovery.categories import Categories
from traitlab.factors.discovery.curvature import curvature, find_products
from traitlab.factors.discovery.dimensions import Spectrum, find_spectrum, simple_structure
from traitlab.factors.discovery.evidence import (
    Evidence,
    encoder_inputs,
    gather_evidence,
    uniqueness,
)
from traitlab.factors.discovery.single_peaked import find_folds

CURVATURE = 0.015  # below this, the answers are too nearly linear to look for curves in them
_LEAST_SIZE = 0.5  # of a dimension that is looked at: half of one item's variance
_MOST_PEOPLE = 3000  # the tests for curves need no more


@dataclass(frozen=True)
class Count:
    """The traits as directions among uncorrelated linear factors, and what was set aside.

    Attributes
    ----------
    loadings : ndarray of shape (n_items, n_linear)
    directions : ndarray of shape (n_linear, n_traits)
        Columns of unit length.
    peaked_scores : ndarray of shape (n_people tested, n_single_peaked)
        The first people's exact scores on the single-peaked traits, which come first.
    n_folded, n_products : int
        The linear factors that are a single-peaked trait over again, or a product of traits.
    """

    spectrum: Spectrum
    loadings: np.ndarray
    directions: np.ndarray
    peaked_scores: np.ndarray
    n_folded: int = 0
    n_products: int = 0

    @property
    def n_traits(self) -> int:
        return self.directions.shape[1]

    @property
    def n_curved(self) -> int:
        return self.n_folded + self.n_products


def count_traits(
    evidence: Evidence, ranks: np.ndarray, categories: Categories, rng: np.random.Generator
) -> Count:
    """Count the traits behind `ranks`, (n_people, n_items) in random order, and their evidence."""
    spectrum, ranks = find_spectrum(evidence), ranks[:_MOST_PEOPLE]
    sizeable = spectrum.breaks[spectrum.sizes[spectrum.breaks - 1] >= _LEAST_SIZE]
    n_linear = max([spectrum.n_traits, *sizeable])
    if n_linear > 1:
        loadings = evidence.factor(n_linear).loadings
        if curvature(ranks, categories, loadings, rng) > CURVATURE:
            count = _without_curves(spectrum, loadings, ranks, categories)
            if count.n_curved:
                return count
    loadings = evidence.factor(spectrum.n_traits).loadings
    return Count(spectrum, loadings, simple_structure(loadings)[1], np.empty((len(ranks), 0)))


def recount(
    count: Count, ranks: np.ndarray, categories: Categories, rng: np.random.Generator
) -> int:
    """Count again in a random four fifths of the people."""
    rows = rng.permutation(len(ranks))[: len(ranks) * 4 // 5]
    theirs = gather_evidence(ranks[rows], categories)
    if not count.n_curved:  # curves that everybody's answers do not show are not sought in fewer
        return find_spectrum(theirs).n_traits
    return count_traits(theirs, ranks[rows], categories, rng).n_traits


def _without_curves(
    spectrum: Spectrum, loadings: np.ndarray, ranks: np.ndarray, categories: Categories
) -> Count:
    pattern, axes = simple_structure(loadings)
    observed = loadings * categories.fidelity[:, None]
    weights = observed / uniqueness(observed)[:, None]
    errors = np.linalg.inv(observed.T @ weights)
    scores = encoder_inputs(ranks, categories, loadings)[:, :-1] @ weights @ errors  # Bartlett's
    scores -= scores.mean(axis=0)

    folds = find_folds(ranks, categories, pattern, scores @ axes)
    folded = [factor for factors, _ in folds for factor in factors]
    peaked = np.reshape([trait for _, trait in folds], (len(folds), len(ranks))).T
    axes = np.delete(axes, folded, axis=1)
    products = find_products(np.hstack([scores @ axes, peaked]), axes.T @ errors @ axes)
    directions = np.hstack([scores.T @ peaked, np.delete(axes, products, axis=1)])
    directions /= np.linalg.norm(directions, axis=0)
    return Count(spectrum, loadings, directions, peaked, len(folded) - len(folds), len(products))
