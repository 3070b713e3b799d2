"""Verdicts on the claims and figures of Hommel et al. (2022), each by a fixed rule."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from traitlab.data.pools import ItemPool
from traitlab.items.fielding.judging import Agreement
from traitlab.items.fielding.pilot import Pilot
from traitlab.items.prediction.similarity import COPY, similarity
from traitlab.items.traits import BIG_FIVE, trait_of
from traitlab.items.writing.generation import TEMPERATURES, TRAINED, UNTRAINED
from traitlab.items.writing.tuning import LEARNING_RATES, Writer
from traitlab.papers.hommel.structure import Structure, untrained
from traitlab.papers.hommel.validation import RELIABLE, SALIENT, Reliabilities, ScaleFits

EXAMPLES = {
    ("I like to be the center of attention.", "I love to be the center of attention."): 0.95,
    ("I am easily angered.", "I am easily annoyed."): 0.85,
}
PAPERS_MODEL, PAPERS_STEPS = "gpt2-medium", 400
LOSS_MARGIN, SIMILARITY_MARGIN = 0.1, 0.02

_OTHER_DATA = "the run used other data"
_NO_DATA = "the pilot has no such scales"
_NEW_NUMBER = "new items and people cannot reproduce a number"

Claim = dict[str, str]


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
    other_pool = "" if pool.source == "paper" else _OTHER_DATA
    losses = writer.losses["training"].dropna()
    last = losses.tail(max(len(losses) // 20, 2))
    loss_holds = abs(last.mean() - 0.83) <= LOSS_MARGIN
    return _table(
        _claim("Stems", "1,715", f"{n_stems:,}", n_stems == 1715, other_pool),
        _claim("Labels", "246", f"{n_labels}", n_labels == 246, other_pool),
        _claim("Labels a stem", "2.40", f"{per_stem:.2f}", round(per_stem, 2) == 2.4, other_pool),
        _claim(
            "Final training loss",
            "0.83",
            f"{_mean(last)} after {writer.settings['epochs']:.1f} epochs",
            loss_holds,
            _departure(pool, writer),
        ),
    )


def on_copying(
    pool: ItemPool, writer: Writer, samples: pd.DataFrame, similarities: pd.Series
) -> pd.DataFrame:
    """Judge the paper's examples of similarity, and how near its samples are to the pool."""
    ours = [round(similarity(*pair), 2) for pair in EXAMPLES]
    published = list(EXAMPLES.values())
    gap = max(abs(similarities.mean() - 0.68), abs(similarities.std() - 0.16))
    untested = _departure(pool, writer, samples)
    return _table(
        _claim("Similarity examples", _listed(published), _listed(ours), ours == published),
        _claim(
            "Mean similarity to the pool",
            "0.68, SD 0.16",
            f"{_mean(similarities)}, SD {similarities.std():.2f}",
            gap <= SIMILARITY_MARGIN,
            untested,
        ),
        _like_share("Copies", 164, 1360, similarities >= COPY, untested),
    )


def on_screening(
    pool: ItemPool, writer: Writer, ledger: pd.DataFrame, judged: Agreement | None
) -> pd.DataFrame:
    """Judge the funnel of the paper's filters; `judged` is people's view of what they kept."""
    untested = _departure(pool, writer, ledger)
    left = _like_share("Samples left for the judges", 283, 1360, ledger["kept"], untested)
    endorsed, kappa = pd.Series([], dtype=bool), "no data"
    if judged:
        endorsed = judged.outcome[judged.outcome != "not rated by all"] == "endorsed"
        kappa = _interval(judged.kappa, *judged.interval)
    else:
        untested = "no people rated the items of the paper's recipe"
    overlap = judged is not None and judged.interval[0] <= 0.80 and judged.interval[1] >= 0.64
    return _table(
        left,
        _like_share("Endorsed by both judges", 151, 283, endorsed, untested),
        _claim("Cohen's kappa", "0.72 [0.64, 0.80]", kappa, overlap, untested),
    )


def on_pilot(
    pilot: Pilot,
    fits: ScaleFits,
    reliabilities: Reliabilities,
    added: pd.DataFrame,
    structure: Structure,
) -> pd.DataFrame:
    """Judge the paper's validation. Only real answers to traitlab's own items get a verdict.

    As in the paper, "trained" means the Big Five and "untrained" every other construct.
    """
    omega, fit = _scales(reliabilities.omega, "omega"), _scales(fits.fit, "CFI")
    compared = reliabilities.difference.dropna(subset="p")
    compared = compared[compared.index.map(trait_of).isin(BIG_FIVE)]
    trained = added[added["construct"].map(trait_of).isin(BIG_FIVE)].dropna(subset="loading")
    loadings = fits.loadings[untrained(pilot).index].dropna()
    is_explored = len(untrained(pilot)) > 0 and not structure.eigenvalues.empty
    stand_in = {"own": "", "simulated": "the answers are simulated"}.get(
        pilot.source, "the pilot is not one of traitlab's rated items"
    )

    def claim(name: str, published: str, found: str, holds: object = None) -> Claim:
        reason = _NO_DATA if found == "no data" else _NEW_NUMBER if holds is None else ""
        return _claim(name, published, found, holds, stand_in or reason)

    def most(name: str, published: str, cases: pd.Series) -> Claim:
        return claim(name, published, _share(cases), cases.mean() > 0.5)

    recruited = pilot.exclusions["remaining"].max()
    worst = "CFI {:.2f}, RMSEA {:.2f}".format(
        fit["trained"]["CFI"].min(), fit["trained"]["RMSEA"].max()
    )
    n_factors = f"{structure.n_factors} for {len(structure.constructs)}"
    return _table(
        claim("People kept", "220 of 273", _share(np.arange(recruited) < len(pilot.answers))),
        claim("Omega of human Big Five scales", "0.72 to 0.87", _omegas(omega["human"])),
        claim("Omega of machine Big Five scales", "0.46 to 0.75", _omegas(omega["trained"])),
        most(
            "Most machine Big Five scales are less reliable",
            "4 of 5 (not openness, p = .097)",
            (compared["p"] < 0.05) & (compared["difference"] > 0),
        ),
        claim("Failed bootstraps", "446", f"{reliabilities.omega['failed'].sum():,.0f}"),
        claim(
            "Worst fit of a machine Big Five scale",
            "CFI 0.80, RMSEA 0.27",
            worst if len(fit["trained"]) else "no data",
        ),
        most("Most trained items load above 0.40", "16 of 25", trained["loading"] > SALIENT),
        claim(
            "Trained items that reach the human items",
            "8 of 25",
            _share(trained["loading"] >= trained["lowest human"]),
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
            structure.n_factors == len(structure.constructs),
        ),
    )


def _departure(pool: ItemPool, writer: Writer, samples: pd.DataFrame | None = None) -> str:
    """Name the first way in which a run left the paper's procedure, if there is one."""
    tuning = writer.settings["steps"], writer.settings["learning_rate"]
    if pool.source != "paper":
        return _OTHER_DATA
    if tuning != (PAPERS_STEPS, LEARNING_RATES["paper"]):
        return "the model was tuned with other settings"
    if samples is not None and (
        set(samples["construct"]) != {*TRAINED, *UNTRAINED}
        or set(samples["temperature"]) != set(TEMPERATURES)
    ):
        return "the samples have other labels or temperatures"
    return ""


def _claim(name: str, published: str, found: str, holds: object, untested: str = "") -> Claim:
    verdict = "replicated" if holds else "not replicated"
    verdict = f"not tested because {untested}" if untested else verdict
    return {"claim": name, "published": published, "this run": found, "verdict": verdict}


def _like_share(name: str, k: int, n: int, cases: pd.Series, untested: str) -> Claim:
    """Hold if Fisher's exact test cannot tell our share from the published `k` of `n`."""
    p = stats.fisher_exact([[k, n - k], [cases.sum(), len(cases) - cases.sum()]]).pvalue
    return _claim(name, f"{k:,} of {n:,}, {k / n:.1%}", _share(cases), p >= 0.05, untested)


def _table(*claims: Claim) -> pd.DataFrame:
    return pd.DataFrame(claims).set_index("claim")


def _scales(table: pd.DataFrame, needed: str) -> dict[str, pd.DataFrame]:
    """Split sound scales into human Big Five, machine Big Five ("trained") and untrained ones."""
    table = table.dropna(subset=needed)
    is_big_five = table.index.get_level_values("construct").map(trait_of).isin(BIG_FIVE)
    is_machine = table.index.get_level_values("author") == "machine"
    return {
        "human": table[is_big_five & ~is_machine],
        "trained": table[is_big_five & is_machine],
        "untrained": table[~is_big_five & is_machine],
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
