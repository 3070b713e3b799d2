"""A Word document in the style of an APA manuscript: headings, paragraphs, tables and figures."""

import io
import re
from datetime import UTC, datetime

import docx
import matplotlib.pyplot as plt
import pandas as pd
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor
from docx.text.paragraph import Paragraph
from matplotlib.figure import Figure

_TEXT_WIDTH = 6.5  # inches
_ITALICS = "\x02"  # switches them on and off; no text that Word can hold has it
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ROWS_ON_A_PAGE = 32
_CENTRE, _LEFT = WD_ALIGN_PARAGRAPH.CENTER, WD_ALIGN_PARAGRAPH.LEFT

# Each style's size in points, whether it is bold, and its paragraph format.
_STYLES: dict[str, tuple[float, bool, dict[str, object]]] = {
    "Normal": (12, False, {"space_after": Pt(0), "line_spacing": 1.0}),
    "Title": (14, True, {"alignment": _CENTRE, "space_after": Pt(6)}),
    "Heading 1": (12, True, {"alignment": _CENTRE, "space_before": Pt(14), "space_after": Pt(6)}),
    "Heading 2": (12, True, {"space_before": Pt(10), "space_after": Pt(4)}),
    "Body Text": (
        12,
        False,
        {"first_line_indent": Inches(0.5), "line_spacing": 1.3, "space_after": Pt(3)},
    ),
    "Reference": (
        12,
        False,
        {"left_indent": Inches(0.5), "first_line_indent": Inches(-0.5), "space_after": Pt(6)},
    ),
    "Caption": (12, True, {"space_before": Pt(18), "space_after": Pt(4), "keep_with_next": True}),
    "Caption Title": (12, False, {"space_after": Pt(6), "keep_with_next": True}),
    "Table Text": (
        9.5,
        False,
        {"alignment": _CENTRE, "space_before": Pt(1.5), "space_after": Pt(1.5)},
    ),
    "Note": (10, False, {"space_before": Pt(4), "space_after": Pt(6), "keep_together": True}),
    "Header": (10, False, {"alignment": WD_ALIGN_PARAGRAPH.RIGHT}),
}


def italic(text: str) -> str:
    """Mark part of a paragraph or cell to be set in italics."""
    return f"{_ITALICS}{text}{_ITALICS}"


class Manuscript:
    """Builds `.document`. Everything is set by named styles, so a user can restyle it at once."""

    def __init__(self, title: str, running_head: str) -> None:
        self.document = docx.Document()
        self._set_styles()
        section = self.document.sections[0]
        section.left_margin = section.right_margin = Inches(1)
        head = _write(section.header.paragraphs[0], f"{running_head}    ")
        head._p.append(_element("fldSimple", 'w:instr="PAGE"', "<w:r><w:t>1</w:t></w:r>"))
        properties = self.document.core_properties
        properties.title, properties.author, properties.comments = (
            _NOT_XML.sub("", title)[:255],
            "",
            "",
        )
        properties.created = properties.modified = datetime.now(UTC)
        self.paragraph(title, "Title")

    def paragraph(self, text: str, style: str = "Body Text") -> Paragraph:
        return _write(self.document.add_paragraph(style=style), text)

    def heading(self, text: str, level: int, *, new_page: bool = False) -> None:
        self.paragraph(text, f"Heading {level}").paragraph_format.page_break_before = new_page

    def table(
        self, label: str, title: str, cells: pd.DataFrame, note: str, worded: int = 1
    ) -> None:
        """Add a table of texts, whose first `worded` columns are set flush left.

        A row with a first cell only is a heading for the rows below it.
        """
        self._caption(label, title)
        rows = [list(cells.columns), *cells.to_numpy().tolist()]
        table = self.document.add_table(0, len(rows[0]))
        table.autofit = False
        margins = "".join(f'<w:{side} w:w="50" w:type="dxa"/>' for side in ("left", "right"))
        look = table._tbl.tblPr.xpath("w:tblLook")[0]
        look.addprevious(_element("tblCellMar", "", margins))
        table._tbl.tblPr.xpath("w:tblLayout")[0].addprevious(
            _element("tblBorders", "", _rule("top") + _rule("bottom"))
        )
        for column, width in zip(table.columns, _widths(rows, worded), strict=True):
            column.width = Inches(width)
        # By its id, since python-docx searches all styles for each paragraph that names one.
        style = self.document.styles["Table Text"].style_id
        for number, texts in enumerate(rows):
            row, spans = table.add_row(), number and not any(texts[1:])
            row._tr.get_or_add_trPr().append(_element("cantSplit"))
            boxes = [row.cells[0].merge(row.cells[-1])] if spans else row.cells
            for position, (cell, text) in enumerate(zip(boxes, texts, strict=False)):
                paragraph = _write(cell.paragraphs[0], italic(text) if spans else text)
                paragraph._p.style = style
                if position < worded:
                    paragraph.alignment = _LEFT
                if len(rows) <= _ROWS_ON_A_PAGE or spans or not 2 < number < len(rows) - 2:
                    paragraph.paragraph_format.keep_with_next = True
                if number == 0:
                    cell._tc.get_or_add_tcPr().append(_element("tcBorders", "", _rule("bottom")))
        table.rows[0]._tr.trPr.append(_element("tblHeader"))
        self.paragraph(f"{italic('Note.')} {note}", "Note")

    def figure(self, label: str, title: str, figure: Figure, note: str) -> None:
        """Add a figure, and close it. The caption takes the place of its own title."""
        self._caption(label, title)
        figure.suptitle("") if figure.get_suptitle() else figure.axes[0].set_title("")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=300)
        plt.close(figure)
        width, height = figure.get_size_inches()
        paragraph = self.paragraph("", "Caption Title")
        shape = paragraph.add_run().add_picture(
            picture, Inches(min(_TEXT_WIDTH, 7.3 * width / height))
        )
        shape._inline.docPr.set("descr", _NOT_XML.sub("", title))
        self.paragraph(f"{italic('Note.')} {note}", "Note")

    def _caption(self, label: str, title: str) -> None:
        self.paragraph(label, "Caption")
        self.paragraph(italic(title), "Caption Title")

    def _set_styles(self) -> None:
        styles = self.document.styles
        for name, (size, bold, layout) in _STYLES.items():
            if name not in styles:
                styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
            style = styles[name]
            # The template's theme fonts and borders would win over what is set here.
            for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
                inherited.getparent().remove(inherited)
            style.font.name, style.font.size, style.font.bold = "Times New Roman", Pt(size), bold
            style.font.color.rgb = RGBColor(0, 0, 0)
            for option, value in layout.items():
                setattr(style.paragraph_format, option, value)


def _write(paragraph: Paragraph, text: str) -> Paragraph:
    for number, part in enumerate(text.split(_ITALICS)):
        if part:
            run = paragraph.add_run(_NOT_XML.sub(" ", part).replace(" = ", "\xa0=\xa0"))
            if number % 2:
                run.italic = True
    return paragraph


def _widths(rows: list[list[str]], worded: int) -> list[float]:
    """Give figures the width that they need, and share the rest among the columns of words."""
    head, body = rows[0], [row for row in rows[1:] if any(row[1:])]
    needs = [
        0.1
        + max(
            0.088 * max(map(len, ["", *title.replace(_ITALICS, "").split()])),
            *(0.063 * len(row[column]) for row in body),
            0,
        )
        for column, title in enumerate(head)
    ]
    if sum(needs) <= _TEXT_WIDTH:
        return [need + (_TEXT_WIDTH - sum(needs)) / len(needs) for need in needs]
    longest = max(range(worded), key=needs.__getitem__)
    needs[:worded] = [min(need, 1.3) for need in needs[:worded]]
    needs[longest] = max(_TEXT_WIDTH - sum(needs) + needs[longest], 1.0)
    return [need * _TEXT_WIDTH / sum(needs) for need in needs]


def _rule(side: str) -> str:
    return f'<w:{side} w:val="single" w:sz="6" w:space="0" w:color="000000"/>'


def _element(
    tag: str, attributes: str = "", inside: str = ""
) -> docx.oxml.xmlchemy.BaseOxmlElement:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inside}</w:{tag}>")
