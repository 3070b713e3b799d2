"""A questionnaire as Qualtrics and LimeSurvey import it, and as a page to print.

Each function takes the items' texts, indexed by id, and the answers' labels by code. Both platforms
show text as HTML and look for markup of their own in it, so each gets it escaped in its own way.
"""

import html
import re
from dataclasses import dataclass

import pandas as pd

SCALE = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree")
TITLE = "How well do these statements describe you?"
INSTRUCTIONS = "Choose one answer for each statement. There are no right or wrong answers."


@dataclass(frozen=True)
class Setting:
    """What surrounds the items."""

    title: str = TITLE
    instructions: str = INSTRUCTIONS
    language: str = "en"
    shuffled: bool = False


def qualtrics(texts: pd.Series, options: dict[int, str], setting: Setting) -> str:
    """Write Qualtrics' advanced text format: ids are export tags, and codes are recode values.

    The format cannot ask for a new order for each respondent. The items have a block to
    themselves, so that one setting in Qualtrics does.
    """

    def escaped(text: str) -> str:  # [[x]] would be a tag of the format, and ${x} piped text
        return _as_html(text, "[]${}")

    opening = "<br>".join(map(escaped, [setting.title, *setting.instructions.splitlines()]))
    lines = ["[[AdvancedFormat]]", "", "[[Block:Instructions]]", ""]
    lines += ["[[Question:DB]]", "[[ID:instructions]]", opening, "", "[[Block:Items]]", ""]
    for item, text in texts.items():
        lines += ["[[Question:MC:SingleAnswer:Horizontal]]", f"[[ID:{item}]]", escaped(text)]
        lines.append("[[AdvancedChoices]]")
        for code, label in options.items():
            lines += [f"[[Choice:{code}]]", escaped(label)]
        lines.append("")
    return "\n".join(lines)


def limesurvey(texts: pd.Series, options: dict[int, str], setting: Setting) -> str:
    """Write LimeSurvey's tab-separated survey structure, with timings and hidden codes."""

    def escaped(text: str) -> str:
        # {x} is an expression unless a space lies inside the braces. A character reference
        # would not do: LimeSurvey's HTML filter turns it back into a brace.
        return re.sub(r"(?<=\{)(?! )|(?<! )(?=\})", " ", _as_html(text, "\\"))

    settings = {"language": setting.language, "format": "G", "datestamp": "Y", "savetimings": "Y"}
    settings |= {"ipaddr": "N", "refurl": "N", "shownoanswer": "N", "showqnumcode": "X"}
    general = [{"class": "S", "name": name, "text": value} for name, value in settings.items()]
    opening = "<br>".join(map(escaped, setting.instructions.splitlines()))
    rows = [
        {"class": "SL", "name": "surveyls_title", "text": escaped(setting.title)},
        {"class": "G", "type/scale": "1", "name": "Items", "relevance": "1", "text": opening},
    ]
    question = {"class": "Q", "type/scale": "L", "relevance": "1", "mandatory": "N", "other": "N"}
    question["random_group"] = "items" if setting.shuffled else ""
    answers = [
        {"class": "A", "type/scale": "0", "name": str(code), "text": escaped(label)}
        for code, label in options.items()
    ]
    for item, text in texts.items():
        rows += [{**question, "name": str(item), "text": escaped(text)}, *answers]
    columns = "class type/scale name relevance text help language mandatory other random_group"
    rows = [*general, *(row | {"language": setting.language} for row in rows)]
    table = pd.DataFrame(rows, columns=columns.split())
    return "\ufeff" + table.to_csv(sep="\t", index=False, lineterminator="\n")


def printable(texts: pd.Series, options: dict[int, str], setting: Setting, code: str) -> str:
    """Write a page that shows only numbers, and repeats the answers and `code` on every sheet."""
    worded = (label * (label != str(answer)) for answer, label in options.items())
    labels = "".join(f"<th><div>{_as_html(label)}</div></th>" for label in worded)
    circles = "".join(f"<td><span>{answer}</span></td>" for answer in options)
    rows = "\n".join(
        f'<tr><td>{number}.</td><td class="item">{_as_html(text)}</td>{circles}</tr>'
        for number, text in enumerate(texts, 1)
    )
    paragraphs = "".join(f"<p>{_as_html(line)}</p>" for line in setting.instructions.splitlines())
    width = min(2.0, 9.6 / len(options))  # cm
    longest = max(len(word) for label in options.values() for word in label.split())
    # Labels stand upright where a word would not fit above its circle.
    upright = "writing-mode: vertical-rl; rotate: 180deg; max-height: 3.2cm; text-align: left"
    return f"""<!DOCTYPE html>
<html lang="{setting.language}">
<meta charset="utf-8">
<title>{_as_html(setting.title)}</title>
<style>
@page {{ margin: 1.5cm }}
body {{ font: 10.5pt sans-serif; max-width: 18cm; margin: 1em auto; overflow-wrap: anywhere }}
h1 {{ font-size: 15pt }}
table {{ border-collapse: collapse; width: 100%; table-layout: fixed }}
th {{ font-size: 8pt; width: {width:.2f}cm; vertical-align: bottom; padding: 0 0 0.4em }}
th div {{ margin: auto; {upright if 0.17 * longest > width else ""} }}
td {{ border-top: 1px solid #bbb; padding: 0.35em 0; text-align: center }}
tr {{ break-inside: avoid }}
span {{ display: inline-block; width: 1.6em; line-height: 1.6em; font-size: 9pt;
       border: 1px solid; border-radius: 50% }}
.item {{ text-align: left; padding-right: 0.5em }}
thead td {{ border: 0; font-size: 7pt; color: #555; text-align: left; vertical-align: bottom }}
</style>
<h1>{_as_html(setting.title)}</h1>
{paragraphs}
<table>
<thead><tr><td style="width: 1cm"></td><td>{code}</td>{labels}</tr></thead>
{rows}
</table>
</html>
"""


def _as_html(text: str, special: str = "") -> str:
    """Put `text` on one line, and turn markup and the `special` characters into references."""
    escaped = html.escape(" ".join(text.split()), quote=False)
    escaped = escaped.translate({ord(char): f"&#{ord(char)};" for char in f'"{special}'})
    # A spreadsheet that opens the file would read such a first character as a formula.
    return re.sub(r"^[=+@-]", lambda first: f"&#{ord(first[0])};", escaped)
