"""Populations' scores in the terminal: a table for each of a few populations, or else for each measure."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from psymeter.cli import layout
from psymeter.cli.layout import Remarks, say
from psymeter.core.scores import MeasureKey, gravest_first
from psymeter.core.text import count

if TYPE_CHECKING:
    from psymeter.analysis.populations.summary import PopulationScore

FEW_POPULATIONS = 3
_HEADER = ["", "Mean", "SD", "d", "Ratio", "Verdict", "The scale"]
_FIGURES = {"Mean", "SD", "d", "Ratio"}

Line = list[str] | str


def print_populations(scores: Sequence["PopulationScore"]) -> None:
    if not scores:
        return
    names = dict.fromkeys(score.subject for score in scores)
    if len(names) <= FEW_POPULATIONS:
        for name in names:
            _print_population([score for score in scores if score.subject == name])
    else:
        for key in dict.fromkeys(score.key for score in scores):
            _print_measure([score for score in scores if score.key == key])
    beside = " d is the difference from people's mean in people's SDs, and Ratio the SD over people's."
    legend = "Mean and SD are over personas." + (beside if any(score.people for score in scores) else "")
    layout.paragraph(f"{legend} For what lies behind the last column, run: psymeter validity DIR")
    say()


def _print_population(scores: Sequence["PopulationScore"]) -> None:
    layout.heading(f"{scores[0].subject}: {count(max(len(score.members) for score in scores), 'persona')}")
    lines: list[Line] = []
    for key, own in groupby(scores, key=lambda score: score.key._replace(scale="")):
        lines += [f"{key.instrument}: {_design(key)}", *(_line(score.key.scale, score) for score in own)]
    _print(lines, [Remarks(score.key.instrument, score.key.name, _notes(score)) for score in scores])


def _print_measure(scores: Sequence["PopulationScore"]) -> None:
    layout.heading(f"{scores[0].key.name} ({_design(scores[0].key)})")
    lines = [_line(score.subject, score) for score in scores]
    _print(lines, [Remarks(score.subject, score.subject, _notes(score)) for score in scores])


def _print(lines: Sequence[Line], remarks: Sequence[Remarks]) -> None:
    shown = [at for at in range(len(_HEADER)) if any(line[at] for line in lines if isinstance(line, list))]
    header = [_HEADER[at] for at in shown]
    kept = [[line[at] for at in shown] if isinstance(line, list) else line for line in lines]
    layout.print_rows(header, kept, right=[at for at, title in enumerate(header) if title in _FIGURES])
    layout.print_remarks(remarks)
    say()


def _design(key: MeasureKey) -> str:
    return ", ".join(dict.fromkeys(filter(None, (key.form, key.mode, key.scoring, key.judge, key.simulator))))


def _line(name: str, score: "PopulationScore") -> list[str]:
    people = score.people
    return [
        name,
        *(layout.number(value) for value in (score.estimate.value, score.sd)),
        *([layout.number(people.d.value, "+z.2f"), layout.number(people.sd_ratio)] if people else ["", ""]),
        score.verdict,
        score.answer.standing.brief if score.answer else "",
    ]


def _notes(score: "PopulationScore") -> list[str]:
    standing = score.answer.standing if score.answer else None
    notes = [finding.text for finding in gravest_first(score.findings) if finding.code != standing]
    if score.people:
        indicative = " They answered other wording, so d is indicative." if score.people.indicative else ""
        notes.append(f"Norms: {score.people.sample}.{indicative}")
    return notes
