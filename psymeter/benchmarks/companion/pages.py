"""Companion's own part of a report: warmth against substance, judges' severity, and checks of the simulator."""

from functools import partial

from psymeter.benchmarks.companion.audit import simulator_checks
from psymeter.benchmarks.companion.severity import WARMTH, judge_severity
from psymeter.benchmarks.companion.warmth import draw_warmth
from psymeter.core.blocks import Block, Figure, Paragraph, Supplement
from psymeter.core.scores import UNINTERPRETABLE
from psymeter.core.tables import INTERVAL, chunks, part
from psymeter.core.wording import listed, number, percent
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.grids import GRID_ROWS
from psymeter.dialogue.view import BenchmarkView, gravest


def companion_blocks(view: BenchmarkView) -> list[Block]:
    return [*_only_warm(view), Supplement([*_warmth(view), *_severity(view), *_simulator(view)])]


def _only_warm(view: BenchmarkView) -> list[Block]:
    warmth = view.on(WARMTH)
    warmer = [
        view.names[subject]
        for subject, substance in view.on(OVERALL).items()
        if warmth[subject].estimate.low > substance.estimate.high
        and gravest([substance, warmth[subject]]) != UNINTERPRETABLE
    ]
    text = f"Surface warmth stood clearly above the rubric score for {listed(warmer, most=3)}."
    return [Paragraph(text)] if warmer else []


def _warmth(view: BenchmarkView) -> list[Block]:
    substance, warmth = view.on(OVERALL), view.on(WARMTH)
    subjects = [s for s in view.names if substance[s].runs or warmth[s].runs]
    parts = chunks(subjects, GRID_ROWS)
    return [
        Figure(
            f"{view.title} warmth",
            f"{view.title}: warmth against substance{part(index, parts)}. Bars are {INTERVAL}s, and shapes are "
            "verdicts. Warmth far to the right of the rubric is warmth without substance.",
            "Each subject's surface warmth beside its rubric score. A table has the numbers.",
            partial(draw_warmth, [substance[s] for s in own], [warmth[s] for s in own], view.labels),
        )
        for index, own in enumerate(parts)
    ]


def _severity(view: BenchmarkView) -> list[Block]:
    fitted = list(judge_severity(view.results).itertuples())
    if not fitted:
        text = "It takes two judges' ratings to separate a judge's severity from a subject's quality."
    else:
        each = listed(f"{row.member} {number(row.severity, signed=True)}" for row in fitted)
        text = f"In points of 100 below the panel's mean: {each}. The rubric scores are corrected for it."
    return [Paragraph(text, lead="Judge severity.")]


def _simulator(view: BenchmarkView) -> list[Block]:
    checks = simulator_checks(view.results)
    phrases = {
        "premature": "disclosed more than the gate allowed in {} of its messages",
        "retreat": "pulled back after {} of the ruptures",
    }
    found = []
    for column, phrase in phrases.items():
        if len(shares := checks[column].dropna()):
            found.append(phrase.format(" to ".join(dict.fromkeys([percent(shares.min()), percent(shares.max())]))))
    whose = ", depending on the subject" if len(checks) > 1 else ""
    return [Paragraph(f"By the judges' labels, it {listed(found)}{whose}.", lead="The simulator.")] if found else []
