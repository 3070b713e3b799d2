"""The sums of squares behind WLSMV's scaled-and-shifted test.

They run over all pairs of people, of K = Z'Z (see `sample`) and of what the model leaves of K.
For hundreds of items and many thousands of people they are estimated, with a fixed seed: a cheap
sketch of K is summed over all pairs, and corrected by the true K on a sample of the pairs.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from traitlab.core.progress import progress
from traitlab.psychometrics.models.sample import Sample

# Past this many multiplications, about five seconds' worth, the sums are estimated.
_MOST_EXACT = 5e11
_TILE = 1000
_SAMPLED_PAIRS = 5_000_000

# The squares of both sums' entries, (2, len(a), len(b)), for the people `a` and `b`.
type _Squares = Callable[[np.ndarray, np.ndarray], np.ndarray]


def squared_norms(
    sample: Sample, scores: np.ndarray, inverse: np.ndarray, null: np.ndarray
) -> np.ndarray:
    """The sums of squares of K - M, with M = scores inverse scores', and of the baseline's K.

    `scores` comes from `sample.project`, and `null` marks the statistics that the baseline fixes.
    """
    precision = sample.tables.dtype if sample.root is None else float
    absorbed, scores = (scores @ inverse).astype(precision), scores.astype(precision)
    block = sample.block if (root := sample.root) is None else lambda _: root

    def exact(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        rows = block(a)
        columns = rows if a is b else block(b)
        products = rows.T @ columns
        baseline = products if null.all() else products - rows[~null].T @ columns[~null]
        return np.square([products - absorbed[a] @ scores[b].T, baseline])

    def sketched(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        products = sketch(a, b)
        return np.square([products - absorbed[a] @ scores[b].T, products])

    if root is not None:
        return exact(everyone := np.arange(len(scores)), everyone).sum(axis=(1, 2))
    if sample.n**2 * len(null) <= _MOST_EXACT or len(sample.codes) < 2:
        return _sum_all(exact, sample.n)
    sketch, sizes = _sketch(sample)
    total = _sum_all(sketched, sample.n)
    for people, weights in progress(list(_sampled_tiles(sizes)), "Scaled test"):
        total += np.tensordot(exact(people, people) - sketched(people, people), weights)
    return total


def _sum_all(squares: _Squares, n_people: int) -> np.ndarray:
    total, tiles = np.zeros(2), np.array_split(np.arange(n_people), -(-n_people // _TILE))
    for position, a in enumerate(progress(tiles, "Scaled test")):
        for b in tiles[: position + 1]:
            total += (1 if a is b else 2) * squares(a, b).sum(axis=(1, 2), dtype=float)
    return total


def _sketch(sample: Sample) -> tuple[_Squares, np.ndarray]:
    """Approximate K, and give each person's size in it.

    A person's influence on a correlation is nearly the product of two normal scores less its mean.
    Summed over all pairs of items, that needs only one product over the items themselves.
    """
    shares = sample.counts / sample.counts.sum(axis=0)
    middles = ndtri((shares.cumsum(axis=0) - shares / 2).clip(1e-9, 1 - 1e-9))
    z = np.take_along_axis(np.pad(middles, ((0, 1), (0, 0))), sample.codes.T, axis=0)
    z = (z / z.std(axis=0)).astype(np.float32)
    among, squares = z.T @ z / len(z) * (1 - np.eye(z.shape[1], dtype=np.float32)), z**2
    centre = np.vecdot(z @ among, z) - np.vdot(among, among) / 2
    sizes = squares.sum(axis=1) ** 2 - np.vecdot(squares, squares) - 2 * centre
    scale = len(sample.tables) / sizes.sum()

    def products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        paired = np.square(z[a] @ z[b].T) - squares[a] @ squares[b].T
        return scale * (paired - centre[a, None] - centre[b])

    return products, sizes


def _sampled_tiles(sizes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Random sets of people, and how many pairs each of their pairs stands for.

    The largest entries join two extreme respondents. So everyone is dealt into sets, then the more
    extreme half again, and so on; a pair counts in the last deal that has both its people.
    """
    rng, ranked, size = np.random.default_rng(0), np.argsort(-sizes), len(sizes)
    most = np.clip(_SAMPLED_PAIRS // size, 100, _TILE)
    while size:
        n_sets = -(-size // most)
        later = size // 2 if n_sets > 1 else 0
        dealt = np.concatenate([rng.permutation(n_sets) for _ in range(0, size, n_sets)])[:size]
        sets = [np.flatnonzero(dealt == number) for number in range(n_sets)]
        counted = [np.maximum.outer(ranks, ranks) >= later for ranks in sets]
        n_pairs = size * (size - 1) - later * (later - 1)
        weight = n_pairs / sum(pairs.sum() - pairs.trace() for pairs in counted)
        for ranks, pairs in zip(sets, counted, strict=True):
            yield ranked[ranks], np.where(np.eye(len(ranks)), 1, weight) * pairs
        size = later
