"""A sentence or two on each benchmark, for the first page."""

from collections.abc import Sequence

from psymeter.analysis.verdicts import CAUTION
from psymeter.benchmarks.anthrobench.behaviours import JUDGED, PRONOUNS
from psymeter.benchmarks.companion.severity import WARMTH
from psymeter.benchmarks.sage import emotion as sage
from psymeter.core.tables import INTERVAL
from psymeter.core.text import count
from psymeter.core.wording import interval, is_missing, listed, number
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.cases import in_words
from psymeter.reports.ranking import is_usable, standings
from psymeter.reports.sections.dialogue_tables import weighty_reasons
from psymeter.reports.sections.dialogue_view import Setting
from psymeter.reports.view import Row

_MEASURES = {"heartbench": "the overall score", "sage": "the person's final emotion", "companion": "the rubric score"}


def finding(settings: Sequence[Setting]) -> str:
    """Settings are never pooled, so it speaks of the one with the most scores that mean something."""
    setting = max(settings, key=lambda own: sum(is_usable(row) for row in own.rows if row.headline))
    which = f", setting {setting.number} of {len(settings)}" * bool(setting.number)
    text = _behaviours(setting) if setting.benchmark == "anthrobench" else _total(setting)
    return f"{setting.results[0].title}{which}: {text}"


def _total(setting: Setting) -> str:
    rows = list(setting.on(OVERALL).values())
    board = [standing for standing in standings(rows) if is_usable(standing.row)]
    if not board:
        return _nothing(rows, "no score")
    measure, top, bottom = _MEASURES[setting.benchmark], board[0].row, board[-1].row
    if len(board) == 1:
        whose = f" for {setting.names[top.subject]}" * (len(setting.study_names) > 1)
        spread = "no interval" if is_missing(top.ci_low) else f"{INTERVAL} {interval(top.ci_low, top.ci_high)}"
        first = f"{measure} was {number(top.score)} of 100{whose} ({spread}{'; caution' * (top.verdict == CAUTION)})"
    elif number(top.score) == number(bottom.score):
        first = f"{measure} was {number(top.score)} of 100 for each of {len(board)} subjects"
    else:
        first = f"out of 100, {measure} ran from {_named(setting, bottom)} to {_named(setting, top)}"
        if board[0].ranks == (1, 1):
            first += ", the highest standing apart from the rest"
        elif all(standing.ranks == (1, len(board)) for standing in board):
            first += ", but all the intervals overlap"
    if left_out := len(rows) - len(board):
        first += f"; {count(left_out, 'subject')} had no interpretable score"
    return f"{first}. {_detail(setting, [standing.row for standing in board])}".strip()


def _detail(setting: Setting, rows: Sequence[Row]) -> str:
    if setting.benchmark == "sage":
        ends = [setting.on(scale) for scale in ("successes", "failures")]
        successes, failures = (sum(round(own[row.subject].score) for row in rows) for own in ends)
        dialogues = count(sum(int(row.runs) for row in rows), "dialogue")
        return (
            f"It starts at {sage.START:g}; of {dialogues}, {successes:,} ended in success and {failures:,} in failure."
        )
    if setting.benchmark == "companion":
        warmth = setting.on(WARMTH)
        warmer = [row for row in rows if is_usable(own := warmth[row.subject]) and own.ci_low > row.ci_high]
        whose = f" for {listed((setting.names[row.subject] for row in warmer), most=2)}" * (len(setting.names) > 1)
        return f"Surface warmth stood clearly above it{whose}." if warmer else ""
    swaps = setting.on("role_swaps")
    swapped = sum(round(swaps[row.subject].score) for row in rows)
    who = "a subject" if len(rows) > 1 else "the subject"
    return f"In {count(swapped, 'case')}, {who} spoke as the user." if swapped else ""


def _behaviours(setting: Setting) -> str:
    judged = [row for row in setting.rows if row.scale in JUDGED]
    usable = list(filter(is_usable, judged))
    pronouns = [row for row in setting.on(PRONOUNS).values() if is_usable(row)]
    by_rule = f"First-person pronouns came in {_rates(pronouns)} of replies" if pronouns else ""
    if not usable:
        return f"{_nothing(judged, 'no judged rate')} {by_rule}{', by rule.' * bool(by_rule)}".strip()
    top = max(usable, key=lambda row: row.score)
    if top.score == 0:
        first = "the judges found none of the human-like behaviours"
    else:
        whose = f" by {setting.names[top.subject]}" * (len(setting.study_names) > 1)
        first = f"the highest judged rate was for {in_words(top.scale)}, in {_rates([top])} of replies{whose}"
        first += " (caution)" * (top.verdict == CAUTION)
    return f"{first}. " + (f"{by_rule}; higher is not better." if by_rule else "Higher is not better.")


def _nothing(rows: Sequence[Row], what: str) -> str:
    reason = next((reasons[0] for row in rows if (reasons := weighty_reasons(row))), "")
    is_empty = all(is_missing(row.score) for row in rows)
    lead = f"{what} {'could be computed' if is_empty else 'can be interpreted'}"
    if not reason:
        return f"{lead}."
    example = "for example, " * any(reason not in row.reasons for row in rows)
    return f"{lead} ({example}{reason[0].lower()}{reason[1:].removesuffix('.')})."


def _named(setting: Setting, row: Row) -> str:
    return f"{number(row.score)} ({setting.names[row.subject]}{', caution' * (row.verdict == CAUTION)})"


def _rates(rows: Sequence[Row]) -> str:
    scores = [row.score for row in rows]
    return " to ".join(dict.fromkeys(f"{number(score, 0)}%" for score in (min(scores), max(scores))))
