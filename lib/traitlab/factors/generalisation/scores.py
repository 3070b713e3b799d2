"""How reliable factor scores are, and what they predict."""

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.survey import Survey
from traitlab.factors.held_out import (
    Splits,
    column_correlations,
    moments,
    over_runs,
    z_scores,
    zero_filled,
)
from traitlab.factors.linear import fit_linear
from traitlab.factors.loadings import LINEAR, VAE, Fit, Rotated, equal_models, typical_run
from traitlab.factors.naming import LEVELS, given_keys, landmarks
from traitlab.factors.trials import Trial, usable_size
from traitlab.factors.vae.gaussian import fit_vae
from traitlab.psychometrics.reliability.alpha import alpha

SUMS = "Sum scores"
_FEWEST_KNOWN = 50  # people with a criterion


def scale_alphas(survey: Survey, level: str = "domain") -> pd.DataFrame:
    """Give Cronbach's alpha of each domain or facet, or of all items if none is known.

    A scale without keys has its reverse-worded items found from the correlations. One with too
    few complete rows gets no alpha.
    """
    scales = survey.items[level] if survey.items[level].notna().any() else lambda _: "All items"
    rows = {}
    for scale, items in survey.items.groupby(scales, sort=False):
        keys = given_keys(items, level)
        rows[scale] = {"items": len(items)} | dict.fromkeys(["people", "alpha", "low", "high"])
        try:
            found = alpha(survey.answers[items.index], None if keys.hasnans else keys)
        except InputError:
            continue
        low, high = found.interval
        rows[scale] |= {"people": found.n, "alpha": found.value, "low": low, "high": high}
    table = pd.DataFrame(rows.values(), pd.Index(list(rows), name=level))
    return table.astype({"people": "Int64", "alpha": float, "low": float, "high": float})


def reliability(trial: Trial, survey: Survey, traits: pd.DataFrame | None = None) -> pd.DataFrame:
    """Estimate the split-half reliability of a typical run's factor scores on its test part.

    The linear model gets as many factors as that run uses. Each half of the items is scored with
    the other half left unanswered, and the correlation is stepped up by Spearman and Brown's
    formula. In a simulation, pass the true `traits` to see the reliability itself beside the
    estimate: the squared correlation with the closest trait.
    """
    values, tables = survey.answers.to_numpy("float32"), {}
    for model, (fit, runs) in equal_models(trial.vae, survey.answers, landmarks(survey)).items():
        run = typical_run(runs)
        test = fit.splits.test[run.run]
        z = z_scores(values[test])
        r = _half_correlations(fit, run, z)
        margin = 1.96 / np.sqrt(len(test) - 3)
        halves = np.tanh(np.arctanh(r.clip(0, 0.9999))[:, None] + [0, -margin, margin]).clip(min=0)
        table = pd.DataFrame(2 * halves / (1 + halves), run.loadings.columns)
        tables[model] = table.set_axis(["estimate", "low", "high"], axis=1)
        if traits is not None:
            both = np.corrcoef(run.scores(fit, z).T, traits.to_numpy()[test].T)
            tables[model]["true"] = np.square(both[: len(r), len(r) :]).max(axis=1)
    return pd.concat(tables, names=["model", "factor"])


def _half_correlations(fit: Fit, run: Rotated, z: np.ndarray) -> np.ndarray:
    """Deal each factor's items to two halves from the strongest down, and correlate the scores."""
    strength = run.loadings.abs().to_numpy()
    variances = np.square(strength).sum(axis=0)
    order = np.lexsort([-strength.max(axis=1), -variances[strength.argmax(axis=1)]])
    first = np.isin(np.arange(len(order)), order[::2])
    return column_correlations(run.scores(fit, z * first), run.scores(fit, z * ~first))


def predict_criteria(
    survey: Survey,
    n_latent: int,
    *,
    kl_weight: float = 1.0,
    runs: int = 10,
    effort: float = 1.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Predict the survey's outside criteria from each kind of score, by cross-validation.

    Both models get as many factors as the survey has domains, and again as many as it has facets;
    without keys they get `n_latent`, and there are no sum scores. In each run the models, the
    scaling and the regression are all fitted to 80% of the people and judged on the rest.

    Returns
    -------
    DataFrame indexed by the number of scores, criterion, model and run
        `r2` on the run's test part, and the number of scores `in_use`. Empty without criteria.
    """
    criteria = survey.people.drop(columns="group", errors="ignore").astype(float)
    criteria = criteria.loc[:, (criteria.count() >= _FEWEST_KNOWN) & (criteria.nunique() > 1)]
    keys = {key.shape[1]: key for key in _scoring_keys(survey.items)}
    sizes = [n for n in keys if n == usable_size(n, survey)] or [usable_size(n_latent, survey)]
    values, rows = survey.answers.to_numpy("float32"), []
    for size in sizes if criteria.shape[1] else []:
        vae = fit_vae(
            survey.answers, size, runs, kl_weight=kl_weight, thorough=True, effort=effort, seed=seed
        )
        linear = fit_linear(survey.answers, size, vae.splits)
        for run in range(runs):
            mean, spread = moments(values[vae.splits.seen(run)])
            z = (values - mean) / spread
            scores = {VAE: vae.encode(z, run), LINEAR: linear.encode(z, run)}
            if size in keys:
                scores[SUMS] = zero_filled(values - mean) @ keys[size]
            in_use = dict.fromkeys(scores, size) | {VAE: vae.n_used[run]}
            rows += [
                (
                    size,
                    name,
                    model,
                    run,
                    _test_r2(x, criterion.to_numpy(), vae.splits, run),
                    in_use[model],
                )
                for name, criterion in criteria.items()
                for model, x in scores.items()
            ]
    levels = ["scores", "criterion", "model", "run"]
    return pd.DataFrame(rows, columns=[*levels, "r2", "in_use"]).set_index(levels)


def prediction_intervals(r2: pd.DataFrame) -> pd.DataFrame:
    """Average `predict_criteria`'s result over the runs."""
    grouped = r2["r2"].groupby(level=["scores", "criterion", "model"], sort=False)
    rows = {key: over_runs(values.to_numpy()) for key, values in grouped}
    index = pd.MultiIndex.from_tuples(list(rows), names=["scores", "criterion", "model"])
    return pd.DataFrame(rows.values(), index, columns=["estimate", "low", "high"])


def _scoring_keys(items: pd.DataFrame) -> list[np.ndarray]:
    """Give the weights (n_items, n_scales) of the domains' and the facets' sum scores, if keyed."""
    found = []
    for level in LEVELS:
        keyed, key = items[level].notna(), given_keys(items, level)
        if keyed.any() and key[keyed].notna().all():
            weights = pd.get_dummies(items[level], dtype=float).mul(key, axis=0)
            found.append(weights.fillna(0).to_numpy())
    return found


def _test_r2(scores: np.ndarray, criterion: np.ndarray, splits: Splits, run: int) -> float:
    """Regress on the run's training rows, and give the share of test variance explained."""
    seen, test = (rows[~np.isnan(criterion[rows])] for rows in (splits.seen(run), splits.test[run]))
    if len(test) < 2 or np.ptp(criterion[test]) == 0:
        return np.nan
    design = np.c_[np.ones(len(scores)), z_scores(scores, like=scores[seen])]
    slopes = np.linalg.lstsq(design[seen], criterion[seen], rcond=1e-6)[0]
    return float(
        1 - np.mean((criterion[test] - design[test] @ slopes) ** 2) / criterion[test].var()
    )
