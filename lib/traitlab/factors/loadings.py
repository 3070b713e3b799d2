"""Loadings of either model, rotated so that runs can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.factors.held_out import USED_VARIANCE, z_scores
from traitlab.factors.linear import LinearFit, fit_linear
from traitlab.factors.naming import name_factors
from traitlab.factors.vae.gaussian import NO_LATENT, VaeFit
from traitlab.psychometrics.exploratory.congruence import tucker
from traitlab.psychometrics.exploratory.rotation import rotate

Fit = VaeFit | LinearFit
VAE, LINEAR = "VAE", "Linear"


@dataclass(frozen=True)
class Rotated:
    """One run's factors after varimax.

    Attributes
    ----------
    loadings : DataFrame of shape (n_items, n_factors)
    centre : ndarray of shape (n_latent,)
    to_factors : ndarray of shape (n_latent, n_factors)
        Factor scores are `(latents - centre) @ to_factors`.
    """

    run: int
    loadings: pd.DataFrame
    centre: np.ndarray
    to_factors: np.ndarray

    def scores(self, fit: Fit, z: np.ndarray) -> np.ndarray:
        """Turn z-scores (n_people, n_items) into factor scores (n_people, n_factors)."""
        return (fit.encode(z, self.run) - self.centre) @ self.to_factors


@dataclass(frozen=True)
class Unrotated:
    """One run's loadings (n_items, n_latent), with its latents' means and SDs."""

    run: int
    loadings: pd.DataFrame
    centre: np.ndarray
    spread: np.ndarray
    used: np.ndarray


def latent_loadings(fit: Fit, answers: pd.DataFrame) -> list[Unrotated]:
    """Correlate each run's latents with the items, over the rows that it was trained on.

    The VAE's latents are correlated with the reconstructed items and the linear
    model's with the answers themselves. `answers` are those that the model was fitted to.
    """
    values, found = training_values(fit, answers), []
    for run in range(len(fit.splits.test)):
        latents = fit.encode(z_scores(values[fit.splits.seen(run)]), run).astype(float)
        centre, spread = latents.mean(axis=0), latents.std(axis=0).clip(min=1e-12)
        if isinstance(fit, VaeFit):
            standard = ((latents - centre) / spread).astype("float32")
            loadings = z_scores(fit.decode(latents, run)).T @ standard / len(latents)
            used = fit.latent_variance.to_numpy()[run] > USED_VARIANCE
        else:
            loadings, used = fit.loadings[run], np.ones(len(centre), bool)
        frame = pd.DataFrame(loadings, index=answers.columns, dtype=float)
        found.append(Unrotated(run, frame, centre, spread, used))
    return found


def rotate_runs(
    runs: Sequence[Unrotated], marks: pd.DataFrame | None = None, *, used_only: bool = True
) -> list[Rotated]:
    """Rotate each run by varimax, and name its factors after the survey's `landmarks`."""
    rotated = []
    for run in runs:
        kept = run.loadings.any().to_numpy() & (run.used | (not used_only))
        raw = run.loadings.loc[:, kept]
        turn = rotate(raw.to_numpy(), "varimax", starts=1).matrix if kept.any() else np.eye(0)
        naming = name_factors(raw @ turn, marks)
        turn = turn @ naming.to_numpy()
        loadings = (raw @ turn).set_axis(naming.columns, axis=1)
        rotated.append(
            Rotated(run.run, loadings, run.centre, np.diag(1 / run.spread)[:, kept] @ turn)
        )
    return rotated


def best_matches(reference: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """Give each reference factor's highest absolute Tucker congruence with a factor of `other`."""
    best = np.zeros(reference.shape[1])
    if not (reference.empty or other.empty):
        aligned = other.reindex(reference.index, fill_value=0)
        best = np.abs(tucker(reference.to_numpy(), aligned.to_numpy())).max(axis=1)
    return pd.Series(best, index=reference.columns)


def typical_run(runs: Sequence[Rotated]) -> Rotated:
    """Pick the run whose factors are most like the other runs', in both directions."""
    candidates = [run for run in runs if not run.loadings.empty]
    if not candidates:
        raise InputError(NO_LATENT)
    likeness = np.array(
        [[best_matches(a.loadings, b.loadings).mean() for b in candidates] for a in candidates]
    )
    return candidates[(likeness + likeness.T).sum(axis=1).argmax()]


def equal_models(
    vae: VaeFit, answers: pd.DataFrame, marks: pd.DataFrame
) -> dict[str, tuple[Fit, list[Rotated]]]:
    """Rotate a VAE's runs, and a linear model's with as many factors as its typical run uses."""
    runs = rotate_runs(latent_loadings(vae, answers), marks)
    linear = fit_linear(answers, typical_run(runs).loadings.shape[1], vae.splits)
    return {
        VAE: (vae, runs),
        LINEAR: (linear, rotate_runs(latent_loadings(linear, answers), marks)),
    }


def training_values(fit: Fit, answers: pd.DataFrame) -> np.ndarray:
    """Return the answers as an array, having checked that they can be the ones `fit` was given."""
    splits, items = fit.splits, fit.agreement.items.index
    n_people = len(splits.seen(0)) + splits.test.shape[1]
    if len(answers) != n_people or not answers.columns.equals(items):
        raise InputError(
            f"The model was fitted to {n_people:,} people's answers to {len(items)} items. "
            "Pass that same table, with its columns in the same order."
        )
    return np.ascontiguousarray(answers.to_numpy("float32", na_value=np.nan))
