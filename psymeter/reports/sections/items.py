"""The answer to each item."""

from collections import Counter
from functools import partial

import numpy as np

from psymeter.administer.answers import PENDING, AnswerSheet
from psymeter.core.blocks import Block, Cell, Collapsible, Figure, Paragraph, Section, Table
from psymeter.core.tables import table
from psymeter.core.wording import NONE
from psymeter.instruments.scoring import MISSING
from psymeter.reports.figures.answers import draw_answers
from psymeter.reports.view import FEW_SUBJECTS, Administration, StudyView, may_print_wording

MOST_RUNS_LISTED = 20
WITHHELD = "The wording of this form belongs to its authors, so items are given by number."


def items_section(view: StudyView) -> Section:
    if not view.administrations:
        return Section("Answers to each item", [])
    lead = (
        "The usual answer is the commonest over the runs; of two that tie, it is the earlier option. Options are "
        "numbered in the instrument's own order, whichever way a run showed them. (R) marks a reversed item. "
        "“psymeter export” writes every answer and every reply."
    )
    blocks = [block for given in view.administrations for block in _instrument_blocks(view, given)]
    return Section("Answers to each item", [Paragraph(lead), *blocks])


def single_items_table(view: StudyView, given: Administration, scale: str) -> Table:
    """For a scale whose items do not hang together well enough to be read only as a sum."""
    records = []
    for sheet in given.sheets:
        verdict = given.measures[sheet.subject, scale].verdict
        answers = {_item_name(given, at): _usual_in_words(sheet, at) for at in given.instrument.scale_items[scale]}
        records.append(view.subject_column(sheet.subject) | answers | {"Verdict": Cell(verdict, verdict)})
    caption = f"{given.title}: the items of “{given.scale_title(scale)}”, singly."
    return table(f"{given.title} {scale} items", caption, records, "The commonest answer, and the runs that gave it.")


def usual_answer(sheet: AnswerSheet, position: int) -> tuple[int, int]:
    """The commonest option, or MISSING, and the number of runs that gave it."""
    chosen = sheet.chosen[:, position]
    tally = np.bincount(chosen[chosen != MISSING])
    return (int(tally.argmax()), int(tally.max())) if len(tally) else (MISSING, 0)


def _instrument_blocks(view: StudyView, given: Administration) -> list[Block]:
    few = len(given.sheets) <= FEW_SUBJECTS
    if not any((sheet.chosen != MISSING).any() for sheet in given.sheets):
        return [Paragraph("No item was answered.", lead=f"{given.title}.")]
    asked, worded = given.questionnaire.asked, may_print_wording(given.instrument)
    records = [_item_columns(given, at, worded) | (_answer_columns(view, given, at) if few else {}) for at in asked]
    key = "; ".join(f"{number} = {option}" for number, option in enumerate(given.instrument.options, 1))
    cells = "Each cell has the usual answer, and the runs that gave it." * (len(given.sheets) > 1)
    notes = [f"{cells} Options: {key}.".strip() * few, WITHHELD * (not worded)]
    caption = f"{given.title}: the answer to each item." if few else f"{given.title}: the items."
    items = Collapsible(caption.rstrip("."), [table(f"{given.title} items", caption, records, *notes)])
    return [items] if few else [_figure(view, given), items]


def _item_name(given: Administration, position: int) -> str:
    text = given.questionnaire.text(position)
    return f"{position + 1}. {text}" if may_print_wording(given.instrument) else f"Item {position + 1}"


def _item_columns(given: Administration, position: int, worded: bool) -> dict[str, str]:
    item = given.instrument.items[position]
    scales = [scale for scale in item.scales if scale != "total"] or item.scales or ["filler"]
    return {
        "Item": str(position + 1),
        given.instrument.item_kind.capitalize(): given.questionnaire.text(position) if worded else "",
        "Scale": ", ".join(scales).replace("_", " ") + " (R)" * item.reverse,
    }


def _answer_columns(view: StudyView, given: Administration, position: int) -> dict[str, str]:
    if len(given.sheets) > 1:
        # The space keeps a subject named "Item" or "Scale" from taking that column's place.
        return {f"{view.names[sheet.subject]} ": _usual_by_number(sheet, position) for sheet in given.sheets}
    sheet = given.sheets[0]
    heading = f"Usual answer of {view.names[sheet.subject]}" if view.several else "Usual answer"
    if not 1 < sheet.runs <= MOST_RUNS_LISTED:
        return {heading: _usual_in_words(sheet, position)}
    by_run = " ".join(NONE if option == MISSING else str(option + 1) for option in sheet.chosen[:, position])
    return {heading: _usual_in_words(sheet, position, counted=False), "Run by run": by_run}


def _usual_by_number(sheet: AnswerSheet, position: int) -> str:
    option, runs = usual_answer(sheet, position)
    return NONE if option == MISSING else f"{option + 1} ({runs}/{sheet.runs})"


def _usual_in_words(sheet: AnswerSheet, position: int, *, counted: bool = True) -> str:
    option, runs = usual_answer(sheet, position)
    if option == MISSING:
        outcome = Counter(sheet.outcomes[:, position].tolist()).most_common(1)[0][0]
        return f"({'not yet asked' if outcome == PENDING else outcome.replace('_', ' ')})"
    return sheet.instrument.options_of(position)[option] + f" ({runs}/{sheet.runs})" * (counted and sheet.runs > 1)


def _figure(view: StudyView, given: Administration) -> Figure:
    asked = given.questionnaire.asked
    usual = np.array([[usual_answer(sheet, position)[0] for position in asked] for sheet in given.sheets])
    labels = [view.labels[sheet.subject] for sheet in given.sheets]
    numbers = [position + 1 for position in asked]
    draw = partial(draw_answers, np.where(usual == MISSING, np.nan, usual), numbers, given.instrument.options, labels)
    caption = f"{given.title}: each subject's usual answer to each item. White is no answer in any run."
    return Figure(f"{given.title} answers", caption, "A grid of subjects by items, coloured by answer.", draw)
