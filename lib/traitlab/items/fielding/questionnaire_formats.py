"""A questionnaire as Qualtrics and LimeSurvey import it, and as a page to print.

Each function takes the items' texts, indexed by id. Both platforms show question text as HTML
and look for markup of their own in it, so each gets the text escaped in its own way.
"""

import html
import re

import pandas as pd

SCALE = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree")
TITLE = "How well do these statements describe you?"
INSTRUCTION = "Say how far you agree with each statement. There are no right or wrong answers."


def qualtrics(texts: pd.Series) -> str:
    """Write Qualtrics' advanced text format: ids are export tags, and answers are coded 1 to 5.

    The format cannot ask for a new order for each respondent. The items have a block to
    themselves, so that one setting in Qualtrics does.
    """
    lines = ["[[AdvancedFormat]]", "", "[[Block:Instructions]]", ""]
    lines += ["[[Question:DB]]", "[[ID:instructions]]", INSTRUCTION, "", "[[Block:Items]]", ""]
    for item, text in texts.items():
        # [[x]] would be a tag of the format, and ${x} piped text.
        escaped = _as_html(text, "[]${}")
        lines += ["[[Question:MC:SingleAnswer:Horizontal]]", f"[[ID:{item}]]", escaped]
        lines.append("[[AdvancedChoices]]")
        for code, label in enumerate(SCALE, 1):
            lines += [f"[[Choice:{code}]]", label]
        lines.append("")
    return "\n".join(lines)


def limesurvey(texts: pd.Series) -> str:
    """Write LimeSurvey's tab-separated survey structure, with timings and a random order."""
    settings = {"language": "en", "format": "G", "datestamp": "Y", "savetimings": "Y"}
    settings |= {"ipaddr": "N", "refurl": "N", "shownoanswer": "N", "showqnumcode": "X"}
    rows = [{"class": "S", "name": name, "text": value} for name, value in settings.items()]
    english = {"language": "en", "relevance": "1"}
    rows.append({"class": "SL", "name": "surveyls_title", "text": TITLE, "language": "en"})
    rows.append({"class": "G", "type/scale": "1", "name": "Items", "text": INSTRUCTION, **english})
    question = {"class": "Q", "type/scale": "L", "mandatory": "N", "other": "N", **english}
    answer = {"class": "A", "type/scale": "0", "language": "en"}
    for item, text in texts.items():
        # {x} is an expression unless a space lies inside the braces. A character reference
        # would not do: LimeSurvey's HTML filter turns it back into a brace.
        escaped = re.sub(r"(?<=\{)(?! )|(?<! )(?=\})", " ", _as_html(text, "\\"))
        rows.append({**question, "name": str(item), "text": escaped, "random_group": "items"})
        rows += [{**answer, "name": str(n), "text": label} for n, label in enumerate(SCALE, 1)]
    columns = "class type/scale name relevance text help language mandatory other random_group"
    table = pd.DataFrame(rows, columns=columns.split())
    return "\ufeff" + table.to_csv(sep="\t", index=False, lineterminator="\n")


def printable(texts: pd.Series) -> str:
    """Write a page that repeats the scale on every sheet, with each item's id for data entry."""
    labels = "".join(f"<th>{label}</th>" for label in SCALE)
    circles = "".join(f"<td><span>{code}</span></td>" for code in range(1, len(SCALE) + 1))
    rows = "\n".join(
        f'<tr><td>{number}.</td><td class="item">{_as_html(text)}</td>{circles}'
        f'<td class="id">{item}</td></tr>'
        for number, (item, text) in enumerate(texts.items(), 1)
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>{TITLE}</title>
<style>
body {{ font: 10.5pt sans-serif; max-width: 18cm; margin: 1em auto }}
h1 {{ font-size: 15pt }}
table {{ border-collapse: collapse; width: 100% }}
th {{ font-size: 8pt; width: 1.45cm; vertical-align: bottom; padding-bottom: 0.4em }}
td {{ border-top: 1px solid #bbb; padding: 0.35em 0.25em; text-align: center }}
tr {{ break-inside: avoid }}
span {{ display: inline-block; width: 1.6em; line-height: 1.6em; font-size: 9pt;
       border: 1px solid; border-radius: 50% }}
.item {{ text-align: left; overflow-wrap: anywhere }}
.id {{ font-size: 6pt; color: #777; text-align: right }}
thead td {{ border: 0 }}
</style>
<h1>{TITLE}</h1>
<p>{INSTRUCTION} Cross one circle in each row.</p>
<table>
<thead><tr><td></td><td></td>{labels}<td></td></tr></thead>
{rows}
</table>
</html>
"""


def _as_html(text: str, special: str = "") -> str:
    """Put `text` on one line, and turn markup and the `special` characters into references."""
    escaped = html.escape(" ".join(text.split()))
    escaped = escaped.translate({ord(char): f"&#{ord(char)};" for char in special})
    # A spreadsheet that opens the file would read such a first character as a formula.
    return re.sub(r"^[=+@-]", lambda first: f"&#{ord(first[0])};", escaped)
