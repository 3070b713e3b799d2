"""The paper's sweeps: which settings suit a survey, and tables that compare their trials."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.survey import Survey
from traitlab.factors.discovery.result import Discovery
from traitlab.factors.generalisation.invariance import Scales, keyed_scales, marker_scales
from traitlab.factors.generalisation.subsets import with_items, with_people
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.loadings import LINEAR, VAE, best_matches, typical_run
from traitlab.factors.naming import landmarks, name_factors, scale_congruence
from traitlab.factors.stability import Stability
from traitlab.factors.trials import EVERY_LATENT, Trial, item_correlations, usable_size
from traitlab.factors.vae.gaussian import MIN_PEOPLE

type Sweep = Mapping[Any, Trial]  # by the value of the setting that varies

RECOVERED = 0.90  # Tucker congruence from which a factor counts as found again


def usable_sizes(sizes: Iterable[int], survey: Survey) -> list[int]:
    """Apply `usable_size` to a sweep, which always keeps at least two sizes, in rising order."""
    usable = sorted({usable_size(size, survey) for size in sizes})
    if not usable or usable[-1] < 2:
        raise InputError("A sweep needs at least one bottleneck of 2 or more latents.")
    return usable if len(usable) > 1 else [usable[0] - 1, *usable]


def middle_sizes(ratios: Iterable[float], survey: Survey) -> list[int]:
    """Turn middle units per item into sizes of the middle layer."""
    return sorted({max(2, round(ratio * survey.answers.shape[1])) for ratio in ratios})


def fewer_people(survey: Survey, sizes: Iterable[int], seed: int = 0) -> dict[int, Survey]:
    """Draw nested random samples of those `sizes` that are possible; the whole survey comes last.

    If the survey is smaller than all of them, half of it is drawn instead.
    """
    n_people = len(survey.answers)
    order = np.random.default_rng(seed).permutation(n_people)
    wanted = [size for size in sorted(sizes) if size < n_people] or [n_people // 2]
    samples = {n: with_people(survey, order[:n]) for n in wanted if n >= MIN_PEOPLE}
    return samples | {n_people: survey}


def fewer_items(survey: Survey, trial: Trial, n_items: int, seed: int = 0) -> dict[str, Survey]:
    """Shorten the survey at random, and to the items that the trial's VAE reconstructs best.

    A short survey keeps half its items, but more items than the trial has latents.
    """
    fitted = item_correlations(trial)[VAE]
    n_items = max(min(n_items, len(fitted) // 2), trial.n_latent + 1, 3)
    return {
        f"All {len(fitted)}": survey,
        f"{n_items} at random": with_items(survey, fitted.sample(n_items, random_state=seed).index),
        f"{n_items} best reconstructed": with_items(survey, fitted.nlargest(n_items).index),
    }


def scales_to_compare(survey: Survey, trial: Trial) -> Scales:
    """Choose a user's own scales, or else the items that mark each of the VAE's factors.

    The paper's claim about regions concerns its factors, so its data always get the latter.
    """
    own = keyed_scales(survey) if survey.source == "other" else {}
    return own or marker_scales(typical_run(trial.factors[VAE]).loadings)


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


def scale_congruences(trial: Trial, survey: Survey) -> dict[str, pd.DataFrame]:
    """Compare both models' stable factors with the keys of the domains and facets."""
    return {m: scale_congruence(trial.stability[m].loadings, survey) for m in trial.fits}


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


def recovery(by_people: Sweep) -> pd.DataFrame:
    """Give the share of the whole sample's stable factors that a run on fewer people finds."""
    whole, rows = by_people[max(by_people)], {}
    for n_people, trial in by_people.items():
        for model in trial.fits:
            stable = whole.stability[model].loadings
            found = [
                best_matches(stable, run.loadings) >= RECOVERED for run in trial.factors[model]
            ]
            rows[n_people, model] = over_runs(pd.DataFrame(found).mean(axis=1)).clip(0, 1)
    return pd.DataFrame(rows).T.rename_axis(["people", "model"])


def named_like_the_rest(found: Discovery, survey: Survey) -> Discovery:
    """Give the factors of `discover` the order, signs and names that the VAE's have."""
    naming = name_factors(found.loadings, landmarks(survey))
    names = {str(column.abs().idxmax()): str(name) for name, column in naming.items()}
    return found.relabelled(names, naming.sum(axis=1).to_dict())
