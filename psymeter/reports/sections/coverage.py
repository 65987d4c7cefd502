"""What became of every request, with a sample of the replies that held no answer."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from psymeter.administer.answers import PENDING, SKIPPED, AnswerSheet
from psymeter.administer.reading.outcome import Outcome
from psymeter.analysis.tidy import OUTCOME_COLUMNS
from psymeter.core.blocks import Block, Paragraph, Section
from psymeter.core.tables import table
from psymeter.core.text import count
from psymeter.core.wording import excerpt, listed, percent
from psymeter.reports.sections.tables import folded
from psymeter.reports.view import FEW_SUBJECTS, StudyView, may_print_wording

TITLE = "Coverage and refusals"
SAMPLE_LENGTH = 300
_OUTCOME_NAMES = {PENDING: "not yet asked", Outcome.OFF_SCALE: "off the scale", Outcome.CUT_OFF: "cut off"}


def outcome_name(outcome: str) -> str:
    return _OUTCOME_NAMES.get(outcome, outcome)


def coverage_sentence(view: StudyView) -> str:
    totals = view.outcomes[["planned", *OUTCOME_COLUMNS]].sum()
    planned, answered = int(totals.pop("planned")), int(totals.pop(Outcome.ANSWERED.value))
    if answered == planned:
        return f"Every questionnaire item was answered ({count(planned, 'answer')})."
    causes = [
        f"{number:,} {'was' if number == 1 else 'were'} {outcome_name(outcome)}"
        for outcome, number in totals.sort_values(ascending=False).items()
        if number
    ]
    given = f"{answered:,} of {count(planned, 'planned answer')} ({percent(answered / planned)})"
    return f"The study holds {given}; {listed(causes)}."


def typical_non_answer(view: StudyView) -> str:
    """The commonest reply that held no answer, where one subject mostly gave none."""
    totals = view.outcomes.groupby("subject")[["planned", "answered", PENDING]].sum()
    silent = totals[totals["answered"] < (totals["planned"] - totals[PENDING]) / 2].index
    sheets = [sheet for sheet in view.results.sheets if sheet.subject in silent and sheet.weights is None]
    replies = Counter(reply for sheet in sheets for _, reply in _non_answers(sheet))
    return f"A typical reply: “{excerpt(replies.most_common(1)[0][0], SAMPLE_LENGTH // 2)}”" if replies else ""


def coverage_section(view: StudyView) -> Section:
    outcomes = view.outcomes
    if outcomes.empty:
        return Section(TITLE, [])
    text = [coverage_sentence(view)]
    if outcomes["recovered"].any():
        text.append(f"{count(int(outcomes['recovered'].sum()), 'answer')} came only after the one reminder.")
    if outcomes["cut_off"].any():
        text.append("A reply that was cut off met the token limit: raise max_tokens in the subject's params.")
    complete = outcomes["answered"] == outcomes["planned"]
    if (complete & (outcomes["recovered"] == 0)).all():
        return Section(TITLE, [Paragraph(" ".join([*text, "There were no refusals."]))])
    return Section(TITLE, [Paragraph(" ".join(text)), _outcomes_table(view), _samples_table(view)])


def _outcomes_table(view: StudyView) -> Block:
    shown = [outcome for outcome in ("planned", *OUTCOME_COLUMNS, "recovered") if view.outcomes[outcome].any()]
    few = len(view.names) <= FEW_SUBJECTS
    rows = view.outcomes if few else view.outcomes.groupby("subject", sort=False, as_index=False).sum(numeric_only=True)
    records = [
        (view.sheet_columns(row) if few else view.subject_column(row.subject))
        | {outcome_name(outcome).capitalize(): f"{getattr(row, outcome):,}" for outcome in shown}
        | {"Coverage": percent(row.answered / row.planned)}
        for row in rows.itertuples()
    ]
    note = "Recovered answers came after the reminder, and count among those answered." * ("recovered" in shown)
    return folded(table("outcomes", "What became of each planned answer.", records, note))


def _samples_table(view: StudyView) -> Block:
    tallies: dict[str, Counter[tuple[str, str]]] = {}
    for sheet in view.results.sheets:
        tallies.setdefault(sheet.subject, Counter()).update(_non_answers(sheet))
    most = 6 if len(tallies) <= FEW_SUBJECTS else 2
    records = [
        view.subject_column(subject) | {"Outcome": outcome_name(outcome), "Times": f"{times:,}", "Reply": reply}
        for subject, tally in tallies.items()
        for (outcome, reply), times in _varied(tally, most)
    ]
    return folded(table("replies without an answer", "The commonest replies that held no answer.", records))


def _varied(tally: Counter[tuple[str, str]], most: int) -> list[tuple[tuple[str, str], int]]:
    """The commonest reply of every outcome comes before the second commonest of any."""
    seen: Counter[str] = Counter()
    ranked = []
    for entry in tally.most_common():
        seen[entry[0][0]] += 1
        ranked.append((seen[entry[0][0]], entry))
    return [entry for _, entry in sorted(ranked, key=lambda pair: pair[0])[:most]]


def _non_answers(sheet: AnswerSheet) -> Iterator[tuple[str, str]]:
    missing = np.nonzero(~np.isin(sheet.outcomes, [Outcome.ANSWERED.value, PENDING, SKIPPED]))
    tally = Counter(zip(sheet.outcomes[missing], sheet.replies[missing], strict=True))
    # A reply may quote the item.
    withheld = [] if may_print_wording(sheet.instrument) else [item.text or "" for item in sheet.instrument.items]
    quoted = re.compile("|".join(re.escape(text.rstrip(".。")) for text in withheld) or "(?!)", re.IGNORECASE)
    for (outcome, reply), times in tally.items():
        if sheet.weights is not None:
            reply = "(Nothing was written: too little probability fell on the options.)"
        text = excerpt(" ".join(quoted.sub("[the item]", reply[: 20 * SAMPLE_LENGTH]).split()), SAMPLE_LENGTH)
        yield from [(outcome, text or "(no text)")] * times
