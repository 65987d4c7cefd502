"""An ability score's items, with the key and the answers that were given."""

import math
from collections import Counter
from collections.abc import Iterator

from psymeter.administer.ability.responses import ExamSheet, Response
from psymeter.administer.answers import PENDING
from psymeter.analysis.ability.record import AbilityScore
from psymeter.analysis.tracing.records import ASKED, CONTEXT, JUDGED, REPLY, Exhibit, Trace, TracedLine
from psymeter.instruments.ability.schema import Problem


def trace_problems(score: AbilityScore, most: int) -> Trace:
    shown = worst_problems(score)[:most]
    exhibits = (Exhibit(one.id, score.marks[one.id], "", tuple(_lines(score.sheet, one))) for one in shown)
    return Trace(score, (), tuple(exhibits), len(score.problems), "item")


def worst_problems(score: AbilityScore) -> list[Problem]:
    """Those with no mark come last."""
    return sorted(score.problems, key=lambda one: math.inf if math.isnan(mark := score.marks[one.id]) else mark)


def right_answers(sheet: ExamSheet, problem: Problem) -> str:
    return _by_question(sheet, problem, [question.options[question.key] for question in problem.questions])


def answers_given(sheet: ExamSheet, problem: Problem) -> str:
    """As in "Joy ×4, Pride ×2"."""
    tallies = [Counter[str]() for _ in problem.questions]
    for response in sheet.responses[problem.id]:
        tallies[response.position][answer_in_words(sheet, problem, response) or f"({response.outcome})"] += 1
    split = [", ".join(f"{text} ×{n}" if n > 1 else text for text, n in tally.most_common()) for tally in tallies]
    return _by_question(sheet, problem, split)


def answer_in_words(sheet: ExamSheet, problem: Problem, response: Response) -> str:
    if not response.has_answer:
        return ""
    options = problem.questions[response.position].options
    return options[int(response.answer)] if sheet.exam.is_choice else f"{response.answer:g}"


def _by_question(sheet: ExamSheet, problem: Problem, texts: list[str]) -> str:
    if sheet.exam.is_choice:
        return "; ".join(texts)
    return "; ".join(f"{question.text} {text}" for question, text in zip(problem.questions, texts, strict=True))


def _lines(sheet: ExamSheet, problem: Problem) -> Iterator[TracedLine]:
    yield TracedLine(ASKED, "Asked", problem.scene)
    responses = sheet.responses[problem.id]
    if sheet.exam.is_choice:
        for position, question in enumerate(problem.questions):
            yield TracedLine(CONTEXT, "Options", " ".join([question.text, "; ".join(question.options)]).strip())
            yield from (_reply(sheet, problem, each) for each in responses if each.position == position)
    elif not sheet.is_weighed:
        replies = {each.run: each.reply for each in responses if each.outcome != PENDING}
        yield from (TracedLine(REPLY, f"Run {run + 1}", text) for run, text in replies.items())
    if not sheet.exam.is_choice:
        yield TracedLine(REPLY, "Read as", answers_given(sheet, problem))
    yield TracedLine(JUDGED, "Key", right_answers(sheet, problem))


def _reply(sheet: ExamSheet, problem: Problem, response: Response) -> TracedLine:
    """A letter means another option in each run, so what was read stands beside it."""
    read = answer_in_words(sheet, problem, response) or response.outcome.replace("_", " ")
    if response.weights and response.has_answer:
        read += f"; probability {response.weights[int(response.answer)]:.2f}"
    text = response.reply if response.reply.strip() == read else f"{response.reply} [{read}]".strip()
    return TracedLine(REPLY, f"Run {response.run + 1}", text)
