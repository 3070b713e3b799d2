"""The variational autoencoder of Huang and Zhang (2022)."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from traitlab.core.devices import load_keras
from traitlab.core.errors import InputError
from traitlab.data.answers import check_answers
from traitlab.factors.held_out import (
    USED_VARIANCE,
    Agreement,
    Splits,
    judge,
    moments,
    split_people,
    z_scores,
    zero_filled,
)
from traitlab.factors.vae.stacked_runs import Arrays, Schedule, Tensors, dense, dense_weights, train
from traitlab.psychometrics.printing import headed

MIN_PEOPLE = 50
NO_LATENT = (
    "The VAE uses none of its latents, so it has found no factor. The items share too little "
    "variance to pay for one: check that they are the right columns, or lower kl_weight."
)
_MAX_WEIGHTS = 200_000_000  # over all runs; training holds about six copies of them
_BATCH_SIZE, _LATENT_BLOCK = 128, 8


@dataclass(frozen=True)
class VaeFit:
    """Several runs of one VAE, each judged on its own test part.

    Attributes
    ----------
    loss : Series by run
        Half the summed squared error plus the weighted KL divergence, per person.
    latent_variance : DataFrame of shape (runs, n_latent)
        The variance of each latent's mean over people.
    agreement : Agreement
        Correlations by item and by person, and R².
    history : DataFrame of shape (epochs, runs)
        The validation loss, indexed by the number of training steps.
    """

    loss: pd.Series
    latent_variance: pd.DataFrame
    agreement: Agreement
    history: pd.DataFrame
    kl_weight: float
    splits: Splits
    weights: Arrays

    @property
    def reconstruction(self) -> pd.Series:
        """Each run's mean correlation between an item and its reconstruction."""
        return self.agreement.runs["item_r"].rename("reconstruction")

    @property
    def n_used(self) -> pd.Series:
        """Each run's number of latents whose mean has a variance above 0.1."""
        return (self.latent_variance > USED_VARIANCE).sum(axis=1).rename("n_used")

    @property
    def problems(self) -> tuple[str, ...]:
        """Reasons to distrust the figures. An unused latent's wobble can still reconstruct well."""
        n_idle, runs = int((self.n_used == 0).sum()), len(self.loss)
        if n_idle == runs:
            return (f"{NO_LATENT} Its reconstruction rests on latents that hardly vary.",)
        idle = f"The VAE uses none of its latents in {n_idle} of {runs} runs, which find no factor."
        return (idle,) if n_idle else ()

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each run."""
        others = self.agreement.runs[["person_r", "r2"]]
        return pd.concat([self.reconstruction, others, self.loss, self.n_used], axis=1)

    def encode(self, z: np.ndarray, run: int) -> np.ndarray:
        """Turn z-scores (n_people, n_items) into the latents' means (n_people, n_latent)."""
        return _encode(_one_run(self.weights, run), zero_filled(z), _relu)[0]

    def decode(self, latents: np.ndarray, run: int) -> np.ndarray:
        """Turn latents (n_people, n_latent) into reconstructed z-scores (n_people, n_items)."""
        return _decode(_one_run(self.weights, run), latents.astype("float32"), _relu)

    def __repr__(self) -> str:
        runs, n_items, n_middle = self.weights["encoder_kernel"].shape
        return headed(
            self.problems,
            f"VAE for {n_items} items: {n_middle} middle units, {self.latent_variance.shape[1]} "
            f"latents, KL weight {self.kl_weight:g}, {runs} runs. On each run's test part:\n"
            f"{self.summary.round(3).to_string()}",
        )


def fit_vae(
    answers: pd.DataFrame,
    n_latent: int,
    runs: int = 10,
    *,
    n_middle: int | None = None,
    kl_weight: float = 1.0,
    thorough: bool = False,
    effort: float = 1.0,
    seed: int = 0,
) -> VaeFit:
    """Train Huang and Zhang's VAE on `runs` random splits of the people, all at once.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Ordered codes, with NaN for no answer. Missing answers are left out of the loss.
    n_latent : int
        The size of the bottleneck.
    n_middle : int, optional
        The size of the ReLU layer on either side of it; by default twice the number of items.
    kl_weight : float
        The weight of the KL divergence beside half the summed squared error.
    thorough : bool
        Allow three times the steps, after which the runs agree better on their weakest latents.
        A bottleneck wider than a sixth of the items always gets them, since spare latents are
        slow to shut down.
    effort : float
        Multiplies the number of training steps, which is otherwise set by the size of the data.
    """
    answers = check_answers(answers, min_rows=MIN_PEOPLE)
    values = np.ascontiguousarray(answers.to_numpy("float32"))
    n_items = answers.shape[1]
    n_middle = 2 * n_items if n_middle is None else n_middle
    _check_settings(n_items, n_latent, n_middle, runs, kl_weight, effort)

    splits = split_people(len(values), runs, seed)
    mean, spread = np.stack([moments(values[splits.seen(run)]) for run in range(runs)], axis=1)
    schedule = plan(splits.training.shape[1], n_items, thorough or n_latent > n_items / 6, effort)
    # Neighbouring bottlenecks share one compiled model. A spare latent has no weights and gets
    # no noise, so it has no gradient either and stays at zero.
    width = _LATENT_BLOCK * -(-n_latent // _LATENT_BLOCK)
    trained = train(
        person_loss,
        _with_latents(initial_weights(n_items, n_middle, n_latent, runs, seed), width),
        values,
        splits.training,
        splits.validation,
        schedule,
        noise_shape=(width,),
        settings={
            "mean": mean[:, None],
            "precision": 1 / spread[:, None],
            "kl_weight": np.array(kl_weight, "float32"),
            "present": (np.arange(width) < n_latent).astype("float32"),
        },
        seed=seed,
    )
    best = _with_latents(trained.weights, n_latent)

    losses, variances = [], []

    def test(run: int) -> tuple[np.ndarray, np.ndarray]:
        weights, z = _one_run(best, run), z_scores(values[splits.test[run]])
        means, log_variances = _encode(weights, zero_filled(z), _relu)
        noise = np.random.default_rng([seed, run, 5]).standard_normal(means.shape, dtype="float32")
        drawn = means + np.exp(log_variances / 2) * noise
        error = np.square(zero_filled(z - _decode(weights, drawn, _relu))).sum(axis=1)
        divergence = _divergence(means, log_variances, np.exp(log_variances)).sum(axis=1)
        losses.append(float(np.mean(error / 2 + kl_weight * divergence)))
        variances.append(means.var(axis=0, dtype=float))
        return z, _decode(weights, means, _relu)

    agreement = judge(map(test, range(runs)), answers.columns)
    steps = pd.Index(schedule.steps * np.arange(1, schedule.epochs + 1), name="step")
    return VaeFit(
        loss=pd.Series(losses, name="loss").rename_axis("run"),
        latent_variance=pd.DataFrame(variances).rename_axis(index="run", columns="latent"),
        agreement=agreement,
        history=pd.DataFrame(trained.history.T, index=steps).rename_axis(columns="run"),
        kl_weight=float(kl_weight),
        splits=splits,
        weights=best,
    )


def person_loss(weights: Tensors, batch: Any, noise: Any, settings: Tensors) -> Any:
    """Give half the squared error plus the weighted KL divergence, with shape (runs, people)."""
    ops = load_keras().ops
    missing = ops.isnan(batch)
    z = ops.where(missing, 0.0, (batch - settings["mean"]) * settings["precision"])
    means, log_variances = _encode(weights, z, ops.relu)
    spread = ops.exp(log_variances / 2)
    drawn = means + spread * noise * settings["present"]
    error = ops.where(missing, 0.0, _decode(weights, drawn, ops.relu) - z)
    divergence = _divergence(means, log_variances, spread * spread)
    # At its full weight from the start, the divergence shuts weak latents before they have learnt.
    eased = ops.minimum(0.25 + 2.5 * settings["progress"], 1.0) * settings["kl_weight"]
    return ops.sum(error * error, axis=-1) / 2 + eased * ops.sum(divergence, axis=-1)


def initial_weights(n_items: int, n_middle: int, n_latent: int, runs: int, seed: int) -> Arrays:
    """Draw random networks that start out linear and small, so there is little to unlearn."""
    rngs = [np.random.default_rng([seed, run, 6]) for run in range(runs)]
    weights = {
        **dense_weights("encoder", n_items, n_middle, rngs),
        **dense_weights("latent", n_middle, 2 * n_latent, rngs),
        **dense_weights("decoder", n_latent, n_middle, rngs),
        **dense_weights("output", n_middle, n_items, rngs),
    }
    weights["encoder_kernel"] *= 0.1
    weights["output_kernel"] *= 0.2
    half = n_middle // 2  # relu(x) - relu(-x) = x
    for into, out_of in [("encoder_kernel", "latent_kernel"), ("decoder_kernel", "output_kernel")]:
        weights[into][:, :, half : 2 * half] = -weights[into][:, :, :half]
        weights[out_of][:, half : 2 * half] = -weights[out_of][:, :half]
    return weights


def _with_latents(weights: Arrays, n_latent: int) -> Arrays:
    """Cut the bottleneck to `n_latent`, or fill it up with zeros."""

    def resized(array: np.ndarray) -> np.ndarray:
        spare = np.zeros((*array.shape[:-1], n_latent), "float32")
        return np.concatenate([array, spare], axis=-1)[..., :n_latent]

    changed = {"decoder_kernel": resized(weights["decoder_kernel"].mT).mT}
    for name in ("latent_kernel", "latent_bias"):  # the means, then the log variances
        changed[name] = np.concatenate([*map(resized, np.split(weights[name], 2, -1))], axis=-1)
    return {name: np.ascontiguousarray(array) for name, array in (weights | changed).items()}


def plan(n_training: int, n_items: int, thorough: bool = False, effort: float = 1.0) -> Schedule:
    """Choose the training schedule; few people get few steps, since a network soon learns them."""
    enough = max(1800 if thorough else 600, 2 * n_training / _BATCH_SIZE)
    steps = effort * min(40 + 2 * n_training / n_items**0.5, enough)
    epochs = int(np.clip(steps // 150, 6, 20))
    return Schedule(
        epochs=epochs,
        steps=max(round(steps / epochs), 8),
        batch_size=_BATCH_SIZE,
        learning_rate=min(0.09, 0.55 / n_items**0.5),
        patience=epochs // 2,
        hold=0.3,
        decays=(0.75, 0.95),
        by_fan_in=True,
    )


def _encode(weights: Tensors, z: Any, relu: Any) -> tuple[Any, Any]:
    both = dense(weights, "latent", relu(dense(weights, "encoder", z)))
    n_latent = weights["decoder_kernel"].shape[-2]
    return both[..., :n_latent], both[..., n_latent:]


def _decode(weights: Tensors, latents: Any, relu: Any) -> Any:
    return dense(weights, "output", relu(dense(weights, "decoder", latents)))


def _divergence(means: Any, log_variances: Any, variances: Any) -> Any:
    """Give each latent's KL divergence from the standard normal prior."""
    return (means * means + variances - 1 - log_variances) / 2


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0, out=x)


def _one_run(weights: Arrays, run: int) -> Arrays:
    return {name: array[run] for name, array in weights.items()}


def _check_settings(
    n_items: int, n_latent: int, n_middle: int, runs: int, kl_weight: float, effort: float
) -> None:
    for name, count in [("n_latent", n_latent), ("n_middle", n_middle), ("runs", runs)]:
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"{name} is {count!r}. Give a whole number of 1 or more.")
    for name, number in [("kl_weight", kl_weight), ("effort", effort)]:
        if not isinstance(number, Real) or not 0 < number < np.inf:
            raise InputError(f"{name} is {number!r}. Give a number above 0.")
    n_weights = runs * n_middle * (2 * n_items + 3 * n_latent)
    if n_weights > _MAX_WEIGHTS:
        raise InputError(
            f"{runs} runs with {n_middle} middle units have {n_weights:,} weights, and the limit "
            f"is {_MAX_WEIGHTS:,}. Ask for fewer runs or a smaller n_middle."
        )
