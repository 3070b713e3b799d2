"""McDonald's omega for sliders and other continuous answers."""

from contextlib import suppress

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.models.cfa import cfa
from traitlab.psychometrics.models.syntax import measurement_model
from traitlab.psychometrics.reliability.green_yang import OneFactor


def one_continuous_factor(
    keyed: pd.DataFrame, bootstrap: int = 0, seed: int = 0, *, sample_variance: bool = False
) -> OneFactor:
    """Fit one factor to checked, complete and keyed answers, and to resamples of them."""
    factor = "_" * (max(len(str(item)) for item in keyed) + 1)  # no item's name
    fit = cfa(measurement_model({f"F{factor}": keyed.columns}), keyed, estimator="MLR")
    loadings, implied = fit.loadings.to_numpy()[:, 0], fit.implied.to_numpy()
    omega, draws = np.nan, np.full(bootstrap, np.nan)
    if np.abs(loadings).max() <= 1:
        total = keyed.sum(axis=1).var(ddof=0) if sample_variance else implied.sum()
        omega = float((loadings @ np.sqrt(np.diag(implied))) ** 2 / total)
        rng = np.random.default_rng(seed)
        for draw in progress(range(bootstrap), "Bootstrap"):
            drawn = keyed.iloc[rng.integers(len(keyed), size=len(keyed))]
            with suppress(InputError):  # such as a constant item; the resample counts as failed
                draws[draw] = one_continuous_factor(drawn, sample_variance=sample_variance).omega
    residuals = (keyed.corr().to_numpy() - standardise(implied))[np.triu_indices(len(implied), 1)]
    return OneFactor(omega, loadings, residuals, fit.fit["chisq.scaled"], fit.problems, draws)
