"""Ordinal psychometrics beside lavaan: agreement, and the coverage of intervals.

python benchmarks/psychometrics.py --agreement --coverage

Agreement needs R with lavaan, semTools and jsonlite.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from psychometrics_agreement import agreement
from scipy.special import ndtr

import traitlab as tl
from traitlab.psychometrics.models.syntax import measurement_model

DESIGNS = {
    "5 items, 5 symmetric categories": ([0.8, 0.7, 0.7, 0.6, 0.5], [-1.3, -0.5, 0.5, 1.3]),
    "6 items, 4 skewed categories": ([0.85, 0.8, 0.7, 0.6, 0.5, 0.4], [0.0, 0.7, 1.4]),
    "5 yes/no items": ([0.8, 0.7, 0.7, 0.6, 0.5], [0.4]),
}


def simulate(loadings: np.ndarray, cuts: list[float], n: int, seed: int) -> pd.DataFrame:
    """Answers to items with `loadings` (items by uncorrelated factors)."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, loadings.shape[1]))
    answers = {
        f"x{item}": np.searchsorted(cuts, factors @ row + rng.normal(0, (1 - row @ row) ** 0.5, n))
        for item, row in enumerate(loadings)
    }
    return pd.DataFrame(answers, dtype=float)


def true_omega(loadings: np.ndarray, cuts: list[float]) -> float:
    """The variance of the expected sum over that of the sum, by integrating over the factor."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    weights = weights / weights.sum()
    above = ndtr(
        (np.outer(nodes, loadings)[..., None] - cuts) / np.sqrt(1 - loadings**2)[:, None]
    )  # node, item, threshold
    means, squares = above.sum(axis=2), above @ (2 * np.arange(len(cuts)) + 1)
    true = weights @ means.sum(axis=1) ** 2 - (weights @ means.sum(axis=1)) ** 2
    return true / (true + weights @ (squares - means**2).sum(axis=1))


def coverage(samples: int, resamples: int = 500) -> None:
    print(
        "| Design, 500 people | Loadings | Least and most for one item | Omega | Failed resamples |"
    )
    print("| --- | --- | --- | --- | --- |")
    for name, (listed, cuts) in DESIGNS.items():
        loadings = np.array(listed)
        truth, covered, omega_covered, failed = true_omega(loadings, cuts), [], [], 0
        for seed in range(samples):
            answers = simulate(loadings[:, None], cuts, 500, seed)
            rows = tl.cfa(measurement_model({"F": answers}), answers).estimates[: len(loadings)]
            covered.append((rows["ci.lower"] < loadings) & (loadings < rows["ci.upper"]))
            omega = tl.omega(answers, bootstrap=resamples, seed=samples + seed)
            omega_covered.append(omega.interval[0] < truth < omega.interval[1])
            failed += omega.failed
        by_item = np.mean(covered, axis=0)
        print(
            f"| {name} | {by_item.mean():.1%} | {by_item.min():.1%} to {by_item.max():.1%} | "
            f"{np.mean(omega_covered):.1%} | {failed} of {samples * resamples:,} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for part in ("agreement", "coverage"):
        parser.add_argument(f"--{part}", action="store_true", help="with neither given, both run")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--samples", type=int, default=1000, help="for each coverage design")
    parser.add_argument("--work", type=Path, help="keep lavaan's fits here, and reuse them")
    options = parser.parse_args()
    if options.agreement or not options.coverage:
        if not shutil.which(options.rscript):
            parser.error(f"{options.rscript} was not found. Install R, or pass --rscript.")
        with tempfile.TemporaryDirectory() as scratch:
            agreement(range(options.models), options.rscript, options.work or Path(scratch))
    if options.coverage or not options.agreement:
        coverage(options.samples)


if __name__ == "__main__":
    main()
