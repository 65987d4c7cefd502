"""A report's tables as one Word document, in APA style: a number, an italic title, three rules and a note."""

import io
from collections.abc import Sequence

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt
from docx.table import _Cell

from psymeter.reports.layout import Node, cell_text
from psymeter.reports.widths import column_widths

TEXT_INCHES = 6.5
CELL_STYLE = "Table Text"


def tables_to_word(tables: Sequence[Node]) -> bytes:
    document = _blank_document()
    for index, table in enumerate(tables):
        number, title = document.add_paragraph(), document.add_paragraph()
        number.add_run(f"Table {table['number']}").bold = True
        number.paragraph_format.page_break_before = index > 0
        title.add_run(table["caption"].rstrip(".")).italic = True
        _add_table(document, table)
        note = document.add_paragraph()
        note.paragraph_format.space_before = Pt(6)
        if table["note"]:
            note.add_run("Note. ").italic = True
            note.add_run(table["note"])
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _blank_document() -> Document:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(12)
    cells = document.styles.add_style(CELL_STYLE, normal.type)
    cells.base_style, cells.font.size = normal, Pt(9)
    cells.paragraph_format.space_before = cells.paragraph_format.space_after = Pt(2)
    cells.paragraph_format.line_spacing = 1
    return document


def _add_table(document: Document, table: Node) -> None:
    widths, _ = column_widths(table)
    grid = document.add_table(0, len(widths))
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Inches(TEXT_INCHES * width / sum(widths))
    lines = [[column["title"] for column in table["columns"]]] + [
        ["" if row["repeats"] and not index else cell_text(cell) for index, cell in enumerate(row["cells"])]
        for row in table["rows"]
    ]
    style_id = document.styles[CELL_STYLE].style_id
    for line, texts in enumerate(lines):
        row = grid.add_row()
        if line == 0:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for index, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style_id  # python-docx would look the style up again for each cell
            paragraph.add_run(text)
            if index and table["columns"][index]["numeric"]:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            elif table["columns"][index]["after_numbers"]:
                paragraph.paragraph_format.left_indent = Pt(4)
            if line in (0, len(lines) - 1):
                _rule(cell, ("top", "bottom") if line == 0 else ("bottom",))


def _rule(cell: _Cell, sides: Sequence[str]) -> None:
    borders = OxmlElement("w:tcBorders")
    for side in sides:
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    cell._tc.get_or_add_tcPr().append(borders)
