"""Verdicts on the claims and figures of Huang and Zhang (2022), each by a fixed rule."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors import trials
from traitlab.factors.generalisation import groups
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.muting import Muting
from traitlab.factors.naming import closest_scales
from traitlab.factors.trials import EVERY_LATENT, LINEAR, VAE, Sweep, Trial

NOT_TESTED = "not tested because the run used other data"
ALPHA_MARGIN = 0.01
CORRELATION_MARGIN = 0.02
SCORE_MARGIN = 0.01
KEPT = 0.95  # Tucker congruence from which a factor has stayed as it was
SIMILAR = 0.90

Claim = dict[str, str]
Held = Mapping[str, Mapping[Any, bool]]  # whether a claim held, by setting and by its value


def verdict(held: bool | Held) -> str:
    """Turn the outcome of a rule, alone or under several settings, into a verdict."""
    if not isinstance(held, Mapping):
        return "replicated" if held else "not replicated"
    outcomes = {bool(outcome) for by_value in held.values() for outcome in by_value.values()}
    if len(outcomes) == 1:
        return verdict(outcomes.pop())
    varying = [name for name, by_value in held.items() if len(set(by_value.values())) > 1]
    holds = {
        name: [str(value) for value, ok in held[name].items() if ok] for name in varying or held
    }
    named = [f"the {name} (holds at {', '.join(at)})" for name, at in holds.items() if at]
    return f"depends on {' and '.join(named)}"


def table(survey: Survey, *claims: Claim) -> pd.DataFrame:
    """Gather claims. Only the paper's own data can give a verdict on the paper."""
    rows = pd.DataFrame(claims).set_index("claim")
    return rows if survey.source == "paper" else rows.assign(verdict=NOT_TESTED)


def sample_size(published: int, by_filter: Mapping[str, Survey]) -> Claim:
    """Hold if the number of people kept is the published one."""
    sizes = {name: len(survey.answers) for name, survey in by_filter.items()}
    found = "; ".join(f"{name}: {n:,}" for name, n in sizes.items())
    held = {"filter": {name: n == published for name, n in sizes.items()}}
    return _claim("Sample size", f"{published:,}", found, "", held)


def alphas(scales: pd.DataFrame) -> Claim:
    """Hold if the lowest and the highest alpha are each within .01 of the published ones."""
    ranked = scales.rename(columns={"alpha": "estimate"}).sort_values("estimate")
    ranked = ranked.dropna(subset="estimate") if ranked["estimate"].count() else ranked
    lowest, highest = ranked.iloc[0], ranked.iloc[-1]
    held = max(abs(lowest["estimate"] - 0.80), abs(highest["estimate"] - 0.89)) <= ALPHA_MARGIN
    found = f"{in_words(lowest)} to {in_words(highest)}"
    return _claim("Range of alphas", ".80 to .89", found, "", held)


def score_methods(by_size: Sweep) -> Claim:
    """Hold if the two reconstructions differ by less than .01 at every size."""
    gaps = {
        size: over_runs((t.linear.agreement.runs - t.linear.bartlett.runs)["item_r"])
        for size, t in by_size.items()
    }
    held = {size: abs(gap["estimate"]) < SCORE_MARGIN for size, gap in gaps.items()}
    largest = max(gaps.values(), key=lambda gap: abs(gap["estimate"]))
    name, found = "Thurstone and Bartlett scores reconstruct alike", in_words(largest, "+")
    return _claim(name, "no difference", "", f"at most {found}", {"number of factors": held})


def linear_splitting(by_size: Sweep) -> Claim:
    """Hold if, at the last widening, some linear factor's congruence falls below .95."""
    match = over_runs(trials.weakest_match(*_widest_two(by_size), LINEAR)).clip(0, 1)
    found = f"worst-kept factor {in_words(match)}"
    return _claim("Linear factors keep splitting", "yes", "", found, match["estimate"] < KEPT)


def staying_put(by_weight_and_size: Mapping[float, Sweep]) -> Claim:
    """Hold if, at the last widening, every factor in use keeps a congruence of .95 or more."""
    pairs = {weight: _widest_two(by_size) for weight, by_size in by_weight_and_size.items()}
    match = {w: over_runs(trials.weakest_match(*pair, VAE)).clip(0, 1) for w, pair in pairs.items()}
    linear = over_runs(trials.weakest_match(*next(iter(pairs.values())), LINEAR)).clip(0, 1)
    held = {"KL weight": {weight: m["estimate"] >= KEPT for weight, m in match.items()}}
    found = _by("KL weight", {weight: in_words(m) for weight, m in match.items()})
    return _claim("The VAE's factors stay put", "yes", found, in_words(linear), held)


def extra_latents(by_weight_and_size: Mapping[float, Sweep]) -> Claim:
    """Hold if the last widening adds no stable factor among the latents in use."""
    pairs = {weight: _widest_two(by_size) for weight, by_size in by_weight_and_size.items()}
    counts = {w: [t.stability[VAE].n_stable for t in pair] for w, pair in pairs.items()}
    linear = [t.stability[LINEAR].n_stable for t in next(iter(pairs.values()))]
    held = {"KL weight": {weight: wide <= narrow for weight, (narrow, wide) in counts.items()}}
    found = _by("KL weight", {weight: "{} then {}".format(*n) for weight, n in counts.items()})
    return _claim("Extra latents are noise", "yes", found, "{} then {}".format(*linear), held)


def muting_like_loadings(by_size: Mapping[int, Muting]) -> Claim:
    """Hold if every factor's drops have a congruence of .90 with its squared linear loadings."""
    likeness = {size: muting.factors["with_loadings"] for size, muting in by_size.items()}
    found = _by("bottleneck", {n: f"{x.min():.3f} to {x.max():.3f}" for n, x in likeness.items()})
    held = {"bottleneck": {size: x.min() >= SIMILAR for size, x in likeness.items()}}
    return _claim("Muting marks the items that loadings do", "yes", found, "", held)


def nine_factors(by_size: Sweep, by_weight: Sweep) -> Claim:
    """Hold if the paper's rule counts 9, at every bottleneck wider than 9 and every KL weight."""
    wide = {size: t for size, t in by_size.items() if size > 9} or by_size
    counts = {
        name: {value: t.stability[EVERY_LATENT].n_stable for value, t in sweep.items()}
        for name, sweep in [("bottleneck", wide), ("KL weight", by_weight)]
    }
    held = {name: {value: n == 9 for value, n in by.items()} for name, by in counts.items()}
    found = " ".join(_by(name, by_value) for name, by_value in counts.items())
    linear = _by("bottleneck", {size: t.stability[LINEAR].n_stable for size, t in wide.items()})
    return _claim("Stable factors", "9", found, linear, held)


def lifted_facets(by_size: Sweep, survey: Survey) -> Claim:
    """Hold if a stable factor in use is closer to a facet than to any domain, beyond 6 latents."""
    wide = {size: t for size, t in by_size.items() if size > 6} or by_size
    lifted = {
        model: {
            size: int(
                closest_scales(t.stability[model].loadings, survey.items).level.eq("facet").sum()
            )
            for size, t in wide.items()
        }
        for model in (VAE, LINEAR)
    }
    held = {"bottleneck": {size: n > 0 for size, n in lifted[VAE].items()}}
    found = [_by("bottleneck", by_model) for by_model in lifted.values()]
    return _claim("Some facets become factors", "yes", found[0], found[1], held)


def reconstruction(name: str, published: float, sweep: Sweep, setting: str) -> Claim:
    """Hold if the mean and the SD over items are each within .02 of `published` and of .08.

    If no setting comes that close but some lie on either side, the figure depends on the setting.
    """
    texts: dict[str, dict[Any, str]] = {VAE: {}, LINEAR: {}}
    held = {}
    for value, trial in sweep.items():
        for model, fit in trial.fits.items():
            mean, spread = (
                over_runs(fit.agreement.runs["item_r"]),
                fit.agreement.runs["item_sd"].mean(),
            )
            texts[model][value] = f"{in_words(mean)}, SD {spread:.3f}"
            if model == VAE:
                gap = max(abs(mean["estimate"] - published), abs(spread - 0.08))
                held[value] = gap <= CORRELATION_MARGIN
    found = [_by(setting, by_value) for by_value in texts.values()]
    claim = _claim(name, f"{published:.2f}, SD 0.08", found[0], found[1], {setting: held})
    sides = {trial.vae.reconstruction.mean() > published for trial in sweep.values()}
    if len(sides) == 2 and not any(held.values()):
        claim["verdict"] = f"depends on the {setting} (the published figure lies between ours)"
    return claim


def full_reconstruction(by_size: Sweep) -> Claim:
    """Judge the published .65 at each bottleneck that has room for the paper's 9 factors."""
    wide = {size: t for size, t in by_size.items() if size >= 9} or by_size
    return reconstruction("Reconstruction", 0.65, wide, "bottleneck")


def with_fewer_people(by_people: Sweep) -> Claim:
    """Judge the published .61, if the sweep has the paper's 2,099 people."""
    sample = {n: trial for n, trial in by_people.items() if n == 2099}
    return reconstruction("Reconstruction with 2,099 people", 0.61, sample, "sample size")


def with_fewer_items(by_items: Sweep) -> Claim:
    """Judge the published .72 for each choice of 79 items in the sweep."""
    short = {name: t for name, t in by_items.items() if len(t.vae.agreement.items) == 79}
    return reconstruction("Reconstruction with 79 items", 0.72, short, "choice of items")


def needs_more_people(by_people: Sweep) -> Claim:
    """Hold if, in a smaller sample, the VAE's gain lies wholly below its gain with everyone."""
    gains = {n: over_runs(trial.gain) for n, trial in by_people.items()}
    whole = gains[max(gains)]
    held = {n: gain["high"] < whole["low"] for n, gain in gains.items() if n < max(gains)}
    found = _by("sample size", {n: in_words(gain, "+") for n, gain in gains.items()})
    name = "The VAE needs more people than linear factors"
    return _claim(name, "yes", f"Gain over linear. {found}", "", {"sample size": held})


def regions(differences: pd.DataFrame) -> list[Claim]:
    """Hold, for each statistic, if no region's whole interval is more than 0.2 from home."""
    if differences.empty:
        return []
    gaps = groups.largest_gaps(differences)
    texts = {
        place: f"{row['notable']} of {row['of']} differ; clearest {in_words(row, '+')}"
        for place, row in gaps.iterrows()
    }
    return [
        _claim(
            f"Factor {kind}s hold across regions",
            "yes",
            texts[VAE, kind],
            texts[LINEAR, kind],
            n == 0,
        )
        for kind, n in gaps.loc[VAE, "notable"].items()
        if (LINEAR, kind) in texts
    ]


def _claim(name: str, published: str, found: str, linear: str, held: bool | Held) -> Claim:
    tested = not isinstance(held, Mapping) or any(held.values())
    outcome = verdict(held) if tested else NOT_TESTED
    return {
        "claim": name,
        "published": published,
        "this run": found,
        "linear model": linear,
        "verdict": outcome,
    }


def _by(setting: str, found: Mapping[Any, object]) -> str:
    listed = "; ".join(f"{value}: {text}" for value, text in found.items())
    return listed and f"By {setting}, {listed}."


def _widest_two(by_size: Sweep) -> tuple[Trial, Trial]:
    narrow, wide = sorted(by_size)[-2:]
    return by_size[narrow], by_size[wide]
