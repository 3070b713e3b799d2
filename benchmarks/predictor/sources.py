"""What the predictor learns from: texts, and the correlations that pairs of them should have."""

import html
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.data import pools, public
from traitlab.items.prediction.wording import as_sentence, construct_prompt, fold

HERE = Path(__file__).parent
CODEBOOKS = {
    "AMBI": r"^'(Q\d+)' : '(.*)'",
    "AS_SC_AD_DO": r"^([A-Z]{2}\d+) (.*)",
    "DASS5000": r"^(Q\d+)\t(.*)",
    "HSQ": r"^(Q\d+)\. (.*)",
    "RSE": r"^(Q\d+)\. (.*)",
    "SD3": r"^([MNP]\d)\t(.*)",
}
# Model-labelled: typical correlations of N, E, O, A and C in adult samples.
BIG_FIVE = np.array(
    [
        [1.00, -0.35, -0.12, -0.28, -0.38],
        [-0.35, 1.00, 0.30, 0.22, 0.25],
        [-0.12, 0.30, 1.00, 0.20, 0.13],
        [-0.28, 0.22, 0.20, 1.00, 0.30],
        [-0.38, 0.25, 0.13, 0.30, 1.00],
    ]
)
LEFT_OUT = ("spi", "HSQ", "SD3", "gratitude")  # every choice was made on these
NAME_LOADING = 0.9  # a construct's name is trained as if it were its best item
SAME_CONSTRUCT_WEIGHT = 40.0  # such pairs are 1 in 100 here, and far commoner in questionnaires
ACQUIESCENCE = 0.02  # about the mean correlation in inventories with balanced keys


@dataclass(frozen=True)
class Source:
    """Texts with a target and a weight for each pair, both of shape (n_texts, n_texts)."""

    name: str
    texts: list[str]
    target: np.ndarray
    weight: np.ndarray

    def without(self, banned: set[str]) -> Source:
        """Drop the texts whose folded form is in `banned`."""
        kept = [i for i, text in enumerate(self.texts) if fold(text) not in banned]
        pairs = np.ix_(kept, kept)
        texts = [self.texts[i] for i in kept]
        return replace(self, texts=texts, target=self.target[pairs], weight=self.weight[pairs])


def everything(data: Path, exported: Path) -> list[Source]:
    """Return all sources: real answers, the IPIP's keys, and the model-labelled profiles."""
    ipip = ipip_rows(data)
    return [*inventories(data, exported), ipip_scales(ipip), written(ipip)]


def inventories(data: Path, exported: Path) -> list[Source]:
    """Read every questionnaire with real answers that may be trained on."""
    folder = str(data / "public")
    surveys = [public.read_big5(folder), public.read_hexaco(folder), public.read_bfi()]
    surveys.append(public.read_spi(str(data / "sapa")))
    found = {survey.name: (survey.items["text"], survey.answers.corr()) for survey in surveys}
    for name in CODEBOOKS:
        texts, answers = read_questionnaire(data, name)
        found[name] = texts, answers.corr()
    for path in sorted(exported.glob("*.csv")):
        matrix = pd.read_csv(path, index_col=0)
        found[path.stem] = matrix.index, matrix
    return [
        Source(name, [as_sentence(text) for text in texts], r.to_numpy(), 1 - np.eye(len(r)))
        for name, (texts, r) in found.items()
    ]


def read_questionnaire(data: Path, name: str) -> tuple[pd.Series, pd.DataFrame]:
    """Return the texts and answers of one of the `CODEBOOKS`."""
    folder = data / "more" / name
    codebook = html.unescape((folder / "codebook.txt").read_text("cp1252"))
    texts = pd.Series(dict(re.findall(CODEBOOKS[name], codebook, flags=re.MULTILINE)))
    table = pd.read_csv(folder / "data.csv", sep="\t" if name in ("AMBI", "RSE", "SD3") else ",")
    table.columns = table.columns.str.replace(r"^dass(\d+)_.$|^Q(\d+)A$", r"Q\1\2", regex=True)
    return texts, table[texts.index].where(lambda codes: codes > 0)


def ipip_rows(data: Path) -> pd.DataFrame:
    """Return the IPIP's keyed rows, each with the loading that its scale's alpha implies."""
    rows = pools.item_pool(str(data / "public")).items.query("key != 0")
    alpha = pd.to_numeric(rows["alpha"], errors="coerce").where(lambda alpha: alpha < 1)
    alpha = alpha.fillna(alpha.median())
    # The table splits some scales and merges others, so its counts are rough.
    size = rows.groupby(["instrument", "label"])["key"].transform("size").clip(8, 12)
    loading = rows["key"] * np.sqrt(alpha / (size - (size - 1) * alpha))  # Spearman-Brown
    return rows.assign(text=rows["text"].map(as_sentence), loading=loading)


def ipip_scales(rows: pd.DataFrame) -> Source:
    """Return the correlations within each IPIP scale, and of its items with its name."""
    prompts = {label: construct_prompt(label.replace("/", ", ")) for label in rows["label"]}
    texts = pd.Index([*rows["text"], *prompts.values()]).unique()
    total, count = np.zeros((2, len(texts), len(texts)))
    for (_, label), scale in rows.groupby(["instrument", "label"]):
        loadings = np.append(scale["loading"], NAME_LOADING)
        members = texts.get_indexer([*scale["text"], prompts[label]])
        total[np.ix_(members, members)] += np.outer(loadings, loadings)
        count[np.ix_(members, members)] += 1
    np.fill_diagonal(count, 0)
    return Source("IPIP", list(texts), total / count.clip(1), count.clip(0, 1))


def written(ipip: pd.DataFrame) -> Source:
    """Return the correlations that the model-labelled profiles of constructs imply.

    They cover the model-written items, the constructs' names, and IPIP items by their labels.
    """
    constructs = pd.read_csv(HERE / "written_constructs.csv", index_col="construct")
    names = [
        (name, NAME_LOADING, construct_prompt(name, definition))
        for name in constructs.index
        for definition in ("", constructs.loc[name, "definition"])
    ]
    items = pd.read_csv(HERE / "written_items.csv")
    linked = ipip.merge(pd.read_csv(HERE / "ipip_labels.csv"), on="label")
    linked["loading"] *= linked["sign"]
    rows = pd.concat([items, pd.DataFrame(names, columns=items.columns), linked[items.columns]])
    rows["text"] = rows["text"].map(as_sentence)
    # An item with several constructs gets the mean of their profiles, at its mean loading.
    mix = rows.groupby(["text", "construct"])["loading"].sum().unstack(fill_value=0.0)
    mix = mix[constructs.index]
    between = construct_correlations(constructs)
    size = rows["loading"].abs().groupby(rows["text"]).mean()
    variance = (mix @ between * mix.to_numpy()).sum(axis=1).clip(lower=size**2)
    shares = mix.mul(size / np.sqrt(variance), axis=0).to_numpy()
    member = (shares != 0).astype(np.float32)
    weight = np.where(member @ member.T > 0, SAME_CONSTRUCT_WEIGHT, 1.0)
    np.fill_diagonal(weight, 0)
    return Source("written", list(mix.index), shares @ between @ shares.T + ACQUIESCENCE, weight)


def construct_correlations(constructs: pd.DataFrame) -> np.ndarray:
    """Combine correlations with the Big Five and loadings on themes that lie outside them."""
    broad = np.linalg.solve(np.linalg.cholesky(BIG_FIVE), constructs[list("NEOAC")].T).T
    themes = [dict(re.findall(r"(\w+)=(\S+)", row)) for row in constructs["themes"].fillna("")]
    loadings = np.hstack([broad, pd.DataFrame(themes).astype(float).fillna(0)])
    loadings /= np.maximum(1, np.linalg.norm(loadings, axis=1, keepdims=True) / 0.97)
    between = loadings @ loadings.T
    np.fill_diagonal(between, 1)
    return between


def calibration_sets(data: Path, exported: Path) -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    """Return the items (`text`, `scale`) and correlations of inventories never trained on."""
    found = {}
    for path in sorted((exported / "left_out").glob("*.csv")):
        table = pd.read_csv(path)
        found[path.stem] = table[["text", "scale"]], table.iloc[:, 2:].to_numpy()
    items = pd.read_csv(data / "machine_items" / "items.csv", index_col="item")
    answers = pd.read_csv(data / "machine_items" / "responses.csv")
    answers = answers[answers["author_keeps"].astype(bool)][items.index]
    found["machine"] = items.rename(columns={"construct": "scale"}), answers.corr().to_numpy()
    return found
