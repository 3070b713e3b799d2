"""Trials put into sentences, for the notebooks and the report."""

from typing import TYPE_CHECKING

from traitlab.data.survey import Survey
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.stability import Stability
from traitlab.factors.trials import EVERY_LATENT, VAE, Sweep, Trial, settled, settled_size

if TYPE_CHECKING:
    from traitlab.factors.discovery.discover import Discovery


def describe_count(by_size: Sweep) -> str:
    """Say how many stable factors widening finds, and whether the count had stopped rising."""
    sentences = []
    for model, name in [(EVERY_LATENT, "By the paper's rule"), (VAE, "Among the latents in use")]:
        size, n_stable = settled_size(by_size, model), settled(by_size, model).n_stable
        end = (
            "the widest tried, so there may be more"
            if size == max(by_size)
            else "and no more beyond"
        )
        sentences.append(
            f"{name}, stable factors number {n_stable} at a bottleneck of {size}, {end}."
        )
    return " ".join(sentences)


def describe_gain(trial: Trial) -> str:
    """Say which model reconstructs better, and by how much."""
    gain, n_latent = over_runs(trial.gain), trial.vae.latent_variance.shape[1]
    outcome = "neither is clearly better"
    if gain["low"] > 0 or gain["high"] < 0:
        outcome = f"the {'VAE' if gain['low'] > 0 else 'linear model'} is better"
    return (
        f"With {n_latent} latents ({trial.vae.n_used.mean():.1f} in use), the VAE's reconstruction "
        f"correlates {trial.vae.reconstruction.mean():.3f} with held-out answers. That is "
        f"{in_words(gain, '+')} against {n_latent} linear factors, so {outcome}."
    )


def describe_discovery(found: Discovery, paper: Stability) -> str:
    """Set the count of `discover` beside that of the paper's rule."""
    return (
        f"tl.discover's number of factors is {found.n_factors} (certainty {found.certainty:.0%}, "
        f"by {found.method}); the paper's rule gives {paper.n_stable}."
    )


def describe_method(trial: Trial, survey: Survey) -> str:
    """Say how a trial was run, for a methods section."""
    vae, (n_people, n_items) = trial.vae, survey.answers.shape
    runs, n_latent, n_middle = vae.weights["decoder_kernel"].shape
    return (
        f"The answers of {n_people:,} people to {n_items} items ({survey.name}) were standardised "
        f"and split {runs} times into training, validation and test parts (64, 16 and 20%). On "
        f"each split a variational autoencoder (Huang and Zhang, 2022; {n_middle} ReLU middle "
        f"units, {n_latent} latents, KL weight {vae.kl_weight:g}) was trained with Adam for up to "
        f"{vae.history.index[-1]:,} steps and compared with as many principal components. "
        "Intervals over splits are corrected for their overlap (Nadeau and Bengio, 2003)."
    )
