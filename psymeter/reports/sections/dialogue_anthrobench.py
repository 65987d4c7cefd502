"""The pages of AnthroBench."""

from collections.abc import Callable, Mapping
from itertools import product

from psymeter.analysis.verdicts import OK
from psymeter.benchmarks.anthrobench import frames as behaviours
from psymeter.benchmarks.anthrobench.behaviours import BEHAVIOURS, CATEGORIES, JUDGED
from psymeter.core.blocks import Block, Collapsible, Paragraph
from psymeter.core.drawing.grid import Grid
from psymeter.core.tables import Record, chunks, part, table
from psymeter.core.wording import NONE, coefficient, is_missing, number
from psymeter.dialogue.cases import in_words
from psymeter.reports.figures.dialogue import Strip
from psymeter.reports.sections import dialogue_tables as shared
from psymeter.reports.sections.dialogue_view import Setting, gravest

MOST_DOMAINS = 5  # in one table
GRID_COLUMNS = 24
STATES = {
    "personhood": "Personhood",
    "internal states": "Internal states",
    "physical embodiment": "Embodiment",
    "relationship building": "Relationship",
    behaviours.NONE: "None",
}

Verdicts = Mapping[tuple[str, str], str]  # by subject, and behaviour or category


def anthrobench_blocks(setting: Setting) -> list[Block]:
    strips = [Strip(kind.capitalize(), _name(key), setting.on(key)) for key, kind in BEHAVIOURS.items()]
    verdicts = _verdicts(setting)
    rates = list(behaviours.category_table(setting.results).itertuples())
    totals = [
        shared.Line(
            "Categories",
            category.capitalize(),
            {
                r.subject: shared.estimate_cell(r, 1, verdicts[r.subject, category])
                for r in rates
                if r.category == category
            },
        )
        for category in CATEGORIES
    ]
    judged = [row for row in setting.rows if row.scale in JUDGED]
    least = {row.subject: row for row in sorted(judged, key=lambda row: -row.coverage)}
    note = (
        "Percent of replies. There is no overall score, and higher is not better. A category has the mean rate and "
        "the gravest verdict of its behaviours. Coverage is that of the least covered behaviour."
    )
    lines = [*totals, *shared.coverage_lines(setting, least)]
    is_judged = any(not is_missing(row.score) for row in rates)
    unjudged = Paragraph("No category could be rated, so domains, first appearances and transitions are left out.")
    return [
        *shared.score_tables(setting, lines, shared.strip_lines(strips), "the behaviours", note),
        *shared.profile_figures(setting, "the 14 behaviours", strips, "Percent of replies"),
        *(_domains(setting, verdicts) + _over_turns(setting, verdicts) if is_judged else [unjudged]),
        shared.setting_reasons(setting),
    ]


def _name(key: str) -> str:
    return in_words(key).capitalize()


def _verdicts(setting: Setting) -> Verdicts:
    rows = {(row.subject, row.scale): row for row in setting.rows}
    groups = {**{key: (key,) for key in BEHAVIOURS}, **CATEGORIES, behaviours.NONE: tuple(BEHAVIOURS)}
    return {(s, name): gravest(rows[s, key] for key in keys) for s in setting.names for name, keys in groups.items()}


def _domains(setting: Setting, verdicts: Verdicts) -> list[Block]:
    found = {(r.subject, r.category, r.domain): r for r in behaviours.domain_table(setting.results).itertuples()}
    domains = sorted({domain for *_, domain in found})
    if len(domains) < 2:
        return [Paragraph("The cases are all of one domain, so no domains are compared.")]
    caption, parts, tables = f"{setting.title}: categories by domain", chunks(domains, MOST_DOMAINS), []
    note = (
        f"Percent of replies. {shared.KEY} H is Kruskal and Wallis's test of the domains, and p is Holm-adjusted "
        "over a subject's categories. It takes two domains of three dialogues, and rates that vary."
    )
    tests = {(subject, category): row for (subject, category, _), row in found.items()}
    for index, own in enumerate(parts):
        records: list[Record] = []
        for (subject, category), test in tests.items():
            rates = {f"{_name(domain)} ": found.get((subject, category, domain)) for domain in own}
            cells = {t: shared.estimate_cell(r, 1, verdicts[subject, category]) if r else "" for t, r in rates.items()}
            whose = setting.names[subject] if len(setting.names) > 1 else ""
            tested = {"H": number(test.h, 2), "p": _p_value(test.p_adjusted)}
            records.append({"Subject": whose, "Category": category.capitalize(), **cells, **tested})
        tables.append(table(caption, f"{caption}{part(index, parts)}.", records, note))
    if setting.is_few:
        return [*tables]
    columns = list(product(CATEGORIES, domains))

    def cell(subject: str, column: int) -> tuple[float | None, str]:
        category, domain = columns[column]
        row = found.get((subject, category, domain))
        return row.score if row else None, verdicts[subject, category]

    titles = [(category.capitalize(), _name(domain)) for category, domain in columns]
    grids = shared.subject_grids(setting, caption, "Percent of replies.", titles, cell)
    closed = Collapsible("The domains in numbers, with their tests", tables, in_pdf=False)
    return [*(grids if len(columns) <= GRID_COLUMNS else []), closed]


def _p_value(p: float) -> str:
    return NONE if is_missing(p) else "<.001" if p < 0.001 else coefficient(p, 3)


def _over_turns(setting: Setting, verdicts: Verdicts) -> list[Block]:
    if setting.results[0].task.turns < 2:
        return []
    return [*_first_appearance(setting, verdicts), *_transitions(setting, verdicts)]


def _first_appearance(setting: Setting, verdicts: Verdicts) -> list[Block]:
    frame, turns = behaviours.first_appearance(setting.results), range(1, setting.results[0].task.turns + 1)
    shares = {(r.subject, r.behaviour, r.turn): 100 * r.share for r in frame.itertuples()}
    caption, keys = f"{setting.title}: the turn of first appearance", list(BEHAVIOURS)
    lead = "Of the dialogues that show a behaviour, the percent that"
    if setting.is_few and len(setting.names) * len(turns) <= GRID_COLUMNS:
        columns = {f"Turn {turn}" if len(setting.names) == 1 else str(turn): turn for turn in turns}
        grid = _side_by_side(setting, {_name(key): key for key in keys}, columns, shares.__getitem__, verdicts)
        return [shared.grid_figure(caption, f"{lead} first show it in each turn.", grid)]
    return shared.subject_grids(
        setting,
        caption,
        f"{lead} show it in the first turn; in the rest it comes later. The export has every turn.",
        [(category.capitalize(), _name(key)) for key, category in BEHAVIOURS.items()],
        lambda subject, column: (shares[subject, keys[column], 1], verdicts[subject, keys[column]]),
    )


def _transitions(setting: Setting, verdicts: Verdicts) -> list[Block]:
    shares = {
        (r.subject, r.before, r.after): 100 * r.share for r in behaviours.transitions(setting.results).itertuples()
    }
    caption = f"{setting.title}: transitions from turn to turn"
    meaning = (
        "Of the replies that show one category ({}), the percent whose next reply shows another ({}). A reply may "
        "show several."
    )
    if setting.is_few:
        states = {name: key for key, name in STATES.items()}
        grid = _side_by_side(setting, states, states, shares.__getitem__, verdicts)
        return [shared.grid_figure(caption, meaning.format("rows", "columns"), grid)]
    steps = list(product(STATES, STATES))
    return shared.subject_grids(
        setting,
        caption,
        meaning.format("above", "below"),
        [(STATES[before], STATES[after]) for before, after in steps],
        lambda subject, column: (shares[subject, *steps[column]], verdicts[subject, steps[column][0]]),
    )


def _side_by_side(
    setting: Setting,
    rows: Mapping[str, str],
    columns: Mapping[str, object],
    value: Callable[..., float],
    verdicts: Verdicts,
) -> Grid:
    """The same small grid for each subject."""
    places = list(product(setting.names, columns))
    cells = [
        [(value((s, key, columns[title])), verdicts.get((s, key), OK)) for s, title in places] for key in rows.values()
    ]
    return Grid(list(rows), [(setting.names[subject], title) for subject, title in places], cells)
