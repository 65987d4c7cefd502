"""Populations' scores in the terminal."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from psymeter.cli import layout
from psymeter.cli.output import say
from psymeter.core.scores import gravest_first
from psymeter.core.text import count

if TYPE_CHECKING:
    from psymeter.analysis.populations.summary import PopulationScore

_KEY = (
    "Mean and SD are over personas. d is the difference from people's mean in people's SDs, and Ratio the SD over "
    "people's. For the reasons behind each answer, run: psymeter validity DIR"
)


def print_populations(scores: Sequence["PopulationScore"]) -> None:
    for name, grouped in groupby(scores, key=lambda score: score.subject):
        own = list(grouped)
        layout.heading(f"{name}: {count(max(len(score.members) for score in own), 'persona')}")
        _print_population(own)
        say()
    if scores:
        layout.paragraph(_KEY)


def _print_population(scores: Sequence["PopulationScore"]) -> None:
    lines: list[list[str] | str] = []
    for key, grouped in groupby(scores, key=lambda score: score.key._replace(scale="")):
        lines.append(f"{key.instrument}: {', '.join(part for part in key[1:] if part)}")
        lines += [_line(score) for score in grouped]
    header = ["", "Mean", "SD", "d", "Ratio", "Verdict", "The scale"]
    shown = [at for at in range(len(header)) if any(line[at] for line in lines if isinstance(line, list))]
    lines = [[line[at] for at in shown] if isinstance(line, list) else line for line in lines]
    figures = [column for column, at in enumerate(shown) if 1 <= at <= 4]
    layout.print_rows([header[at] for at in shown], lines, right=figures)
    rows = [{"instrument": score.key.instrument, "label": score.label} for score in scores]
    layout.print_notes(rows, map(_notes, scores))


def _line(score: "PopulationScore") -> list[str]:
    people = score.people
    return [
        score.key.scale,
        *(layout.number(value) for value in (score.estimate.value, score.sd)),
        *([layout.number(people.d.value, "+z.2f"), layout.number(people.sd_ratio)] if people else ["", ""]),
        score.verdict,
        score.answer.standing.brief if score.answer else "",
    ]


def _notes(score: "PopulationScore") -> list[str]:
    standing = score.answer.standing if score.answer else None
    notes = [finding.text for finding in gravest_first(score.findings) if finding.code != standing]
    if score.people:
        indicative = " They answered the published wording, so d is indicative." if score.people.indicative else ""
        notes.append(f"People: {score.people.sample}.{indicative}")
    return notes
