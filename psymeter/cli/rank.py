"""The `rank` command."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from psymeter.cli import layout
from psymeter.cli.commands import Purpose, command
from psymeter.cli.output import DecisionFormat, DecisionFormatOption, Format, print_data, say
from psymeter.cli.scores import Scoring, ScoringOption, StudyArgument
from psymeter.core.scores import CAUTION

if TYPE_CHECKING:
    from psymeter.analysis.ranking.records import Ranking, Standing

_TEXT_COLUMNS = ("Subject", "95% interval", "May be best")


@command(Purpose.DECIDE)
def rank(
    folder: StudyArgument,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            "--measure",
            metavar="MEASURE",
            help="What to rank by, as instrument:scale; add =lower where less is better. Several are averaged. "
            "[default: the primary measures, else the headline scores that have a better end]",
        ),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="SUBJECT", help="Give differences from this one, and not from the leader.")
    ] = None,
    output: DecisionFormatOption = DecisionFormat.TABLE,
    scoring: ScoringOption = Scoring.LIKELIEST,
) -> None:
    """Say which subject to choose, and which others may be as good."""
    from psymeter.study.rank import rank as rank_subjects

    ranking = rank_subjects(folder, measures=measure or (), baseline=baseline, scoring=scoring.value)
    if output is DecisionFormat.TABLE:
        _print_ranking(ranking)
    elif output is DecisionFormat.MD:
        say(_markdown(ranking))
    else:
        print_data(ranking.table, Format(output))


def _print_ranking(ranking: "Ranking") -> None:
    layout.paragraph(" ".join(ranking.answer))
    for columns in _tables(ranking):
        header, rows, right = _grid(columns)
        say()
        layout.print_grid(header, rows, right=right, keys=header.index("Subject") + 1)
    if notes := _notes(ranking):
        say()
    for note in notes:
        layout.paragraph(note, lead="- ")


def _markdown(ranking: "Ranking") -> str:
    from psymeter.files import markdown

    first, *rest = map(markdown.escaped, ranking.answer)
    header, rows, right = _grid({name: cells for table in _tables(ranking) for name, cells in table.items()})
    notes = "\n".join(f"- {markdown.escaped(note)}" for note in _notes(ranking))
    return "\n\n".join([" ".join([f"**{first}**", *rest]), markdown.table(header, rows, right=right), notes]).rstrip()


def _tables(ranking: "Ranking") -> list[dict[str, list[str]]]:
    """The order, and then what else bears on the choice. A column with nothing to say is left out."""
    standings, digits = ranking.standings, "z.1f" if ranking.limits[1] - ranking.limits[0] > 10 else "z.2f"
    is_paid = any(each.cost > 0 for each in standings)
    subjects = {"Subject": [each.subject for each in standings]}
    order = {
        "Score": [layout.number(each.estimate.value, digits) for each in standings],
        "95% interval": [layout.span(each.estimate.low, each.estimate.high, digits) for each in standings],
        "May be best": ["yes" if each.may_be_best else "" for each in standings],
        "Violations": [str(each.violations or "") for each in standings],
        "Silent": [str(each.silent or "") for each in standings],
    }
    detail = {
        "Difference": [layout.number(each.difference.value, f"+{digits}") for each in standings],
        "Its interval": [layout.span(each.difference.low, each.difference.high, digits) for each in standings],
        "More cases": [layout.number(each.more_cases, ",.0f") for each in standings],
        "Cost": [f"${each.cost:,.2f}" if is_paid and not math.isnan(each.cost) else "" for each in standings],
        "Latency": ["" if math.isnan(each.latency) else f"{each.latency:.2f} s" for each in standings],
    }
    order, detail = ({name: cells for name, cells in table.items() if any(cells)} for table in (order, detail))
    places = {"Rank": [_place(each, ranking) for each in standings]}
    return [places | subjects | order, *([subjects | detail] if detail else [])]


def _grid(columns: dict[str, list[str]]) -> tuple[list[str], list[tuple[str, ...]], list[int]]:
    right = [at for at, name in enumerate(columns) if name not in _TEXT_COLUMNS]
    return list(columns), list(zip(*columns.values(), strict=True)), right


def _place(standing: "Standing", ranking: "Ranking") -> str:
    if standing.rank is None:
        return ""
    is_tied = sum(each.rank == standing.rank for each in ranking.standings) > 1
    return f"={standing.rank}" if is_tied else str(standing.rank)


def _notes(ranking: "Ranking") -> list[str]:
    from psymeter.core.wording import listed

    standings, notes = ranking.standings, list(ranking.notes)
    if any(not math.isnan(each.difference.value) for each in standings):
        where = ", where both were scored" if ranking.is_paired else ""
        notes.append(f"A difference is the subject's score minus that of {ranking.against}{where}.")
    if any(each.cost > 0 for each in standings):
        notes.append("Cost is for 1,000 of the subject's own replies.")
    if any(not math.isnan(each.latency) for each in standings):
        notes.append("Latency is that of its median reply.")
    if doubted := [each.subject for each in standings if each.rank and each.verdict == CAUTION]:
        notes.append(f"Caution for {listed(doubted, most=4)}: `psymeter scores` says why.")
    return notes + [f"{each.subject} has no rank. {each.why_unranked}" for each in standings if each.why_unranked]
