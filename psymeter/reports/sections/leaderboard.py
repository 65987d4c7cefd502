"""The subjects in order on every headline measure."""

from functools import partial

from psymeter.core.blocks import Block, Collapsible, Figure, Paragraph, Section
from psymeter.core.drawing import style
from psymeter.core.tables import INTERVAL, chunks, part, table
from psymeter.core.wording import listed
from psymeter.reports.figures.leaderboard import COLUMNS, draw_leaderboard, panel_height
from psymeter.reports.ranking import Standing, is_usable, standings
from psymeter.reports.sections.tables import OPEN_ROWS, estimate_columns
from psymeter.reports.view import Row, StudyView, by_measure

FIGURE_HEIGHT = style.MAX_HEIGHT - 1.4  # leaves room for the text that leads to the first
RULE = (
    "A subject stands above another only where their intervals do not overlap, so a rank is often a range: 1–3 means "
    "anywhere from first to third. Rank 1 is the highest score, which need not be the best. A score with no interval "
    "has no rank, and uninterpretable scores come last, unranked."
)


def leaderboards(view: StudyView) -> list[tuple[str, list[Standing]]]:
    """Each headline measure that at least two subjects took alike."""
    boards = []
    for title, rows in by_measure(view.headlines).items():
        groups = by_scoring(rows)
        for scoring, alike in groups.items():
            if len(alike) > 1:
                boards.append((f"{title} ({scoring} scoring)" if len(groups) > 1 else title, standings(alike)))
    return boards


def by_scoring(rows: list[Row]) -> dict[str, list[Row]]:
    """Answers read from text and answers taken from probabilities are never ranked together."""
    return {scoring: [r for r in rows if r.scoring == scoring] for scoring in dict.fromkeys(r.scoring for r in rows)}


def leaderboard_section(view: StudyView) -> Section:
    every = leaderboards(view)
    boards = [(title, board) for title, board in every if sum(is_usable(entry.row) for entry in board) > 1]
    if not boards:
        why = "no headline measure has interpretable scores from two subjects that took it alike"
        return Section("Leaderboard", [Paragraph(f"Nothing is ranked: {why}.")] if view.several else [])
    blocks: list[Block] = [Paragraph(" ".join([RULE, *_reversed_senses(view)]))]
    if left_out := [title for title, _ in every if title not in dict(boards)]:
        blocks.append(
            Paragraph(f"With under two interpretable scores, nothing is ranked on {listed(left_out, most=3)}.")
        )
    if alone := _scored_alone(view):
        blocks.append(Paragraph(f"Left out where no other subject was scored the same way: {listed(alone, most=5)}."))
    return Section("Leaderboard", [*blocks, *_figures(view, boards), _table(view, boards)])


def _scored_alone(view: StudyView) -> list[str]:
    groups = [by_scoring(rows) for rows in by_measure(view.headlines).values()]
    return [alike[0].name for group in groups if len(group) > 1 for alike in group.values() if len(alike) == 1]


def _reversed_senses(view: StudyView) -> list[str]:
    """The two measures that readers most often take the wrong way up."""
    examples = {("tas20", "total"), ("iri", "PD")}
    sentences = {}
    for row in view.headlines.itertuples():
        if (row.instrument, row.scale) in examples and (given := view.administration_of(row)):
            sentences[row.label] = f"A higher {row.label} means {given.meaning(row.scale)}."
    return list(sentences.values())


def _figures(view: StudyView, boards: list[tuple[str, list[Standing]]]) -> list[Block]:
    lines = max(1, int(FIGURE_HEIGHT / panel_height(max(len(board) for _, board in boards), view.labels)))
    pairs = [boards[start : start + COLUMNS] for start in range(0, len(boards), COLUMNS)]
    pages = [[board for pair in page for board in pair] for page in chunks(pairs, lines)]
    return [
        Figure(
            "leaderboard",
            f"Leaderboard{part(index, pages)}. Marks are scores and bars are {INTERVAL}s. Ranks are at the right.",
            f"The subjects in order of score on {listed(title for title, _ in page)}. The next table has the numbers.",
            partial(draw_leaderboard, page, view.labels),
        )
        for index, page in enumerate(pages)
    ]


def _table(view: StudyView, boards: list[tuple[str, list[Standing]]]) -> Block:
    records = [
        {"Measure": title, "Rank": entry.rank, "Subject": view.names[entry.row.subject], **estimate_columns(entry.row)}
        for title, board in boards
        for entry in board
    ]
    ranks = table("leaderboard", "The leaderboard in numbers.", records, "Rank 1 is the highest score.")
    return ranks if len(records) <= OPEN_ROWS else Collapsible("The leaderboard in numbers", [ranks], in_pdf=False)
