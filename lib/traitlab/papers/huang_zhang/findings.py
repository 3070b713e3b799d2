"""Results and methods put into sentences, for the notebooks and the report."""

import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors.discovery.result import Discovery
from traitlab.factors.generalisation.groups import NOTABLE, clearance
from traitlab.factors.generalisation.invariance import SMALLEST_GROUP, ScaleInvariance
from traitlab.factors.generalisation.scores import SUMS
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.loadings import LINEAR, VAE
from traitlab.factors.muting import Muting
from traitlab.factors.stability import Stability
from traitlab.factors.trials import EVERY_LATENT, Trial
from traitlab.papers.huang_zhang.sweeps import Sweep, recovery, settled, settled_size
from traitlab.psychometrics.printing import listed

STABILITY_METHOD = (
    "Each latent was correlated with the reconstructed items and these loadings were rotated by "
    "varimax. All runs' factors were clustered with Leiden on their absolute Pearson congruence, "
    "above a threshold raised from .50 until no cluster held two factors of one run; a cluster "
    "found in every run is a stable factor. A latent is in use if its mean has variance above 0.1."
)
MUTING_METHOD = (
    "Factors were interpreted by muting: each varimax-rotated factor was set to zero in turn, and "
    "each item's drop in correlation with its reconstruction was taken among held-out people and "
    "averaged over the runs that had the factor."
)
SCORES_METHOD = (
    "Reliability is the Spearman-Brown corrected correlation, among held-out people, of factor "
    "scores from two matched halves of the items. Where there were groups, each scale was tested "
    "for measurement invariance (Wu and Estabrook, 2016) before its latent means were compared, "
    "and all groups were also scored by a model trained on one of them. Outside criteria were "
    "predicted by linear regression, with scores and slopes fitted to 80% of the people and judged "
    "on the rest."
)
_MODELS = {VAE: "the VAE", LINEAR: "the linear model"}


def describe_method(trial: Trial, survey: Survey) -> str:
    """Say how a trial was run, for a methods section."""
    vae, (n_people, n_items) = trial.vae, survey.answers.shape
    runs, n_latent, n_middle = vae.weights["decoder_kernel"].shape
    return (
        f"The answers of {n_people:,} people to {n_items} items ({survey.name}) were standardised "
        f"and split {runs} times into training, validation and test parts (64, 16 and 20%). On "
        f"each split a variational autoencoder (Huang and Zhang, 2022; {n_middle} ReLU middle "
        f"units, {counted(n_latent, 'latent')}, KL weight {vae.kl_weight:g}) was trained with Adam "
        f"for up to {vae.history.index[-1]:,} steps and compared with as many principal "
        "components. Intervals over splits are corrected for their overlap (Nadeau and Bengio, "
        "2003)."
    )


def describe_gain(trial: Trial) -> str:
    """Say which model reconstructs better, by how much, and whether the contest was even."""
    gain, n_used = over_runs(trial.gain), round(trial.vae.n_used.mean(), 1)
    outcome = "neither is clearly better"
    if gain["low"] > 0 or gain["high"] < 0:
        outcome = f"{_MODELS[VAE if gain['low'] > 0 else LINEAR]} is better"
    if gain["high"] < 0 and n_used <= trial.n_latent - 0.5:
        outcome += ", though it has more factors at work"
    sentences = (
        f"With {counted(trial.n_latent, 'latent')} ({n_used:g} in use), the VAE's reconstruction "
        f"correlates {trial.vae.reconstruction.mean():.3f} with held-out answers. That is "
        f"{in_words(gain, '+')} against {counted(trial.n_latent, 'linear factor')}, so {outcome}."
    )
    return " ".join([*trial.vae.problems, sentences])


def describe_count(by_size: Sweep) -> str:
    """Say how many stable factors widening finds, and whether the count had stopped rising."""
    sentences = []
    for model, name in [(EVERY_LATENT, "The paper's rule"), (VAE, "Without unused latents, it")]:
        size, n_stable = settled_size(by_size, model), settled(by_size, model).n_stable
        found = f"{counted(n_stable, 'stable factor')} at a bottleneck of {size}"
        if not n_stable:
            found = "no stable factor at any bottleneck"
        elif size == max(by_size):
            found += ", the widest tried, so there may be more"
        else:
            found += ", and no more at a wider one"
        sentences.append(f"{name} finds {found}.")
    return " ".join(sentences)


def describe_discovery(found: Discovery, paper: Stability) -> str:
    """Set the count of `discover` beside that of the paper's rule."""
    return (
        f"tl.discover finds {counted(found.n_factors, 'trait')} (certainty {found.certainty:.0%}), "
        f"and the paper's rule {counted(paper.n_stable, 'stable factor')}."
    )


def describe_curves(found: Discovery) -> str:
    """Say whether `discover` needed more than linear factors."""
    if found.gain.isna().any():
        return "tl.discover saw no sign of curves or products of traits, and kept linear factors."
    return found.verdict


def describe_muting(muting: Muting, text: pd.Series, threshold: float) -> str:
    """Give each factor's number of marked items, and the item that it affects most."""
    parts = [
        f"{factor}: {counted(n, 'item')}, most of all “{text[drops.idxmax()]}”"
        if (n := (drops > threshold).sum())
        else f"{factor}: none"
        for factor, drops in muting.vae.items()
    ]
    return f"These drop by more than {threshold:g} when a factor is muted. {'; '.join(parts)}."


def describe_reliability(table: pd.DataFrame) -> str:
    """Give the median and the range of each model's reliabilities."""
    parts = [
        f"{values.median():.2f} for {_MODELS[str(model)]}"
        + (f" ({values.min():.2f} to {values.max():.2f})" if len(values) > 1 else "")
        for model, values in table["estimate"].groupby(level="model", sort=False)
    ]
    n_factors = len(table.loc[VAE])
    return (
        f"With {counted(n_factors, 'factor')} in each model, the {'median ' * (n_factors > 1)}"
        f"split-half reliability of the scores is {' and '.join(parts)}."
    )


def describe_groups(tested: ScaleInvariance) -> str:
    """Say which scales measure the same in every group, and where the groups differ on those."""
    scales, sizes = tested.scales, tested.sizes
    if scales.empty:
        return (
            f"Invariance was not tested: that takes two groups of {SMALLEST_GROUP} people, named "
            "by the parameter `group`."
        )
    passes, is_whole, ran = scales["comparable"], scales["differ"] == "", scales["holds"] != ""
    kinds = {
        "Invariant": passes & is_whole,
        "Invariant except for a few items": passes & ~is_whole,
        "Not invariant, so means should not be compared": ran & ~passes,
        "Could not be tested": ~ran,
    }
    sentences = [f"Measurement invariance was tested across {len(sizes)} groups."]
    sentences += [
        f"{kind}: {listed(scales.index[among], 10)}."
        for kind, among in kinds.items()
        if among.any()
    ]
    if len(means := tested.means):
        clear = clearance(means)
        scale, group = clear.idxmax()
        sentences.append(
            f"Latent means clearly more than {NOTABLE} SD from those of the group "
            f"“{sizes.index[0]}”: {(clear > NOTABLE).sum()} of {len(means)}. The clearest "
            f"difference is {in_words(means.iloc[clear.argmax()], '+')}, for the group “{group}” "
            f"on {scale}."
        )
    return " ".join(sentences)


def describe_people(by_people: Sweep) -> str:
    """Say from which sample size on each model finds the whole sample's factors again."""
    shares, sentences = recovery(by_people)["estimate"].unstack(), []
    whole = max(by_people)
    for model, name in _MODELS.items():
        n_stable = by_people[whole].stability[model].n_stable
        enough = (shares[model] >= 0.9)[::-1].cummin().drop(whole)
        which = "it" if n_stable == 1 else "them"
        outcome = f"No smaller sample that we tried finds {which} nine times in ten."
        if enough.any():
            outcome = (
                f"Samples of {enough.index[enough].min():,} or more find {which} nine times in ten."
            )
        sentences.append(
            f"With all {whole:,} people, {name} has {counted(n_stable, 'stable factor')}."
        )
        sentences += [outcome] if n_stable else []
    return " ".join(sentences)


def describe_prediction(r2: pd.DataFrame, survey: Survey) -> str:
    """Compare the VAE's mean R² over the criteria with that of the other scores, run by run."""
    if r2.empty:
        return f"Nothing was predicted: {survey.name} has no numeric age, gender or education."
    sentences = []
    for size, part in r2.groupby(level="scores"):
        by_run = part["r2"].groupby(level=["run", "model"]).mean().unstack()
        gaps = [
            f"{in_words(over_runs(by_run[VAE] - by_run[other]), '+')} against {counted(size, name)}"
            for other, name in [(LINEAR, "linear factor"), (SUMS, "sum score")]
            if other in by_run
        ]
        n_used = round(part["in_use"].xs(VAE, level="model").mean(), 1)
        sentences.append(
            f"With {counted(size, 'latent')} ({n_used:g} in use), the VAE's mean cross-validated "
            f"R² is {by_run[VAE].mean():.3f}. That is {' and '.join(gaps)}."
        )
    criteria = ", ".join(r2.index.unique("criterion"))
    return f"The outside criteria are: {criteria}. {' '.join(sentences)}"


def counted(n: int, noun: str) -> str:
    """Write "1 factor" or "2 factors"."""
    return f"{n:,} {noun}{'s' * int(n != 1)}"
