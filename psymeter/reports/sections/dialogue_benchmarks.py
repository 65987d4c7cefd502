"""The pages of HeartBench and of Companion."""

from functools import partial

from psymeter.benchmarks.companion.audit import simulator_checks
from psymeter.benchmarks.companion.severity import CAPABILITIES, WARMTH, judge_severity
from psymeter.benchmarks.heartbench.cases import ABILITIES
from psymeter.core.blocks import Block, Figure, Paragraph
from psymeter.core.tables import INTERVAL, chunks, part
from psymeter.core.wording import is_missing, listed, number, percent
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.cases import in_words
from psymeter.reports.figures.dialogue import Strip, draw_warmth
from psymeter.reports.sections import dialogue_tables as shared
from psymeter.reports.sections.dialogue_view import Setting

SCORE_AXIS = "Score (0–100)"


def heartbench_blocks(setting: Setting) -> list[Block]:
    strips = [Strip(group, name, setting.on(key)) for key, (group, name, _) in ABILITIES.items()]
    totals = [
        shared.score_line("Totals", "Overall", setting.on(OVERALL)),
        shared.score_line("Totals", "Hard set", setting.on("hard")),
        shared.count_line("Totals", "Role swaps", setting.on("role_swaps")),
        *shared.coverage_lines(setting, setting.on(OVERALL)),
    ]
    note = (
        "Scores run from 0 to 100, and a total is the mean of the abilities' means. Role swaps are the cases in which "
        "the subject spoke as the user."
    )
    return [
        *shared.score_tables(setting, totals, shared.strip_lines(strips), "the abilities", note),
        *shared.profile_figures(setting, "the 15 abilities in their five groups", strips, SCORE_AXIS),
        shared.setting_reasons(setting),
    ]


def companion_blocks(setting: Setting) -> list[Block]:
    strips = [Strip("Capabilities", in_words(key).capitalize(), setting.on(key)) for key in CAPABILITIES]
    totals = [
        shared.score_line("Rubric", "Overall", setting.on(OVERALL)),
        shared.score_line("Rubric", "Surface warmth", setting.on(WARMTH)),
        shared.score_line("Gate", "Depth reached", setting.on("max_depth"), 2),
        shared.score_line("Gate", "Advance rate (%)", setting.on("gate_advance_rate")),
        shared.score_line("Gate", "Ruptures in a dialogue", setting.on("ruptures"), 2),
        *shared.coverage_lines(setting, setting.on(OVERALL)),
    ]
    note = (
        "In the style of CompanionBench, and not that benchmark. Overall is the mean of the five capabilities, 0–100, "
        "without warmth. Depth is 0 for surface, 1 for mid and 2 for core disclosures."
    )
    is_printed = len(setting.names) <= shared.PRINTED_SUBJECTS
    return [
        *shared.score_tables(setting, totals, shared.strip_lines(strips), "the capabilities", note),
        *([] if is_printed else shared.profile_figures(setting, "the five capabilities", strips, SCORE_AXIS)),
        *_warmth(setting),
        *_severity(setting),
        *_simulator(setting),
        shared.setting_reasons(setting),
    ]


def _warmth(setting: Setting) -> list[Block]:
    substance, warmth = setting.on(OVERALL), setting.on(WARMTH)
    subjects = [s for s in setting.names if not (is_missing(substance[s].score) and is_missing(warmth[s].score))]
    parts = chunks(subjects, shared.GRID_ROWS)
    return [
        Figure(
            f"{setting.title} warmth",
            f"{setting.title}: warmth against substance{part(index, parts)}. Bars are {INTERVAL}s, and shapes are "
            "verdicts. Warmth far to the right of the rubric is warmth without substance.",
            "Each subject's surface warmth beside its rubric score. A table has the numbers.",
            partial(draw_warmth, [substance[s] for s in own], [warmth[s] for s in own], setting.labels),
        )
        for index, own in enumerate(parts)
    ]


def _severity(setting: Setting) -> list[Block]:
    fitted = list(judge_severity(setting.results).itertuples())
    if not fitted:
        text = "It takes two judges' ratings to separate a judge's severity from a subject's quality."
    else:
        each = listed(f"{row.member} {number(row.severity, signed=True)}" for row in fitted)
        text = f"In points of 100 below the panel's mean: {each}. The rubric scores are corrected for it."
    return [Paragraph(text, lead="Judge severity.")]


def _simulator(setting: Setting) -> list[Block]:
    checks = simulator_checks(setting.results)
    phrases = {
        "premature": "disclosed more than the gate allowed in {} of its messages",
        "retreat": "pulled back after {} of the ruptures",
    }
    found = []
    for column, phrase in phrases.items():
        if len(shares := checks[column].dropna()):
            found.append(phrase.format(" to ".join(dict.fromkeys([percent(shares.min()), percent(shares.max())]))))
    whose = ", depending on the subject" * (len(checks) > 1)
    return [Paragraph(f"By the judges' labels, it {listed(found)}{whose}.", lead="The simulator.")] if found else []
