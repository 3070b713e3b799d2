"""Whether two linear factors are one trait with single-peaked items.

People low and high on such a trait both disagree, so the posterior of the trait has two modes,
which no autoencoder's normal posterior can follow. On a grid the likelihood is exact.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp, ndtri, softmax
from scipy.stats import rankdata

from traitlab.factors.discovery.categories import Categories
from traitlab.factors.discovery.curvature import whiten
from traitlab.factors.discovery.dimensions import MARKERS
from traitlab.factors.vae.ordinal import KNOTS
from traitlab.psychometrics.exploratory.congruence import tucker

FOLD_GAIN = 0.04  # in log-likelihood a person; a free curve can nearly tie with two true traits
_SHARE_OF_POSSIBLE = 0.8

_LINE = np.linspace(-3, 3, 21)[:, None]
_SQUARE = np.mgrid[-3:3:13j, -3:3:13j].reshape(2, -1).T
_PLANE = _SQUARE[np.hypot(*_SQUARE.T) < 3.3]
_CURVES = np.hstack([_LINE, np.exp(-((_LINE - KNOTS) ** 2) / 2)])
_STARTS = 6


def find_folds(
    ranks: np.ndarray, categories: Categories, pattern: np.ndarray, scores: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Find the groups of factors whose items one trait predicts better than two linear ones.

    Parameters
    ----------
    ranks : ndarray of shape (n_people, n_items)
    pattern : ndarray of shape (n_items, n_factors)
        Rotated loadings.
    scores : ndarray of shape (n_people, n_factors)

    Returns
    -------
    list of (factors, trait)
        The numbers of the factors that are one trait, and each person's score on it.
    """
    main, traits = np.abs(pattern).argmax(axis=1), {}
    links = np.zeros((scores.shape[1],) * 2)
    for pair in _likely_pairs(pattern, scores):
        items = np.isin(main, pair)
        if items.sum() <= MARKERS:
            continue
        together, traits[pair] = _one_trait(ranks, categories, items)
        flat = _two_linear_traits(ranks, categories, items, normal=True)
        gain, error = (together - flat).mean(), (together - flat).std() / np.sqrt(len(flat))
        if gain < max(FOLD_GAIN, 2 * error):
            continue
        # Curves also win where they serve one factor's items and ignore the other's,
        parts = [main == factor for factor in pair if factor in main]
        apart = sum(_one_trait(ranks, categories, part)[0].mean() for part in parts)
        # and against two traits that are skewed, unless these may have any distribution.
        possible = (_two_linear_traits(ranks, categories, items, normal=False) - flat).mean()
        if together.mean() - apart >= FOLD_GAIN and gain >= _SHARE_OF_POSSIBLE * possible:
            links[pair] = gain
    group = connected_components(links > 0, directed=False)[1]
    best = {group[pair[0]]: pair for pair in sorted(traits, key=links.__getitem__) if links[pair]}
    return [(np.flatnonzero(group == label), traits[pair]) for label, pair in best.items()]


def _likely_pairs(pattern: np.ndarray, scores: np.ndarray) -> list[tuple[int, int]]:
    """Pair each factor with the one that shares its items, and the one that depends on it most."""
    n_factors, sharing = pattern.shape[1], tucker(pattern**2, pattern**2)
    moments = np.corrcoef(np.hstack([scores, scores**2]).T) ** 2
    bent = moments[:n_factors, n_factors:]
    pairs = set()
    for kinship in (sharing, bent + bent.T + moments[n_factors:, n_factors:]):
        np.fill_diagonal(kinship, -1)
        pairs |= {(min(a, b), max(a, b)) for a, b in enumerate(kinship.argmax(axis=1).tolist())}
    return sorted(pairs)


def _one_trait(
    ranks: np.ndarray, categories: Categories, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `items` with one trait and free curves; give each person's log-likelihood and score."""
    tally, categories, scores = _prepared(ranks, categories, items)
    # The people lie along an arc. Each start cuts the circle open at another place.
    angles = np.arctan2(*scores.T) / (2 * np.pi) + np.arange(_STARTS)[:, None] / _STARTS
    starts = ndtri(rankdata(angles % 1, axis=1) / (len(ranks) + 1))[..., None]
    tries = [_fit(tally, categories, _LINE, _CURVES, _near(start, _LINE), 5) for start in starts]
    best = max(tries, key=lambda found: found[0].sum())
    log_likelihood, posterior = _fit(tally, categories, _LINE, _CURVES, best[1], 20)
    return log_likelihood, posterior @ _LINE[:, 0]


def _two_linear_traits(
    ranks: np.ndarray, categories: Categories, items: np.ndarray, normal: bool
) -> np.ndarray:
    tally, categories, scores = _prepared(ranks, categories, items)
    rounds = 12 if normal else 30
    return _fit(tally, categories, _PLANE, _PLANE, _near(scores, _PLANE), rounds, normal)[0]


def _prepared(
    ranks: np.ndarray, categories: Categories, items: np.ndarray
) -> tuple[np.ndarray, Categories, np.ndarray]:
    """Return the items' answers as indicators, their categories and two principal components."""
    ranks, categories = (
        ranks[:, items],
        Categories(categories.codes[items], categories.edges[items]),
    )
    tally = np.eye(categories.codes.shape[1] + 1, dtype="float32")[ranks][..., :-1]
    components = np.pad(whiten(categories.normal_scores(ranks)), [(0, 0), (0, 1)])
    return tally.reshape(len(ranks), -1), categories, components[:, :2]


def _near(scores: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Spread each person over the nodes, as a score with a reliability of .75 would."""
    return softmax(4 * np.sqrt(0.75) * scores @ nodes.T - 2 * (nodes**2).sum(axis=1), axis=1)


def _fit(
    tally: np.ndarray,
    categories: Categories,
    nodes: np.ndarray,
    basis: np.ndarray,
    posterior: np.ndarray,
    rounds: int,
    normal: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a partial credit model by EM; return each person's log-likelihood and posterior.

    The log-likelihood is Akaike's estimate of what the model would reach in new people.
    `tally` is (n_people, n_items * n_categories) with a 1 for each answer given. This model's
    M step is concave, and so is safe to take by Newton's method.
    """
    n_items, n_categories = categories.codes.shape
    shape = (n_items, len(nodes), n_categories)
    slopes = categories.centres[:, None, :, None] * basis[None, :, None]
    design = np.concatenate([slopes, np.broadcast_to(np.eye(n_categories), (*shape, shape[2]))], -1)
    offset = np.log(categories.shares.clip(min=1e-30))[:, None]
    prior = -(nodes**2).sum(axis=1) / 2
    prior -= logsumexp(prior)
    weights = np.zeros((n_items, design.shape[-1], 1))
    chances = softmax(np.broadcast_to(offset, shape), axis=-1)
    for done in range(rounds):
        counts = (tally.T @ posterior.astype("float32")).reshape(n_items, n_categories, -1).mT
        for _ in range(1 if done else 3):
            expected = counts.sum(axis=-1, keepdims=True) * chances
            centred = design - chances[..., None, :] @ design
            centred = centred.reshape(n_items, -1, design.shape[-1])
            information = centred.mT @ (centred * expected.reshape(n_items, -1, 1))
            slope = centred.mT @ counts.reshape(n_items, -1, 1) - 0.2 * weights
            step = np.linalg.solve(information + 0.2 * np.eye(design.shape[-1]), slope)
            weights += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 3)
            chances = softmax(offset + (design @ weights[:, None])[..., 0], axis=-1)
        if not normal:
            prior = np.log(posterior.mean(axis=0))
        logs = np.log(chances.clip(min=1e-30)).mT.reshape(-1, len(nodes))
        joint = tally @ logs.astype("float32") + prior.astype("float32")
        peak = joint.max(axis=1, keepdims=True)
        posterior = np.exp((joint - peak).clip(min=-30))
        total = posterior.sum(axis=1, keepdims=True)
        posterior /= total
    optimism = (n_items * basis.shape[1] + (0 if normal else len(nodes) / 4)) / len(tally)
    return (peak + np.log(total))[:, 0] - optimism, posterior
