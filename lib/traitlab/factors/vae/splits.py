"""Who trains, validates and tests each run, and the z-scores that the models read."""

from dataclasses import dataclass

import numpy as np

from traitlab.core.errors import check_seed


@dataclass(frozen=True)
class Splits:
    """Row numbers, each of shape (runs, n_rows); within a run the three parts share nobody."""

    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def seen(self, run: int) -> np.ndarray:
        """Return the 80% of the rows that are not the run's test part."""
        return np.concatenate([self.training[run], self.validation[run]])


def split_people(n_people: int, runs: int, seed: int) -> Splits:
    """Split 80/20 for the test part, and the rest 80/20 for validation, anew for each run."""
    check_seed(seed)
    orders = [np.random.default_rng([seed, run, 4]).permutation(n_people) for run in range(runs)]
    cuts = [round(0.64 * n_people), round(0.8 * n_people)]
    return Splits(*np.split(np.array(orders, dtype="int32"), cuts, axis=1))


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's mean and SD over those who answered; an SD of 0 is given as 1."""
    answered = ~np.isnan(values)
    count = answered.sum(axis=0).clip(min=1)
    filled = np.where(answered, values, 0)
    mean = filled.sum(axis=0, dtype=float) / count
    variance = np.square(filled).sum(axis=0, dtype=float) / count - mean**2
    spread = np.sqrt(np.where(variance > 1e-9, variance, 1))
    return mean.astype("float32"), spread.astype("float32")


def z_scores(values: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Standardise each item by its own mean and SD, or by those in `like`. NaN stays NaN."""
    mean, spread = moments(values if like is None else like)
    return (values - mean) / spread


def zero_filled(values: np.ndarray) -> np.ndarray:
    """Put 0, the mean of a z-score, where there is no answer."""
    return np.where(np.isnan(values), 0, values)
