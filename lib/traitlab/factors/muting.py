"""What a factor means: which items are reconstructed worse when it is set to zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors.held_out import correlation_drops, z_scores
from traitlab.factors.loadings import (
    LINEAR,
    VAE,
    Fit,
    Rotated,
    equal_models,
    training_values,
    typical_run,
)
from traitlab.factors.naming import landmarks
from traitlab.factors.trials import Origin
from traitlab.factors.vae.gaussian import VaeFit
from traitlab.psychometrics.exploratory.congruence import match_factors

_SAME_FACTOR = 0.85  # Tucker congruence from which two runs' factors are averaged


@dataclass(frozen=True)
class Muting:
    """Drops in each item's reconstruction correlation, as tables of items by factors.

    Attributes
    ----------
    latents : DataFrame
        Every latent of one typical run, as the network learnt it.
    vae : DataFrame
        The latents in use after varimax, averaged over the runs that have the factor.
    linear : DataFrame
        The same for as many linear factors, each under the name of the VAE's factor it matches.
    factors : DataFrame with a row for each factor
        In how many `runs` the VAE has it, and the Tucker congruence of its drops with the linear
        factor's drops (`with_muting`) and with its squared loadings (`with_loadings`).
    """

    latents: pd.DataFrame
    vae: pd.DataFrame
    linear: pd.DataFrame
    factors: pd.DataFrame
    origin: Origin

    @property
    def drops(self) -> dict[str, pd.DataFrame]:
        """Both models' rotated drops by name."""
        return {VAE: self.vae, LINEAR: self.linear}

    def __repr__(self) -> str:
        return f"Muting of {len(self.vae)} items.\n{self.factors.round(3).to_string()}"


def mute(vae: VaeFit, survey: Survey) -> Muting:
    """Mute the factors of a VAE fitted to `survey`, and as many linear ones, on the test parts."""
    answers, values = survey.answers, training_values(vae, survey.answers)
    (_, runs), (linear, linear_runs) = equal_models(vae, answers, landmarks(survey)).values()
    typical = typical_run(runs)
    drops, n_runs = _mean_drops(vae, values, runs, typical.loadings)

    loadings = typical_run(linear_runs).loadings
    partners = match_factors(typical.loadings, loadings).partner
    loadings = loadings[partners.to_list()].set_axis(partners.index, axis=1)
    linear_drops, _ = _mean_drops(linear, values, linear_runs, loadings)

    z = z_scores(values[vae.splits.test[typical.run]])
    latents = correlation_drops(z, vae.encode(z, typical.run), partial(vae.decode, run=typical.run))
    order = np.argsort(-vae.latent_variance.to_numpy()[typical.run])
    names = [f"Latent {n + 1}" for n in range(len(order))]
    factors = {
        "runs": n_runs,
        "with_muting": _paired_congruence(drops, linear_drops),
        "with_loadings": _paired_congruence(drops, loadings**2),
    }
    return Muting(
        pd.DataFrame(latents[:, order], answers.columns, names),
        drops,
        linear_drops,
        pd.DataFrame(factors),
        Origin.of(survey),
    )


def marked_items(muting: Muting, text: pd.Series, threshold: float) -> pd.DataFrame:
    """List each factor's items whose drop exceeds `threshold` in either model, largest first."""
    drops = pd.DataFrame({model: table.unstack() for model, table in muting.drops.items()})
    drops = drops.rename_axis(["factor", "item"])[drops.max(axis=1).to_numpy() > threshold]
    drops.insert(0, "text", text.reindex(drops.index.get_level_values("item")).to_numpy())
    place = muting.vae.columns.get_indexer(drops.index.get_level_values("factor"))
    return drops.iloc[np.lexsort([-drops[VAE], place])]


def _mean_drops(
    fit: Fit, values: np.ndarray, runs: Sequence[Rotated], reference: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series]:
    """Average the drops of the runs' factors that match the reference, and count those runs."""
    found = []
    for run in runs:
        if not run.loadings.empty:
            match = match_factors(reference, run.loadings)
            partners = match.partner[match.congruence >= _SAME_FACTOR]
            drops = pd.DataFrame(
                _run_drops(fit, values, run), reference.index, run.loadings.columns
            )
            found.append(drops[partners.to_list()].set_axis(partners.index, axis=1).T)
    by_factor = pd.concat(found).groupby(level=0)
    return by_factor.mean().T[reference.columns].fillna(0), by_factor.size()[reference.columns]


def _run_drops(fit: Fit, values: np.ndarray, run: Rotated) -> np.ndarray:
    z = z_scores(values[fit.splits.test[run.run]])
    # Unused latents stay at their mean, or their wobble would pass for a reconstruction.
    back = np.linalg.pinv(run.to_factors)
    return correlation_drops(
        z, run.scores(fit, z), lambda s: fit.decode(run.centre + s @ back, run.run)
    )


def _paired_congruence(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
    return (a * b).sum() / np.sqrt((a**2).sum() * (b**2).sum())
