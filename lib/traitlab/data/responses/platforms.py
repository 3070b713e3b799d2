"""What each survey platform adds to the answers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from traitlab.data.tables.reading import fold


@dataclass(frozen=True)
class Platform:
    """A platform's habits. Column names are spelled as `fold` leaves them.

    Attributes
    ----------
    signature : str
        Its own columns, any two of which give it away.
    numbered : str
        A pattern for names such as Q7, which say nothing of how the question relates to Q8.
    trials : dict
        By column, a pattern for the cells that mark a preview, a test or spam.
    unanswered : tuple
        What it writes for no answer.
    """

    signature: str = ""
    numbered: str = r"(?i)(G\d+)?Q(ID)?\d+(\.\d+)?"
    trials: Mapping[str, str] = field(default_factory=dict)
    unanswered: tuple[str, ...] = ()


# Qualtrics adds up flags: 1 preview, 2 test, 4 imported, 8 spam, 16 offline. Their words are
# translated, unlike those of the channel.
_QUALTRICS_TRIALS = {
    "status": "1|2|8|9|12|17|40|.*(preview|test|spam|vorschau).*",
    "distributionchannel": "preview|test",
}
UNKNOWN = Platform(numbered="")
OLD_QUALTRICS = Platform(
    "responseset externaldatareference locationaccuracy", trials=_QUALTRICS_TRIALS
)
QUALTRICS = Platform(
    "recordeddate duration(inseconds) distributionchannel ipaddress responseid userlanguage "
    "progress",
    trials=_QUALTRICS_TRIALS,
)
LIMESURVEY = Platform("submitdate startlanguage datesubmitted seed datestamp")
SOSCI = Platform(
    "case questnnr timesum lastdata serial",
    r"\w{4}",
    {"mode": "pretest|admin|debug|orgtest"},
    ("-9", "nicht beantwortet", "not answered", "[NA] nicht beantwortet", "[NA] not answered"),
)
UNIPARK = Platform(
    "lfdn externallfdn dispcode tester",
    r"v_\d+",
    {"tester": r"[1-9](\.0+)?|tester|yes|ja"},
    ("-66", "-77", "-99"),
)

_BOOKKEEPING = re.compile(
    r"(response|respondent|participant|subject|person|case|user|worker|session|antwort|prolific"
    r"|record|collector)?(p?id|nr|no|number)|participant\D*|respondent|subject|vpn?|case|row|index"
    r"|unnamed:\d+|column\d+|x|(start|end|recorded|submit)(date|time)|date(stamp|submitted|started)?"
    r"|timestamp|zeitstempel|status|progress|finished|responseset|ipaddr(ess)?|recipient.*"
    r"|external(data)?reference|location(latitude|longitude|accuracy)|(user|start)language"
    r"|lastpage|letzteseite|seed|token|serial|ref|questnnr|mode|started|mailsent|lastdata|qviewer"
    r"|maxpage|missing|missrel|deg(time|miss|rade)|time(\d{3}|sum|rsi)|duration(\(?inseconds\)?)?"
    r"|.*elapsed?|(total|interview|group|question)time.*|(gesamt|gruppen|fragen)zeit.*|filecount.*"
    r"|q(recaptcha|relevantid|ballotbox|totalduration).*|.*(first|last)click|.*pagesubmit"
    r"|.*clickcount|.*\[(other|sonstiges|filecount|.*comment)\]|distributionchannel|customdata\d"
    r"|(external)?lfdn|dispcode|tester|rts\d+|redcap.*|complete\?.*|.*quantised"
)
_BY_SUFFIX = re.compile(
    r".*(_DO(_.*)?|_TEXT|_CP|_RANK|_NPS_GROUP|\dTime|_[Tt]ime|_rt|_RT|_complete)"
)
_BY_WORDING = re.compile(
    r"(?i)number of selected options|anzahl ausgewählter optionen|display order$"
    r"|(first click|last click|page submit|click count)$"
)
_DURATION = re.compile(
    r"duration\W*inseconds\W*|qtotalduration|timesum|interviewtime|total\.?time|gesamtzeit"
)


def recognise(names: Iterable[str]) -> Platform:
    """Tell the platform by the columns that it writes."""
    folded = set(map(fold, names))
    known = (OLD_QUALTRICS, QUALTRICS, LIMESURVEY, SOSCI, UNIPARK)
    return next((each for each in known if len(folded & {*each.signature.split()}) >= 2), UNKNOWN)


def is_bookkeeping(name: str, text: str) -> bool:
    """Tell an id, a time or another of a platform's own columns by its name or wording."""
    by_name = _BOOKKEEPING.fullmatch(fold(name)) or _BY_SUFFIX.fullmatch(name)
    return bool(by_name or _BY_WORDING.search(text))


def is_duration(name: str, platform: Platform) -> bool:
    """Spot the column with each person's total time in seconds."""
    folded = fold(name).replace(".", "")
    return bool(_DURATION.fullmatch(folded)) or (platform is UNIPARK and folded == "duration")
