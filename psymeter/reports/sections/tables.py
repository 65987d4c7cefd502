"""Building tables from records, and the cells that several sections share."""

from collections.abc import Iterable

from psymeter.analysis.columns import NOT_ESTIMABLE
from psymeter.core.blocks import Block, Cell, Collapsible, Table
from psymeter.core.scores import OK, SEVERITY, Finding, Score
from psymeter.core.tables import INTERVAL, Record, table, verdict_cell
from psymeter.core.text import count
from psymeter.core.wording import interval, is_missing, listed, number, percent
from psymeter.reports.view import Row, StudyView
from psymeter.reports.wording import digits_for

OPEN_ROWS = 30  # a longer table starts closed in HTML


def folded(long: Table, *, in_pdf: bool = True) -> Block:
    if len(long.rows) <= OPEN_ROWS:
        return long
    return Collapsible(f"{long.caption.rstrip('.')} ({count(len(long.rows), 'row')})", [long], in_pdf)


def scale_range(row: Row) -> str:
    if is_missing(row.scale_min) or is_missing(row.scale_max):
        return ""
    return f"{row.scale_min:g}{' to ' if row.scale_min < 0 else '–'}{row.scale_max:g}".replace("-", "−")


def estimate_columns(row: Row) -> dict[str, str | Cell]:
    digits = digits_for(row)
    return {
        "Score": Cell(number(row.score, digits), row.verdict),
        INTERVAL: interval(row.ci_low, row.ci_high, digits),
        "Verdict": row.verdict,
    }


def score_columns(row: Row) -> dict[str, str | Cell]:
    return estimate_columns(row) | {"Runs": str(int(row.runs)), "Coverage": percent(row.coverage)}


def missing_interval_note(rows: Iterable[Row]) -> str:
    whys = dict.fromkeys(row.interval.removeprefix(NOT_ESTIMABLE) for row in rows if is_missing(row.ci_low))
    return f"A dash for an interval means “not estimable” ({'; or '.join(whys)})." if whys else ""


def reasons_table(view: StudyView, title: str, measures: Iterable[tuple[str, Score]]) -> Table:
    """Each finding once for each subject, the gravest first, with the names of the scales that it bears on."""
    scales: dict[str, list[str]] = {}
    found: dict[str, dict[Finding, list[str]]] = {}
    for name, measure in measures:
        scales.setdefault(measure.subject, []).append(name)
        for finding in measure.findings:
            found.setdefault(measure.subject, {}).setdefault(finding, []).append(name)
    records: list[Record] = []
    for subject, findings in found.items():
        reasons: dict[tuple[str, str], list[str]] = {}
        for finding in sorted(findings, key=lambda finding: -SEVERITY.index(finding.verdict)):
            reasons.setdefault((finding.verdict, _which(findings[finding], scales[subject])), []).append(finding.text)
        for (verdict, which), texts in reasons.items():
            weight = Cell("note") if verdict == OK else verdict_cell(verdict)
            records.append(
                {**view.subject_column(subject), "Finding": weight, "Scales": which, "Reason": " ".join(texts)}
            )
    return table(f"{title} reasons", f"{title}: the reasons for the verdicts.", records)


def _which(names: list[str], every: list[str]) -> str:
    return "" if len(every) == 1 else "all" if set(names) == set(every) else listed(names)
