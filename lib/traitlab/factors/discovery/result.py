"""What `discover` returns, and its file format."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from traitlab.core import archive
from traitlab.core.errors import InputError
from traitlab.data.answers import as_numbers
from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.factors.discovery.trait_model import TraitModel
from traitlab.psychometrics.printing import decimals, listed

NOTABLE_GAIN = 0.003  # in log-likelihood an answer: the answer given is 0.3% more probable

_FORMAT, _VERSION = "traitlab discovery", 2  # version 1 lacks the fields that have defaults


@dataclass(frozen=True)
class Discovery:
    """The traits in a table of answers. They are `F1`, `F2` and so on, the largest first.

    Attributes
    ----------
    method : {"ordinal VAE", "ordinal EFA", "none"}
    n_people, n_left_out : int
        The people who were analysed, and those who were not; `notes` says why.
    loadings, loading_spread : DataFrame of shape (n_items, n_factors)
        Standardised oblimin loadings, and their SD over runs on bootstrap samples of the people.
    factor_correlations : DataFrame of shape (n_factors, n_factors)
        NaN for two factors whose items were never given to the same people.
    muting : DataFrame of shape (n_items, n_factors)
        The drop in each item's correlation with its reconstruction when a factor is set to 0.
    count_shares : Series by number of factors
        The probability of each count. For curved answers, its share of several recounts.
    levels : DataFrame by number of factors
        Its `probability`, the `gap` from its last eigenvalue to the next as a ratio, the `markers`
        of its weakest factor, the correlation of its `closest` two, and whether it is `supported`.
    level_loadings : dict of DataFrame
        The loadings at each supported level. Factor "7.2" is the second of seven.
    splits : DataFrame
        The `correlation` of each `factor` of a supported `level` with each `parent` above it.
    artefacts : DataFrame
        The `kind` ("acquiescence", "wording" or "item pair"), `items` and `size` of what makes
        items correlate without being a trait. A size is a loading, or a residual correlation.
    n_straight_liners : int
        The people who gave one answer throughout, whether or not they were left out.
    adequacy : Series
        `kmo`, Bartlett's `chisq`, `df` and `pvalue`, and the count by Velicer's `map`.
    item_kmo : Series by item
    dimensions : DataFrame with a row for each linear dimension that beats chance
        Its `variance`, its `share` of the squared correlation that the larger ones leave, and
        its `role`: so many are "trait", so many a "curve" of the traits, and the rest "minor".
    candidates : DataFrame with a row for each design of the VAE that was tried
        With its `log_likelihood` an answer among the validation people.
    gain : Series
        `estimate`, `low` and `high`: by how much the non-linear model beats the linear one in
        log-likelihood an answer among the test people, with a 95% interval. NaN if not tested.
    nonlinear_items : DataFrame by item, the most non-linear first
        The main `factor`, the `shape`, and the shares of the item's variance that are `common`
        to the traits and, within that, `nonlinear`.
    curves : DataFrame
        Each `item`'s expected answer at each `level` of its main `factor`: by the model
        (`nonlinear`), and by its nearest straight logit (`linear`). Where an `other` factor
        matters too, there is a curve for each `other_level`.
    notes : tuple of str
        How the count came about, and reasons for care.
    """

    method: str
    n_people: int
    loadings: pd.DataFrame
    loading_spread: pd.DataFrame
    factor_correlations: pd.DataFrame
    muting: pd.DataFrame
    count_shares: pd.Series
    dimensions: pd.DataFrame
    candidates: pd.DataFrame
    gain: pd.Series
    nonlinear_items: pd.DataFrame
    curves: pd.DataFrame
    notes: tuple[str, ...]
    model: TraitModel
    n_left_out: int | None = None
    n_straight_liners: int | None = None
    levels: pd.DataFrame = field(default_factory=pd.DataFrame)
    level_loadings: dict[int, pd.DataFrame] = field(default_factory=dict)
    splits: pd.DataFrame = field(default_factory=pd.DataFrame)
    artefacts: pd.DataFrame = field(default_factory=pd.DataFrame)
    adequacy: pd.Series = field(default_factory=pd.Series)
    item_kmo: pd.Series = field(default_factory=pd.Series)

    @property
    def n_factors(self) -> int:
        return self.loadings.shape[1]

    @property
    def certainty(self) -> float:
        """The probability that the count is right."""
        return float(self.count_shares.get(self.n_factors, 0))

    @property
    def settings(self) -> dict[str, object]:
        """The chosen VAE's bottleneck, middle layer, KL weight and steps; empty without a VAE."""
        if self.candidates.empty:
            return {}
        chosen = self.candidates[self.candidates["chosen"]]
        return chosen[["n_latent", "middle", "kl_weight", "steps"]].to_dict("records")[0]

    @property
    def is_nonlinear(self) -> bool:
        """Whether the non-linear model is surely better, and notably so overall or for an item."""
        notable = self.gain["estimate"] >= NOTABLE_GAIN or len(self.nonlinear_items) > 0
        return bool(self.gain["low"] > 0 and notable)

    @property
    def verdict(self) -> str:
        """A sentence on non-linear against linear factors."""
        if self.gain.isna().any():
            return "No non-linear model was fitted."
        figures = "{estimate:.4f} an answer (95% interval {low:.4f} to {high:.4f})"
        gain = f"the non-linear gain in log-likelihood is {figures.format(**self.gain)}"
        if not self.is_nonlinear:
            trifle = ", which is real but too small to matter" * bool(self.gain["low"] > 0)
            return f"The linear model is as good on held-out people: {gain}{trifle}."
        items = self.nonlinear_items.index
        named = f"Non-linear items: {listed(items)}." if len(items) else "No item stands out."
        return (
            "The non-linear model predicts held-out answers better than as many linear factors: "
            f"{gain}. {named}"
        )

    def scores(self, answers: pd.DataFrame) -> pd.DataFrame:
        """Score people on the traits.

        Parameters
        ----------
        answers : DataFrame of shape (n_people, at least n_items)
            The same items in the same codes, in any order. Other columns are ignored.

        Returns
        -------
        DataFrame of shape (n_people, n_factors)
            Expected traits, on a scale with mean 0 and SD 1; NaN for a person without answers.
        """
        items = self.loadings.index
        if isinstance(answers, pd.DataFrame):
            if len(absent := items.difference(answers.columns, sort=False)):
                raise InputError(
                    f"The answers lack {listed(absent)}. Use the same column names as before, and "
                    "add an item that was not asked as a column of NaN."
                )
            answers = answers[list(items)]
        ranks = self.model.categories.ranks(as_numbers(answers))
        values = self.model.scores(ranks) if self.n_factors else np.empty((len(ranks), 0))
        for factor in np.flatnonzero(self.factor_correlations.isna().any()):
            theirs = self.loadings.abs().to_numpy().argmax(axis=1) == factor
            values[(ranks[:, theirs] == MISSING).all(axis=1), factor] = np.nan
        return pd.DataFrame(values, answers.index, self.loadings.columns)

    def relabelled(
        self, names: Mapping[str, str], signs: Mapping[str, float] | None = None
    ) -> Self:
        """Rename the factors, order them as `names` does, and reverse those with a sign of -1.

        Both mappings are keyed by the present names.
        """
        old, new = list(names), list(names.values())
        if sorted(old) != sorted(self.loadings) or len({*new}) < len(new):
            raise InputError(f"Give each of {listed(self.loadings)} a name of its own.")
        if not old:
            return self
        sign = pd.Series({name: -1 if (signs or {}).get(name, 1) < 0 else 1 for name in old})

        def moved(table: pd.DataFrame, by: pd.Series | int = 1) -> pd.DataFrame:
            return (table[old] * by).set_axis(new, axis=1)

        def turned(table: pd.DataFrame, **values: str) -> pd.DataFrame:
            """Rename the factors in the named columns, and reverse the column that each governs."""
            for column, governed in values.items() if len(table) else ():
                flips = table[column].map(sign).fillna(1).astype(int)
                table = table.assign(**{governed: table[governed] * flips} if governed else {})
                table = table.assign(**{column: table[column].map(lambda x: names.get(x, x))})
            return table

        loadings, places = moved(self.loadings, sign), self.loadings.columns.get_indexer(old)
        return replace(
            self,
            loadings=loadings,
            loading_spread=moved(self.loading_spread),
            factor_correlations=moved(moved(self.factor_correlations, sign).T, sign),
            muting=moved(self.muting),
            nonlinear_items=turned(self.nonlinear_items, factor=""),
            curves=turned(self.curves, factor="level", other="other_level"),
            model=replace(self.model, turn=self.model.turn[:, places] * sign.to_numpy()),
            level_loadings=self.level_loadings | {self.n_factors: loadings},
            splits=turned(self.splits, factor="correlation", parent="correlation"),
        )

    def save(self, path: str | Path) -> None:
        """Write a file for `load_discovery`: JSON and arrays, without anybody's answers."""
        archive.save({"format": _FORMAT, "version": _VERSION, "fields": asdict(self)}, Path(path))

    def __repr__(self) -> str:
        head = (
            f"Factors in {len(self.loadings)} items and {self.n_people:,} people: {self.n_factors} "
            f"(certainty {self.certainty:.0%})."
        )
        if not self.n_factors:
            return "\n".join([head, *self.notes])
        verdict = [self.verdict] * bool(self.gain.notna().all())
        text = "\n".join([f"{head} Method: {self.method}.", *self.notes, *verdict])
        tables = [
            decimals(self.loadings),
            "Factor correlations:",
            decimals(self.factor_correlations),
        ]
        return "\n\n".join([text, *tables[: 3 if self.n_factors > 1 else 1]])


def load_discovery(path: str | Path) -> Discovery:
    """Read what `Discovery.save` wrote. No code in the file can run."""
    try:
        stored = archive.load(Path(path))
        if stored["format"] != _FORMAT:
            raise ValueError(stored["format"])
        if stored["version"] in (1, _VERSION):
            model = stored["fields"]["model"]
            model = TraitModel(**model | {"categories": Categories(**model["categories"])})
            return Discovery(**stored["fields"] | {"model": model})
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except archive.UNREADABLE as error:
        raise InputError(
            f"{path} is damaged, or is not a saved discovery. Give a file that `.save` wrote."
        ) from error
    raise InputError(
        f"{path} has format version {stored['version']!r}, and this traitlab reads versions 1 "
        f"to {_VERSION}. Upgrade traitlab, or run `discover` again."
    )
