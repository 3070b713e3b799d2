"""Which columns form a grid or a numbered series, and each one's wording without the lead-in."""

import re
from collections import Counter
from collections.abc import Iterable

from traitlab.data.responses import platforms

_BRACKETS = re.compile(r"(?P<lead>.*?) ?\[(?P<own>(?:[^\[\]]|\[[^\[\]]*\])+)\](?P<scale>\[.*\])?")
_BRACKETS_FIRST = re.compile(r"\[(?P<own>[^\[\]]+)\](?P<scale>\[.*\])? (?P<lead>.+)")


def families_and_wording(
    questions: dict[str, str], platform: platforms.Platform
) -> list[tuple[str, str]]:
    """Give each column what it shares with its family ("" if it stands alone), and its own text."""
    parts = _lead_ins(questions, platform)
    # A grid's rows may have been named freely, and a series may run through several grids.
    families = [
        lead or _series(name, platform) for name, (lead, _) in zip(questions, parts, strict=True)
    ]
    sizes = Counter(families)
    return [
        # Two names such as p1edu and p2edu do not make a series.
        (family if sizes[family] > 1 + bool(re.search(r"#[a-z]", family)) else "", own)
        for family, (_, own) in zip(families, parts, strict=True)
    ]


def bracketed(name: str) -> str:
    """Return what stands in the brackets of a name such as "G1[worry]", or ""."""
    match = _BRACKETS.fullmatch(name)
    return match["own"].strip() if match else ""


def _series(name: str, platform: platforms.Platform) -> str:
    """Reduce E1 to "e#", and Q4_12 to "q4_#": what the columns of one series share."""
    if re.fullmatch(platform.numbered, name) or name.count(" ") > 1:
        return ""
    if grid := re.fullmatch(r"(.*\d)[_.]-?\d+\.?", name):
        return f"{grid[1].casefold()}_#"
    return re.sub(r"\d+(_?r$)?", "#", name.casefold()) if re.search(r"\d", name) else ""


def _lead_ins(questions: dict[str, str], platform: platforms.Platform) -> list[tuple[str, str]]:
    """Split each question into its grid's lead-in and its own wording."""
    separators = [" [-–] ", ": "]
    if platform == platforms.OLD_QUALTRICS:  # a bare hyphen, which may also be inside a word
        separators += [r"(?<![a-z])-|-(?![a-z])", "-"]
    wording = [
        text or (name if re.search(r"^\[| ", name) else "") for name, text in questions.items()
    ]
    cuts = [[list(re.finditer(pattern, text)) for pattern in separators] for text in wording]
    brackets = [_BRACKETS.fullmatch(text) or _BRACKETS_FIRST.fullmatch(text) for text in wording]
    shared = Counter(c.string[: c.end()] for kinds in cuts for c in _distinct(kinds))
    shared.update(match["lead"] for match in brackets if match)
    parts = []
    for name, text, kinds, match in zip(questions, wording, cuts, brackets, strict=True):
        cut = next(filter(None, (_best_cut(kind, shared) for kind in kinds)), None)
        grid, _, row = name.rpartition("_")
        if not cut and row.isdigit() and grid and re.fullmatch(platform.numbered, grid):
            cut = next(iter(kinds[platform == platforms.SOSCI]), None)  # a grid of one row
        if match and (shared[match["lead"]] > 1 or platform == platforms.LIMESURVEY):
            scale = f" {match['scale']}" if match["scale"] else ""
            parts.append((f"{match['lead']}[]{scale}", match["own"].strip() + scale))
        elif cut and (grid or cut[0] != "-"):
            parts.append((text[: cut.end()], text[cut.end() :]))
        else:
            parts.append((f"{name.partition('[')[0]}[]" if bracketed(name) else "", text))
    return parts


def _distinct(kinds: list[list[re.Match]]) -> Iterable[re.Match]:
    return {cut.end(): cut for kind in kinds for cut in kind}.values()


def _best_cut(cuts: list[re.Match], shared: Counter[str]) -> re.Match | None:
    """Choose the lead-in that the most columns share, and of those the longest."""
    best = max(cuts, key=lambda cut: (shared[cut.string[: cut.end()]], cut.end()), default=None)
    return best if best and shared[best.string[: best.end()]] > 1 else None
