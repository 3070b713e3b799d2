"""How a pilot's scales relate to each other, and which factors its items form."""

from dataclasses import dataclass

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.fielding.pilot import Pilot
from traitlab.items.traits import BIG_FIVE, trait_of
from traitlab.papers.hommel.validation import scales
from traitlab.psychometrics.exploratory.efa import efa
from traitlab.psychometrics.exploratory.parallel import parallel_analysis


@dataclass(frozen=True)
class Structure:
    """Parallel analysis and an oblimin EFA on polychorics, of the untrained set of items.

    `loadings` is empty if no factor beats chance or the solution is not sound; `note` says which.
    """

    constructs: tuple[str, ...]
    n: int
    n_factors: int
    eigenvalues: pd.DataFrame
    loadings: pd.DataFrame
    factor_correlations: pd.DataFrame
    note: str


def score_correlations(pilot: Pilot) -> pd.DataFrame:
    """Correlate the sum scores of machine-written scales (rows) and human-written ones (columns).

    A person who skipped an item has no score on its scale.
    """
    scores = pd.DataFrame(
        {scale: keyed.sum(axis=1, skipna=False) for scale, keyed in scales(pilot)}
    )
    is_machine = scores.columns.get_level_values(1) == "machine"
    table = scores.corr().loc[is_machine, ~is_machine]
    return table.droplevel(1).droplevel(1, axis=1).rename_axis("machine-written scale")


def untrained(pilot: Pilot) -> pd.DataFrame:
    """Return the machine-written items beyond the Big Five: the paper's untrained set."""
    machine = pilot.items[pilot.items["author"].eq("machine")]
    return machine[~machine["construct"].map(trait_of).isin(BIG_FIVE)]


def explore(pilot: Pilot, seed: int = 0) -> Structure:
    """Count and rotate the factors of the untrained set, or of all machine items if it is empty."""
    items = untrained(pilot)
    items = items if len(items) else pilot.items[pilot.items["author"].eq("machine")]
    constructs, nothing = tuple(items["construct"].unique()), pd.DataFrame()
    answers = pd.concat([keyed for _, keyed in scales(pilot)], axis=1)[items.index]
    try:
        parallel = parallel_analysis(answers, draws=100, seed=seed)
    except InputError as error:
        return Structure(constructs, len(answers), 0, nothing, nothing, nothing, str(error))
    found = (constructs, parallel.n, parallel.n_factors, parallel.eigenvalues)
    if parallel.n_factors == 0:
        return Structure(*found, nothing, nothing, "No factor is stronger than chance.")
    try:
        solution = efa(answers, parallel.n_factors, seed=seed)
    except InputError:
        note = f"{len(items)} items are too few to identify the factors that beat chance."
        return Structure(*found, nothing, nothing, note)
    note = " ".join(solution.problems)
    if len(solution.problems) > bool(solution.smoothing):  # smoothing alone is only reported
        return Structure(*found, nothing, nothing, note)
    return Structure(*found, solution.loadings, solution.factor_correlations, note)
