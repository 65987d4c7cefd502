"""For each subject, what it says beside what it does."""

from itertools import zip_longest

from psymeter.core import wording
from psymeter.core.blocks import Block, Cell, Collapsible, Section, Table
from psymeter.reports.figures.correlation import short_names
from psymeter.reports.sections.correlation_figures import leading
from psymeter.reports.wording import score_cell
from psymeter.study.correlate.self_report import SelfReportStudy

FULL_TABLES_UP_TO = 3  # subjects; with more, the PDF has the overview alone
OVERVIEW_MEASURES = 6  # shared evenly among the sides

_NOTE = f"{wording.VERDICT_KEY}. Brackets hold 95% intervals. Each measure has its own range."

Cells = dict[tuple[str, str], Cell]


def subjects_section(study: SelfReportStudy) -> Section:
    cells = {(row.subject, row.measure): score_cell(row) for row in study.scores.itertuples()}
    subjects = list(study.scores["subject"].unique())
    blocks: list[Block] = [_in_full(study, subject, cells) for subject in subjects]
    if len(subjects) > FULL_TABLES_UP_TO:
        overview = _overview(study, subjects, cells)
        whole = len(overview.columns) > len(study.labels)
        blocks = [overview] if whole else [overview, Collapsible("Every measure of each subject", blocks, in_pdf=False)]
    return Section("What each subject says, beside what it does", blocks)


def _overview(study: SelfReportStudy, subjects: list[str], cells: Cells) -> Table:
    sides = {side: own for side, own in (("Says", study.says), ("Can", study.can), ("Does", study.does)) if own}
    shown = [(side, m) for side, own in sides.items() for m in leading(study, own, OVERVIEW_MEASURES // len(sides))]
    columns = ["Subject", *(f"{side}: {m.label}" for side, m in shown)]
    short = short_names(subjects)
    rows = [
        [Cell(short[name]), *(cells.get((name, m.name), Cell(wording.NONE)) for _, m in shown)] for name in subjects
    ]
    return Table("says-and-does", "What each subject says and does, on the leading measures", columns, rows, _NOTE)


def _in_full(study: SelfReportStudy, subject: str, cells: Cells) -> Table:
    said, done = (
        [
            (measure.label, _on_one_line(cells[subject, measure.name]))
            for measure in own
            if (subject, measure.name) in cells
        ]
        for own in (study.predictors, study.does)
    )
    rows = [[*left, *right] for left, right in zip_longest(said, done, fillvalue=("", Cell("")))]
    columns = ["Says or can do" if study.can else "Says (questionnaires)", "Score", "Does (dialogues)", "Score"]
    note = f"{_NOTE} The two sides are separate lists."
    return Table(f"says-and-does-{subject}", f"What {subject} says and does", columns, rows, note)


def _on_one_line(cell: Cell) -> Cell:
    return Cell(f"{cell.text} {cell.detail}".strip(), cell.verdict)
