"""The figures and claims of Huang and Zhang (2022), and the fixed rule by which each is judged."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors.generalisation.groups import NOTABLE, clearance
from traitlab.factors.generalisation.invariance import ScaleInvariance
from traitlab.factors.held_out import in_words, over_runs
from traitlab.factors.loadings import LINEAR, VAE
from traitlab.factors.muting import Muting
from traitlab.factors.naming import closest_scales
from traitlab.factors.trials import EVERY_LATENT, Trial
from traitlab.papers import verdicts
from traitlab.papers.huang_zhang.sweeps import Sweep, weakest_match
from traitlab.papers.verdicts import BySetting, Claim

BIG5_PEOPLE, BIG5_ALPHAS, BIG5_DOMAINS = 19_719, (0.80, 0.89), 5
HEXACO_PEOPLE, HEXACO_DOMAINS, HEXACO_FACTORS, HEXACO_RECONSTRUCTION = 18_779, 6, 9, 0.65
FEWER_PEOPLE, FEWER_ITEMS = (2099, 0.61), (79, 0.72)  # how many, and the reconstruction
SD_OVER_ITEMS = 0.08

ALPHA_MARGIN, CORRELATION_MARGIN, SCORE_MARGIN = 0.01, 0.02, 0.01
KEPT = 0.95  # Tucker congruence from which a factor has stayed as it was
SIMILAR = 0.90


def on_reconstruction(survey: Survey, alphas: pd.DataFrame, by_size: Sweep) -> pd.DataFrame:
    """Judge the BIG5 sample, its alphas and the two kinds of linear score."""
    return _table(
        survey,
        _sample_size(BIG5_PEOPLE, {"everyone": survey}),
        _alphas(alphas),
        _score_methods(by_size),
    )


def on_stability(survey: Survey, by_size: Sweep, grid: Mapping[float, Sweep]) -> pd.DataFrame:
    """Judge the last widening of the bottleneck; `grid` repeats it at each KL weight."""
    pairs = {weight: _widest_two(sweep) for weight, sweep in grid.items()}
    linear = over_runs(weakest_match(*_widest_two(by_size), LINEAR)).clip(0, 1)
    match = {w: over_runs(weakest_match(*pair, VAE)).clip(0, 1) for w, pair in pairs.items()}
    counts = {w: [trial.stability[VAE].n_stable for trial in pair] for w, pair in pairs.items()}
    linear_counts = [trial.stability[LINEAR].n_stable for trial in _widest_two(by_size)]
    return _table(
        survey,
        _claim(
            "Linear factors keep splitting",
            "yes",
            ("", f"worst-kept factor {in_words(linear)}"),
            f"asking for more factors changes one of them (a congruence below {KEPT})",
            linear["estimate"] < KEPT,
        ),
        _claim(
            "The VAE's factors stay put",
            "yes",
            (_by("KL weight", {w: in_words(m) for w, m in match.items()}), in_words(linear)),
            f"every factor in use survives a wider bottleneck (a congruence of {KEPT} or more)",
            {"KL weight": {weight: m["estimate"] >= KEPT for weight, m in match.items()}},
        ),
        _claim(
            "Extra latents are noise",
            "yes",
            (
                _by("KL weight", {w: "{} then {}".format(*n) for w, n in counts.items()}),
                "{} then {}".format(*linear_counts),
            ),
            "the number of stable factors in use has stopped rising with the bottleneck",
            {"KL weight": {weight: wide <= narrow for weight, (narrow, wide) in counts.items()}},
        ),
    )


def on_muting(survey: Survey, by_size: Mapping[int, Muting]) -> pd.DataFrame:
    """Judge whether each factor's drops resemble its squared linear loadings."""
    likeness = {size: muting.factors["with_loadings"] for size, muting in by_size.items()}
    found = _by("bottleneck", {n: f"at least {x.min():.3f}" for n, x in likeness.items()})
    rule = f"muting each factor harms the items that load on it (a congruence of {SIMILAR:.2f})"
    held = {"bottleneck": {size: x.min() >= SIMILAR for size, x in likeness.items()}}
    name = "Muting marks the items that loadings do"
    return _table(survey, _claim(name, "yes", (found, ""), rule, held))


def on_hexaco(
    survey: Survey, by_filter: Mapping[str, Survey], by_size: Sweep, by_weight: Sweep
) -> pd.DataFrame:
    """Judge the HEXACO sample, its count of factors, its reconstruction and its facets."""
    roomy = _wider_than(HEXACO_FACTORS - 1, by_size)
    return _table(
        survey,
        _sample_size(HEXACO_PEOPLE, by_filter),
        _count(_wider_than(HEXACO_FACTORS, by_size), by_weight),
        _reconstruction("Reconstruction", HEXACO_RECONSTRUCTION, roomy, "bottleneck"),
        _lifted_facets(_wider_than(HEXACO_DOMAINS, by_size), survey),
    )


def on_generalisation(
    survey: Survey,
    tested: ScaleInvariance,
    differences: pd.DataFrame,
    by_people: Sweep,
    by_items: Sweep,
) -> pd.DataFrame:
    """Judge the paper's three checks: other regions, fewer people and fewer items."""
    (n_people, with_people), (n_items, with_items) = FEWER_PEOPLE, FEWER_ITEMS
    sample = {n: trial for n, trial in by_people.items() if n == n_people}
    short = {name: t for name, t in by_items.items() if len(t.vae.agreement.items) == n_items}
    return _table(
        survey,
        *_regions(tested, differences),
        _reconstruction(
            f"Reconstruction with {n_people:,} people", with_people, sample, "sample size"
        ),
        _reconstruction(
            f"Reconstruction with {n_items} items", with_items, short, "choice of items"
        ),
        _needs_more_people(by_people),
    )


def _sample_size(published: int, by_filter: Mapping[str, Survey]) -> Claim:
    sizes = {name: len(survey.answers) for name, survey in by_filter.items()}
    found = "; ".join(f"{name}: {n:,}" for name, n in sizes.items())
    held = {"filter": {name: n == published for name, n in sizes.items()}}
    return _claim("Sample size", f"{published:,}", (found, ""), "we keep as many people", held)


def _alphas(scales: pd.DataFrame) -> Claim:
    ranked = scales.rename(columns={"alpha": "estimate"}).sort_values("estimate")
    ranked = ranked.dropna(subset="estimate") if ranked["estimate"].count() else ranked
    ends = ranked.iloc[[0, -1]]
    return _claim(
        "Range of alphas",
        "{:.2f} to {:.2f}".format(*BIG5_ALPHAS),
        (" to ".join(dict.fromkeys(in_words(end) for _, end in ends.iterrows())), ""),
        f"the lowest and the highest alpha are each within {ALPHA_MARGIN} of the paper's",
        ((ends["estimate"] - BIG5_ALPHAS).abs() <= ALPHA_MARGIN).all(),
    )


def _score_methods(by_size: Sweep) -> Claim:
    gaps = {
        size: over_runs((t.linear.agreement.runs - t.linear.bartlett.runs)["item_r"])
        for size, t in by_size.items()
    }
    largest = max(gaps.values(), key=lambda gap: abs(gap["estimate"]))
    return _claim(
        "Thurstone and Bartlett scores reconstruct alike",
        "no difference",
        ("", f"at most {in_words(largest, '+')}"),
        f"their reconstructions differ by less than {SCORE_MARGIN}",
        {"number of factors": {n: abs(gap["estimate"]) < SCORE_MARGIN for n, gap in gaps.items()}},
    )


def _count(by_size: Sweep, by_weight: Sweep) -> Claim:
    counts = {
        name: {value: t.stability[EVERY_LATENT].n_stable for value, t in sweep.items()}
        for name, sweep in [("bottleneck", by_size), ("KL weight", by_weight)]
    }
    held = {name: {at: n == HEXACO_FACTORS for at, n in by.items()} for name, by in counts.items()}
    found = " ".join(_by(name, by_value) for name, by_value in counts.items())
    linear = _by("bottleneck", {size: t.stability[LINEAR].n_stable for size, t in by_size.items()})
    rule = f"the paper's own rule counts {HEXACO_FACTORS} factors"
    return _claim("Stable factors", str(HEXACO_FACTORS), (found, linear), rule, held)


def _lifted_facets(by_size: Sweep, survey: Survey) -> Claim:
    def lifted(model: str) -> dict[int, int]:
        near = {n: closest_scales(t.stability[model].loadings, survey) for n, t in by_size.items()}
        return {size: int(scales["level"].eq("facet").sum()) for size, scales in near.items()}

    by_vae = lifted(VAE)
    return _claim(
        "Some facets become factors",
        "yes",
        (_by("bottleneck", by_vae), _by("bottleneck", lifted(LINEAR))),
        "some stable factor in use is closer to a facet than to any domain",
        {"bottleneck": {size: n > 0 for size, n in by_vae.items()}},
    )


def _reconstruction(name: str, published: float, sweep: Sweep, setting: str) -> Claim:
    texts: dict[str, dict[Any, str]] = {VAE: {}, LINEAR: {}}
    held = {}
    for value, trial in sweep.items():
        for model, fit in trial.fits.items():
            runs = fit.agreement.runs
            mean, spread = over_runs(runs["item_r"]), runs["item_sd"].mean()
            texts[model][value] = f"{in_words(mean)}, SD {spread:.3f}"
            if model == VAE:
                gap = max(abs(mean["estimate"] - published), abs(spread - SD_OVER_ITEMS))
                held[value] = gap <= CORRELATION_MARGIN
    claim = _claim(
        name,
        f"{published:.2f}, SD {SD_OVER_ITEMS}",
        (_by(setting, texts[VAE]), _by(setting, texts[LINEAR])),
        f"our mean and our SD over items are each within {CORRELATION_MARGIN} of the paper's",
        {setting: held},
    )
    sides = {trial.vae.reconstruction.mean() > published for trial in sweep.values()}
    if len(sides) == 2 and not any(held.values()):
        reason = f"The paper does not give its {setting}, and its figure lies between two of ours."
        return replace(claim, verdict="depends on a setting", reason=reason)
    return claim


def _needs_more_people(by_people: Sweep) -> Claim:
    gains = {n: over_runs(trial.gain) for n, trial in by_people.items()}
    whole = gains[max(gains)]
    found = _by("sample size", {n: in_words(gain, "+") for n, gain in gains.items()})
    return _claim(
        "The VAE needs more people than linear factors",
        "yes",
        (f"Gain over linear. {found}", ""),
        "the VAE does clearly worse against linear factors in a smaller sample than in the whole",
        {"sample size": {n: g["high"] < whole["low"] for n, g in gains.items() if n < max(gains)}},
    )


def _regions(tested: ScaleInvariance, differences: pd.DataFrame) -> list[Claim]:
    """Test invariance first, and compare the regions only on the factors that pass."""
    if tested.scales.empty:
        return []
    judged = tested.scales[tested.scales["holds"] != ""]
    comparable = judged.index[judged["comparable"]]
    found = (
        f"{len(judged)} of {len(tested.scales)} could be tested; "
        f"{(judged['holds'] == 'intercepts').sum()} pass the usual cut-offs for fit; "
        f"{len(comparable)} have enough items that do not differ to compare means"
    )
    claims = [
        verdicts.judge(
            "The factors measure the same in every region",
            "yes, without a test",
            found,
            "enough of each factor's leading items are invariant for its means to be compared",
            len(comparable) == len(judged),
            not_tested="" if len(judged) else "no factor could be tested",
        )
    ]
    kept = differences[differences[["first", "second"]].isin(comparable.tolist()).all(axis=1)]
    model, statistic = map(kept.index.get_level_values, ["model", "statistic"])
    for kind in ("mean", "SD", "correlation"):
        scores, linear = (kept[(model == name) & (statistic == kind)] for name in (VAE, LINEAR))
        gaps = tested.means if kind == "mean" else scores
        claims.append(
            verdicts.judge(
                f"Factor {kind}s hold across regions",
                "yes",
                _notable(gaps),
                f"no region's {'latent mean' if kind == 'mean' else kind} is clearly more than "
                f"{NOTABLE} from North America's, on the factors that can be compared",
                not (clearance(gaps) > NOTABLE).any(),
                not_tested="" if len(gaps) else "too few factors measure the same in every region",
                beside={"linear model": "" if kind == "mean" else _notable(linear)},
            )
        )
    return claims


def _notable(gaps: pd.DataFrame) -> str:
    if gaps.empty:
        return ""
    clear = clearance(gaps)
    clearest = in_words(gaps.iloc[clear.argmax()], "+")
    return f"{(clear > NOTABLE).sum()} of {len(gaps)} differ; clearest {clearest}"


def _table(survey: Survey, *claims: Claim) -> pd.DataFrame:
    other_data = "" if survey.source == "paper" else "these are not the paper's data"
    return verdicts.table(*claims, not_tested=other_data)


def _claim(
    name: str, published: str, found: tuple[str, str], rule: str, held: bool | BySetting
) -> Claim:
    """`found` is the VAE's figure and the linear model's."""
    return verdicts.judge(name, published, found[0], rule, held, beside={"linear model": found[1]})


def _by(setting: str, found: Mapping[Any, object]) -> str:
    listed = "; ".join(f"{value}: {text}" for value, text in found.items())
    return listed and f"By {setting}, {listed}."


def _wider_than(size: int, by_size: Sweep) -> Sweep:
    return {n: trial for n, trial in by_size.items() if n > size} or by_size


def _widest_two(by_size: Sweep) -> tuple[Trial, Trial]:
    narrow, wide = sorted(by_size)[-2:]
    return by_size[narrow], by_size[wide]
