"""A validation's tables as a journal prints them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from traitlab.display.scales.word import italic
from traitlab.psychometrics.printing import bare
from traitlab.psychometrics.validation.evidence import ALL_SCALES, Evidence

N, M, SD, P, R, DF = map(italic, ("n", "M", "SD", "p", "r", "df"))
_MOST_COLUMNS = 10


class Table(NamedTuple):
    """`cells` hold text, and their first `worded` columns are words rather than figures."""

    title: str
    cells: pd.DataFrame
    note: str
    worded: int = 1


def tables(evidence: Evidence) -> dict[str, list[Table]]:
    """The tables that apply, in the order in which the text names them; a wide one has parts."""
    built = {
        "items": _items(evidence),
        "fit": _fit(evidence),
        "loadings": _loadings(evidence),
        "reliability": _reliability(evidence),
        "correlations": _correlations(evidence),
        "invariance": _invariance(evidence),
        "means": _means(evidence),
        "criteria": _criteria(evidence),
    }
    return {name: parts for name, parts in built.items() if parts}


def number(value: float, digits: int = 2) -> str:
    """Write a figure that may exceed 1, with a dash for none."""
    return "—" if pd.isna(value) else f"{value:z,.{digits}f}".replace("-", "−")


def coefficient(value: float, digits: int = 2) -> str:
    return "—" if pd.isna(value) else bare(value, digits)


def pvalue(value: float) -> str:
    return "<\N{NO-BREAK SPACE}.001" if value < 0.001 else coefficient(value, 3)


def with_interval(
    value: float, low: float, high: float, write: Callable[[float], str] = coefficient
) -> str:
    return write(value) + ("" if pd.isna(low) else f" [{write(low)}, {write(high)}]")


def _whole(value: float) -> str:
    return number(value, 0)


def _index(value: float) -> str:
    return coefficient(value, 3)


def _intervals(
    table: pd.DataFrame, columns: Iterable[str], write: Callable[[float], str] = coefficient
) -> list[str]:
    return [
        with_interval(value, low, high, write)
        for value, low, high in table[list(columns)].to_numpy()
    ]


def _cells(
    columns: Mapping[str, Iterable[str]], under: Iterable[object] | None = None
) -> pd.DataFrame:
    """Set columns side by side, and put each row `under` its heading."""
    cells = pd.DataFrame({title: list(column) for title, column in columns.items()})
    if under is None:
        return cells
    rows = []
    for heading, part in cells.groupby(np.array([str(name) for name in under]), sort=False):
        rows += [[heading] + [""] * (len(columns) - 1), *part.to_numpy()]
    return pd.DataFrame(rows, columns=cells.columns)


def _item_names(items: pd.DataFrame) -> list[str]:
    return [f"{item}{' (R)' * (key < 0)}" for item, key in items["key"].items()]


def _items(evidence: Evidence) -> list[Table]:
    if "mean" not in (items := evidence.items):
        return []
    columns = {"Item": _item_names(items)}
    wording = items["text"].astype(str).fillna("")
    if worded := bool(((wording != "") & (wording != items.index.astype(str))).any()):
        columns["Wording"] = list(wording)
    columns[N] = list(map(_whole, items["n"]))
    titles = {M: "mean", SD: "sd", "Skew": "skew", "Kurtosis": "kurtosis"}
    columns |= {title: list(map(number, items[name])) for title, name in titles.items()}
    columns[f"Item–rest {R}"] = list(map(coefficient, items["item_rest"]))
    note = (
        "(R) marks a reverse-keyed item. Distributions are of the answers as given, and kurtosis "
        "is 0 for a normal one. Item–rest correlations are with the sum of the scale's other "
        "items, after reversal."
    )
    return [Table("Item Statistics", _cells(columns, items["domain"]), note, 1 + worded)]


def _fit(evidence: Evidence) -> list[Table]:
    fit = evidence.fit[evidence.fit["df"] > 0]
    if fit.empty:
        return []
    rmsea = [f"rmsea{end}.scaled" for end in ("", ".ci.lower", ".ci.upper")]
    columns = {
        "Model": map(str, fit.index),
        N: map(_whole, fit["n"]),
        "χ²": (number(value, 1) for value in fit["chisq.scaled"]),
        DF: map(_whole, fit["df"]),
        P: map(pvalue, fit["pvalue.scaled"]),
        "CFI": map(_index, fit["cfi.scaled"]),
        "TLI": map(_index, fit["tli.scaled"]),
        "RMSEA [90%\N{NO-BREAK SPACE}CI]": _intervals(fit, rmsea, _index),
        "SRMR": map(_index, fit["srmr"]),
        "Robust CFI": map(_index, fit["cfi.robust"]),
        "Robust RMSEA": map(_index, fit["rmsea.robust"]),
    }
    note = "Each scale was fitted alone with one factor"
    note += f"; “{ALL_SCALES}” has a correlated factor for each" if evidence.model else ""
    note += ", and ESEM lets every item load on all of them" if evidence.esem else ""
    note += (
        ". χ², CFI, TLI and RMSEA are the scaled versions. CFI = comparative fit index; TLI = "
        "Tucker–Lewis index; RMSEA = root mean square error of approximation; SRMR = standardised "
        "root mean square residual."
    )
    if (evidence.reliability["items"] < 4).any():
        note += " Scales of fewer than four items have no test of fit."
    if fit[["cfi.scaled", "cfi.robust"]].isna().any(axis=None):
        note += " A dash marks what could not be estimated."
    return [Table("Fit of the Factor Models", _cells(columns), note)]


def _loadings(evidence: Evidence) -> list[Table]:
    items = evidence.items.reindex(columns=["domain", "key", "loading", "se"])
    items = items[items["loading"].notna()]
    if items.empty:
        return []
    columns = {"Item": _item_names(items), "Loading": map(coefficient, items["loading"])}
    columns[italic("SE")] = map(coefficient, items["se"])
    note = (
        "Standardised loadings on the factor of the item's scale, fitted alone, after reversing "
        "the items marked (R)."
    )
    if evidence.model and not evidence.model.problems:
        joint = evidence.model.loadings.sum(axis=1).reindex(items.index)
        columns["Loading, all scales"] = map(coefficient, joint)
        note += " The next loading is from the model of all scales."
    graded = [scale.irt.parameters for scale in evidence.scales.values() if scale.irt]
    if graded:
        parameters = pd.concat(graded).reindex(items.index)
        levels = parameters.drop(columns="a")
        columns[italic("a")] = map(number, parameters["a"])
        columns[f"Lowest {italic('b')}"] = map(number, levels.min(axis=1))
        columns[f"Highest {italic('b')}"] = map(number, levels.max(axis=1))
        note += (
            f" {italic('a')} and {italic('b')} are the slope and the category thresholds of the "
            "graded response model, on the logistic scale."
        )
    return [
        Table(
            "Factor Loadings" + " and Item Parameters" * bool(graded),
            _cells(columns, items["domain"]),
            note,
        )
    ]


def _reliability(evidence: Evidence) -> list[Table]:
    table = evidence.reliability
    columns = {
        "Scale": map(str, table.index),
        "Items": map(_whole, table["items"]),
        N: map(_whole, table["n"].where(table["n"] > 0)),
        M: map(number, table["mean"]),
        SD: map(number, table["sd"]),
        f"Mean {R}": map(coefficient, table["mean_correlation"]),
        "α [95% CI]": _intervals(table, ["alpha", "alpha.lower", "alpha.upper"]),
        "ω [95% CI]": _intervals(table, ["omega", "omega.lower", "omega.upper"]),
        "AVE": map(coefficient, table["ave"]),
    }
    note = (
        f"{M} and {SD} are of the keyed means of everyone who has one; {N} counts the people "
        f"behind the other columns. Mean {R} = mean correlation of the items; AVE = average "
        "variance extracted."
    )
    if table["omega"].hasnans:
        note += " ω needs three items and a proper one-factor solution."
    return [Table("Scale Scores and Their Reliability", _cells(columns), note)]


def _in_parts(
    title: str,
    stub: Mapping[str, Iterable[str]],
    columns: dict[str, list[str]],
    note: str,
    most: int,
) -> list[Table]:
    titles, first = list(columns), {name: list(cells) for name, cells in stub.items()}
    parts = np.array_split(np.arange(len(titles)), -(-len(titles) // most))
    return [
        Table(title, _cells(first | {titles[i]: columns[titles[i]] for i in part}), note)
        for part in parts
    ]


def _correlations(evidence: Evidence) -> list[Table]:
    observed = evidence.correlations
    if len(observed) < 2:
        return []
    ratios = evidence.htmt.reindex(index=observed.index, columns=observed.columns)
    cells = observed.where(np.tri(len(observed), k=-1, dtype=bool), ratios)
    cells = cells.map(lambda value: " " if pd.isna(value) else bare(value)).mask(
        np.eye(len(cells), dtype=bool), "—"
    )
    stub = {"Scale": [f"{place}. {name}" for place, name in enumerate(observed, 1)]}
    columns = {str(place): list(column) for place, (_, column) in enumerate(cells.items(), 1)}
    note = "Below the diagonal are Pearson correlations of the keyed means."
    if not evidence.htmt.empty:
        note += (
            " Above it are heterotrait–monotrait ratios (HTMT2), which have no sign, of the "
            "scales in the model of all scales."
        )
    return _in_parts("Correlations Between the Scales", stub, columns, note, _MOST_COLUMNS)


def _invariance(evidence: Evidence) -> list[Table]:
    if (table := evidence.invariance).empty:
        return []

    def change(name: str, write: Callable[[float], str]) -> list[str]:
        return ["" if pd.isna(value) else write(value) for value in table[name]]

    columns = {
        "Model": table.index.get_level_values("step").str.capitalize(),
        "χ²": (number(value, 1) for value in table["chisq.scaled"]),
        DF: map(_whole, table["df"]),
        "CFI": map(_index, table["cfi.scaled"]),
        "RMSEA": map(_index, table["rmsea.scaled"]),
        "Δχ²": change("chisq.diff", lambda value: number(value, 1)),
        f"Δ{DF}": change("df.diff", _whole),
        P: change("pvalue.diff", pvalue),
        "ΔCFI": change("cfi.diff", _index),
        "ΔRMSEA": change("rmsea.diff", _index),
        "Holds": ("Yes" if holds else "No" for holds in table["holds"].fillna(False)),
    }
    note = (
        "The configural model holds nothing equal across groups. Each later model also holds "
        "equal what it is named for, and is compared with the one before. Δχ² is the scaled "
        "difference test, not the difference of the two χ² values."
    )
    if (table["df.diff"] == 0).any():
        note += (
            f" Where Δ{DF} is 0, the items have too few categories for a test, and equality is "
            "assumed."
        )
    return [
        Table(
            "Measurement Invariance Across Groups",
            _cells(columns, table.index.get_level_values("scale")),
            note,
        )
    ]


def _means(evidence: Evidence) -> list[Table]:
    tests = {
        name: s.invariance
        for name, s in evidence.scales.items()
        if s.invariance and s.invariance.comparable
    }
    if not tests:
        return []
    means = pd.concat({name: test.partial_means for name, test in tests.items()})
    names = means.index.get_level_values(0)
    columns = {
        "Scale": map(str, names),
        "Group": map(str, means["group"]),
        "Items set free": (", ".join(map(str, tests[name].freed)) or "None" for name in names),
        "Difference [95% CI]": _intervals(means, ["est", "ci.lower", "ci.upper"], number),
        P: map(pvalue, means["pvalue"]),
    }
    reference = next(iter(tests.values())).sizes.index[0]
    note = (
        f"Each group's factor mean less that of the group “{reference}”, in that group's standard "
        "deviations. Only scales with full or partial invariance are listed."
    )
    return [Table("Latent Mean Differences Between Groups", _cells(columns), note, 3)]


def _criteria(evidence: Evidence) -> list[Table]:
    if (table := evidence.criteria).empty:
        return []
    columns = {
        str(name): _intervals(own, ["r", "ci.lower", "ci.upper"])
        for name, own in table.groupby(level="criterion", sort=False)
    }
    fewest, most = table["n"].min(), table["n"].max()
    people = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    note = (
        f"Pearson correlations of the keyed means, with 95% confidence intervals; {N} = {people}."
    )
    stub = {"Scale ": map(str, table.index.unique("scale"))}  # a criterion may be called "Scale"
    return _in_parts("Correlations With Outside Criteria", stub, columns, note, 4)
