"""What Qualtrics, LimeSurvey, SoSci Survey and Google Forms add to the answers."""

import re
from collections.abc import Iterable

import pandas as pd

from traitlab.data.tables.reading import fold

QUALTRICS, OLD_QUALTRICS, LIMESURVEY, SOSCI = "Qualtrics", "old Qualtrics", "LimeSurvey", "SoSci"
SOSCI_UNANSWERED = (
    -9,
    "nicht beantwortet",
    "not answered",
    "[NA] nicht beantwortet",
    "[NA] not answered",
)

# Any two of a platform's columns give it away. Names are compared as `fold` leaves them.
_SIGNATURES = {
    OLD_QUALTRICS: {"responseset", "externaldatareference", "locationaccuracy"},
    QUALTRICS: {"recordeddate", "duration(inseconds)", "distributionchannel", "ipaddress"}
    | {"responseid", "userlanguage", "progress"},
    LIMESURVEY: {"submitdate", "startlanguage", "datesubmitted", "seed", "datestamp"},
    SOSCI: {"case", "questnnr", "timesum", "lastdata", "serial"},
}
_BOOKKEEPING = re.compile(
    r"(response|respondent|participant|subject|person|case|user|worker|session|antwort|prolific)?"
    r"(p?id|nr|no|number)|participant|respondent|subject|vpn?|case|row|index|unnamed:\d+|x"
    r"|(start|end|recorded|submit)(date|time)|date(stamp|submitted|started|lastaction)?"
    r"|timestamp|zeitstempel|status|progress|finished|responseset|ipaddr(ess)?|recipient.*"
    r"|external(data)?reference|location(latitude|longitude|accuracy)|distributionchannel|(user|start)language"
    r"|lastpage|letzteseite|seed|token|serial|ref|questnnr|mode|started|mailsent|lastdata|qviewer"
    r"|maxpage|missing|missrel|deg(time|miss|rade)|time(\d{3}|sum|rsi)|duration(\(?inseconds\)?)?|.*elapsed?"
    r"|(total|interview|group|question)time.*|(gesamt|gruppen|fragen)zeit.*|filecount.*"
    r"|q(recaptcha|relevantid|ballotbox|totalduration).*|.*(first|last)click|.*pagesubmit"
    r"|.*clickcount|.*\[(other|sonstiges|filecount|.*comment)\]"
)
_BY_SUFFIX = re.compile(r".*(_DO(_.*)?|_TEXT|_CP|_RANK|_NPS_GROUP|\dTime|_[Tt]ime|_rt|_RT)")
_BY_WORDING = re.compile(
    r"(?i)number of selected options|anzahl ausgewählter optionen|display order$"
    r"|(first click|last click|page submit|click count)$"
)
_DURATIONS = ["duration(inseconds)", "durationinseconds", "qtotalduration", "timesum"]
_DURATIONS += ["interviewtime", "totaltime", "gesamtzeit"]
# Qualtrics adds up flags: 1 preview, 2 test, 4 imported, 8 spam, 16 offline.
_QUALTRICS_TRIAL = r"(?i)1|2|8|9|12|17|40|.*(preview|test|spam|vorschau).*"
_SOSCI_TRIAL = r"(?i)pretest|admin|debug|orgtest"


def recognise(names: Iterable[str]) -> str:
    """Name the platform that writes these columns, or return ""."""
    folded = set(map(fold, names))
    return next((name for name, own in _SIGNATURES.items() if len(own & folded) >= 2), "")


def is_bookkeeping(name: str, text: str) -> bool:
    """Tell an id, a time or another of a platform's own columns by its name or wording."""
    by_name = _BOOKKEEPING.fullmatch(fold(name)) or _BY_SUFFIX.fullmatch(name)
    return bool(by_name or _BY_WORDING.search(text))


def is_numbered_question(name: str, platform: str) -> bool:
    """Spot a name such as Q7, which says nothing of how the question relates to Q8."""
    pattern = r"\w{4}" if platform == SOSCI else r"(G\d+)?Q(ID)?\d+(\.\d+)?"
    return bool(platform and re.fullmatch(pattern, name, re.IGNORECASE))


def duration_column(names: Iterable[str]) -> str | None:
    """Find the column with each person's total time in seconds."""
    return next((name for name in names if fold(name).replace(".", "") in _DURATIONS), None)


def without_trials(cells: pd.DataFrame, platform: str) -> tuple[pd.DataFrame, list[str]]:
    """Leave out previews, tests and spam, unless the file holds nothing else."""
    marker, pattern = ("mode", _SOSCI_TRIAL) if platform == SOSCI else ("status", _QUALTRICS_TRIAL)
    name = next((name for name in cells if fold(name) == marker), None)
    if name is None or platform not in (QUALTRICS, OLD_QUALTRICS, SOSCI):
        return cells, []
    trial = cells[name].str.fullmatch(pattern).astype(bool)
    if trial.all():
        return cells, [f"{name} marks every row as a preview, a test or spam. All were kept."]
    if trial.any():
        note = (
            f"Rows that {name} marks as a preview, a test or spam were left out: {trial.sum():,}."
        )
        return cells[~trial], [note]
    return cells, []
