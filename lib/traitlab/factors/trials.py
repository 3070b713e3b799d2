"""A VAE beside the linear model at one setting: fitted, rotated, clustered and judged."""

from dataclasses import dataclass

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.survey import Survey
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.linear import LinearFit, fit_linear
from traitlab.factors.loadings import LINEAR, VAE, Rotated, latent_loadings, rotate_runs
from traitlab.factors.naming import landmarks
from traitlab.factors.stability import Stability, cluster_factors
from traitlab.factors.vae.gaussian import VaeFit, fit_vae

EVERY_LATENT = "VAE, every latent"


@dataclass(frozen=True)
class Origin:
    """What a result says of the survey that it rests on. It holds nobody's answers."""

    caption: str
    stand_in: str
    files: dict[str, str]

    @classmethod
    def of(cls, survey: Survey) -> Origin:
        return cls(survey.caption, survey.stand_in, survey.files)


@dataclass(frozen=True)
class Trial:
    """A VAE and the linear model of the same size, on the same splits.

    Attributes
    ----------
    factors : dict of lists of Rotated
        Each run's factors under "VAE" (latents in use), "VAE, every latent" and "Linear".
    stability : dict of Stability
        The same three, clustered.
    """

    vae: VaeFit
    linear: LinearFit
    factors: dict[str, list[Rotated]]
    stability: dict[str, Stability]
    origin: Origin

    @property
    def n_latent(self) -> int:
        return self.vae.latent_variance.shape[1]

    @property
    def n_in_use(self) -> int:
        """The latents that a middling run uses, or 1 if it uses none."""
        return max(int(self.vae.n_used.quantile(0.5, interpolation="higher")), 1)

    @property
    def fits(self) -> dict[str, VaeFit | LinearFit]:
        """Both models by name."""
        return {VAE: self.vae, LINEAR: self.linear}

    @property
    def gain(self) -> pd.Series:
        """Each run's reconstruction by the VAE minus that by the linear model."""
        return self.vae.reconstruction - self.linear.agreement.runs["item_r"]

    def __repr__(self) -> str:
        return f"{self.vae}\nGain over the linear model: {in_words(over_runs(self.gain), '+')}"


def run_trial(
    survey: Survey,
    n_latent: int,
    *,
    n_middle: int | None = None,
    kl_weight: float = 1.0,
    runs: int = 10,
    effort: float = 1.0,
    seed: int = 0,
) -> Trial:
    """Fit both models, rotate each run's loadings and cluster them; see `fit_vae`."""
    if runs < 2:
        raise InputError("Intervals and stability compare runs. Ask for at least 2 runs.")
    answers = survey.answers
    vae = fit_vae(
        answers,
        n_latent,
        runs,
        n_middle=n_middle,
        kl_weight=kl_weight,
        thorough=True,
        effort=effort,
        seed=seed,
    )
    linear = fit_linear(answers, n_latent, vae.splits)
    unrotated, marks = latent_loadings(vae, answers), landmarks(survey)

    def clustered(runs: list[Rotated]) -> tuple[list[Rotated], Stability]:
        return runs, cluster_factors([run.loadings for run in runs], marks, seed)

    in_use = clustered(rotate_runs(unrotated, marks))
    is_full = all(run.used.all() for run in unrotated)
    found = {
        VAE: in_use,
        EVERY_LATENT: in_use
        if is_full
        else clustered(rotate_runs(unrotated, marks, used_only=False)),
        LINEAR: clustered(rotate_runs(latent_loadings(linear, answers), marks)),
    }
    factors = {model: rotated for model, (rotated, _) in found.items()}
    stability = {model: stable for model, (_, stable) in found.items()}
    return Trial(vae, linear, factors, stability, Origin.of(survey))


def usable_size(n_latent: int, survey: Survey) -> int:
    """Narrow a bottleneck to half the number of items, beyond which a factor is just an item."""
    return min(n_latent, max(2, survey.answers.shape[1] // 2))


def measures(trial: Trial) -> pd.DataFrame:
    """Give three measures of reconstruction for the VAE and both kinds of linear score."""
    judged = {
        VAE: trial.vae.agreement,
        "Linear, Thurstone scores": trial.linear.agreement,
        "Linear, Bartlett scores": trial.linear.bartlett,
    }
    names = {"item_r": "r by item", "person_r": "r by person", "r2": "R²"}
    return pd.DataFrame(
        {
            name: {
                model: in_words(over_runs(by.runs[column]).clip(upper=1))
                for model, by in judged.items()
            }
            for column, name in names.items()
        }
    )


def item_correlations(trial: Trial) -> pd.DataFrame:
    """Give each item's correlation with its reconstruction by each model, averaged over runs."""
    return pd.DataFrame({m: fit.agreement.items.mean(axis=1) for m, fit in trial.fits.items()})
