"""What a pilot's analyses come to, in sentences."""

import pandas as pd

from traitlab.items.fielding.pilot import Pilot
from traitlab.papers.hommel.structure import Structure
from traitlab.papers.hommel.validation import SALIENT, Reliabilities, is_lower, reaches
from traitlab.psychometrics.validation.evidence import Evidence


def method(pilot: Pilot, bootstraps: int) -> str:
    """Describe the validation for a methods paragraph."""
    rules = [f"{rule}: {n}" for rule, n in pilot.exclusions["removed"].iloc[1:].items()]
    removed = f" ({'; '.join(rules)})" if rules else ""
    people = "simulated respondents" if pilot.source == "simulated" else "respondents"
    general = (
        f"The pilot had {pilot.exclusions['remaining'].max():,} {people}, "
        f"of whom {len(pilot.answers):,} were kept{removed}. Each scale was fitted with one factor "
        f"(WLSMV), and Green and Yang's omega was given a percentile interval from {bootstraps:,} "
        "resamples."
    )
    if "machine" not in set(pilot.items["author"]):
        return general
    return (
        f"{general} So was its human-machine difference. Each machine-written item was added alone "
        "to the human-written scale for its trait. Factors were counted by parallel analysis, "
        "extracted from polychoric correlations by minimum residuals and rotated by oblimin."
    )


def on_scales(evidence: Evidence) -> str:
    """List the scales by their verdict."""
    groups = evidence.verdicts.groupby("status", sort=False).groups
    return " ".join(
        f"{status.capitalize()}: {', '.join(map(str, names))}." for status, names in groups.items()
    )


def on_reliability(result: Reliabilities) -> str:
    """Give each author's range of omega, and count the differences that exceed chance."""
    ranges = [
        f"{_range(omega)} with {author}-written items"
        for author, omega in result.omega["omega"].groupby("author")
        if omega.count()
    ]
    if not ranges:
        return "No scale has a sound omega."
    compared = result.difference.dropna(subset="p")
    lower, higher = (is_lower(compared).sum(), is_lower(compared, "human").sum())
    comparison = (
        f"On the same trait, the machine-written scale is less reliable in {lower} and more "
        f"reliable in {higher} of {len(compared)} possible comparisons (p < .05, uncorrected)."
        if len(compared)
        else "The data allow no comparison between the authors on the same trait."
    )
    if compared["note"].str.contains("Spearman-Brown").any():
        comparison += " Scales under comparison differ in length, which favours the longer."
    if n_doubtful := result.omega.dropna(subset="omega")["note"].ne("").sum():
        comparison += f" Scales whose omega is in doubt, as the table notes: {n_doubtful}."
    return f"Omega is {' and '.join(ranges)}. {comparison}"


def on_items(added: pd.DataFrame) -> str:
    """Count the machine-written items that load well among the human-written ones."""
    fitted = added.dropna(subset="loading")
    if fitted.empty:
        return "The data allow no test of machine-written items among human-written ones."
    rest = f" For {len(added) - len(fitted)} more, the data allow no such comparison."
    return (
        f"Added alone to the human items, {_salient(fitted['loading'])} machine-written items load "
        f"above {SALIENT:.2f}, and {reaches(fitted).sum()} reach the lowest human loading "
        f"({_range(fitted['lowest human'])})."
    ) + rest * (len(fitted) < len(added))


def on_structure(structure: Structure) -> str:
    """Set the number of factors against the number of constructs."""
    if structure.eigenvalues.empty:
        return f"The items' structure cannot be explored. {structure.note}"
    return (
        f"Parallel analysis puts the number of factors at {structure.n_factors}, in "
        f"{len(structure.eigenvalues)} items written for {', '.join(structure.constructs)}. "
        f"{structure.note}"
    ).strip()


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (values.min(), values.max())))


def _salient(loadings: pd.Series) -> str:
    return f"{(loadings > SALIENT).sum()} of {len(loadings)}"
