"""Fit the traits: the ordinal EFA or, for curved answers, a VAE chosen on held-out people."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.factors.discovery.artefacts import Artefacts
from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.factors.discovery.curves import Traits
from traitlab.factors.discovery.evidence import encoder_inputs, gather_evidence
from traitlab.factors.discovery.trait_model import TraitModel
from traitlab.factors.held_out import USED_VARIANCE
from traitlab.factors.vae import ordinal
from traitlab.factors.vae.ordinal import Design

_HELD_OUT, _MOST_HELD_OUT = 0.15, 1500  # for validation, and as many again for the test
_STEPS, _BOOTSTRAPS = 400, 20
_LINEAR, _NARROWER = 0, 5  # places in the list of designs


@dataclass(frozen=True)
class Fitted:
    """The chosen model and how it was chosen.

    Attributes
    ----------
    models : list of TraitModel
        The model itself, then its runs on bootstrap samples.
    candidates : DataFrame with a row for each design
    gain : Series
        Of the best non-linear design over the linear one, in log-likelihood an answer of the test
        people, with its 95% interval.
    held_out : ndarray of int
        The validation rows, on which no VAE was trained; all rows for the EFA.
    """

    models: list[TraitModel]
    candidates: pd.DataFrame
    gain: pd.Series
    held_out: np.ndarray


def fit_ordinal_vae(
    ranks: np.ndarray, categories: Categories, traits: Traits, effort: float, seed: int, fixed: bool
) -> Fitted:
    """Try six designs, keep the one that held-out people favour, and refit it.

    The rule: the non-linear design with the best validation likelihood is chosen if its gain
    among the test people is surely above zero, and otherwise the linear one. A
    bottleneck one narrower is taken instead if it is better by two standard errors, unless the
    number of traits is `fixed`.
    """
    k, edges = traits.n_traits, categories.edges
    designs = [Design(k, middle) for middle in ordinal.MIDDLE_LAYERS]
    designs += [Design(k, kl_weight=0.5), Design(k, kl_weight=2.0)] + [Design(k - 1)] * (k > 1)
    inputs = encoder_inputs(ranks, categories, traits.loadings)
    table, runs = ordinal.make_table(inputs, ranks, traits.peaked_scores, k), len(designs)
    n_held_out = min(round(_HELD_OUT * len(ranks)), _MOST_HELD_OUT)
    validation, test, training = np.split(np.arange(len(ranks))[::-1], [n_held_out, 2 * n_held_out])
    steps = round(_STEPS * effort)

    latents = [traits.directions[:, : design.n_latent] for design in designs]
    start = ordinal.start_weights(traits.loadings, categories.fidelity, edges, latents, seed)
    rows = (np.tile(training, (runs, 1)), np.tile(validation, (runs, 1)))
    weights, lengths = ordinal.fit(start, designs, table, edges, rows, steps, seed)
    both = ordinal.log_likelihood(weights, designs, table, edges, np.r_[validation, test], seed)
    judged, tested = np.split(both.astype(float), 2, axis=1)

    n_answers = (ranks != MISSING).sum(axis=1)
    best = 1 + int(judged[1:_NARROWER].sum(axis=1).argmax())
    gain = _mean_with_interval(tested[best] - tested[_LINEAR]) / n_answers[test].mean()
    chosen = best if gain["low"] > 0 else _LINEAR
    if k > 1 and not fixed and _mean_with_interval(both[_NARROWER] - both[chosen])["low"] > 0:
        chosen = _NARROWER
    candidates = pd.DataFrame(designs).assign(
        steps=lengths,
        log_likelihood=judged.sum(axis=1) / n_answers[validation].sum(),
        chosen=np.arange(runs) == chosen,
    )

    everybody = np.r_[test, training]
    samples = np.random.default_rng([seed, 8]).choice(everybody, (runs - 1, len(everybody)))
    rows = (np.vstack([everybody, samples]), rows[1])
    start = {name: array[[chosen] * runs] for name, array in weights.items()}
    weights, _ = ordinal.fit(start, [designs[chosen]] * runs, table, edges, rows, steps, seed)
    networks = [{name: array[run] for name, array in weights.items()} for run in range(runs)]
    means = ordinal.encode(networks[0], inputs)[0]
    used = np.eye(k) if fixed else _used_latents(means, designs[chosen].n_latent)
    models = [TraitModel(categories, traits.loadings, network, used) for network in networks]
    return Fitted(models, candidates, gain, validation)


def fit_ordinal_efa(
    ranks: np.ndarray,
    categories: Categories,
    loadings: np.ndarray,
    artefacts: Artefacts,
    effort: float,
    rng: np.random.Generator,
) -> Fitted:
    """Put the ordinal factor analysis into a network that is never trained."""
    n_factors, everybody = loadings.shape[1], np.arange(len(ranks))
    solutions, axes = [loadings], np.eye(n_factors)
    for _ in range(max(round(_BOOTSTRAPS * effort), 2) if n_factors else 0):
        evidence = gather_evidence(ranks[rng.choice(everybody, len(ranks))], categories)
        solutions.append(artefacts.removed(evidence).factor(n_factors, loadings).loadings)

    def as_model(solution: np.ndarray) -> TraitModel:
        stacked = ordinal.start_weights(solution, categories.fidelity, categories.edges, [axes], 0)
        return TraitModel(categories, solution, {k: v[0] for k, v in stacked.items()}, axes)

    models = [as_model(solution) for solution in solutions]
    untested = pd.Series(np.nan, ["estimate", "low", "high"])
    return Fitted(models, pd.DataFrame(), untested, everybody)


def _used_latents(means: np.ndarray, n_latent: int) -> np.ndarray:
    """Return orthonormal directions, (width, n_used), along which people's means do vary."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(means[:, :n_latent].T)))
    used = axes[:, variances >= min(USED_VARIANCE, variances.max())]
    return np.pad(used, [(0, means.shape[1] - n_latent), (0, 0)])


def _mean_with_interval(values: np.ndarray) -> pd.Series:
    margin = 1.96 * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean() + pd.Series({"estimate": 0, "low": -margin, "high": margin})
