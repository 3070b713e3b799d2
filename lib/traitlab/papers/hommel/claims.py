"""Verdicts on the claims and figures of Hommel et al. (2022), each by a fixed rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from traitlab.data.pools import ItemPool
from traitlab.items.fielding.judging import Agreement
from traitlab.items.fielding.pilot import Pilot
from traitlab.items.prediction.similarity import COPY, similarity
from traitlab.items.traits import BIG_FIVE, trait_of
from traitlab.items.writing.generation import TEMPERATURES
from traitlab.items.writing.tuning import LEARNING_RATES, Writer
from traitlab.papers.hommel.pilot import why_untested
from traitlab.papers.hommel.structure import Structure, untrained
from traitlab.papers.hommel.validation import RELIABLE, SALIENT, Reliabilities, is_lower, reaches
from traitlab.papers.hommel.writing import TRAINED, UNTRAINED
from traitlab.papers.verdicts import Claim, judge, table
from traitlab.psychometrics.validation.evidence import Evidence

EXAMPLES = {
    ("I like to be the center of attention.", "I love to be the center of attention."): 0.95,
    ("I am easily angered.", "I am easily annoyed."): 0.85,
}
PAPERS_MODEL, PAPERS_STEPS = "gpt2-medium", 400
LOSS_MARGIN, SIMILARITY_MARGIN = 0.1, 0.02

_FIT = ["df", "cfi.scaled", "rmsea.scaled"]
_OTHER_DATA = "the run used other data"
_OTHER_TABLE = "the public IPIP table is not the one that the authors used"
_NO_DATA = "the pilot has no such scales"
_NEW_NUMBER = "new items and people cannot reproduce a number"

type Departures = dict[str, Any]  # `not_tested` and `not_comparable`, as `judge` takes them


def caveat(writer: Writer) -> str:
    """Say so if the model is not the paper's."""
    if PAPERS_MODEL in writer.name:
        return ""
    return (
        f"The model is {writer.name.partition('@')[0]}, not the paper's GPT-2 of 355M parameters."
    )


def on_training(pool: ItemPool, writer: Writer) -> pd.DataFrame:
    """Judge the size of the pool, and the mean loss over the last twentieth of the steps."""
    n_stems, n_labels = len(pool.stems), len(pool.labels)
    per_stem = pool.labels.to_numpy().sum() / n_stems
    stand_in = "" if pool.source == "paper" else _OTHER_DATA
    losses = writer.losses["training"].dropna()
    last = losses.tail(max(len(losses) // 20, 2))

    def size(name: str, published: str, found: str) -> Claim:
        differs = "" if found == published else _OTHER_TABLE
        rule = "the two numbers are the same"
        return judge(
            name, published, found, rule, True, not_tested=stand_in, not_comparable=differs
        )

    return table(
        size("Stems", "1,715", f"{n_stems:,}"),
        size("Labels", "246", f"{n_labels}"),
        size("Labels a stem", "2.40", f"{per_stem:.2f}"),
        judge(
            "Final training loss",
            "0.83",
            f"{_mean(last)} after {writer.settings['epochs']:.1f} epochs",
            f"our loss is within {LOSS_MARGIN} of theirs",
            abs(last.mean() - 0.83) <= LOSS_MARGIN,
            **_departures(pool, writer),
        ),
    )


def on_copying(
    pool: ItemPool, writer: Writer, samples: pd.DataFrame, similarities: pd.Series
) -> pd.DataFrame:
    """Judge the paper's examples of similarity, and how near its samples are to the pool."""
    ours = [round(similarity(*pair), 2) for pair in EXAMPLES]
    published = list(EXAMPLES.values())
    gap = max(abs(similarities.mean() - 0.68), abs(similarities.std() - 0.16))
    departures = _departures(pool, writer, samples)
    rule = "both pairs get the published similarity"
    return table(
        judge("Similarity examples", _listed(published), _listed(ours), rule, ours == published),
        judge(
            "Mean similarity to the pool",
            "0.68, SD 0.16",
            f"{_mean(similarities)}, SD {similarities.std():.2f}",
            f"mean and SD are each within {SIMILARITY_MARGIN} of theirs",
            gap <= SIMILARITY_MARGIN,
            **departures,
        ),
        _like_share("Copies", 164, 1360, similarities >= COPY, departures),
    )


def on_screening(
    pool: ItemPool, writer: Writer, ledger: pd.DataFrame, judged: Agreement | None
) -> pd.DataFrame:
    """Judge the funnel of the paper's filters; `judged` is people's view of what they kept."""
    departures = _departures(pool, writer, ledger)
    left = _like_share("Samples left for the judges", 283, 1360, ledger["kept"], departures)
    endorsed, kappa = pd.Series([], dtype=bool), "no data"
    if judged:
        endorsed = judged.outcome[judged.outcome != "not rated by all"] == "endorsed"
        kappa = _interval(judged.kappa, *judged.interval)
    else:
        departures["not_tested"] = "no people rated the items of the paper's recipe"
    overlap = judged is not None and judged.interval[0] <= 0.80 and judged.interval[1] >= 0.64
    rule = "the two intervals overlap"
    return table(
        left,
        _like_share("Endorsed by both judges", 151, 283, endorsed, departures),
        judge("Cohen's kappa", "0.72 [0.64, 0.80]", kappa, rule, overlap, **departures),
    )


def on_pilot(
    pilot: Pilot,
    evidence: Evidence,
    reliabilities: Reliabilities,
    added: pd.DataFrame,
    structure: Structure,
) -> pd.DataFrame:
    """Judge the paper's validation. Only real answers to traitlab's own items get a verdict.

    As in the paper, "trained" means the Big Five and "untrained" every other construct.
    """
    sound = [name for name, s in evidence.scales.items() if s.fit and not s.fit.problems]
    names = pilot.items.groupby(["construct", "author"], sort=False)["domain"].first()
    fits = evidence.fit.reindex(names.where(names.isin(sound)), columns=_FIT).set_axis(names.index)
    fit = _scales(fits.query("df > 0"), "cfi.scaled")["trained"]
    omega = _scales(reliabilities.omega, "omega")
    compared = reliabilities.difference.dropna(subset="p")
    compared = compared[compared.index.map(trait_of).isin(BIG_FIVE)]
    trained = added[added["construct"].map(trait_of).isin(BIG_FIVE)].dropna(subset="loading")
    fitted = untrained(pilot).index[untrained(pilot)["domain"].isin(sound)]
    loadings = evidence.items.reindex(fitted, columns=["loading"])["loading"]
    is_explored = len(untrained(pilot)) > 0 and not structure.eigenvalues.empty

    def claim(name: str, published: str, found: str, rule: str = "", held: bool = False) -> Claim:
        untested = _NO_DATA if found == "no data" else "" if rule else _NEW_NUMBER
        return judge(name, published, found, rule, held, not_tested=untested)

    def most(name: str, published: str, cases: pd.Series) -> Claim:
        return claim(name, published, _share(cases), "more than half do", cases.mean() > 0.5)

    recruited = pilot.exclusions["remaining"].max()
    worst = f"CFI {fit['cfi.scaled'].min():.2f}, RMSEA {fit['rmsea.scaled'].max():.2f}"
    n_factors = f"{structure.n_factors} for {len(structure.constructs)}"
    return table(
        claim("People kept", "220 of 273", _share(np.arange(recruited) < len(pilot.answers))),
        claim("Omega of human Big Five scales", "0.72 to 0.87", _omegas(omega["human"])),
        claim("Omega of machine Big Five scales", "0.46 to 0.75", _omegas(omega["trained"])),
        most(
            "Most machine Big Five scales are less reliable",
            "4 of 5 (not openness, p = .097)",
            is_lower(compared),
        ),
        claim("Failed bootstraps", "446", f"{reliabilities.omega['failed'].sum():,.0f}"),
        claim(
            "Worst fit of a machine Big Five scale",
            "CFI 0.80, RMSEA 0.27",
            worst if len(fit) else "no data",
        ),
        most("Most trained items load above 0.40", "16 of 25", trained["loading"] > SALIENT),
        claim(
            "Trained items that reach the human items",
            "8 of 25",
            _share(reaches(trained)),
        ),
        most(
            "Most untrained scales have omega above 0.70",
            "3 of 5",
            omega["untrained"]["omega"] > RELIABLE,
        ),
        most("Most untrained items load above 0.40", "19 of 25", loadings > SALIENT),
        claim(
            "As many factors as untrained constructs",
            "5 for 5",
            n_factors if is_explored else "no data",
            "parallel analysis finds one factor for each construct",
            structure.n_factors == len(structure.constructs),
        ),
        not_tested=why_untested(pilot),
    )


def _departures(pool: ItemPool, writer: Writer, samples: pd.DataFrame | None = None) -> Departures:
    """Say how a run left the paper's procedure, and how its inputs differ from the paper's."""
    tuning = writer.settings["steps"], writer.settings["learning_rate"]
    other_samples = samples is not None and (
        set(samples["construct"]) != {*TRAINED, *UNTRAINED}
        or set(samples["temperature"]) != set(TEMPERATURES)
    )
    procedure = {
        _OTHER_DATA: pool.source != "paper",
        "the model was tuned with other settings": tuning
        != (PAPERS_STEPS, LEARNING_RATES["paper"]),
        "the samples have other labels or temperatures": other_samples,
    }
    inputs = {
        "the model is not the paper's GPT-2 of 355M parameters": PAPERS_MODEL not in writer.name,
        _OTHER_TABLE: len(pool.stems) != 1715,
    }
    differences = [reason for reason, applies in inputs.items() if applies]
    guessed = ["the paper gives no batch size, so ours is a guess"] if differences else []
    return {
        "not_tested": next((reason for reason, applies in procedure.items() if applies), ""),
        "not_comparable": "; ".join([*differences, *guessed]),
    }


def _like_share(name: str, k: int, n: int, cases: pd.Series, departures: Departures) -> Claim:
    p = stats.fisher_exact([[k, n - k], [cases.sum(), len(cases) - cases.sum()]]).pvalue
    rule = "the two shares differ by no more than chance, by Fisher's exact test"
    return judge(name, f"{k:,} of {n:,}, {k / n:.1%}", _share(cases), rule, p >= 0.05, **departures)


def _scales(figures: pd.DataFrame, needed: str) -> dict[str, pd.DataFrame]:
    """Split sound scales into human Big Five, machine Big Five ("trained") and untrained ones."""
    sound = figures.dropna(subset=needed)
    is_big_five = sound.index.get_level_values("construct").map(trait_of).isin(BIG_FIVE)
    is_machine = sound.index.get_level_values("author") == "machine"
    return {
        "human": sound[is_big_five & ~is_machine],
        "trained": sound[is_big_five & is_machine],
        "untrained": sound[~is_big_five & is_machine],
    }


def _omegas(scales: pd.DataFrame) -> str:
    ranked = scales.sort_values("omega")[["omega", "low", "high"]].to_numpy()
    ends = [_interval(*ranked[end]) for end in (0, -1)] if len(ranked) else ["no data"]
    return " to ".join(dict.fromkeys(ends))


def _share(cases: pd.Series | np.ndarray) -> str:
    """Count the true cases, with Wilson's interval for their share."""
    k, n = int(cases.sum()), len(cases)
    if not n:
        return "no data"
    low, high = stats.binomtest(k, n).proportion_ci(method="wilson")
    return f"{k:,} of {n:,}, {k / n:.1%} [{low:.1%}, {high:.1%}]"


def _mean(values: pd.Series) -> str:
    margin = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return _interval(values.mean(), values.mean() - margin, values.mean() + margin)


def _interval(estimate: float, low: float, high: float) -> str:
    return f"{estimate:.2f} [{low:.2f}, {high:.2f}]"


def _listed(values: Sequence[float]) -> str:
    return " and ".join(f"{value:.2f}" for value in values)
