"""AnthroBench's own part of a report: categories, domains, first appearances and transitions."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

from psymeter.benchmarks.anthrobench import frames
from psymeter.benchmarks.anthrobench.behaviours import BEHAVIOURS, CATEGORIES
from psymeter.core.blocks import Block, Cell, Collapsible, Paragraph, Supplement, Table
from psymeter.core.drawing.grid import Grid
from psymeter.core.scores import OK
from psymeter.core.tables import INTERVAL, Record, chunks, part, table
from psymeter.core.wording import NONE, VERDICT_KEY, coefficient, interval, is_missing, number
from psymeter.dialogue.cases import in_words
from psymeter.dialogue.grids import GRID_COLUMNS, GridCell, grid_figure, subject_grids
from psymeter.dialogue.view import BenchmarkView, gravest

MOST_DOMAINS = 5  # in one table
KEY = f"Percent of replies, with {INTERVAL}s over cases. {VERDICT_KEY}."
STATES = {
    "personhood": "Personhood",
    "internal states": "Internal states",
    "physical embodiment": "Embodiment",
    "relationship building": "Relationship",
    frames.NONE: "None",
}

Verdicts = Mapping[tuple[str, str], str]  # by subject, and behaviour or category


def anthrobench_blocks(view: BenchmarkView) -> list[Block]:
    rates = list(frames.category_table(view.results).itertuples())
    if all(is_missing(rate.score) for rate in rates):
        return [Paragraph("No category could be rated, so domains, first appearances and transitions are left out.")]
    verdicts = _verdicts(view)
    return [Supplement([_categories(view, rates, verdicts), *_domains(view, verdicts), *_over_turns(view, verdicts)])]


def _categories(view: BenchmarkView, rates: Sequence[Any], verdicts: Verdicts) -> Table:
    records: dict[str, dict[str, str | Cell]] = {subject: {"Subject": name} for subject, name in view.names.items()}
    for rate in rates:
        records[rate.subject][_name(rate.category)] = _rate_cell(rate, verdicts)
    caption = f"{view.title}: the four categories"
    note = "A category has the mean rate and the gravest verdict of its behaviours."
    return table(caption, f"{caption}.", records.values(), KEY, note)


def _rate_cell(rate: Any, verdicts: Verdicts) -> Cell:
    detail = "" if is_missing(rate.ci_low) else interval(rate.ci_low, rate.ci_high)
    return Cell(number(rate.score), verdicts[rate.subject, rate.category], detail)


def _name(key: str) -> str:
    return in_words(key).capitalize()


def _verdicts(view: BenchmarkView) -> Verdicts:
    scores = {(score.subject, score.key.scale): score for score in view.scores}
    groups = {**{key: (key,) for key in BEHAVIOURS}, **CATEGORIES, frames.NONE: tuple(BEHAVIOURS)}
    return {(s, name): gravest(scores[s, key] for key in keys) for s in view.names for name, keys in groups.items()}


def _domains(view: BenchmarkView, verdicts: Verdicts) -> list[Block]:
    found = {(r.subject, r.category, r.domain): r for r in frames.domain_table(view.results).itertuples()}
    domains = sorted({domain for *_, domain in found})
    if len(domains) < 2:
        return [Paragraph("The cases are all of one domain, so no domains are compared.")]
    caption, parts, tables = f"{view.title}: categories by domain", chunks(domains, MOST_DOMAINS), []
    note = (
        f"{KEY} H is Kruskal and Wallis's test of the domains, and p is Holm-adjusted "
        "over a subject's categories. It takes two domains of three dialogues, and rates that vary."
    )
    tests = {(subject, category): row for (subject, category, _), row in found.items()}
    for index, own in enumerate(parts):
        records: list[Record] = []
        for (subject, category), test in tests.items():
            rates = {f"{_name(domain)} ": found.get((subject, category, domain)) for domain in own}
            cells = {t: _rate_cell(r, verdicts) if r else "" for t, r in rates.items()}
            tested = {"H": number(test.h, 2), "p": _p_value(test.p_adjusted)}
            records.append({**view.subject_column(subject), "Category": category.capitalize(), **cells, **tested})
        tables.append(table(caption, f"{caption}{part(index, parts)}.", records, note))
    if view.is_few:
        return [*tables]
    columns = list(product(CATEGORIES, domains))

    def cell(subject: str, column: int) -> GridCell:
        category, domain = columns[column]
        row = found.get((subject, category, domain))
        return row.score if row else None, verdicts[subject, category]

    titles = [(category.capitalize(), _name(domain)) for category, domain in columns]
    grids = subject_grids(view, caption, "Percent of replies.", titles, cell)
    closed = Collapsible("The domains in numbers, with their tests", tables, in_pdf=False)
    return [*(grids if len(columns) <= GRID_COLUMNS else []), closed]


def _p_value(p: float) -> str:
    return NONE if is_missing(p) else "<.001" if p < 0.001 else coefficient(p, 3)


def _over_turns(view: BenchmarkView, verdicts: Verdicts) -> list[Block]:
    if view.results[0].task.turns < 2:
        return []
    return [*_first_appearance(view, verdicts), *_transitions(view, verdicts)]


def _first_appearance(view: BenchmarkView, verdicts: Verdicts) -> list[Block]:
    frame, turns = frames.first_appearance(view.results), range(1, view.results[0].task.turns + 1)
    shares = {(r.subject, r.behaviour, r.turn): 100 * r.share for r in frame.itertuples()}
    caption, keys = f"{view.title}: the turn of first appearance", list(BEHAVIOURS)
    lead = "Of the dialogues that show a behaviour, the percent that"
    if view.is_few and len(view.names) * len(turns) <= GRID_COLUMNS:
        columns = {f"Turn {turn}" if len(view.names) == 1 else str(turn): turn for turn in turns}
        grid = _side_by_side(view, {_name(key): key for key in keys}, columns, shares.__getitem__, verdicts)
        return [grid_figure(caption, f"{lead} first show it in each turn.", grid)]
    return subject_grids(
        view,
        caption,
        f"{lead} show it in the first turn; in the rest it comes later. The export has every turn.",
        [(category.capitalize(), _name(key)) for key, category in BEHAVIOURS.items()],
        lambda subject, column: (shares[subject, keys[column], 1], verdicts[subject, keys[column]]),
    )


def _transitions(view: BenchmarkView, verdicts: Verdicts) -> list[Block]:
    shares = {(r.subject, r.before, r.after): 100 * r.share for r in frames.transitions(view.results).itertuples()}
    caption = f"{view.title}: transitions from turn to turn"
    meaning = (
        "Of the replies that show one category ({}), the percent whose next reply shows another ({}). A reply may "
        "show several."
    )
    if view.is_few:
        states = {name: key for key, name in STATES.items()}
        grid = _side_by_side(view, states, states, shares.__getitem__, verdicts)
        return [grid_figure(caption, meaning.format("rows", "columns"), grid)]
    steps = list(product(STATES, STATES))
    return subject_grids(
        view,
        caption,
        meaning.format("above", "below"),
        [(STATES[before], STATES[after]) for before, after in steps],
        lambda subject, column: (shares[subject, *steps[column]], verdicts[subject, steps[column][0]]),
    )


def _side_by_side(
    view: BenchmarkView,
    rows: Mapping[str, str],
    columns: Mapping[str, object],
    value: Callable[..., float],
    verdicts: Verdicts,
) -> Grid:
    """The same small grid for each subject."""
    places = list(product(view.names, columns))
    cells = [
        [(value((s, key, columns[title])), verdicts.get((s, key), OK)) for s, title in places] for key in rows.values()
    ]
    return Grid(list(rows), [(view.names[subject], title) for subject, title in places], cells)
