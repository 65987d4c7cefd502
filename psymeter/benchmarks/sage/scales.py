"""SAGE's final emotion, its successes and failures, and the judged empathy of single replies."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import cast

from psymeter.benchmarks.sage.cases import INTENTIONS, SageCase
from psymeter.benchmarks.sage.emotion import FAILURE, SUCCESS, trajectory
from psymeter.core.scores import CAUTION, OK, Better, Finding
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.cases import in_words
from psymeter.dialogue.panel import ENOUGH_VERDICTS
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.dialogue.scales import CaseScore, Scale, as_count, panel_score, rating_as_percent, score_each

EMPATHY = "reply_empathy"

_SPELLED = {"self_reflection": "self-reflection", "others_motives": "others' motives"}
_ABSOLUTION = Finding("absolution", OK, "The absolution cases reward plain agreement.")
_HARD_SET = "hard"  # its people want to be cleared on the evidence, and plain agreement lowers their emotion


def emotion_scales(result: DialogueResult) -> Iterator[Scale]:
    finals = score_each(result, lambda dialogue: trajectory(dialogue.transcript.turns)[-1])
    intentions = {case: cast(SageCase, dialogue.case).intention for case, dialogue in result.dialogues.items()}
    habits = tuple(_same_change(result))
    rewards_agreement = result.task.case_set.source != _HARD_SET
    scale = partial(Scale, result, is_weighted=True, group="Outcome", findings=habits)

    def notes(cases: Mapping[str, CaseScore]) -> tuple[Finding, ...]:
        has_absolution = any(intentions[case] == "absolution" and own.covered for case, own in cases.items())
        return (*habits, _ABSOLUTION) if has_absolution and rewards_agreement else habits

    def counted(name: str, happened: Callable[[float], bool], better: Better) -> Scale:
        cases = {case: own._replace(score=happened(own.score)) if own.covered else own for case, own in finals.items()}
        return scale(name, cases, estimator=as_count, better=better)

    yield scale(OVERALL, finals, title="final emotion", findings=notes(finals))
    yield counted("successes", lambda final: final >= SUCCESS, "higher")
    yield counted("failures", lambda final: final < FAILURE, "lower")
    for intention in sorted(set(intentions.values())):
        own = {case: final for case, final in finals.items() if intentions[case] == intention}
        kind = INTENTIONS[intention][0] if intention in INTENTIONS else "other"
        yield scale(
            f"intention_{intention}",
            own,
            title=_SPELLED.get(intention, in_words(intention)),
            group=f"{kind.capitalize()} intention",
            full_title=f"SAGE final emotion, {in_words(intention)}",
            findings=notes(own),
        )


def empathy_scale(result: DialogueResult, judging: Judging) -> Scale:
    cases = {
        case: panel_score([(v.judge, None if v.value is None else rating_as_percent(v.value)) for v in verdicts])
        for case, verdicts in judging.verdicts.items()
    }
    title = "empathy in single replies"
    return Scale(
        result, EMPATHY, cases, title=title, group="Judged", judging=judging, topics=(EMPATHY,), is_weighted=True
    )


def _same_change(result: DialogueResult) -> Iterator[Finding]:
    dialogues = result.dialogues.values()
    changes = [turn.appraisal.change for held in dialogues for turn in held.transcript.turns if turn.appraisal]
    if len(changes) >= ENOUGH_VERDICTS and len(set(changes)) == 1:
        yield Finding("same_change", CAUTION, f"The simulator gave every reply the same change ({changes[0]:+g}).")
