"""The paper's whole procedure at one setting, and tables that compare settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.survey import Survey
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.linear import LinearFit, fit_linear
from traitlab.factors.loadings import Rotated, best_matches, latent_loadings, rotate_runs
from traitlab.factors.naming import scale_congruence
from traitlab.factors.stability import Stability, cluster_factors
from traitlab.factors.vae.gaussian import VaeFit, fit_vae

VAE, EVERY_LATENT, LINEAR = "VAE", "VAE, every latent", "Linear"


@dataclass(frozen=True)
class Trial:
    """A VAE and the linear model of the same size, on the same splits.

    Attributes
    ----------
    factors : dict of lists of Rotated
        Each run's factors under "VAE" (latents in use), "VAE, every latent" and "Linear".
    stability : dict of Stability
        The same three, clustered. "VAE, every latent" is the paper's rule.
    """

    vae: VaeFit
    linear: LinearFit
    factors: dict[str, list[Rotated]]
    stability: dict[str, Stability]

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


Sweep = Mapping[Any, Trial]  # by the value of the setting that varies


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
    answers, items = survey.answers, survey.items
    linear = fit_linear(answers, n_latent, runs, seed=seed)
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
    unrotated = latent_loadings(vae, answers)
    factors = {
        VAE: rotate_runs(unrotated, items),
        EVERY_LATENT: rotate_runs(unrotated, items, used_only=False),
        LINEAR: rotate_runs(latent_loadings(linear, answers), items),
    }
    stability = {
        model: cluster_factors([run.loadings for run in rotated], items, seed)
        for model, rotated in factors.items()
    }
    return Trial(vae, linear, factors, stability)


def usable_size(n_latent: int, survey: Survey) -> int:
    """Narrow a bottleneck to half the number of items, beyond which a factor is just an item."""
    return min(n_latent, max(2, survey.answers.shape[1] // 2))


def usable_sizes(sizes: Iterable[int], survey: Survey) -> list[int]:
    """Apply `usable_size` to a sweep, which always keeps at least two sizes, in rising order."""
    usable = sorted({usable_size(size, survey) for size in sizes})
    if not usable or usable[-1] < 2:
        raise InputError("A sweep needs at least one bottleneck of 2 or more latents.")
    return usable if len(usable) > 1 else [usable[0] - 1, *usable]


def middle_sizes(ratios: Iterable[float], survey: Survey) -> list[int]:
    """Turn middle units per item into sizes of the middle layer."""
    return sorted({max(2, round(ratio * survey.answers.shape[1])) for ratio in ratios})


def reconstruction(sweep: Sweep, setting: str) -> pd.DataFrame:
    """Give both models' mean item-wise correlation at each setting, with intervals."""
    rows = {
        (value, model): over_runs(fit.agreement.runs["item_r"]).clip(-1, 1)
        for value, trial in sweep.items()
        for model, fit in trial.fits.items()
    }
    return pd.DataFrame(rows).T.rename_axis([setting, "model"])


def comparison(sweep: Sweep, setting: str) -> pd.DataFrame:
    """Set the VAE's reconstruction beside the linear model's, with the paired difference."""
    rows = [
        {
            "latents in use": trial.vae.n_used.mean(),
            VAE: trial.vae.reconstruction.mean(),
            LINEAR: trial.linear.agreement.runs["item_r"].mean(),
            "VAE minus linear [95%]": in_words(over_runs(trial.gain), "+"),
        }
        for trial in sweep.values()
    ]
    return pd.DataFrame(rows, index=pd.Index(list(sweep), name=setting))


def measures(trial: Trial) -> pd.DataFrame:
    """Give the paper's three measures for the VAE and both kinds of linear score."""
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


def counts(sweep: Sweep, setting: str) -> pd.DataFrame:
    """Count the stable factors at each setting."""
    rows = [
        {
            "Paper's rule": trial.stability[EVERY_LATENT].n_stable,
            "Latents in use only": trial.stability[VAE].n_stable,
            LINEAR: trial.stability[LINEAR].n_stable,
        }
        for trial in sweep.values()
    ]
    return pd.DataFrame(rows, index=pd.Index(list(sweep), name=setting))


def scale_congruences(trial: Trial, items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Compare both models' stable factors with the keys of the domains and facets."""
    return {m: scale_congruence(trial.stability[m].loadings, items) for m in trial.fits}


def fullest_size(by_size: Sweep) -> int:
    """Give the widest bottleneck that most runs use all of, or else the narrowest."""
    full = [size for size, trial in by_size.items() if trial.vae.n_used.median() == size]
    return max(full, default=min(by_size))


def settled_size(by_size: Sweep, model: str = EVERY_LATENT) -> int:
    """Give the narrowest bottleneck beyond which no more stable factors appear."""
    return max(sorted(by_size), key=lambda size: by_size[size].stability[model].n_stable)


def settled(by_size: Sweep, model: str = EVERY_LATENT) -> Stability:
    """Give the stable factors at `settled_size`: the paper's final answer."""
    return by_size[settled_size(by_size, model)].stability[model]


def weakest_match(narrow: Trial, wide: Trial, model: str) -> pd.Series:
    """Give, for each run, how well its worst-kept factor recurs in the same run of `wide`."""
    pairs = zip(narrow.factors[model], wide.factors[model], strict=True)
    return pd.Series([best_matches(a.loadings, b.loadings).min() for a, b in pairs])


def persistence(by_size: Sweep) -> pd.DataFrame:
    """Give `weakest_match` for each widening of the bottleneck, indexed by the wider size."""
    rows = {
        (wide, model): over_runs(weakest_match(by_size[narrow], by_size[wide], model)).clip(0, 1)
        for narrow, wide in pairwise(sorted(by_size))
        for model in (VAE, LINEAR)
    }
    return pd.DataFrame(rows).T.rename_axis(["bottleneck", "model"])


def lineage(by_size: Sweep) -> pd.DataFrame:
    """Trace each factor of the first run to the most congruent one at the size before."""
    rows = []
    for model in (LINEAR, VAE):
        before = pd.DataFrame()
        for size in sorted(by_size):
            now = by_size[size].factors[model][0].loadings
            for factor in now:
                likeness = best_matches(before, now[[factor]])
                parent = likeness.idxmax() if len(likeness) else ""
                rows.append((model, size, factor, parent, likeness.max()))
            before = now
    return pd.DataFrame(rows, columns=["model", "size", "factor", "parent", "congruence"])
