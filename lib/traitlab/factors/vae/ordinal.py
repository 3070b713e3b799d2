"""A variational autoencoder for ordered answers, with an importance-weighted bound.

Answers follow Samejima's graded response model, estimated as in Urban and Bauer (2021). Between
the latents and the items lies a middle layer of curves of single traits and products of two.
With that layer switched off, the model is the linear item factor analysis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from traitlab.core.devices import load_keras
from traitlab.factors.discovery.evidence import uniqueness
from traitlab.factors.vae.stacked_runs import (
    Arrays,
    Schedule,
    Tensors,
    dense,
    dense_weights,
    evaluate,
    train,
)
from traitlab.psychometrics.scores import score_weights

LOGIT = 1.7  # a logistic curve this steep is within .01 of the normal one
MIDDLE_LAYERS = ("none", "curves", "curves and products")
KNOTS = (-1.5, -0.5, 0.5, 1.5)  # the trait levels at which the curves peak

_ENCODER_UNITS, _BATCH_SIZE, _EPOCHS = 48, 128, 4
_TRAINING_SAMPLES, _JUDGING_SAMPLES = 3, 32
# Adam moves every number alike, so arrays of small numbers are trained in smaller units.
_PACE = {
    "summary": 0.05,
    "direct_kernel": 0.3,
    "posterior": 0.3,
    "axes": 0.2,
    "coupling": 0.2,
    "log_gaps": 0.3,
}
_GUIDANCE = 2.0
_FAR = 30.0  # stands for an infinite threshold


@dataclass(frozen=True)
class Design:
    """One run's settings."""

    n_latent: int
    middle: str = MIDDLE_LAYERS[-1]
    kl_weight: float = 1.0


def start_weights(
    loadings: np.ndarray,
    attenuation: np.ndarray,
    edges: np.ndarray,
    latents: Sequence[np.ndarray],
    seed: int,
) -> Arrays:
    """Start each run as the linear model, which leaves only the curvature to be learnt.

    Parameters
    ----------
    loadings : ndarray of shape (n_items, n_factors)
        Of uncorrelated linear factors, on the scale of the propensities.
    attenuation : ndarray of shape (n_items,)
    edges : ndarray of shape (n_items, most categories + 1)
    latents : one ndarray of shape (n_factors, n_latent) for each run
        The traits' directions among the linear factors, of unit length. The latents begin as the
        nearest uncorrelated directions, and the middle layer reads the traits themselves.
    """
    (n_items, n_factors), width = loadings.shape, max(axes.shape[1] for axes in latents)
    observed = loadings * attenuation[:, None]
    summary, doubt = score_weights(observed, uniqueness(observed))

    def one_run(directions: np.ndarray) -> Arrays:
        left, _, right = np.linalg.svd(directions, full_matrices=False)
        spare = [(0, 0), (0, width - directions.shape[1])]
        axes = np.pad(left @ right, spare)
        steepness = LOGIT / np.sqrt(uniqueness(loadings @ axes))
        cuts = edges[:, 1:-1].clip(max=_FAR).T * steepness
        root = np.linalg.cholesky(axes.T @ doubt @ axes + 1e-3 * np.eye(width)).T
        return {
            "summary": summary,
            "direct_kernel": np.pad(axes, [(0, 0), (0, width)]),
            "direct_bias": np.r_[np.zeros(width), np.log(np.diag(root))][None],
            "coupling": root / np.diag(root)[:, None],
            "posterior": np.zeros((_ENCODER_UNITS, 2 * width)),
            "axes": axes.T @ np.pad(directions, spare),
            "slopes": (loadings @ axes).T * steepness,
            "bends": np.zeros((len(KNOTS) * width + width * (width - 1) // 2, n_items)),
            "first_cut": cuts[:1],
            "log_gaps": np.log(np.diff(cuts, axis=0).clip(min=0.01)),
        }

    runs = [one_run(axes) for axes in latents]
    stacked = {name: np.array([run[name] for run in runs], "float32") for name in runs[0]}
    rngs = [np.random.default_rng([seed, run, 7]) for run in range(len(runs))]
    encoder = dense_weights("encoder", n_factors + 1, _ENCODER_UNITS, rngs)
    encoder["encoder_kernel"] *= 2
    encoder["encoder_bias"] += rngs[0].uniform(-1, 1, _ENCODER_UNITS).astype("float32")
    return stacked | encoder


def make_table(inputs: np.ndarray, ranks: np.ndarray, guides: np.ndarray, width: int) -> np.ndarray:
    """Join what training reads: the encoder's inputs, the ranks, and guides with their weights.

    `guides` are known scores of the first people on the first traits. Left to itself, a network
    folds a single-peaked trait in the middle, so that its posterior has one mode.
    """
    rest = [(0, len(ranks) - len(guides)), (0, width - guides.shape[1])]
    trust = np.full(guides.shape, len(ranks) / len(guides))
    return np.hstack([inputs, ranks, np.pad(guides, rest), np.pad(trust, rest)], dtype="float32")


def fit(
    weights: Arrays,
    designs: Sequence[Design],
    table: np.ndarray,
    edges: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray],
    steps: int,
    seed: int,
    samples: int = _TRAINING_SAMPLES,
) -> tuple[Arrays, np.ndarray]:
    """Train the runs side by side; return their best weights and the steps that led to them.

    `table` comes from `make_table`, and `rows` are the training and validation
    rows of each run.
    """
    schedule = Schedule(_EPOCHS, max(steps // _EPOCHS, 1), _BATCH_SIZE, 0.03, hold=0.3)
    settings = _settings(weights, designs, edges, shrinkage=1 / np.sqrt(rows[0].shape[1]))
    shape = (samples, weights["axes"].shape[-1])
    start = _paced(weights, -1)
    trained = train(
        _loss, start, table, *rows, schedule, noise_shape=shape, settings=settings, seed=seed
    )
    return _paced(trained.weights, 1), schedule.steps * (np.nanargmin(trained.history, axis=1) + 1)


def log_likelihood(
    weights: Arrays,
    designs: Sequence[Design],
    table: np.ndarray,
    edges: np.ndarray,
    rows: np.ndarray,
    seed: int,
    samples: int = _JUDGING_SAMPLES,
) -> np.ndarray:
    """Estimate the log-probability of each row's answers under each run, (runs, n_rows)."""
    settings = _settings(weights, designs, edges, shrinkage=0)
    settings["kl_weight"][:], settings["guidance"][:] = 1, 0
    shape = (samples, weights["axes"].shape[-1])
    rows, weights = np.tile(rows, (len(designs), 1)), _paced(weights, -1)
    return -evaluate(
        _loss, weights, table, rows, noise_shape=shape, settings=settings, seed=seed, batch_size=32
    )


def encode(weights: Tensors, inputs: Any, ops: Any = np) -> tuple[Any, Any]:
    """Give the latents' posterior means and log SDs, from (..., people, n_items + 1) inputs."""
    summary = inputs[..., :-1] @ weights["summary"]
    hidden = dense(weights, "encoder", ops.concatenate([summary, inputs[..., -1:]], axis=-1))
    both = dense(weights, "direct", summary) + ops.tanh(hidden) @ weights["posterior"]
    width = weights["axes"].shape[-1]
    return both[..., :width], both[..., width:]


def decode(weights: Tensors, latents: Any, ops: Any = np) -> Any:
    """Give each item's logit, from latents of shape (..., people, n_latent)."""
    return latents @ weights["slopes"] + _middle(latents @ weights["axes"], ops) @ weights["bends"]


def cuts(weights: Tensors, ops: Any = np) -> Any:
    """Give the ascending thresholds on the logit, (..., most categories - 1, n_items)."""
    steps = ops.concatenate([weights["first_cut"], ops.exp(weights["log_gaps"])], axis=-2)
    return ops.cumsum(steps, axis=-2)


def _middle(traits: Any, ops: Any) -> Any:
    width = traits.shape[-1]
    first, second = (np.eye(width, dtype="float32")[:, pick] for pick in np.triu_indices(width, 1))
    repeat, knots = np.tile(np.eye(width, dtype="float32"), len(KNOTS)), np.repeat(KNOTS, width)
    distance = traits @ repeat - knots.astype("float32")
    # Each unit has a mean of 0, so that it bends an item's curve without shifting it.
    mean = (np.exp(-(knots**2) / 4) / np.sqrt(2)).astype("float32")
    curves = 3 * (ops.exp(-distance * distance / 2) - mean)
    return ops.concatenate([curves, (traits @ first) * (traits @ second)], axis=-1)


def _paced(weights: Tensors, power: int) -> Tensors:
    return {name: array * _PACE.get(name, 1) ** power for name, array in weights.items()}


def _settings(
    weights: Arrays, designs: Sequence[Design], edges: np.ndarray, shrinkage: float
) -> Arrays:
    width = weights["axes"].shape[-1]
    present = np.arange(width) < np.array([[design.n_latent] for design in designs])
    depth = np.array([[MIDDLE_LAYERS.index(design.middle)] for design in designs])
    curves = np.tile(present & (depth > 0), len(KNOTS))
    products = present[:, np.triu_indices(width, 1)[1]] & (depth > 1)
    return {
        "present": present[:, None, None].astype("float32"),
        "units": np.hstack([curves, products])[..., None].astype("float32"),
        "top": np.isfinite(edges).sum(axis=1).astype("float32"),
        "kl_weight": np.array([design.kl_weight for design in designs], "float32")[:, None, None],
        "shrinkage": np.array(shrinkage, "float32"),
        "guidance": (_GUIDANCE * (depth > 0)).astype("float32"),
    }


def _loss(weights: Tensors, batch: Any, noise: Any, settings: Tensors) -> Any:
    """Give minus the importance-weighted bound, with shape (runs, people)."""
    ops, weights = load_keras().ops, _paced(weights, 1)
    runs, people, samples, width = noise.shape
    n_items = weights["slopes"].shape[-1]
    parts = np.cumsum([n_items + 1, n_items, width]).tolist()
    (inputs, ranks, guides, trust), present = ops.split(batch, parts, axis=-1), settings["present"]
    means, log_spread = encode(weights, inputs, ops)
    log_spread = log_spread[:, :, None]
    # Independent posteriors would bias correlated traits apart. This map's determinant is 1.
    coupling = ops.triu(weights["coupling"], 1) + ops.eye(width)
    scatter = ops.reshape(ops.exp(log_spread) * noise, (runs, -1, width)) @ coupling
    latents = (means[:, :, None] + ops.reshape(scatter, noise.shape)) * present
    log_ratio = ops.sum(((noise**2 - latents**2) / 2 + log_spread) * present, axis=-1)

    bends = weights["bends"] * settings["units"]
    flat = ops.reshape(latents, (runs, people * samples, width))
    logits = decode(weights | {"bends": bends}, flat, ops)
    logits = ops.reshape(logits, (runs, people, samples, n_items))
    # No answer has rank -1 and so lies between the two infinite thresholds: its probability is 1.
    low, high = ops.full(ranks.shape, -_FAR), ops.full(ranks.shape, _FAR)
    for rank, cut in enumerate(ops.unstack(cuts(weights, ops), axis=1)):
        low = ops.where(ranks == rank + 1, cut[:, None], low)
        high = ops.where((ranks == rank) & (rank < settings["top"]), cut[:, None], high)
    chance = ops.sigmoid(high[:, :, None] - logits) - ops.sigmoid(low[:, :, None] - logits)
    log_weights = ops.sum(ops.log(chance + 1e-6), axis=-1) + settings["kl_weight"] * log_ratio
    bound = ops.logsumexp(log_weights, axis=-1) - np.log(samples).astype("float32")
    # A bend must earn about two standard errors to leave zero, and a large one is hardly shrunk.
    penalty = ops.sum(0.2 * ops.log1p(ops.abs(bends) / 0.2), axis=(1, 2))
    astray = ops.sum(trust * (means @ weights["axes"] - guides) ** 2, axis=-1)
    return settings["shrinkage"] * penalty[:, None] + settings["guidance"] * astray - bound
