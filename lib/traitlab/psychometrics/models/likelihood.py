"""MLR: the normal likelihood of continuous answers, using every answer that was given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from traitlab.core.errors import InputError
from traitlab.psychometrics.models.implied import to_square
from traitlab.psychometrics.models.model import cells

_MOST_ROUNDS = 5000
_ENTRIES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class _Gaps:
    """The people who skipped one number of items: each pattern's items, and who has which."""

    people: np.ndarray
    patterns: np.ndarray
    pattern_of: np.ndarray


class NormalSample:
    """One group's answers, (n_people, n_items) with NaN for no answer, and their objective.

    Without `locations`, the means are no statistics: they stay at the sample's.
    """

    def __init__(self, answers: np.ndarray, locations: bool) -> None:
        self.answers, (self.n, n_items) = answers, answers.shape
        self.cells, self._skipped = cells(np.ones(n_items, bool)), np.isnan(answers)
        self._gaps = []
        counts = self._skipped.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            people = np.flatnonzero(counts == count)
            items = self._skipped[people].nonzero()[1].reshape(-1, count)
            self._gaps.append(_Gaps(people, *np.unique(items, axis=0, return_inverse=True)))
        self._means, covariances = self._unrestricted()
        self.statistics = np.concatenate(
            [covariances[self.cells], self._means[: n_items * locations]]
        )
        self._least = self.deviance(self.statistics)[0]

    def misfit(self, implied: np.ndarray, _rows: object = None) -> tuple[np.ndarray, np.ndarray]:
        """The likelihood-ratio statistic of each of a batch, and the log-likelihood's gradient."""
        deviances, pulls = zip(*map(self.deviance, implied), strict=True)
        return np.array(deviances) - self._least, np.array(pulls)

    def information(
        self, implied: np.ndarray, slopes: np.ndarray, _rows: object = None
    ) -> np.ndarray:
        """The information that complete answers would give on the terms of `slopes`."""
        weighted = [
            normal_weights(self.cells, *each)
            for each in zip(to_square(self.cells, implied), slopes, strict=True)
        ]
        return self.n * slopes.mT @ np.array(weighted)

    def deviance(self, statistics: np.ndarray) -> tuple[float, np.ndarray]:
        """-2 times the log-likelihood, which is infinite for impossible covariances; its pull."""
        try:
            precision, filled, unknown, log_determinant = self._fill(*self._moments(statistics))
        except np.linalg.LinAlgError:
            return np.inf, np.zeros_like(statistics)
        scatter, (first, second) = filled.T @ filled, self.cells
        constant = np.count_nonzero(~self._skipped) * np.log(2 * np.pi)
        excess = precision @ (scatter + unknown) @ precision - self.n * precision
        pull = [excess[self.cells] / (1 + (first == second)), precision @ filled.sum(axis=0)]
        deviance = constant + log_determinant + np.vdot(precision, scatter)
        return deviance, np.concatenate(pull)[: len(statistics)]

    def scores(self, statistics: np.ndarray) -> np.ndarray:
        """Each person's pull on the statistics: (n_people, n_statistics)."""
        errors, precisions, pattern_of = self._by_pattern(statistics)
        first, second = self.cells
        products = errors[:, first] * errors[:, second] - precisions[pattern_of]
        return np.hstack([products / (1 + (first == second)), errors])[:, : len(statistics)]

    def curvature(self, statistics: np.ndarray, *, expected: bool = False) -> np.ndarray:
        """The observed or expected information on the statistics, given the answers' gaps."""
        errors, precisions, pattern_of = self._by_pattern(statistics)
        (a, b), counts = self.cells, np.bincount(pattern_of)[:, None]
        place = to_square(self.cells, np.arange(len(a))).astype(int)
        by_pattern = sparse.csr_array((np.ones(self.n), (pattern_of, np.arange(self.n))))
        spread = counts * precisions / 2
        if not expected:
            spread = by_pattern @ (errors[:, a] * errors[:, b]) - spread
        # The Hessian is a sum of Kronecker products, whose entries are those of this product.
        products = precisions.T @ spread
        products = (products + products.T).ravel()
        share, left, right = 1 / (1 + (a == b)), place[:, a], place[:, b]
        information = products.take(left[a] * len(a) + right[b])
        information += products.take(right[a] * len(a) + left[b])
        information *= np.outer(share, share)
        if len(statistics) == len(a):
            return information
        with_means = precisions.T @ (by_pattern @ errors) * (not expected)
        mixed = (with_means[left, b] + with_means[right, a]) * share
        return np.block([[information, mixed.T], [mixed, (counts[:, 0] @ precisions)[place]]])

    @cached_property
    def weights(self) -> np.ndarray:
        """The information on the sample's own statistics."""
        return self.curvature(self.statistics)

    def weigh(self, directions: np.ndarray) -> np.ndarray:
        return self.weights @ directions

    @cached_property
    def influences(self) -> np.ndarray:
        """A matrix whose product with its transpose is the statistics' sampling covariance."""
        scores, units = self.scores(self.statistics), np.abs(np.diag(self.weights))[:, None] ** -0.5
        root = square_root(scores.T @ scores) if self.n > len(units) else scores.T
        return units * np.linalg.solve(units * self.weights * units.T, units * root)

    def _moments(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = statistics[len(self.cells[0]) :]
        return means if len(means) else self._means, to_square(self.cells, statistics)

    def _fill(
        self, means: np.ndarray, covariances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Replace each gap by its expectation, which needs only small blocks of one inverse.

        Returns that inverse, everyone's deviations from the means, the summed covariances of what
        stays unknown, and the summed log-determinants of each person's answered items.
        """
        root, size = np.linalg.cholesky(covariances), len(means)
        precision, log_determinant = np.linalg.inv(covariances), 2 * np.log(np.diag(root)).sum()
        filled, unknown = np.where(self._skipped, 0, self.answers - means), np.zeros(size * size)
        log_determinant *= self.n
        for gaps in self._gaps:
            places = gaps.patterns[:, :, None] * size + gaps.patterns[:, None]
            inner, counts = precision.take(places), np.bincount(gaps.pattern_of)
            doubt, items = np.linalg.inv(inner), gaps.patterns[gaps.pattern_of]
            pull = np.take_along_axis(filled[gaps.people] @ precision, items, axis=1)
            filled[gaps.people[:, None], items] = -np.matvec(doubt[gaps.pattern_of], pull)
            unknown += np.bincount(places.ravel(), (doubt * counts[:, None, None]).ravel(), size**2)
            log_determinant += counts @ np.linalg.slogdet(inner).logabsdet
        return precision, filled, unknown.reshape(size, size), log_determinant

    def _by_pattern(self, statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each person's weighted deviations, each pattern's inverse covariances, and who has it."""
        precision, filled, *_ = self._fill(*self._moments(statistics))
        precisions, pattern_of = [precision[self.cells][None]], np.zeros(self.n, int)
        for gaps in self._gaps:
            pattern_of[gaps.people] = gaps.pattern_of + sum(map(len, precisions))
            rows = precision[gaps.patterns]
            inner = np.take_along_axis(rows, gaps.patterns[:, None], axis=2)
            precisions.append((precision - rows.mT @ np.linalg.solve(inner, rows))[:, *self.cells])
        return filled @ precision, np.concatenate(precisions), pattern_of

    def _unrestricted(self) -> tuple[np.ndarray, np.ndarray]:
        """The most likely means and covariances, by the EM algorithm."""
        means, sd = np.nanmean(self.answers, axis=0), np.nanstd(self.answers, axis=0)
        covariances = np.diag(sd**2)
        for _ in range(_MOST_ROUNDS):
            _, filled, unknown, _ = self._fill(means, covariances)
            shift, before = filled.mean(axis=0), covariances
            means = means + shift
            covariances = (filled.T @ filled + unknown) / self.n - np.outer(shift, shift)
            if np.linalg.eigvalsh(covariances / np.outer(sd, sd))[0] < 1e-8:
                break
            if (np.abs(covariances - before) / np.outer(sd, sd)).max() < 1e-8:
                return means, covariances
        raise InputError(
            "The covariance matrix is singular, so there is no most likely solution. Leave out "
            "any column that follows from others, and the items that are skipped most."
        )


def normal_weights(
    cells: tuple[np.ndarray, np.ndarray], covariances: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """One complete normal answer's information times `directions`, (n_statistics, n_directions)."""
    precision, (first, second) = np.linalg.inv(covariances), cells
    weighted, step = np.zeros(directions.shape), max(1, _ENTRIES_AT_ONCE // precision.size)
    for start in range(0, directions.shape[1], step):
        some = slice(start, start + step)
        moves = to_square(cells, directions[:, some].T, diagonal=0)
        weighted[: len(first), some] = (precision @ moves @ precision)[:, first, second].T
    weighted[np.flatnonzero(first == second)] /= 2
    if len(directions) > len(first):
        weighted[len(first) :] = precision @ directions[len(first) :]
    return weighted


def square_root(products: np.ndarray) -> np.ndarray:
    """A matrix whose product with its transpose is `products`, which may be singular."""
    sizes = np.sqrt(np.diag(products)).clip(1e-150)
    root, order, rank, _ = linalg.lapack.dpstrf(products / np.outer(sizes, sizes), lower=1)
    return sizes[:, None] * np.tril(root)[np.argsort(order), :rank]
