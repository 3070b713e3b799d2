"""How many traits are in the answers, and what are they?"""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, check_seed
from traitlab.core.progress import progress
from traitlab.data.answers import check_answers, pairwise_pearson
from traitlab.factors.discovery.artefacts import (
    Artefacts,
    factor_without,
    straight_liners,
    tabulate,
)
from traitlab.factors.discovery.categories import MISSING, Categories, find_categories
from traitlab.factors.discovery.counting import MARKERS, Ladder, climb, count_probabilities
from traitlab.factors.discovery.curves import Traits, find_curves, straight_traits
from traitlab.factors.discovery.evidence import Evidence, gather_evidence
from traitlab.factors.discovery.levels import PLAUSIBLE, find_levels
from traitlab.factors.discovery.model_choice import Fitted, fit_ordinal_efa, fit_ordinal_vae
from traitlab.factors.discovery.result import Discovery, load_discovery
from traitlab.factors.discovery.trait_model import (
    TraitModel,
    item_shapes,
    nonlinear_items,
    response_curves,
    rotated,
)
from traitlab.factors.held_out import correlation_drops
from traitlab.psychometrics.exploratory.adequacy import average_partials, kmo, sphericity
from traitlab.psychometrics.exploratory.congruence import match_factors
from traitlab.psychometrics.printing import listed

__all__ = ["Discovery", "discover", "load_discovery"]

MIN_PEOPLE, MIN_PEOPLE_FOR_VAE = 50, 500
MOST_PEOPLE = 20_000  # beyond this, more people only sharpen the correlations

_RECOUNTS = 4


def discover(
    answers: pd.DataFrame,
    n_factors: int | None = None,
    *,
    vae: bool | None = None,
    seed: int = 0,
    effort: float = 1.0,
) -> Discovery:
    """Count the traits in ordered answers, and fit a model that describes and scores them.

    Artefacts are taken out, a learned model weighs each number of linear factors, and factors
    that are only curves or products of others are set aside. docs/discover.md has the details.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Ordered codes, with NaN for no answer. Items may differ in their number of categories.
    n_factors : int, optional
        Fit this many factors, whatever the count.
    vae : bool, optional
        Whether to train the ordinal VAE. By default it is trained where the answers show curves.
    effort : float
        Multiplies the training steps, recounts and bootstraps. Lower it only for a trial.
    """
    _check_settings(seed, effort, vae)
    answers, people, notes = _choose_people(answers)
    _check_sizes(answers, n_factors, vae)
    rng = np.random.default_rng(seed)
    with progress(None, "Discovering traits", total=3) as bar:
        categories = find_categories(answers)
        ranks = categories.ranks(answers)
        evidence = gather_evidence(ranks, categories)
        ranks = ranks[rng.permutation(len(ranks))[:MOST_PEOPLE]]

        ladder = climb(evidence)
        chances = count_probabilities(ladder)
        counted, curved, is_bent = _count(evidence, ladder, chances, ranks, categories, rng)
        if curved:
            chances = _recount(ranks, categories, effort, rng)
        bar.update()

        chosen = counted if n_factors is None else int(n_factors)
        curved = curved if chosen == counted else None
        suspects = Artefacts(ladder.pairs, ladder.style)
        if curved or (ladder.is_mostly_pairs and chosen >= len(ladder.pairs)):
            suspects = Artefacts(ladder.pairs[:0], 0.0 if curved else ladder.style)
        linear, artefacts = factor_without(suspects, evidence, chosen)
        if chosen and (is_bent and len(ranks) >= MIN_PEOPLE_FOR_VAE if vae is None else vae):
            method, traits = "ordinal VAE", curved or straight_traits(linear)
            fixed = n_factors is not None or not curved
            fitted = fit_ordinal_vae(ranks, categories, traits, float(effort), seed, fixed)
        else:
            method = "ordinal EFA" if chosen else "none"
            fitted = fit_ordinal_efa(ranks, categories, linear, artefacts, float(effort), rng)
        bar.update()

        model, tables = _describe(fitted, ranks, answers.columns, seed)
        loadings, correlations = tables["loadings"], tables["factor_correlations"]
        found = Discovery(
            method=method,
            count_shares=chances,
            dimensions=_dimensions(evidence, ladder, loadings.shape[1], curved),
            candidates=fitted.candidates,
            gain=fitted.gain,
            notes=(),
            model=model,
            artefacts=tabulate(artefacts, evidence, loadings[[]] if curved else loadings, linear),
            **people,
            **tables | {"factor_correlations": correlations.mask(_apart(loadings, evidence))},
            **find_levels(ladder, chances, loadings, correlations, categories, bool(curved)),
            **_adequacy(answers),
        )
        bar.update()
    notes += _count_notes(found, counted, ladder, evidence, curved)
    return replace(found, notes=(*notes, *_fit_notes(found, is_bent)))


def _check_settings(seed: int, effort: float, vae: bool | None) -> None:
    check_seed(seed)
    if not isinstance(effort, Real) or not 0 < effort <= 100:
        raise InputError(f"effort is {effort!r}. Give a number above 0 and at most 100.")
    if vae not in (None, True, False):
        raise InputError(f"vae is {vae!r}. Give True or False, or leave it out.")


def _check_sizes(answers: pd.DataFrame, n_factors: int | None, vae: bool | None) -> None:
    (n_people, n_items), most = answers.shape, answers.shape[1] // 2
    if n_people <= n_items:
        raise InputError(
            f"Too few rows: {n_people} people for {n_items} items. Finding traits "
            "needs more people than items, so collect more answers or choose fewer items."
        )
    if n_factors is not None and not (isinstance(n_factors, Integral) and 1 <= n_factors <= most):
        raise InputError(
            f"n_factors is {n_factors!r}. For {n_items} items, give a whole number from 1 to "
            f"{most}, or leave it out to have the traits counted."
        )
    if vae and n_people < MIN_PEOPLE_FOR_VAE:
        raise InputError(
            f"A VAE needs {MIN_PEOPLE_FOR_VAE} people and there are {n_people}. Leave out `vae`."
        )


def _choose_people(answers: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any], list[str]]:
    """Leave out blank rows and suspect straight-liners; give the rest, the tallies and notes."""
    answers = check_answers(answers, min_rows=MIN_PEOPLE, min_items=MARKERS)
    blank = answers.isna().all(axis=1).to_numpy()
    straight, suspect = straight_liners(answers.to_numpy())
    n_out, n_kept = int((blank | suspect).sum()), int((straight & ~suspect).sum())
    reasons = {"answered none of the items": blank, "gave one answer throughout": suspect}
    why = " and ".join(f"{who.sum():,} {did}" for did, who in reasons.items() if who.any())
    notes = [f"{n_out:,} of {len(answers):,} people were left out" + (f": {why}." if why else ".")]
    if n_kept:
        notes.append(f"Straight-liners who were kept, as others answer much the same: {n_kept:,}.")
    answers = answers[~(blank | suspect)]
    if suspect.any():
        try:
            check_answers(answers, min_rows=MIN_PEOPLE)
        except InputError as error:
            raise InputError(f"{notes[0]} {error}") from error
    tallies = {"n_left_out": n_out, "n_straight_liners": int(straight.sum())}
    return answers, tallies | {"n_people": len(answers)}, notes


def _count(
    evidence: Evidence,
    ladder: Ladder,
    chances: pd.Series,
    ranks: np.ndarray,
    categories: Categories,
    rng: np.random.Generator,
) -> tuple[int, Traits | None, bool]:
    """Take the likeliest count that beats chance, less the factors that are curves of others."""
    possible = chances if ladder.is_mostly_pairs else chances.loc[: ladder.n_real]
    if not (n_linear := int(possible.idxmax())):
        return 0, None, False
    curved, is_bent = find_curves(evidence, ladder.solution, n_linear, ranks, categories, rng)
    return curved.n_traits if curved else n_linear, curved, is_bent


def _recount(
    ranks: np.ndarray, categories: Categories, effort: float, rng: np.random.Generator
) -> pd.Series:
    """Count again in random four fifths of the people: the learned model knows no curves."""
    counts = []
    for _ in range(max(round(_RECOUNTS * effort), 1)):
        theirs = rng.permutation(ranks)[: len(ranks) * 4 // 5]
        ladder = climb(evidence := gather_evidence(theirs, categories))
        chances = count_probabilities(ladder)
        counts.append(_count(evidence, ladder, chances, theirs, categories, rng)[0])
    shares = pd.Series(counts, name="n_factors").value_counts(normalize=True)
    return shares.sort_index().rename("probability")


def _describe(
    fitted: Fitted, ranks: np.ndarray, items: pd.Index, seed: int
) -> tuple[TraitModel, dict[str, pd.DataFrame]]:
    """Rotate the model, and label its tables under the names of `Discovery`'s fields."""
    model = fitted.models[0]
    factors = pd.Index([f"F{number + 1}" for number in range(model.turn.shape[1])])
    if factors.empty:
        by_item = dict.fromkeys(["loadings", "loading_spread", "muting"], pd.DataFrame(index=items))
        empty = dict.fromkeys(["factor_correlations", "nonlinear_items", "curves"], pd.DataFrame())
        return model, by_item | empty

    model = rotated(model, starts=10, seed=seed)
    shapes = item_shapes(model)
    loadings = pd.DataFrame(shapes.loadings, items, factors)
    reruns = []
    for run in fitted.models[1:]:
        theirs = pd.DataFrame(item_shapes(rotated(run, starts=2, seed=seed)).loadings, items)
        # A peak near the middle has no clear direction, so runs are matched by sizes alone.
        partner = match_factors(loadings.abs(), theirs.abs()).partner
        found = theirs[partner[factors]].to_numpy()
        found = found * np.sign((found * shapes.loadings).sum(axis=0))
        reruns.append(np.where(shapes.nonlinear[:, None], np.abs(found), found))

    held_out = ranks[fitted.held_out]
    codes = model.categories.codes[np.arange(len(items)), held_out]
    drops = correlation_drops(
        np.where(held_out == MISSING, np.nan, codes),
        model.scores(held_out),
        lambda traits: model.expected_answers(model.logits(traits)),
    )
    curves = response_curves(model, loadings)
    return model, {
        "loadings": loadings,
        "loading_spread": pd.DataFrame(np.std(reruns, axis=0, ddof=1), items, factors),
        "factor_correlations": pd.DataFrame(model.correlations, factors, factors),
        "muting": pd.DataFrame(drops, items, factors),
        "nonlinear_items": nonlinear_items(shapes, curves, items),
        "curves": curves,
    }


def _apart(loadings: pd.DataFrame, evidence: Evidence) -> np.ndarray:
    """Mark the pairs of factors whose items nobody answered together."""
    size = loadings.abs().to_numpy()
    own = size == size.max(axis=1, keepdims=True, initial=0)
    has_items = own.any(axis=0)
    apart = (own.T @ evidence.trust @ own == 0) & np.outer(has_items, has_items)
    return apart & ~np.eye(len(apart), dtype=bool)


def _adequacy(answers: pd.DataFrame) -> dict[str, Any]:
    """Give KMO, Bartlett's test and MAP, from Pearson correlations as other programs do."""
    matrix, n_both = pairwise_pearson(answers.to_numpy())
    figures = pd.Series(np.nan, ["kmo", "chisq", "df", "pvalue", "map"])
    by_item = pd.Series(np.nan, answers.columns, name="kmo")
    if np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix)[0] > 0:
        overall, by_item[:] = kmo(matrix)
        test = sphericity(matrix, n_both[np.triu_indices(len(matrix), 1)].mean())
        figures[:] = [overall, *test, average_partials(matrix, len(matrix) // 2).argmin()]
    return {"adequacy": figures, "item_kmo": by_item}


def _dimensions(
    evidence: Evidence, ladder: Ladder, n_factors: int, curved: Traits | None
) -> pd.DataFrame:
    numbers = pd.RangeIndex(1, ladder.n_real + 1, name="dimension")
    n_linear = n_factors + (curved.n_curved if curved else 0)
    role = np.select([numbers <= n_factors, numbers <= n_linear], ["trait", "curve"], "minor")
    shares = evidence.shares(ladder.solution)
    return pd.DataFrame({"variance": ladder.solution.sizes, "share": shares, "role": role}, numbers)


def _count_notes(
    found: Discovery, counted: int, ladder: Ladder, evidence: Evidence, curved: Traits | None
) -> list[str]:
    n_folded, n_products = (curved.n_folded, curved.n_products) if curved else (0, 0)
    at_least = "at least " * (ladder.n_real == evidence.most_dimensions)
    chances = found.count_shares.drop(found.n_factors, errors="ignore")
    rivals = [f"{count} ({chance:.0%})" for count, chance in chances[chances >= PLAUSIBLE].items()]
    others = [count for count in found.level_loadings if count != found.n_factors]
    rows = found.artefacts.to_dict("records")
    pairs = [" and ".join(map(str, row["items"])) for row in rows if row["kind"] == "item pair"]
    notes = {
        "The items correlate no more than chance would have them.": not ladder.n_real,
        f"The count was {counted}, and {found.n_factors} were fitted.": counted != found.n_factors,
        "Most items come in pairs, which is too few items to tell whether a pair is a trait or "
        "one question asked twice.": ladder.is_mostly_pairs,
        f"Other plausible counts: {listed(rivals)}.": rivals,
        f"The answers can also be read with this many factors: {listed(others)}.": others,
        f"Linear dimensions that beat chance: {at_least}{ladder.n_real}.": ladder.n_real,
        f"Set aside as a single-peaked trait over again: {n_folded}.": n_folded,
        f"Set aside as squares or products of the traits: {n_products}.": n_products,
        f"Set aside as item pairs, which share more than their traits: {listed(pairs)}.": pairs,
    }
    for row in rows:
        size = f"(loading {row['size']:.2f})"
        style = f"acquiescence, or agreeing whatever an item says {size}"
        notes[f"Set aside as a response style: {style}."] = row["kind"] == "acquiescence"
        wording = f"Set aside as a wording factor {size}: {listed(row['items'])}."
        notes[wording] = row["kind"] == "wording"
    return [note for note, applies in notes.items() if applies]


def _fit_notes(found: Discovery, is_bent: bool) -> list[str]:
    unknown = found.factor_correlations.isna()
    apart = [f"{a} and {b}" for a in unknown for b in unknown if a < b and unknown[a][b]]
    figures, is_linear = found.adequacy, found.method == "ordinal EFA"
    notes = {
        f"Nobody answered the items of both, so no correlation is known: {listed(apart)}.": apart,
        "KMO is {kmo:.2f}, Bartlett's χ²({df:.0f}) is {chisq:,.0f} (p {p}), and MAP counts "
        "{map:.0f}.".format(
            **figures, p="< .001" if figures["pvalue"] < 0.001 else f"= {figures['pvalue']:.3f}"
        ): figures.notna().all(),
        "The gaps in the answers leave KMO, Bartlett's test and MAP undefined.": figures.hasnans,
        "The answers show no sign of curves, so no network was trained.": is_linear and not is_bent,
        "Some items are curved, and linear loadings describe them poorly. The VAE, which would "
        f"follow them, needs {MIN_PEOPLE_FOR_VAE} people.": is_linear and is_bent,
        "With fewer than ten people an item, weak traits can be missed.": found.n_people
        < 10 * len(found.loadings),
        f"All people count in the correlations, and a random {MOST_PEOPLE:,} in the "
        "rest.": found.n_people > MOST_PEOPLE,
    }
    return [note for note, applies in notes.items() if applies]
