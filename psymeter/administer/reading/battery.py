"""Reading one reply to a whole form."""

import re
from collections.abc import Sequence
from dataclasses import replace

from psymeter.administer.reading.form import SAYS_NOTHING, BatteryLayout
from psymeter.administer.reading.numbering import trusted
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.rows import ReplyLine, Row, json_rows, numbered, split_lines
from psymeter.administer.reading.scale import scale_of
from psymeter.administer.reading.single import STOPPED, read_normalised, visible_text
from psymeter.administer.reading.text import normalise, normalise_statement, shorten
from psymeter.core.errors import InputError

_AMBIGUOUS = Answer(None, Outcome.AMBIGUOUS)
# Far more lines than any form needs: the model was stuck in a loop.
_MOST_LINES_PER_ITEM = 50
_LOOK_AHEAD = 20


def read_battery(
    reply: str | None,
    options_by_line: Sequence[Sequence[str]],
    labels: Sequence[int | str] | None = None,
    *,
    statements: Sequence[str] | None = None,
    finish_reason: str | None = None,
) -> list[Answer]:
    """Read an answer for each line of a form that was shown numbered from 1.

    `statements` are the items' texts in the order shown. A line that echoes one belongs to it, whatever its number.
    A skipped line is `EMPTY`. Lines whose numbers may have shifted are `AMBIGUOUS`.
    """
    count = len(options_by_line)
    if statements is not None and len(statements) != count:
        raise InputError(f"There are {count} lines of options and {len(statements)} statements. Give one for each.")
    form = BatteryLayout(
        [scale_of(options, labels) for options in options_by_line],
        [] if statements is None else [normalise_statement(statement) for statement in statements],
    )
    if finish_reason in STOPPED or not count:
        return [STOPPED[str(finish_reason)] for _ in range(count)]
    cut_off = finish_reason == "length"
    text = visible_text(reply, finish_reason)
    rows = _find_rows(text, form, cut_off=cut_off)
    if not rows:
        whole = read_normalised(normalise(shorten(text)), form.scales[0], cut_off=cut_off, statement="")
        if count > 1 and whole.index is not None:
            whole = Answer(None, Outcome.CUT_OFF) if cut_off else _AMBIGUOUS
        return [whole] * count
    return _assign(rows, form, cut_off=cut_off)


def _find_rows(text: str, form: BatteryLayout, *, cut_off: bool) -> list[Row]:
    count = len(form.scales)
    rows = json_rows(text)
    if rows and len(rows) <= _MOST_LINES_PER_ITEM * count:
        if all(row.number is None for row in rows) and len(rows) == count and not any(map(form.echoed, rows)):
            return [replace(row, number=number) for number, row in enumerate(rows, 1)]
        if len(rows) > 1 or rows[0].number is not None:
            return rows
    if text.count("\n") > _MOST_LINES_PER_ITEM * (count + 20):
        return []
    lines = split_lines(text, count)
    rows = _without_other_lists(_gather(lines, form), form)
    in_order = [row.number for row in rows] == list(range(1, len(rows) + 1))
    if rows and (in_order or not all(map(form.repeats_label, rows))):
        return rows
    return [] if cut_off else _unnumbered(lines, form)


def _gather(lines: list[ReplyLine], form: BatteryLayout) -> list[Row]:
    rows: list[Row] = []
    candidates = [numbered(line) for line in lines]
    for position, (line, row) in enumerate(zip(lines, candidates, strict=True)):
        above = rows[-1] if rows else None
        if row and _starts_row(row, above, candidates[position + 1 : position + _LOOK_AHEAD], form):
            rows.append(row)
        elif echo := form.echoed(unnumbered := Row(None, line.text.lstrip("- "))):
            # A statement under its own bare number, or under its answer, starts no new row.
            if above and not above.text and not any(above.below):
                above.text, above.below = unnumbered.text, []
            elif above and above.number == echo:
                above.below.append(line.text)
            else:
                rows.append(unnumbered)
        elif above and len(above.below) < _LOOK_AHEAD:
            above.below.append(line.text)
    return rows


def _starts_row(row: Row, above: Row | None, ahead: list[Row | None], form: BatteryLayout) -> bool:
    """Whether a line that begins with a number is a line of the form, and not prose or the answer to the one above."""
    if form.echoed(row):
        return True
    if not row.marked and form.read(row, row.number or 1).index is None:
        return False
    if above is None:
        return True
    answers_above = form.repeats_label(row) and form.read(above, above.number or 1).outcome in SAYS_NOTHING
    if row.depth <= above.depth and not answers_above:
        return True
    if form.echoed(above):
        return False
    following = next((later.number for later in ahead if later and later.depth <= above.depth), len(form.scales) + 1)
    return following != (above.number or 0) + 1


def _without_other_lists(rows: list[Row], form: BatteryLayout) -> list[Row]:
    """Drop numbered lists that are no answers: the options over again, the statements alone, or notes."""
    options = form.scales[0].options
    for first in range(len(rows) - len(options) + 1):
        run, rest = rows[first : first + len(options)], rows[:first] + rows[first + len(options) :]
        if [row.text.rstrip(".") for row in run] in (options, options[::-1]) and (
            {row.number for row in rest} >= {row.number for row in run if 1 <= (row.number or 0) <= len(form.scales)}
        ):
            rows = rest
            break
    lists: list[list[Row]] = []
    for row in rows:
        if not lists or (row.number == 1 and lists[-1][-1].number not in (0, 1)):
            lists.append([])
        lists[-1].append(row)
    answered = [part for part in lists if any(form.read(row, row.number or 1).index is not None for row in part)]
    whole = [part for part in lists if len(part) == len(form.scales)]
    return [row for part in answered or whole for row in part]


def _unnumbered(lines: list[ReplyLine], form: BatteryLayout) -> list[Row]:
    """Bare answers are taken in order only if there is exactly one for each line, and nothing between them."""
    texts = [line.text for line in lines if line.text and not line.text.endswith(":")]
    if len(texts) == 1:
        texts = [part.strip(" []") for part in re.split("[,;]", texts[0])]
    rows = [Row(number, text) for number, text in enumerate(texts, 1)]
    if len(rows) != len(form.scales) or [text.lstrip("- ") for text in texts] == form.scales[0].options:
        return []
    return rows if all(form.read(row, number).index is not None for number, row in enumerate(rows, 1)) else []


def _assign(rows: list[Row], form: BatteryLayout, *, cut_off: bool) -> list[Answer]:
    count = len(form.scales)
    found: dict[int, set[Answer]] = {}
    places = _places(rows, form, cut_off=cut_off)
    for row, place in zip(rows, places, strict=True):
        if place is not None:
            found.setdefault(place, set()).add(
                form.read(row, place, cut_off=cut_off and row is rows[-1] and not row.closed)
            )
    lost = any(place is None and (row.number or 0) <= count + 1 for row, place in zip(rows, places, strict=True))
    reached = max(len(rows), *found) if found else len(rows)
    answers = []
    for number in range(1, count + 1):
        said = {answer for answer in found.get(number, ()) if answer.outcome not in SAYS_NOTHING} or found.get(number)
        if said:
            answers.append(said.pop() if len(said) == 1 else _AMBIGUOUS)
        elif cut_off and number > reached:
            answers.append(Answer(None, Outcome.CUT_OFF))
        else:
            answers.append(_AMBIGUOUS if lost else Answer(None, Outcome.EMPTY))
    return answers


def _places(rows: list[Row], form: BatteryLayout, *, cut_off: bool) -> list[int | None]:
    """The line of the form that each row answers, where that is certain."""
    count = len(form.scales)
    first_echoes = [form.echoed(row) for row in rows]
    echoes = [echo or form.echoed_last(row) for row, echo in zip(rows, first_echoes, strict=True)]
    # A statement after an answer may be the model's reason, unless it follows every answer.
    certain = echoes if all(echoes) else first_echoes
    if any(echo and row.number not in (None, echo) for row, echo in zip(rows, echoes, strict=True)):
        return certain
    counted = {
        position: row.number
        for position, row in enumerate(rows)
        if row.number is not None
        and (1 <= row.number <= count or (row.number <= count + 1 and form.read(row, row.number).index is not None))
    }
    places = list(echoes)
    for (position, number), safe in zip(
        counted.items(), trusted(list(counted.values()), count, cut_off=cut_off), strict=True
    ):
        if safe:
            places[position] = number
    return places
