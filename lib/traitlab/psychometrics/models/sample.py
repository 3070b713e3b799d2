"""What WLSMV needs of the answers: correlations, their weights and their sampling covariances.

The covariances of 240 items' correlations would take 7 GB. They equal Z'Z, where Z has a row of
influences for each person, and any block of Z can be looked up in small tables. So neither matrix
is ever formed, and memory does not grow with people times pairs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.progress import progress
from traitlab.psychometrics.correlations.crosstabs import checked_tables, encode, item_counts
from traitlab.psychometrics.correlations.polychoric import correlations, influence

_PANEL = 5000
_BLOCK = 4_000_000
_LEAST_STRETCH = 3000
# Past this many influences, single precision doubles the speed and still leaves six digits.
_LARGE = 5_000_000


@dataclass(frozen=True)
class Sample:
    """The statistics of one set of answers.

    Attributes
    ----------
    codes : ndarray of shape (n_items, n_people)
    counts : ndarray of shape (n_categories, n_items)
    correlations, weights : ndarray of shape (n_pairs,)
        A weight is 1 / (n_people × the correlation's sampling variance).
    influences : ndarray of shape (n_pairs, n_categories + 1, n_categories + 1)
        Scaled so that the columns of Z have length 1.
    """

    codes: np.ndarray
    counts: np.ndarray
    correlations: np.ndarray
    weights: np.ndarray
    influences: np.ndarray

    @property
    def n(self) -> int:
        return self.codes.shape[1]


def summarise(answers: pd.DataFrame) -> Sample:
    """Compute the statistics of checked answers, in which every row has at least one answer."""
    codes, n_categories = encode(answers)
    tables = checked_tables(codes, n_categories, answers.columns)
    rho, weights, influences = weighted_correlations(tables)
    scaled = np.where(tables > 0, influences * np.sqrt(weights * len(answers)), 0)
    precision = np.float32 if len(answers) * len(rho) > _LARGE else np.float64
    by_pair = np.ascontiguousarray(scaled.transpose(2, 0, 1), dtype=precision)
    return Sample(codes, item_counts(tables, len(codes)), rho, weights, by_pair)


def weighted_correlations(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each table's polychoric correlation, its weight in a fit, and its cells' influences."""
    rho = correlations(tables)
    influences = influence(tables, rho)
    variance = np.einsum("abp,abp,abp->p", tables, influences, influences)
    # A table that says nothing of its correlation gets no weight.
    weights = 1 / (tables.sum(axis=(0, 1)) * np.where(variance > 1e-20, variance, np.inf))
    return rho, weights, influences


def covariance_times(sample: Sample, directions: np.ndarray) -> np.ndarray:
    """Z'Z times `directions`, of shape (n_pairs, n_directions)."""
    product = np.zeros(directions.shape)
    directions = directions.astype(sample.influences.dtype)
    step = max(512, _BLOCK // len(directions))
    for start in progress(range(0, sample.n, step), "Standard errors"):
        block = _block(sample, slice(None), slice(start, start + step))
        product += block @ (block.T @ directions)
    return product


def covariance_squared_norm(sample: Sample) -> float:
    """The sum of squares of Z'Z. It equals that of ZZ', so the smaller is taken, tile by tile."""
    n_pairs = len(sample.correlations)
    short, long = sorted((n_pairs, sample.n))

    def rows(panel: slice, stretch: slice) -> np.ndarray:
        if n_pairs == short:
            return _block(sample, panel, stretch)
        return _block(sample, stretch, panel).T

    panels = [slice(start, start + _PANEL) for start in range(0, short, _PANEL)]
    tiles = [(a, b) for position, a in enumerate(panels) for b in panels[position:]]
    step = max(_BLOCK // min(short, _PANEL), _LEAST_STRETCH)
    stretches = [slice(start, start + step) for start in range(0, long, step)]
    total = 0.0
    with progress(None, "Scaled test", len(tiles) * len(stretches)) as bar:
        for a, b in tiles:
            tile = np.zeros((len(range(short)[a]), len(range(short)[b])), sample.influences.dtype)
            for stretch in stretches:
                left = rows(a, stretch)
                tile += left @ (left if a == b else rows(b, stretch)).T
                bar.update()
            total += (1 if a == b else 2) * np.square(tile, out=tile).sum(dtype=float)
    return total


def _block(sample: Sample, pairs: slice, people: slice) -> np.ndarray:
    """A block of Z', of shape (pairs, people)."""
    first, second = (ends[pairs] for ends in np.triu_indices(len(sample.codes), 1))
    tables, codes = sample.influences[pairs], sample.codes[:, people]
    side = tables.shape[1]
    block = np.empty((len(tables), codes.shape[1]), tables.dtype)
    step = max(1, 50_000 // codes.shape[1])  # keeps the positions in the processor's cache
    offsets = np.arange(step)[:, None] * side**2
    for start in range(0, len(tables), step):
        some = slice(start, start + step)
        cells = codes[first[some]] * side + codes[second[some]]
        tables[some].take(cells + offsets[: len(cells)], out=block[some], mode="clip")
    return block
