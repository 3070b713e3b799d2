"""Which linear dimensions are no traits, but curves or products of the others."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri, logsumexp, ndtr, ndtri, softmax

from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.factors.discovery.evidence import (
    Evidence,
    Solution,
    encoder_inputs,
    noise_edge,
    uniqueness,
)
from traitlab.factors.vae.ordinal import KNOTS
from traitlab.psychometrics.exploratory.congruence import tucker
from traitlab.psychometrics.exploratory.rotation import rotate
from traitlab.psychometrics.scores import score_weights

CURVATURE = 0.015  # below this, the factors are too nearly linear to look for curves among them
BENT_VARIANCE = 0.03  # the share of an item's variance from which its bends matter
PRODUCT_SHARE = 0.15  # simulated products reach .35 or more, and real traits about .05
FOLD_GAIN = 0.04  # in log-likelihood a person; a free curve can nearly tie with two true traits

# The dimensions that are looked at end with the last that is this large (half of one item's
# variance) and takes this share of the squared correlation that the larger ones leave.
_LEAST_SIZE, _BREAK = 0.5, 0.28
_MOST_PEOPLE, _GLANCE = 3000, 400  # the tests need no more, and a first look needs few
_SHARE_OF_POSSIBLE, _FEWEST_FOLDED, _SWEEPS = 0.8, 4, 6

_LINE = np.linspace(-3, 3, 21)[:, None]
_SQUARE = np.mgrid[-3:3:13j, -3:3:13j].reshape(2, -1).T
_PLANE = _SQUARE[np.hypot(*_SQUARE.T) < 3.3]
_CURVES = np.hstack([_LINE, np.exp(-((_LINE - KNOTS) ** 2) / 2)])
_STARTS = 6


@dataclass(frozen=True)
class Traits:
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


def straight_traits(loadings: np.ndarray) -> Traits:
    """Take each rotated linear factor for a trait."""
    axes = np.linalg.inv(rotate(loadings, starts=3).matrix).T
    return Traits(loadings, axes, np.empty((1, 0)))


def find_curves(
    evidence: Evidence,
    solution: Solution,
    n_linear: int,
    ranks: np.ndarray,
    categories: Categories,
    rng: np.random.Generator,
) -> tuple[Traits | None, bool]:
    """Look for curves among `n_linear` traits and any clear dimensions of `solution` beyond them.

    Returns
    -------
    traits : Traits, or None if no dimension is a curve of the others
    is_bent : bool
        Whether any item or dimension is curved, so that a non-linear model is worth fitting.
    """
    clear = (evidence.shares(solution) >= _BREAK) & (solution.sizes >= _LEAST_SIZE)
    n_dimensions, ranks = max([n_linear, *np.flatnonzero(clear) + 1]), ranks[:_MOST_PEOPLE]
    loadings = evidence.factor(n_dimensions).loadings
    of_factors, of_items = curvature(ranks, categories, loadings, rng)
    if n_dimensions > 1 and of_factors > CURVATURE:
        traits = _without_curves(loadings, ranks, categories)
        if traits.n_curved and traits.n_traits <= n_linear:
            return traits, True
    return None, of_items >= BENT_VARIANCE


def curvature(
    ranks: np.ndarray, categories: Categories, loadings: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Give the most of any factor score, and of any item, that squares and products predict.

    If the linear model is true, the scores are normal and nothing can be predicted beyond
    chance, which is taken off. Single-peaked items and products of traits leave something.

    Parameters
    ----------
    ranks : ndarray of shape (n_people, n_items)
    loadings : ndarray of shape (n_items, n_factors)
        Of uncorrelated factors, on the scale of the propensities.
    """
    drawn = _propensities(ranks, categories, loadings, rng)
    scores = _whiten(drawn @ score_weights(loadings, uniqueness(loadings))[0])
    (n_people, n_factors), terms = scores.shape, _second_order(scores)[0]
    left = drawn - scores @ (scores.T @ drawn / n_people)
    shared = terms.T @ np.hstack([scores, left]) / n_people
    predicted = shared.T @ np.linalg.solve(_gram(terms), shared)
    by_chance = noise_edge(n_factors, terms.shape[1] + 1) * terms.shape[1] / n_people
    luck = left.var(axis=0) * chdtri(terms.shape[1], 0.01 / len(loadings)) / n_people
    return (
        float(np.linalg.eigvalsh(predicted[:n_factors, :n_factors])[-1] - by_chance),
        float((np.diag(predicted)[n_factors:] - luck).max()),
    )


def _without_curves(loadings: np.ndarray, ranks: np.ndarray, categories: Categories) -> Traits:
    axes, observed = straight_traits(loadings).directions, loadings * categories.fidelity[:, None]
    weights, errors = score_weights(observed, uniqueness(observed), bartlett=True)
    scores = encoder_inputs(ranks, categories, loadings)[:, :-1] @ weights
    scores -= scores.mean(axis=0)

    folds = _find_folds(ranks, categories, loadings @ np.linalg.inv(axes).T, scores @ axes)
    folded = [factor for factors, _ in folds for factor in factors]
    peaked = np.reshape([trait for _, trait in folds], (len(folds), len(ranks))).T
    axes = np.delete(axes, folded, axis=1)
    products = _find_products(np.hstack([scores @ axes, peaked]), axes.T @ errors @ axes)
    directions = np.hstack([scores.T @ peaked, np.delete(axes, products, axis=1)])
    directions /= np.linalg.norm(directions, axis=0)
    return Traits(loadings, directions, peaked, len(folded) - len(folds), len(products))


def _find_products(scores: np.ndarray, errors: np.ndarray) -> list[int]:
    """Set aside, one at a time, the factors that are squares and products of those that remain.

    Parameters
    ----------
    scores : ndarray of shape (n_people, n_factors)
        Centred scores of the rotated factors.
    errors : ndarray of shape (n_suspects, n_suspects)
        The covariance of the errors of measurement of the first factors. Only those are judged.
    """
    n_people, n_factors = scores.shape
    terms, first, second = _second_order(scores)
    gram = _gram(np.hstack([scores, terms]))
    kept, suspects = np.ones(n_factors, dtype=bool), range(len(errors))
    errors = np.pad(errors, (0, n_factors - len(errors)))

    def predicted(factor: int) -> tuple[float, float]:
        """How much of what is reliable and new in a factor one term predicts, and all terms."""
        others = kept & (np.arange(n_factors) != factor)
        straight = np.flatnonzero(others)
        curved = n_factors + np.flatnonzero(others[first] & others[second])
        slopes = np.linalg.solve(gram[np.ix_(straight, straight)], gram[straight])
        partial = gram - gram[:, straight] @ slopes
        shared, among = partial[curved, factor], partial[np.ix_(curved, curved)]
        variance, new = partial[factor, factor], np.eye(n_factors)[factor]
        new[straight] = -slopes[:, factor]
        reliable = max(variance - new @ errors @ new, 0.2 * variance)
        one, every = max(shared**2 / np.diag(among)), shared @ np.linalg.solve(among, shared)
        luck = chdtri([1, len(curved)], [0.001 / len(curved), 0.001]) * variance / n_people
        return (one - luck[0]) / reliable, (every - luck[1]) / reliable

    while kept.sum() > 1:
        shares = {factor: predicted(factor) for factor in suspects if kept[factor]}
        guilty = [factor for factor, found in shares.items() if max(found) >= PRODUCT_SHARE]
        if not guilty:
            break
        # A trait can be told from its products too, but never as well from a single term.
        kept[max(guilty, key=shares.__getitem__)] = False
    return np.flatnonzero(~kept).tolist()


def _whiten(scores: np.ndarray) -> np.ndarray:
    """Give the principal components of `scores`, largest first, each with a variance of 1."""
    centred = scores - scores.mean(axis=0)
    return np.linalg.svd(centred, full_matrices=False)[0] * np.sqrt(len(scores))


def _second_order(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return all centred squares and products of the columns, and the two columns of each."""
    first, second = np.triu_indices(scores.shape[1])
    terms = scores[:, first] * scores[:, second]
    return terms - terms.mean(axis=0), first, second


def _gram(columns: np.ndarray) -> np.ndarray:
    return columns.T @ columns / len(columns) + 1e-6 * np.eye(columns.shape[1])


def _propensities(
    ranks: np.ndarray, categories: Categories, loadings: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw what lay behind each answer under the linear model, by Gibbs sampling.

    Scores from the answers themselves would look curved wherever items are skewed.
    """
    items, skipped = np.arange(ranks.shape[1]), ranks == MISSING
    low = np.where(skipped, -np.inf, categories.edges[items, ranks])
    high = np.where(skipped, np.inf, categories.edges[items, ranks + 1])
    unique = uniqueness(loadings)
    (weights, covariance), spread = score_weights(loadings, unique), np.sqrt(unique)
    drawn = categories.normal_scores(ranks).astype(float)
    for _ in range(_SWEEPS):
        noise = (
            rng.standard_normal((len(ranks), len(covariance))) @ np.linalg.cholesky(covariance).T
        )
        expected = (drawn @ weights + noise) @ loadings.T
        shares = rng.uniform(ndtr((low - expected) / spread), ndtr((high - expected) / spread))
        drawn = np.clip(expected + spread * ndtri(shares.clip(1e-9, 1 - 1e-9)), low, high)
    return drawn


def _find_folds(
    ranks: np.ndarray, categories: Categories, pattern: np.ndarray, scores: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Find the groups of factors whose items one trait predicts better than two linear ones.

    People low and high on a single-peaked trait both disagree, so its posterior has two modes,
    which no autoencoder's normal posterior can follow. On a grid the likelihood is exact.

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
        if items.sum() < _FEWEST_FOLDED:
            continue
        if len(ranks) > 2 * _GLANCE and _is_hopeless(ranks[:_GLANCE], categories, items):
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


def _is_hopeless(ranks: np.ndarray, categories: Categories, items: np.ndarray) -> bool:
    """Say whether a few people already show that one trait does worse than two."""
    gains = _one_trait(ranks, categories, items)[0]
    gains -= _two_linear_traits(ranks, categories, items, normal=True)
    # Few people pay more for the curves' parameters than all of them would.
    charge = items.sum() * (_CURVES.shape[1] - _PLANE.shape[1]) / len(ranks)
    return bool(gains.mean() + charge + 2 * gains.std() / np.sqrt(len(ranks)) < FOLD_GAIN)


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
    starts = ndtri(((angles % 1).argsort().argsort() + 1) / (len(ranks) + 1))[..., None]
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
    components = np.pad(_whiten(categories.normal_scores(ranks)), [(0, 0), (0, 1)])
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
