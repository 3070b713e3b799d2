"""What the judge learns from: model-labelled items, the IPIP's keys, and items spoilt by rule.

Each example is a head's name, a sentence or a pair, and the head's targets; NaN is "unknown".
"""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import sources
from sklearn.feature_extraction.text import TfidfVectorizer

from traitlab.data.pools import starter_pool
from traitlab.items.prediction.judge import FAULTS, hypothesis
from traitlab.items.prediction.wording import as_sentence

# The default writer is evaluated on these, so the judge that screens its items never sees them.
RESERVED = "(?i)self-disclosure|responsive joy|emotion-based|positive expr|resourceful|variety-seek"
RESERVED += "|dissociation|cognitive-failures"
_SLIPS = [
    (r"^I am\b", ["I is", "I are", "I be", "I", "Me am", "I am be"]),
    (r"^I have\b", ["I has", "I having", "I am have"]),
    (r"^I (don't|do not)\b", ["I doesn't", "I not", "I no", "I does not", "I am not do"]),
    (
        r"^I ((?:often |rarely |never |usually )?)(feel|think|find|get|keep|want|need|enjoy|know"
        r"|prefer|avoid|tend|seek|talk|work|look|expect|spend|say|see|tell)\b",
        [r"I \1\2s", r"I \1\2ing", r"I am \1\2", r"Me \1\2"],
    ),
    (r"^I (like|love|make|take|believe|hate|give|lose)\b", [r"I \1s", r"I am \1", r"Me \1s"]),
    (r"\b(can|would|will|should|to) (be|feel|get|make|take|see|think|work|keep)\b", [r"\1 \2s"]),
    (r"\b(can|would|will|should|must) (?!not)", [r"\1 to "]),
    (r"\b(like|want|try|tend|need|hard|easy|difficult|able) to\b", [r"\1", r"\1 for"]),
    (r"\b(enjoy|avoid|at|of|about) (\w+[^aeiouh])ing\b", [r"\1 to \2ing"]),
    (r"\b(people|others|things|friends) are\b", [r"\1 is", r"\1 be"]),
    (r"(?<!^I) is\b", [" are", " be", ""]),
    (r"\b(people|others|things) (say|think|go|get|make|tell|ask|feel)\b", [r"\1 \2s"]),
    (r"\b(makes|gives|bothers|helps|matters|feels|seems|takes|keeps)\b", [lambda m: m[1][:-1]]),
    (r"\bme\b", ["I", "my"]),
    (r"\bmy\b", ["me", "mine", "the my"]),
    (r"\b(is|am|have|as) an? ", [r"\1 "]),
    (r"\b(easi|quick|careful|deep|regular)ly\b", [r"\1ness"]),
    (r"\b(when|if|because|that) I\b", [r"\1 me", r"\1"]),
    (r"\b(the|a|my|when|because|and|than|if) [^.]*\.$", [r"\1."]),
    (r" (the|my|a|to|of) (\w+) (\w+)", [r" \2 \1 \3", r" \1 \1 \2 \3"]),
]
_ODD_NOUNS = """teaspoons gravity Thursday triangle wallpaper cabbage thunder algebra elbows ceiling
puddle trombone velvet saucepan vowels gravel moonlight staircase lettuce octopus fog shoelaces
mustard geometry doorknob clouds marmalade""".split()  # noqa: SIM905


def labelled():
    """Return the model-labelled items, of which a quarter is `left_out` to calibrate the judge."""
    items = pd.read_csv(sources.HERE / "judge_items.csv").fillna({"construct": "", "fault": ""})
    constructs = pd.read_csv(sources.HERE / "judge_constructs.csv", index_col="construct")
    left_out = items["construct"].isin(constructs.index[2::4])
    left_out |= items["construct"].eq("") & (items.index % 6 == 0)
    definition = items["construct"].map(constructs["definition"])
    return items.assign(
        text=items["text"].map(as_sentence), definition=definition, left_out=left_out
    )


def examples(data: Path, seed: int):
    """Return one pass's examples. Each seed draws other public items, and spoils others."""
    rng = random.Random(seed)
    own = labelled().query("not left_out")
    ipip = sources.ipip_rows(data).drop_duplicates(["text", "label"])
    ipip = ipip[~ipip["label"].str.contains(RESERVED)]
    written = pd.read_csv(sources.HERE / "written_items.csv")
    sound = [*ipip["text"].unique(), *written["text"], *starter_pool().stems]
    sound = [text for text in sound if not text.startswith("I would like to")]
    return [
        *(("faults", *example) for example in _faults(own, sound, rng)),
        *(("poles", *example) for example in _poles(own, written, ipip, rng)),
        *(("same", *example) for example in _same(own, rng)),
    ]


def _faults(own, sound, rng):
    def targets(fault, sureness=1.0):
        # Where grammar ends and sense begins is unclear, so one says nothing about the other.
        unknown = {"nonsense": FAULTS[1:], "grammar": FAULTS[:1], "double negation": FAULTS[:2]}
        found = [sureness * (name == fault) for name in FAULTS]
        return np.where(np.isin(FAULTS, unknown.get(fault, [])), np.nan, found)

    for row in own.itertuples():
        yield row.text, targets(row.fault)
    for text in rng.sample(sound, 800):
        yield text, targets("")
    for text in rng.sample(sound, 330):
        if slips := [slip for slip in _SLIPS if re.search(slip[0], text)]:
            pattern, wrong = rng.choice(slips)
            yield re.sub(pattern, rng.choice(wrong), text, count=1), targets("grammar", 0.95)
    short = [text for text in sound if text.startswith("I ") and len(text.split()) < 9]
    for _ in range(130):
        first, second = rng.sample(short, 2)
        link = rng.choice([" and I", ", and I", " and", " and", ", but I", " or"])
        yield first[:-1] + link + second[1:], targets("two claims", 0.95)
    for text in rng.sample(sound, 170):
        nouns = list(re.finditer(r"(?<=\bmy )\w{4,}(?=[. ](?!\w{4}))|\b(people|others)\b", text))
        if nouns:
            start, end = rng.choice(nouns).span()
            yield text[:start] + rng.choice(_ODD_NOUNS) + text[end:], targets("nonsense", 0.8)


def _poles(own, written, ipip, rng):
    def example(text, name, definition, relevance):
        high, low = max(relevance, 0), max(-relevance, 0)
        shown = definition if rng.random() < 0.7 else ""
        return (text, hypothesis(name, shown)), np.array([high, low, 1 - high - low])

    rated = own.dropna(subset="relevance").query("fault != 'grammar'")
    for row in rated.itertuples():
        yield example(row.text, row.construct, row.definition, row.relevance)
    # Items of the constructs with the most similar words teach that a shared topic is too little.
    clear = rated[rated["relevance"].abs().eq(1) & rated["fault"].eq("")]
    groups = clear.groupby(["construct", "definition"])["text"].agg(list)
    words = TfidfVectorizer(stop_words="english").fit_transform(groups.map(" ".join))
    for number, likeness in enumerate((words @ words.T).toarray()):
        near, far = np.split(np.argsort(-likeness)[2:], [12])
        for other in [*rng.sample(list(near), 2), rng.choice(far)]:
            yield example(rng.choice(groups.iloc[other]), *groups.index[number], 0)

    constructs = pd.read_csv(sources.HERE / "written_constructs.csv", index_col="construct")
    between = pd.DataFrame(
        sources.construct_correlations(constructs), constructs.index, constructs.index
    )
    for row in written.sample(700, random_state=rng.randrange(2**32)).itertuples():
        key = np.sign(row.loading)
        yield example(row.text, row.construct, constructs["definition"][row.construct], key)
        r = between[row.construct].drop(row.construct)
        r = r[r.abs() < 0.55]
        if rng.random() < 0.55:
            [other] = rng.choices(list(r.index), list(0.03 + r.abs() ** 2))
            relevance = key * np.sign(r[other]) * max(0, abs(r[other]) - 0.3)
            yield example(row.text, other, constructs["definition"][other], relevance)
    for row in ipip.sample(330, random_state=rng.randrange(2**32)).itertuples():
        yield example(row.text, row.label.replace("/", " or "), "", 0.85 * row.key)
        if rng.random() < 0.3:
            other = rng.choice(list(ipip["label"].unique()))
            if other not in ipip["label"][ipip["text"] == row.text].to_numpy():
                yield example(row.text, other.replace("/", " or "), "", 0)


def _same(own, rng):
    def example(first, second, same):
        return tuple(rng.sample([first, second], 2)), np.array([float(same)])

    for text, paraphrase, neighbour in pd.read_csv(sources.HERE / "judge_paraphrases.csv").values:
        yield example(text, paraphrase, True)
        yield example(rng.choice([text, paraphrase]), neighbour, False)
    clear = own[own["relevance"].abs().eq(1) & own["fault"].eq("")]
    for _, texts in clear.groupby("construct")["text"]:
        if rng.random() < 0.6:
            yield example(*rng.sample(list(texts), 2), False)
