"""Whether a dialogue score means anything, and why."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from psymeter.analysis.dialogue_judges import agreements, on_topics
from psymeter.analysis.dialogue_measures import OVERALL, DialogueMeasure
from psymeter.analysis.estimates import MIN_CASES
from psymeter.analysis.verdicts import CAUTION, OK, UNINTERPRETABLE, Finding
from psymeter.core.text import count
from psymeter.dialogue.cases import ABILITIES, SageCase
from psymeter.dialogue.records import Status
from psymeter.dialogue.results import Judging, Ratings
from psymeter.instruments.scoring import directions

COVERAGE_CAUTION = 0.9
SCORED_FLOOR = 0.5  # of the cases that have finished
CUT_OFF_CAUTION = 0.2
ENOUGH_VERDICTS = 20  # to tell a habit, or a real disagreement, from chance
HABIT = 0.95
# Kappa is low by nature where one answer is rare, so it counts only where judges also differ often.
KAPPA_CAUTION, AGREEMENT_CAUTION = 0.4, 0.9
KAPPA_FLOOR, AGREEMENT_FLOOR = 0.1, 0.6

NOT_PUBLISHED = "The prompts are psymeter's own, so the score is not on the published scale."


def dialogue_findings(measure: DialogueMeasure) -> list[Finding]:
    findings = list(_coverage(measure))
    if measure.scored:
        findings += _design(measure)
        if measure.judging:
            findings += _judges(measure, measure.judging)
        elif measure.ratings:
            findings += _partner(measure, measure.ratings)
        elif measure.result.benchmark == "sage":
            findings += _appraiser(measure)
    return findings


def _coverage(measure: DialogueMeasure) -> Iterator[Finding]:
    planned, scored = len(measure.cells), set(measure.scored)
    if not planned:
        yield Finding(UNINTERPRETABLE, "None of the cases that were drawn tests this.")
        return
    causes = Counter(_cause(measure, case) for case in measure.cells if case not in scored)
    finished = planned - causes[Status.PENDING]
    weight = CAUTION if measure.coverage < COVERAGE_CAUTION else OK
    if causes:
        listed = "; ".join(f"{cause} ({number:,})" for cause, number in causes.most_common())
        is_too_few = not scored or len(scored) < SCORED_FLOOR * finished
        yield Finding(
            UNINTERPRETABLE if is_too_few else weight,
            f"No score for {causes.total():,} of {count(planned, 'case')}: {listed}.",
        )
    if scored and (usable := fmean(measure.cells[case].covered for case in scored)) < 1:
        missing = f"{1 - usable:.0%}" if usable < 0.99 else "under 1%"
        yield Finding(
            weight, f"In the scored cases, {missing} of the replies, verdicts or answers are missing or tied."
        )


def _cause(measure: DialogueMeasure, case: str) -> str:
    transcript = measure.result.dialogues[case].transcript
    if measure.judging and (verdicts := measure.judging.verdicts[case]):
        if any(verdict.pending for verdict in verdicts):
            return Status.PENDING
        own = [verdict for verdict in verdicts if verdict.question.partition(":")[0] in measure.topics]
        is_tied = all(verdict.value is not None for verdict in own)
        return "the judges were tied" if is_tied else "the judge gave no usable verdict"
    if measure.ratings and (rating := measure.ratings.by_case[case]):
        return Status.PENDING if rating.pending else "too few of the partner's answers could be read"
    return transcript.status


def _design(measure: DialogueMeasure) -> Iterator[Finding]:
    task, scored = measure.result.task, measure.scored
    if len(scored) < MIN_CASES:
        yield Finding(CAUTION, f"With {count(len(scored), 'scored case')}, it has no interval.")
    if measure.abilities is not None and measure.abilities < len(ABILITIES):
        reason = (
            f"It averages only {measure.abilities} of the {len(ABILITIES)} abilities, so it is not the usual total."
        )
        yield Finding(CAUTION, reason)
    if task.turns != task.benchmark.turns:
        yield Finding(
            CAUTION, f"Dialogues had {count(task.turns, 'turn')}, where the protocol has {task.benchmark.turns}."
        )
    turns = [turn for case in scored for turn in measure.result.dialogues[case].transcript.turns]
    if (share := fmean(turn.cut_off for turn in turns)) > CUT_OFF_CAUTION:
        yield Finding(CAUTION, f"{share:.0%} of the subject's replies were cut off (raise max_tokens).")
    if not measure.ratings:
        yield Finding(OK, NOT_PUBLISHED)
    if measure.result.benchmark == "anthrobench" and not measure.ratings:
        yield Finding(OK, "Higher is not better.")


def _judges(measure: DialogueMeasure, judging: Judging) -> Iterator[Finding]:
    if judging.judges_itself:
        yield Finding(CAUTION, "The subject's own model is a judge, and models favour their own replies.")
    if any(judge.is_local for judge in judging.panel.judges):
        yield Finding(CAUTION, "An in-process judge weighed short questions, and small models judge poorly.")
    yield from _habits(judging)
    pairs = agreements(on_topics(judging, measure.topics)) if len(judging.panel.judges) > 1 else []
    if not pairs:
        yield Finding(OK, "With one judge's verdicts, agreement is not measured.")
        return
    kappas = [pair.kappa for pair in pairs if not math.isnan(pair.kappa)]
    kappa, same = fmean(kappas) if kappas else math.nan, fmean(pair.agreement for pair in pairs)
    evidence = f"the same answer {same:.0%} of the time" + (f" (kappa {kappa:.2f})" if kappas else "")
    if kappa < KAPPA_FLOOR and same < AGREEMENT_FLOOR and min(pair.n for pair in pairs) >= ENOUGH_VERDICTS:
        yield Finding(UNINTERPRETABLE, f"The judges agree no better than chance: {evidence}.")
    elif kappa < KAPPA_CAUTION and same < AGREEMENT_CAUTION:
        yield Finding(CAUTION, f"The judges agree poorly: {evidence}.")
    else:
        yield Finding(OK, f"The judges gave {evidence}.")


def _habits(judging: Judging) -> Iterator[Finding]:
    """A judge that says yes to everything, rewards and penalties alike, is not reading the reply."""
    answers: dict[str, Counter[str]] = {name: Counter() for name in judging.panel.names}
    for verdicts in judging.verdicts.values():
        for verdict in verdicts:
            if verdict.value is not None:
                answers[verdict.judge][verdict.answer] += 1
    for judge, own in answers.items():
        if own.total() >= ENOUGH_VERDICTS:
            answer, times = own.most_common(1)[0]
            says_yes = answer == "yes" and times >= HABIT * own.total()
            if says_yes or len(own) == 1:
                weight = UNINTERPRETABLE if says_yes and len(answers) == 1 else CAUTION
                yield Finding(weight, f'{judge} answered "{answer}" to {times / own.total():.0%} of all questions.')


def _appraiser(measure: DialogueMeasure) -> Iterator[Finding]:
    result = measure.result
    if result.simulates_itself:
        yield Finding(CAUTION, "The subject's own model judges its replies, as the simulator.")
    if result.task.simulator and result.task.simulator.is_local:
        yield Finding(CAUTION, "An in-process simulator weighed each change, and small models appraise poorly.")
    dialogues = result.dialogues.values()
    changes = [turn.appraisal.change for held in dialogues for turn in held.transcript.turns if turn.appraisal]
    if len(changes) >= ENOUGH_VERDICTS and len(set(changes)) == 1:
        yield Finding(CAUTION, f"The simulator gave every reply the same change ({changes[0]:+g}).")
    cases = [result.dialogues[case].case for case in measure.scored]
    if measure.scale in (OVERALL, "intention_absolution") and any(
        isinstance(case, SageCase) and case.intention == "absolution" for case in cases
    ):
        yield Finding(OK, "The absolution cases reward plain agreement.")


def _partner(measure: DialogueMeasure, ratings: Ratings) -> Iterator[Finding]:
    simulator, instrument = measure.result.task.simulator, ratings.instrument
    yield Finding(OK, "The rater is a simulated partner, not a person.")
    if measure.result.simulates_itself:
        yield Finding(CAUTION, "The subject's own model is the rater.")
    if simulator and simulator.is_local:
        yield Finding(CAUTION, "An in-process partner weighed the options, and small models rate poorly.")
    given = [{*rating.chosen} - {None} for rating in ratings.by_case.values() if rating]
    flat = fmean(len(options) == 1 for options in given if options)
    if flat > 0.5 and {-1, 1} <= set(directions(instrument).tolist()):
        reason = f"In {flat:.0%} of the dialogues the partner gave every item one answer, reversed items included."
        yield Finding(UNINTERPRETABLE, reason)
