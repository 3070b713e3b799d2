"""The text of a confirmatory fit, with lavaan's order and labels."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from traitlab.psychometrics.printing import decimals

if TYPE_CHECKING:
    from traitlab.psychometrics.models.cfa import CFA
    from traitlab.psychometrics.models.esem import ESEM

_ESTIMATORS = {
    "WLSMV": "WLSMV (DWLS, robust standard errors, scaled-and-shifted test)",
    "MLR": "MLR (maximum likelihood, sandwich standard errors, Yuan-Bentler test)",
}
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


def describe_opening(title: str, fit: CFA | ESEM) -> str:
    """Whether the fit succeeded, by which estimator, and on how many people."""
    kind = "" if fit.continuous else "Ordinal "
    return (
        f"{kind}{title}: {'converged' if fit.converged else 'no solution'}\n"
        f"  Estimator: {_ESTIMATORS[fit.estimator]}\n"
        f"  Model parameters: {fit.fit['npar']:.0f}\n"
        f"  Observations: {fit.n:,} used of {fit.n_total:,} ({fit.missing})"
    )


def describe_fit(fit: pd.Series, sound: bool) -> list[str]:
    """The tests and indices, standard beside scaled and robust, and advice on which to report."""

    def cell(name: str) -> str:
        value = fit.get(name, np.nan)
        return "" if np.isnan(value) else f"{value:.{0 if 'df' in name else 3}f}"

    paragraphs = []
    for title, rows in _SECTIONS.items():
        robust = "Robust" if "cfi" in rows.values() else ""
        lines = [f"{title + ':':<34}{'Standard':>14}{'Scaled':>14}{robust:>14}".rstrip()]
        for label, name in rows.items():
            cells = (f"{cell(name + kind):>14}" for kind in ("", ".scaled", ".robust"))
            lines.append(f"  {label:<32}{''.join(cells)}".rstrip())
        paragraphs.append("\n".join(lines))
    if not sound:
        advice = "Do not report these numbers until the warning above is resolved."
    elif fit["df"] == 0:
        advice = "With no degrees of freedom the model fits any answers, so report no fit index."
    else:
        advice = (
            "Report the Scaled test, the Scaled and Robust indices, and the SRMR. The usual\n"
            "cut-offs were set for maximum likelihood, whose indices the Robust column estimates."
        )
    return [*paragraphs, advice]


def describe_estimates(estimates: pd.DataFrame) -> list[str]:
    """One table for each kind of parameter."""
    if "group" in estimates:
        return [
            paragraph
            for name, rows in estimates.groupby("group", sort=False)
            for paragraph in (f"Group {name}", *describe_estimates(rows.drop(columns="group")))
        ]
    names = (estimates.lhs + " " + estimates.op + " " + estimates.rhs).str.rstrip()
    names += (" (" + estimates.label + ")").where(estimates.label != "", "")
    table = estimates.assign(se=estimates.se.where(estimates.se > 0)).set_axis("  " + names)
    kinds = {
        "Latent Variables": table.op == "=~",
        "Regressions": table.op == "~",
        "Covariances": (table.op == "~~") & (table.lhs != table.rhs),
        "Intercepts": (table.op == "~1") & table.se.notna(),
        "Thresholds": table.op == "|",
        "Variances": (table.op == "~~") & (table.lhs == table.rhs),
        "Scales y*": (table.op == "~*~") & table.se.notna(),
    }
    shown = table[list(_HEADINGS)].rename(columns=_HEADINGS)
    return [
        f"{title}:\n{decimals(shown[rows.to_numpy()])}"
        for title, rows in kinds.items()
        if rows.any()
    ]
