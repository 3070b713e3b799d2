"""Smaller surveys cut from a larger one, and what is lost with them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors.held_out import over_runs
from traitlab.factors.loadings import best_matches
from traitlab.factors.trials import Sweep, Trial, item_correlations
from traitlab.factors.vae.gaussian import MIN_PEOPLE

RECOVERED = 0.90  # Tucker congruence from which a factor counts as found again


def with_people(survey: Survey, rows: np.ndarray) -> Survey:
    """Keep the people at the positions `rows`, and the items on which they still differ."""
    answers = survey.answers.iloc[rows]
    fewer = replace(survey, answers=answers, people=survey.people.iloc[rows])
    return with_items(fewer, answers.columns[answers.nunique() > 1])


def with_items(survey: Survey, names: Iterable[str]) -> Survey:
    """Keep the named items, in their original order."""
    kept = survey.answers.columns[survey.answers.columns.isin(list(names))]
    return replace(survey, answers=survey.answers[kept], items=survey.items.loc[kept])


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
    fitted = item_correlations(trial)["VAE"]
    n_items = max(min(n_items, len(fitted) // 2), trial.vae.latent_variance.shape[1] + 1)
    return {
        f"All {len(fitted)}": survey,
        f"{n_items} at random": with_items(survey, fitted.sample(n_items, random_state=seed).index),
        f"{n_items} best reconstructed": with_items(survey, fitted.nlargest(n_items).index),
    }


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


def people_needed(by_people: Sweep) -> str:
    """Say from which sample size on each model finds nine in ten of the whole sample's factors."""
    shares, sentences = recovery(by_people)["estimate"].unstack(), []
    whole = max(by_people)
    for model in by_people[whole].fits:
        n_stable = by_people[whole].stability[model].n_stable
        enough = (shares[model] >= 0.9)[::-1].cummin().drop(whole)
        if not n_stable:
            outcome = f"no factor is stable even with all {whole:,} people"
        elif enough.any():
            outcome = (
                f"samples of {enough.index[enough].min():,} people or more find at least nine in "
                f"ten of the {n_stable} factors that are stable with all {whole:,}"
            )
        else:
            outcome = (
                f"no smaller sample tried finds nine in ten of the {n_stable} factors that are "
                f"stable with all {whole:,} people, so more people may still change them"
            )
        sentences.append(f"{model}: {outcome}.")
    return " ".join(sentences)
