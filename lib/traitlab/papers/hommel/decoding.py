"""What each way of decoding does with one prompt, as in Figure 3 of Hommel et al."""

from typing import Any

import pandas as pd

from traitlab.items.writing.pattern import split_paper_pattern
from traitlab.items.writing.tuning import Writer

PREMISE = "#Pessimism@I am"
STRATEGIES: dict[str, dict[str, Any]] = {
    "Plain sampling": {},
    "Top-k 10": {"top_k": 10},
    "Top-p .7": {"top_p": 0.7},
    "Temperature 0.5": {"temperature": 0.5},
    "Temperature 1.5": {"temperature": 1.5},
}


def compare_decoding(
    writer: Writer, prompt: str = PREMISE, *, n: int = 3, seed: int = 0
) -> pd.DataFrame:
    """Continue `prompt` by greedy search, by `n` beams, and `n` times by each way of sampling.

    Returns the columns `strategy` and `text`.
    """
    from traitlab.items.writing import language, sampling

    model = language.load(writer.folder)
    found = {
        "Greedy search": sampling.search(model, prompt, 1),
        f"Beam search, {n} beams": sampling.search(model, prompt, n),
    }
    for name, options in STRATEGIES.items():
        found[name] = sampling.sample(model, [prompt] * n, seed=seed, **options)["text"].tolist()
    start = split_paper_pattern(prompt)[1]
    rows = [(name, start + text) for name, texts in found.items() for text in texts]
    return pd.DataFrame(rows, columns=["strategy", "text"])


def next_tokens(writer: Writer, prompt: str = PREMISE) -> pd.DataFrame:
    """Give every token's probability of following `prompt`.

    Returns
    -------
    DataFrame of shape (vocabulary, 5)
        A row for each token, likeliest first, and a column for each of `STRATEGIES`.
    """
    from traitlab.items.writing import language, sampling

    model = language.load(writer.folder)
    logits = sampling.next_logits(model, prompt).cpu()
    chances = {name: sampling.reshape(logits, **how)[0].numpy() for name, how in STRATEGIES.items()}
    tokens = model.tokenizer.batch_decode([[token] for token in range(logits.shape[-1])])
    table = pd.DataFrame(chances, index=pd.Index(tokens, name="token"))
    return table.sort_values("Plain sampling", ascending=False, kind="stable")


def at_temperature(chances: pd.Series, temperature: float) -> pd.Series:
    """Reshape plain sampling's probabilities to another temperature, without the model."""
    weights = (chances.astype(float) / chances.max()) ** (1 / temperature)
    return weights / weights.sum()


def unprompted(writer: Writer, n: int = 8, *, seed: int = 0) -> pd.DataFrame:
    """Let a model tuned by the paper's recipe write both the `labels` and the `text` of items."""
    from traitlab.items.writing import language, sampling

    drawn = sampling.sample(language.load(writer.folder), [""] * n, 0.7, seed=seed)["text"]
    rows = [(", ".join(labels), text) for labels, text in map(split_paper_pattern, drawn)]
    return pd.DataFrame(rows, columns=["labels", "text"])
