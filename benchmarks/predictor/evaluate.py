"""Score the predictor and the selector against real answers, and print Markdown tables.

    python benchmarks/predictor/evaluate.py DATA EXPORTED --validation WORK/validation.safetensors
    python benchmarks/predictor/evaluate.py DATA EXPORTED

The first scores the inventories that the validation adapter never saw: make choices by that.
The second scores the shipped adapter on the test sets, which must steer nothing.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import selecting
import sources

from traitlab.items.prediction import predictor
from traitlab.items.prediction.wording import fold


def show(title: str, table: pd.DataFrame) -> None:
    """Print a table as Markdown."""
    rows = [[title, *table.columns], ["---"] * (table.shape[1] + 1)]
    for name, row in table.iterrows():
        rows.append([name, *(f"{v:,.0f}" if v == round(v) else f"{v:.3f}" for v in row)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n", flush=True)


def accuracy(predicted: np.ndarray, observed: np.ndarray, pairs: np.ndarray) -> dict[str, float]:
    """Compare two correlation matrices over the pairs marked True."""
    x, y = predicted[np.triu(pairs, 1)], observed[np.triu(pairs, 1)]
    return {
        "items": pairs.any(axis=0).sum(),
        "r": np.corrcoef(x, y)[0, 1],
        "RMSE": np.sqrt(np.mean((x - y) ** 2)),
        "slope": np.polyfit(x, y, 1)[0],
        "right sign where observed is over .2": np.mean((x * y > 0)[abs(y) > 0.2]),
    }


def score_selector(inventories: list[tuple[str, pd.Series, pd.Series, pd.DataFrame]]) -> None:
    """Show the mixed-pool test, averaged over each inventory's scales."""
    rows = {}
    for name, texts, scales, answers in inventories:
        by_scale = selecting.mixed_pools(texts, scales, answers)
        rows[name] = {"scales": len(by_scale), **by_scale.mean()}
    show("Five picks from a mixed pool", pd.DataFrame(rows).T)


def validate(data: Path, exported: Path) -> None:
    """Score the inventories that were left out of the first stage."""
    rows = {}
    for source in sources.inventories(data, exported):
        if source.name in sources.LEFT_OUT:
            predicted = predictor.predict_correlations(source.texts).to_numpy()
            rows[source.name] = accuracy(predicted, source.target, source.weight > 0)
    show("Left-out inventory", pd.DataFrame(rows).T)
    score_selector(list(selecting.left_out_scales(data)))


def test(data: Path, exported: Path) -> None:
    """Score Bainbridge et al.'s inventories and the machine-written items."""
    items = pd.read_csv(data / "bainbridge" / "items.csv", index_col="item")
    answers = pd.read_csv(data / "bainbridge" / "responses.csv")[items.index]
    trained = [text for source in sources.everything(data, exported) for text in source.texts]
    new = ~items["text"].map(fold).isin(set(map(fold, trained))).to_numpy()
    likeness = predictor.embed(items["text"]) @ predictor.embed(trained).T
    unlike = new & (likeness.max(axis=1) < 0.75)
    instrument = pd.factorize(items["instrument"])[0]
    subsets = {
        "all pairs": np.ones((len(items), len(items)), bool),
        "both items in no training set": np.outer(new, new),
        "and with no paraphrase in one": np.outer(unlike, unlike),
        "within an instrument": instrument[:, None] == instrument,
        "between instruments": instrument[:, None] != instrument,
    }
    matrices = predictor.predict_correlations(items["text"]).to_numpy(), answers.corr().to_numpy()
    rows = {name: accuracy(*matrices, pairs) for name, pairs in subsets.items()}
    show("Bainbridge et al.", pd.DataFrame(rows).T)

    scales, facets = items["scale"], items["facet"].fillna(items["scale"])
    score_selector(
        [
            ("Bainbridge scales", items["text"], scales, answers),
            ("the same, items in no training set", items["text"], scales[new], answers),
            ("Bainbridge facets, or the scale if it has none", items["text"], facets, answers),
        ]
    )
    machine = selecting.machine_items(data)
    show("Machine-written items", pd.concat([machine, machine.mean().to_frame("mean").T]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs=2, type=Path, help="DATA and EXPORTED")
    parser.add_argument("--validation", type=Path)
    arguments = parser.parse_args()
    if arguments.validation:
        predictor.ADAPTER = arguments.validation
        validate(*arguments.folders)
    else:
        test(*arguments.folders)


if __name__ == "__main__":
    main()
