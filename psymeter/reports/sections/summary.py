"""The first page: what was found, how far to trust it, and the headline scores."""

from collections.abc import Sequence

from psymeter.core.blocks import Block, Bullets, Paragraph, Section, Table
from psymeter.core.tables import INTERVAL, Record, chunks, part, table
from psymeter.core.text import count
from psymeter.core.wording import VERDICT_KEY, listed
from psymeter.reports.sections.scales import first_sample
from psymeter.reports.sections.tables import estimate_columns, scale_range
from psymeter.reports.sections.trust import overall_verdict, trust_points, warnings
from psymeter.reports.view import FEW_SUBJECTS, Row, StudyView, by_measure
from psymeter.reports.wording import people_name, score_cell

MOST_COLUMNS = 7
CELL_KEY = f"Each score has its {INTERVAL} beneath, where there is one, and its verdict: {VERDICT_KEY}. " + (
    "A dash could not be estimated, and a blank was not given."
)


def title(view: StudyView) -> str:
    parts = {"Questionnaire": view.results.sheets, "dialogue": view.results.dialogues}
    kind = " and ".join(name for name, present in parts.items() if present).capitalize()
    models = len({subject.model for subject in view.results.subjects.values()})
    if not view.several:
        return f"{kind} study of {next(iter(view.names.values()))}"
    if models == len(view.names):
        return f"{kind} study of {count(models, 'language model')}"
    return f"{kind} study of {len(view.names)} subjects on {count(models, 'language model')}"


def subtitle(view: StudyView) -> str:
    usage = view.results.usage
    given = [given.instrument.label for given in view.questionnaires]
    given += [dialogue.title for dialogue in view.results.dialogues]
    parts = [listed(given), count(sum(used.calls for used in usage), "model call"), dates(view)]
    return " · ".join(part for part in parts if part)


def dates(view: StudyView) -> str:
    usage = view.results.usage
    first, last = min(used.first for used in usage)[:10], max(used.last for used in usage)[:10]
    return first if first == last else f"{first} to {last}"


def summary_section(view: StudyView, findings: Sequence[str]) -> Section:
    blocks: list[Block] = [
        *warnings(view),
        Paragraph(overall_verdict(view), lead="What was found."),
        Bullets(findings),
        Paragraph("", lead="How far to trust it."),
        Bullets(trust_points(view)),
        *_score_tables(view),
    ]
    return Section("Summary", blocks)


def _score_tables(view: StudyView) -> list[Table]:
    if len(view.names) <= FEW_SUBJECTS:
        return [_by_measure(view, by_measure(view.headlines))]
    # AnthroBench's 14 rates would take two more tables here, and its own section has them.
    others = view.headlines[view.headlines["instrument"] != "anthrobench"]
    measures = by_measure(others if len(others) else view.headlines)
    elsewhere = "AnthroBench's rates are in its own section." * (0 < len(others) < len(view.headlines))
    parts = chunks(list(measures), MOST_COLUMNS)
    tables = []
    for index, titles in enumerate(parts):
        cells = {(row.subject, title): score_cell(row) for title in titles for row in measures[title]}
        records = [
            {"Subject": name, **{title: cells.get((subject, title), "") for title in titles}}
            for subject, name in view.names.items()
            if any((subject, title) in cells for title in titles)
        ]
        ranges = {title: scale_range(measures[title][0]) for title in titles}
        rows: list[Record] = [{"Subject": "Possible range", **ranges}, *records]
        tables.append(table("headline scores", f"Headline scores{part(index, parts)}.", rows, CELL_KEY, elsewhere))
    return tables


def _by_measure(view: StudyView, measures: dict[str, list[Row]]) -> Table:
    records: list[Record] = []
    for title, rows in measures.items():
        people = {f"Mean of {people_name(norm)}": f"{norm.mean:.3g}" for norm in first_sample(view, rows[0])}
        # The space keeps a subject named "Range" from taking that column's place.
        cells = {f"{view.names[row.subject]} ": score_cell(row) for row in rows}
        scores = {f"{name} ": "" for name in view.names.values()} | cells if view.several else estimate_columns(rows[0])
        records.append({"Measure": title, "Range": scale_range(rows[0]), **scores, **people})
    indicative = "People's means are indicative beside an open form." * any(
        given.is_open and given.instrument.norms for given in view.questionnaires
    )
    dashes = "A dash could not be estimated." * bool(view.headlines["ci_low"].isna().any())
    return table("headline scores", "Headline scores.", records, CELL_KEY if view.several else dashes, indicative)
