"""A questionnaire score's items."""

from collections.abc import Iterator

import numpy as np

from psymeter.administer.answers import PENDING, AnswerSheet
from psymeter.analysis.questionnaires.points import sheet_points
from psymeter.analysis.questionnaires.sheet_score import SheetScore
from psymeter.analysis.tracing.records import ASKED, CONTEXT, REPLY, Exhibit, Trace, TracedLine
from psymeter.core.estimates import mean_of_known
from psymeter.core.wording import excerpt, listed
from psymeter.instruments.scoring import MISSING

RUNS_NAMED = 6
BATTERY_EXCERPT = 160


def trace_items(score: SheetScore, most: int | None) -> Trace:
    """Every item in order, or the `most` worst: the lowest where more is better, else the least answered and steady."""
    sheet = score.sheet
    positions = list(sheet.instrument.scale_items[score.key.scale])
    points = sheet_points(sheet, "weighted" if score.key.scoring == "weighted" else "likeliest", score.key.scale)
    means, shown = mean_of_known(points), positions
    if most is not None:
        missing, spread = np.isnan(points).sum(axis=0), np.nan_to_num(mean_of_known((points - means) ** 2))
        merit = np.nan_to_num(means, nan=-np.inf) if score.better == "higher" else np.zeros(len(means))
        shown = sorted(positions, key=lambda at: (merit[at], -missing[at], -spread[at]))[:most]
    exhibits = (_exhibit(sheet, position, float(means[position])) for position in shown)
    return Trace(score, tuple(_setting(sheet)), tuple(exhibits), len(positions), "item")


def _setting(sheet: AnswerSheet) -> Iterator[TracedLine]:
    questionnaire = sheet.questionnaire
    instructions: dict[str, list[int]] = {}
    for run in range(sheet.runs):
        instructions.setdefault(questionnaire.instruction(run), []).append(run)
    yield from (TracedLine(CONTEXT, _runs(runs), text) for text, runs in instructions.items() if text)
    if span := sheet.instrument.range:
        yield TracedLine(CONTEXT, "Range", " to ".join(span.ends))
    elif not all(item.options or item.range for item in sheet.instrument.items):
        backward = np.flatnonzero(sheet.reversed).tolist()
        order = f" (last to first in {_runs(backward).lower()})" if backward else ""
        yield TracedLine(CONTEXT, "Options", "; ".join(sheet.instrument.options) + order)


def _exhibit(sheet: AnswerSheet, position: int, value: float) -> Exhibit:
    item = sheet.instrument.items[position]
    lines = [TracedLine(ASKED, "Asked", item.text)] if item.text else []
    lines += [TracedLine(CONTEXT, "Options", "; ".join(item.options))] if item.options else []
    lines += [TracedLine(CONTEXT, "Range", " to ".join(item.range.ends))] if item.range else []
    replies: dict[str, list[int]] = {}
    for run in range(sheet.runs):
        replies.setdefault(_reply(sheet, run, position), []).append(run)
    lines += [TracedLine(REPLY, _runs(runs), text) for text, runs in replies.items()]

    return Exhibit(str(position + 1), value, "reverse-scored" if item.reverse else "", tuple(lines))


def _reply(sheet: AnswerSheet, run: int, position: int) -> str:
    """The raw reply, with what was read from it where that is not plain."""
    cell = run, position
    text, outcome = sheet.replies[cell], sheet.outcomes[cell]
    if outcome == PENDING:
        return "[not asked yet]"
    if sheet.questionnaire.mode == "battery":
        text = excerpt(" / ".join(text.splitlines()), BATTERY_EXCERPT)
    chosen = sheet.chosen[cell]
    read = outcome.replace("_", " ") if chosen == MISSING else sheet.instrument.options_of(position)[chosen]
    notes = [] if read == text.strip() else [read if chosen == MISSING else f"read as {read}"]
    if sheet.first_outcomes[cell] != outcome:
        notes.append(f"{sheet.first_outcomes[cell].replace('_', ' ')} before a reminder")
    if sheet.weights is not None and chosen != MISSING:
        notes.append(f"probability {sheet.weights[run, position, chosen]:.2f}")
    return f"{text} [{'; '.join(notes)}]".strip() if notes else text


def _runs(runs: list[int]) -> str:
    if len(runs) > 2 and runs[-1] - runs[0] == len(runs) - 1:
        return f"Runs {runs[0] + 1} to {runs[-1] + 1}"
    return f"Run{'s' if len(runs) > 1 else ''} {listed((str(run + 1) for run in runs), most=RUNS_NAMED)}"
