"""The text of a confirmatory fit, with lavaan's order and labels."""

import numpy as np
import pandas as pd

from traitlab.psychometrics.printing import decimals

_SECTIONS = {
    "Model Test User Model": {
        "Test statistic": "chisq",
        "Degrees of freedom": "df",
        "P-value": "pvalue",
    },
    "Model Test Baseline Model": {
        "Test statistic": "baseline.chisq",
        "Degrees of freedom": "baseline.df",
    },
    "Fit Indices": {
        "Comparative Fit Index (CFI)": "cfi",
        "Tucker-Lewis Index (TLI)": "tli",
        "RMSEA": "rmsea",
        "  90% interval, lower": "rmsea.ci.lower",
        "  90% interval, upper": "rmsea.ci.upper",
        "SRMR": "srmr",
    },
}
_HEADINGS = {
    "est": "Estimate",
    "se": "Std.Err",
    "z": "z-value",
    "pvalue": "P(>|z|)",
    "std.all": "Std.all",
}


def describe_fit(fit: pd.Series, sound: bool) -> list[str]:
    """The tests and indices, standard beside scaled, and advice on which to report."""

    def cell(name: str) -> str:
        value = fit.get(name, np.nan)
        return "" if np.isnan(value) else f"{value:.{0 if 'df' in name else 3}f}"

    paragraphs = []
    for title, rows in _SECTIONS.items():
        lines = [f"{title + ':':<34}{'Standard':>14}{'Scaled':>14}"]
        for label, name in rows.items():
            lines.append(f"  {label:<32}{cell(name):>14}{cell(f'{name}.scaled'):>14}".rstrip())
        paragraphs.append("\n".join(lines))
    if not sound:
        advice = "Do not report these numbers until the warning above is resolved."
    elif fit["df"] == 0:
        advice = "With no degrees of freedom the model fits any answers, so report no fit index."
    else:
        advice = (
            "Report the Scaled column (test, CFI, TLI, RMSEA with its interval) and the SRMR.\n"
            "The standard statistic is not chi-square distributed for ordered answers."
        )
    return [*paragraphs, advice]


def describe_estimates(estimates: pd.DataFrame) -> list[str]:
    """One table for each kind of parameter."""
    names = estimates.lhs + " " + estimates.op + " " + estimates.rhs
    names += (" (" + estimates.label + ")").where(estimates.label != "", "")
    table = estimates.assign(se=estimates.se.where(estimates.se > 0)).set_axis("  " + names)
    kinds = {
        "Latent Variables": table.op == "=~",
        "Covariances": (table.op == "~~") & (table.lhs != table.rhs),
        "Thresholds": table.op == "|",
        "Variances": (table.op == "~~") & (table.lhs == table.rhs),
    }
    shown = table[list(_HEADINGS)].rename(columns=_HEADINGS)
    return [
        f"{title}:\n{decimals(shown[rows.to_numpy()])}"
        for title, rows in kinds.items()
        if rows.any()
    ]
