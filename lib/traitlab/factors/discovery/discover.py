"""How many traits are in the answers, and what are they?"""

from numbers import Real

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, check_seed
from traitlab.core.progress import progress
from traitlab.data.answers import check_answers
from traitlab.factors.discovery.categories import MISSING, find_categories
from traitlab.factors.discovery.counting import Count, count_traits, recount
from traitlab.factors.discovery.dimensions import MARKERS, most_dimensions
from traitlab.factors.discovery.evidence import gather_evidence
from traitlab.factors.discovery.model_choice import Fitted, fit_ordinal_efa, fit_ordinal_vae
from traitlab.factors.discovery.result import Discovery, load_discovery
from traitlab.factors.discovery.shapes import item_shapes, nonlinear_items, response_curves
from traitlab.factors.discovery.trait_model import TraitModel, rotated
from traitlab.factors.muting import correlation_drops
from traitlab.psychometrics.exploratory.congruence import match_factors

__all__ = ["Discovery", "discover", "load_discovery"]

MIN_PEOPLE, MIN_PEOPLE_FOR_VAE = 50, 500
MOST_PEOPLE = 20_000  # beyond this, more people sharpen the correlations but train no network

_SUBSAMPLES = 10


def discover(answers: pd.DataFrame, *, seed: int = 0, effort: float = 1.0) -> Discovery:
    """Count the traits in ordered answers, and fit a model that describes and scores them.

    Linear dimensions are counted first. Those that are only curves or products of others are
    set aside, and an ordinal VAE is fitted with what remains. docs/discover.md has the rules.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Ordered codes, with NaN for no answer. Items may differ in their number of categories.
    effort : float
        Multiplies the training steps and the number of subsamples. Lower it only for a trial.
    """
    if not isinstance(effort, Real) or not 0 < effort <= 100:
        raise InputError(f"effort is {effort!r}. Give a number above 0 and at most 100.")
    check_seed(seed)
    answers = check_answers(answers, min_rows=MIN_PEOPLE, min_items=MARKERS).dropna(how="all")
    if len(answers) <= answers.shape[1]:
        raise InputError(
            f"Too few rows: {len(answers)} people for {answers.shape[1]} items. Finding traits "
            "needs more people than items, so collect more answers or choose fewer items."
        )
    rng = np.random.default_rng(seed)
    n_subsamples = max(round(_SUBSAMPLES * effort), 1)
    with progress(None, "Discovering traits", total=n_subsamples + 3) as bar:
        categories = find_categories(answers)
        ranks = categories.ranks(answers)
        evidence = gather_evidence(ranks, categories)
        ranks = ranks[rng.permutation(len(ranks))[:MOST_PEOPLE]]
        count = count_traits(evidence, ranks, categories, rng)
        bar.update()
        recounts = []
        for _ in range(n_subsamples):
            recounts.append(recount(count, ranks, categories, rng))
            bar.update()
        if count.n_traits and len(ranks) >= MIN_PEOPLE_FOR_VAE:
            method = "ordinal VAE"
            fitted = fit_ordinal_vae(ranks, categories, count, float(effort), seed)
        else:
            method = "ordinal EFA" if count.n_traits else "none"
            fitted = fit_ordinal_efa(ranks, categories, count.n_traits, rng)
        bar.update()
        model, tables = _describe(fitted, ranks, answers.columns, seed)
        bar.update()

    n_factors = model.turn.shape[1]
    shares = pd.Series(recounts, name="n_factors").value_counts(normalize=True).sort_index()
    return Discovery(
        method=method,
        n_people=len(answers),
        count_shares=shares.rename("share"),
        dimensions=_dimensions(count, n_factors),
        candidates=fitted.candidates,
        gain=fitted.gain,
        notes=_notes(count, n_factors, method, answers.shape),
        model=model,
        **tables,
    )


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


def _dimensions(count: Count, n_factors: int) -> pd.DataFrame:
    numbers = pd.RangeIndex(1, len(count.spectrum.sizes) + 1, name="dimension")
    n_curved = count.n_curved
    role = np.select(
        [numbers <= n_factors, numbers <= n_factors + n_curved], ["trait", "curve"], "minor"
    )
    return pd.DataFrame(
        {"variance": count.spectrum.sizes, "share": count.spectrum.shares, "role": role}, numbers
    )


def _notes(count: Count, n_factors: int, method: str, shape: tuple[int, ...]) -> tuple[str, ...]:
    n_people, n_items = shape
    n_real, n_curved = len(count.spectrum.sizes), count.n_curved
    n_minor = n_real - count.n_traits - n_curved
    at_least = "at least " * (n_real == most_dimensions(n_items, n_people))
    is_thinned = n_people > MOST_PEOPLE
    notes = {
        "The items correlate no more than chance would have them.": not n_real,
        f"Linear dimensions that beat chance: {at_least}{n_real}.": n_real,
        f"Set aside as a single-peaked trait over again: {count.n_folded}.": count.n_folded,
        f"Set aside as squares or products of the traits: {count.n_products}.": count.n_products,
        f"Set aside as minor, or as marked by fewer than {MARKERS} items: {n_minor}.": n_minor,
        f"Latents of no use to the VAE: {count.n_traits - n_factors}.": count.n_traits - n_factors,
        f"A VAE needs {MIN_PEOPLE_FOR_VAE} people and there are {n_people}, so this is the ordinal "
        "EFA.": method == "ordinal EFA",
        "Its linear loadings describe curved items poorly.": method == "ordinal EFA" and n_curved,
        "With fewer than ten people an item, weak traits can be missed.": n_people < 10 * n_items,
        f"All people count in the correlations, and a random {MOST_PEOPLE:,} in the "
        "rest.": is_thinned,
    }
    return tuple(note for note, applies in notes.items() if applies)
