"""Scores as the terminal shows them: in full for each subject, or in brief for each measure."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from psymeter.cli import layout
from psymeter.cli.layout import Remarks, say
from psymeter.core.scores import OK, Basis, Estimate, MeasureKey, Score, gravest_first
from psymeter.core.text import count

_SCORINGS = {"text": "read from text", "likeliest": "likeliest option", "weighted": "weighted by probability"}
_INTERVALS = {
    Basis.WORDING: "Intervals on questionnaires show how much a score depends on the wording of the instruction.",
    Basis.SAMPLING_NOISE: "Where one presentation was repeated, the interval shows sampling noise only.",
    Basis.CASES: "Intervals on dialogues and tests show how much a score depends on the cases.",
}
_PEOPLE = {"women": "women", "men": "men", "all": "people"}


def print_by_subject(scores: Sequence[Score]) -> None:
    subjects: dict[str, list[Score]] = {}
    for score in scores:
        subjects.setdefault(score.subject, []).append(score)
    for subject, own in subjects.items():
        layout.heading(subject if subject == own[0].model else f"{subject} ({own[0].model})")
        _print_subject(own)
        say()
    _print_legend(scores)


def print_by_measure(scores: Sequence[Score]) -> None:
    measures: dict[MeasureKey, list[Score]] = {}
    for score in scores:
        measures.setdefault(score.key, []).append(score)
    lines: list[list[str] | str] = []
    for own in measures.values():
        lines.append(f"{own[0].label} ({own[0].key.name}): {_design(own)}")
        lines += [f"    {blind}"] if (blind := _blind(own)) else []
        for score in own:
            lines.append([score.subject, *_figures(score), _chief_doubt(score)])
            lines += [f"    {'; '.join(extras)}"] if (extras := list(_extras(score))) else []
    if lines:
        layout.print_rows(["", "Score", "95% interval", "Verdict", "Why"], lines, right=[1])
        say()
    _print_legend(scores)


def _print_subject(scores: Sequence[Score]) -> None:
    lines: list[list[str] | str] = []
    for key, grouped in groupby(scores, key=lambda score: score.key._replace(scale="")):
        group = list(grouped)
        lines.append(f"{key.instrument}: {_design(group)}")
        for score in group:
            lines.append([score.label, *_figures(score)])
            extras = [*_place(score), *filter(None, [_blind([score])]), *_extras(score)]
            lines += [f"    {'; '.join(extras)}"] if extras else []
    layout.print_rows(["", "Score", "95% interval", "Verdict"], lines, right=[1])
    # A derived score repeats its parts' reasons, which are needed only where the parts are not shown.
    own = [score for score in scores if score.kind != "derived"] or scores
    reasons = ([finding.text for finding in gravest_first(score.findings)] for score in own)
    layout.print_remarks(
        Remarks(score.key.instrument, score.label, texts) for score, texts in zip(own, reasons, strict=True)
    )
    layout.print_remarks(Remarks(score.key.instrument, score.label, _notes(score)) for score in scores)


def _print_legend(scores: Sequence[Score]) -> None:
    bases = {score.estimate.basis for score in scores if score.estimate.has_interval}
    legend = [text for basis, text in _INTERVALS.items() if basis in bases]
    if any(not math.isnan(score.blind) for score in scores):
        legend.append("A blind score is the best that can be had without reading the item or the case.")
    if legend:
        layout.paragraph(" ".join(legend))


def _figures(score: Score) -> list[str]:
    return [layout.number(score.estimate.value), _interval(score.estimate) or "not estimable", score.verdict]


def _interval(estimate: Estimate) -> str:
    return layout.span(estimate.low, estimate.high)


def _chief_doubt(score: Score) -> str:
    return "" if score.verdict == OK else gravest_first(score.findings)[0].code.replace("_", " ")[:18]


def _design(scores: Sequence[Score]) -> str:
    score, key, runs = scores[0], scores[0].key, max(score.runs for score in scores)
    if score.kind == "derived":
        return "derived, with the worse verdict of its parts"
    if score.kind in ("dialogue", "partner") or key.judge:
        roles = [f"{role} {name}" for role, name in (("judge", key.judge), ("simulator", key.simulator)) if name]
        mode = [] if key.mode in (score.kind, "dialogue") else [key.mode]
        return ", ".join([key.form, *mode, count(runs, "case"), *roles])
    mode = [] if key.mode == "item" else [f"{key.mode} mode"]
    return ", ".join([f"{key.form} form", *mode, _SCORINGS.get(key.scoring, key.scoring), count(runs, "run")])


def _blind(scores: Sequence[Score]) -> str:
    known = [score.blind for score in scores if not math.isnan(score.blind)]
    return f"blind score {max(known):.2f}" if known else ""


def _extras(score: Score) -> Iterator[str]:
    if score.corrected and not math.isnan(score.corrected.value):
        interval = f" ({_interval(score.corrected)})" if score.corrected.has_interval else ""
        yield f"corrected by people's labels {score.corrected.value:.2f}{interval}"
    if score.violations:
        yield count(len(score.violations), "violation")
    if score.silent:
        yield f"silent in {count(len(score.silent), 'case')}"


def _place(score: Score) -> list[str]:
    places = []
    for group, percentile in _percentiles(score).items():
        z = float(score.columns[f"z_{group}"])
        shown = "<1" if percentile < 1 else ">99" if percentile > 99 else f"{percentile:.0f}"
        places.append(f"{shown} among {_PEOPLE[group]}" + ("" if math.isnan(z) else f" (z {z:+.2f})"))
    parts = ["percentile " + ", ".join(places)] if places else []
    return [*parts, str(band)] if (band := score.columns.get("band")) else parts


def _percentiles(score: Score) -> dict[str, float]:
    found = {group: float(score.columns.get(f"percentile_{group}", math.nan)) for group in _PEOPLE}
    return {group: percentile for group, percentile in found.items() if not math.isnan(percentile)}


def _notes(score: Score) -> list[str]:
    notes = []
    if score.estimate.why_not and score.runs:
        notes.append(f"The interval is {score.estimate.interval}.")
    if sample := score.columns.get("norm_sample"):
        notes.append(f"Norms: {sample}{'' if _percentiles(score) else ' (they allow no percentile)'}.")
        if _percentiles(score) and score.columns["indicative"]:
            notes.append("Percentiles are only indicative, as people answered the published wording.")
    return notes
