"""The sums of squares behind WLSMV's scaled-and-shifted test.

They run over all pairs of people, of K = Z'Z (see `sample`) and of what the model leaves of K.
"""

from collections.abc import Iterator

import numpy as np

from traitlab.core.progress import progress
from traitlab.psychometrics.models.sample import Sample

# Past this many multiplications, about ten seconds' worth, a seeded estimate replaces the sums.
_MOST_EXACT = 1e12

type _Tile = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]


def squared_norms(
    sample: Sample, scores: np.ndarray, inverse: np.ndarray, null: np.ndarray
) -> tuple[float, float]:
    """The sums of squares of K - M and of the baseline's K, with M = scores inverse scores'.

    `scores` comes from `sample.project`, and `null` marks the statistics that the baseline fixes.
    """
    absorbed, inner = scores @ inverse, inverse @ (scores.T @ scores)
    # M's own sum is cheap and exact, which leaves the tiles only a small correction to estimate.
    left, whole = 0.0, np.vdot(inner, inner.T)
    for a, b, rows, columns, weight in _tiles(sample):
        products, explained = rows.T @ columns, absorbed[a] @ scores[b].T
        baseline = products if null.all() else products - rows[~null].T @ columns[~null]
        shares = np.array([(products - explained) ** 2, baseline**2 - explained**2])
        own = np.trace(shares, axis1=1, axis2=2) if a is b else 0
        sums = own + weight * (shares.sum(axis=(1, 2)) - own)
        left, whole = left + sums[0], whole + sums[1]
    return left, whole


def _tiles(sample: Sample) -> Iterator[_Tile]:
    """Two sets of people, their blocks, and how many pairs each pair of them stands for."""
    if sample.root is not None:
        everyone = np.arange(sample.root.shape[1])
        yield everyone, everyone, sample.root, sample.root, 1
        return
    batches = sample.batches()
    for position, a in enumerate(progress(batches, "Scaled test")):
        rows = sample.block(a)
        yield a, a, rows, rows, 1
        for b in batches[:position]:
            yield a, b, rows, sample.block(b), 2
