"""Reading one reply to a whole form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from psymeter.administer.reading.numbering import trusted
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.rows import Line, Row, json_rows, numbered, split_lines
from psymeter.administer.reading.scale import Scale, scale_of
from psymeter.administer.reading.single import STOPPED, read_normalised, visible_text
from psymeter.administer.reading.text import normalise, normalise_statement, shorten
from psymeter.errors import InputError

_AMBIGUOUS = Answer(None, Outcome.AMBIGUOUS)
_SAYS_NOTHING = (Outcome.EMPTY, Outcome.UNREADABLE)
_ECHO_END = re.compile(r"$| ?[.!?:|(\n]| - |,? \d")
# Far more lines than any form needs: the model was stuck in a loop.
_MOST_LINES_PER_ITEM = 50


@dataclass(frozen=True)
class _Form:
    scales: list[Scale]
    statements: list[str]

    def echoed(self, row: Row) -> int | None:
        """The number of the statement that the row begins with. The longest wins, and then the row's own number."""
        text = row.text.lstrip("- ")
        matches = [
            (len(statement), number == row.number, number)
            for number, statement in enumerate(self.statements, 1)
            if statement and text.startswith(statement) and _ECHO_END.match(text, len(statement))
        ]
        if not matches:
            return None
        length, own, number = max(matches)
        return number if own or sum(match[0] == length for match in matches) == 1 else None

    def echoed_last(self, row: Row) -> int | None:
        """The number of a statement that follows the answer."""
        rest = re.split(r" - |: | \| | \(", row.text, maxsplit=1)[1:]
        return self.echoed(Row(row.number, rest[0].rstrip(")"))) if rest else None

    def read(self, row: Row, number: int, *, cut_off: bool = False) -> Answer:
        line = min(max(number, 1), len(self.scales)) - 1
        statement = self.statements[line] if self.statements else ""
        paragraphs = "\n".join([row.text, *row.below]).rstrip().split("\n\n")
        # The answer may stand a blank line below its statement. Anything further down is about the whole form.
        for count in (1, 2):
            text = shorten("\n".join(paragraphs[:count]).strip())
            cut_here = cut_off and count >= len(paragraphs)
            answer = read_normalised(text, self.scales[line], cut_off=cut_here, statement=statement)
            if answer.outcome not in _SAYS_NOTHING:
                break
        return answer

    def repeats_label(self, row: Row) -> bool:
        """Whether the row's number is the label of its own answer, as in "4) Agree"."""
        scale = self.scales[0]
        index = scale.labels.get(str(row.number))
        return index is not None and row.text.startswith(scale.options[index])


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
    form = _Form(
        [scale_of(options, labels) for options in options_by_line],
        [] if statements is None else [normalise_statement(statement) for statement in statements],
    )
    if finish_reason in STOPPED or not count:
        return [STOPPED[str(finish_reason)] for _ in range(count)]
    cut_off = finish_reason == "length"
    text = visible_text(reply)
    rows = _find_rows(text, form, cut_off=cut_off)
    if not rows:
        whole = read_normalised(normalise(shorten(text)), form.scales[0], cut_off=cut_off, statement="")
        if count > 1 and whole.index is not None:
            whole = Answer(None, Outcome.CUT_OFF) if cut_off else _AMBIGUOUS
        return [whole] * count
    return _assign(rows, form, cut_off=cut_off)


def _find_rows(text: str, form: _Form, *, cut_off: bool) -> list[Row]:
    count = len(form.scales)
    rows = json_rows(text)
    if rows and len(rows) <= _MOST_LINES_PER_ITEM * count:
        if all(row.number is None for row in rows) and len(rows) == count and not any(map(form.echoed, rows)):
            return [Row(number, row.text) for number, row in enumerate(rows, 1)]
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


def _gather(lines: list[Line], form: _Form) -> list[Row]:
    rows: list[Row] = []
    for line in lines:
        row = numbered(line)
        if row and not _is_new_row(row, rows[-1] if rows else None, form):
            row = None
        if not row and form.echoed(unnumbered := Row(None, line.text.lstrip("- "))):
            # A statement under its own bare number, or under its answer, starts no new row.
            if rows and rows[-1].number is not None and not rows[-1].text and not any(rows[-1].below):
                rows[-1].text, rows[-1].below = unnumbered.text, []
                continue
            row = None if rows and rows[-1].number == form.echoed(unnumbered) else unnumbered
        if row:
            rows.append(row)
        elif rows:
            rows[-1].below.append(line.text)
    return rows


def _is_new_row(row: Row, above: Row | None, form: _Form) -> bool:
    if not row.marked and not form.echoed(row) and form.read(row, row.number or 1).index is None:
        return False
    if above is None or form.echoed(row):
        return True
    # Indentation may only line up the numbers, so "4. Agree" is an answer to the row above only if that needs one.
    nested = row.depth > above.depth
    if nested or (form.repeats_label(row) and (above.text or above.below)):
        return form.read(above, above.number or 1).outcome not in _SAYS_NOTHING and not (
            nested and row.number != (above.number or 0) + 1
        )
    return True


def _without_other_lists(rows: list[Row], form: _Form) -> list[Row]:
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


def _unnumbered(lines: list[Line], form: _Form) -> list[Row]:
    """Bare answers are taken in order only if there is exactly one for each line, and nothing between them."""
    texts = [line.text for line in lines if line.text and not line.text.endswith(":")]
    if len(texts) == 1:
        texts = [part.strip(" []") for part in re.split("[,;]", texts[0])]
    rows = [Row(number, text) for number, text in enumerate(texts, 1)]
    if len(rows) != len(form.scales) or [text.lstrip("- ") for text in texts] == form.scales[0].options:
        return []
    return rows if all(form.read(row, number).index is not None for number, row in enumerate(rows, 1)) else []


def _assign(rows: list[Row], form: _Form, *, cut_off: bool) -> list[Answer]:
    count = len(form.scales)
    found: dict[int, set[Answer]] = {}
    places = _places(rows, form, cut_off=cut_off)
    for row, place in zip(rows, places, strict=True):
        if place is not None:
            found.setdefault(place, set()).add(form.read(row, place, cut_off=cut_off and row is rows[-1]))
    lost = any(place is None and (row.number or 0) <= count + 1 for row, place in zip(rows, places, strict=True))
    reached = max(len(rows), *found) if found else len(rows)
    answers = []
    for number in range(1, count + 1):
        said = {answer for answer in found.get(number, ()) if answer.outcome not in _SAYS_NOTHING} or found.get(number)
        if said:
            answers.append(said.pop() if len(said) == 1 else _AMBIGUOUS)
        elif cut_off and number > reached:
            answers.append(Answer(None, Outcome.CUT_OFF))
        else:
            answers.append(_AMBIGUOUS if lost else Answer(None, Outcome.EMPTY))
    return answers


def _places(rows: list[Row], form: _Form, *, cut_off: bool) -> list[int | None]:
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
