"""`read_responses` beside pandas, which is told the items and the code of each word."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import alone, row

from traitlab.data.responses.reading import read_responses

ITEMS = [f"Q1_{number}" for number in range(1, 51)]
WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
FILES = [("codes.csv", 300), ("codes.csv", 10**6), ("words.csv", 200_000), ("codes.xlsx", 5000)]
ENGINES = {".csv": ("c", "pyarrow"), ".xlsx": ("calamine",)}


def write_export(path: Path, n_people: int) -> float:
    """Save answers, 2% of them skipped, and return their sum."""
    rng = np.random.default_rng(0)
    codes = rng.integers(1, 6, (len(ITEMS), n_people), dtype=np.int8)
    skipped = rng.integers(0, 50, codes.shape, dtype=np.int8) == 0
    columns = {"id": pa.array(np.arange(n_people)), "age": pa.array(rng.integers(18, 80, n_people))}
    for item, given, gaps in zip(ITEMS, codes, skipped, strict=True):
        answers = pa.array(given, mask=gaps)
        columns[item] = pa.array(["", *WORDS]).take(answers) if path.stem == "words" else answers
    if path.suffix == ".xlsx":
        pa.table(columns).to_pandas().to_excel(path, index=False)
    else:
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), path, options)
    return float(codes[~skipped].sum())


def ours(path):
    return read_responses(path).answers.sum().sum()


def theirs(path, engine):
    answers = (pd.read_csv if path.suffix == ".csv" else pd.read_excel)(path, engine=engine)[ITEMS]
    if path.stem == "words":
        answers = answers.apply(lambda item: item.map({w: c for c, w in enumerate(WORDS, 1)}))
    return answers.astype(float).sum().sum()


def rows(_):
    with tempfile.TemporaryDirectory() as folder:
        for name, people in FILES:
            path = Path(folder, name)
            truth, we = write_export(path, people), alone(ours, path)
            by_engine = (alone(theirs, path, engine) for engine in ENGINES[path.suffix])
            they = min(by_engine, key=lambda timing: timing.seconds)
            if not we.result == they.result == truth:
                raise SystemExit(f"{name} was misread.")
            yield row(f"{name}, {people:,} people", we, "pandas, its fastest engine", they)
