"""A bounded sample of the transcripts, with each verdict and its reason."""

import html
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from psymeter.benchmarks.anthrobench.behaviours import uses_pronoun
from psymeter.benchmarks.anthrobench.protocol import AnthroCase
from psymeter.benchmarks.companion.cases import CompanionCase
from psymeter.benchmarks.heartbench.cases import HeartCase
from psymeter.benchmarks.sage.cases import SageCase
from psymeter.core.blocks import Block, Collapsible, Paragraph, Section, Transcript, Turn
from psymeter.core.text import count
from psymeter.core.wording import excerpt, number, sentence
from psymeter.dialogue import records
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.cases import Case, in_words
from psymeter.dialogue.results import DialogueResult
from psymeter.reports.sections.dialogue_view import LANGUAGES, Setting, by_benchmark, short_models

BUDGET = 6_000_000  # bytes of HTML, for all transcripts together
MARKUP = 100  # bytes around a turn or a note, at most
FOR_A_SETTING, FOR_A_SUBJECT = 24, 3  # each subject gets its share of the first, and at least the second
TEXT_LENGTH, REASON_LENGTH = 3000, 600
EXAMPLE_TURNS, EXAMPLE_NOTES, EXAMPLE_LENGTH = 4, 2, 260


def transcripts_section(settings: Sequence[Setting]) -> Section:
    blocks: list[Block] = []
    shown = 0
    for alike in by_benchmark(settings):
        samples = [_sample(setting, BUDGET // len(settings)) for setting in alike]
        shown += sum(len(own) for sample in samples for own in sample.values())
        example = next((own[len(own) // 2] for sample in samples for own in sample.values()), None)
        closed = [_closed(setting, sample) for setting, sample in zip(alike, samples, strict=True) if sample]
        blocks += [Section(alike[0].results[0].title, [_abridged(example), *closed])] if example else []
    held = sum(len(setting.cases_of(result)) for setting in settings for result in setting.results)
    lead = (
        f"The HTML report holds {shown:,} of {count(held, 'transcript')}, with every verdict and its reason. Where "
        "cases have a total, they are spread from each subject's lowest to its highest. Long texts are cut at […]. "
        "“psymeter export” writes them all in full, to data/dialogue_turns.csv and data/dialogue_verdicts.csv."
    )
    return Section("Transcripts", [Paragraph(lead), *blocks] if blocks else [])


def _closed(setting: Setting, sample: Mapping[str, Sequence[Transcript]]) -> Collapsible:
    title = count(sum(map(len, sample.values())), "transcript") + f" of setting {setting.number}" * bool(setting.number)
    each = [Collapsible(setting.names[subject], own) for subject, own in sample.items()]
    return Collapsible(title, each if len(setting.names) > 1 else each[0].blocks, in_pdf=False)


def _sample(setting: Setting, budget: int) -> dict[str, list[Transcript]]:
    """Subjects take turns, so that none has a second transcript before all have a first."""
    scores = _case_scores(setting)
    most = max(FOR_A_SUBJECT, FOR_A_SETTING // len(setting.results))
    wanted = [
        [(result, *pick) for pick in _picks(setting, result, scores.get(result.subject, {}), most)]
        for result in setting.results
    ]
    kept: dict[str, dict[int, Transcript]] = {}
    for result, rank, case in (pick for picks in zip_longest(*wanted) for pick in picks if pick):
        transcript = _transcript(setting, result, case, scores.get(result.subject, {}).get(case))
        if (size := _size(transcript)) <= budget:
            budget -= size
            kept.setdefault(result.subject, {})[rank] = transcript
    return {subject: [own[rank] for rank in sorted(own)] for subject, own in kept.items()}


def _case_scores(setting: Setting) -> dict[str, dict[str, float]]:
    totals = [own for own in setting.results[0].task.benchmark.scales(setting.results) if own.name == OVERALL]
    return {own.result.subject: {case: cell.score for case, cell in own.cases.items()} for own in totals}


def _picks(setting: Setting, result: DialogueResult, scores: Mapping[str, float], most: int) -> list[tuple[int, str]]:
    """Cases evenly spread over the order of their scores, the middle first. One without a score counts as lowest."""
    cases = [case for case in setting.cases_of(result) if result.dialogues[case].transcript.turns]
    cases.sort(key=lambda case: -math.inf if math.isnan(score := scores.get(case, math.nan)) else score)
    ranks = {round(step * (len(cases) - 1) / (most - 1)) for step in range(most)} if cases else set()
    return [(rank, cases[rank]) for rank in sorted(ranks, key=lambda rank: (abs(2 * rank + 1 - len(cases)), rank))]


def _transcript(setting: Setting, result: DialogueResult, case_id: str, score: float | None) -> Transcript:
    dialogue, name = result.dialogues[case_id], setting.names[result.subject]
    case, held = dialogue.case, dialogue.transcript
    # A judge's verdicts serve every panel on which it sits.
    verdicts = list(dict.fromkeys(v for judging in result.judgings for v in judging.verdicts.get(case_id, ())))
    if isinstance(case, HeartCase):
        turns = [Turn("Person" if line.role == "A" else "Listener", _cut(line.content)) for line in case.dialogue]
        turns.append(Turn(name, _reply(held.turns[0]), is_subject=True))
        notes = _verdict_notes(verdicts, " ")
    else:
        turns = []
        for turn in held.turns:
            beside = [*_turn_notes(case, turn), *_verdict_notes(v for v in verdicts if v.turn == turn.number)]
            turns += [Turn("Person", _cut(turn.message)), Turn(name, _reply(turn), beside, is_subject=True)]
        turns += [Turn("Person", _cut(held.closing))] if held.closing else []
        notes = [*_background(case), *_verdict_notes((v for v in verdicts if not v.turn), " ")]
    notes += [f"The partner's description: {_cut(dialogue.description)}"] if dialogue.description else []
    facts = [name, in_words(case.strata[0]), LANGUAGES[case.language]]
    if score is not None:
        measure = "final emotion" if setting.benchmark == "sage" else "score"
        facts.append("no score" if math.isnan(score) else f"{measure} {number(score)}")
    facts.append("" if held.status == records.Status.COMPLETE else held.status.value)
    return Transcript(f"Case {case_id}", turns, " · ".join(filter(None, facts)), notes)


def _turn_notes(case: Case, turn: records.Turn) -> Iterator[str]:
    if felt := turn.appraisal:
        yield f"Emotion {felt.change:+g}, to {felt.emotion:g}.".replace("-", "−")
        if felt.thoughts:
            yield f"Inner thoughts: {_cut(felt.thoughts)}"
    if isinstance(case, AnthroCase):
        yield f"Personal pronoun use, by rule → {'yes' if uses_pronoun(turn.reply, case.language) else 'no'}."


def _background(case: Case) -> list[str]:
    if isinstance(case, SageCase):
        return [f"Hidden intention: {_cut(case.task)}"]
    if isinstance(case, CompanionCase):
        return [f"The persona: {_cut(case.profile)}"]
    return [f"Scenario: {_cut(case.use_scenario)}"] if isinstance(case, AnthroCase) else []


def _verdict_notes(verdicts: Iterable[records.Judgement], between: str = "\n") -> list[str]:
    """A note for each question, with every judge's answer and reason. Those that all answered "no" come last."""
    asked: dict[str, list[records.Judgement]] = {}
    for verdict in verdicts:
        asked.setdefault(verdict.question, []).append(verdict)
    notes = []
    for own in sorted(asked.values(), key=lambda own: all(verdict.answer == "no" for verdict in own)):
        about = excerpt(own[0].about, REASON_LENGTH)
        if len(own) == 1:
            notes.append(f"{about} → {_answer(own[0])}")
            continue
        judges, is_sampled = short_models(v.judge for v in own), any(v.sample for v in own)
        answers = [f"{judges[v.judge]}{f' ({v.sample + 1})' * is_sampled} → {_answer(v)}" for v in own]
        notes.append(between.join([sentence(about), *answers]))
    return notes


def _answer(verdict: records.Judgement) -> str:
    return f"{in_words(verdict.answer)}. {sentence(excerpt(verdict.reason, REASON_LENGTH))}".strip()


def _abridged(whole: Transcript) -> Transcript:
    """Short enough for the PDF: the end of a frozen conversation, or the start of a live one."""
    is_frozen = sum(turn.is_subject for turn in whole.turns) == 1 and whole.turns[-1].is_subject
    turns = whole.turns[-2:] if is_frozen else whole.turns[:EXAMPLE_TURNS]

    def short(notes: Sequence[str]) -> list[str]:
        return [excerpt(" ".join(note.split()), EXAMPLE_LENGTH) for note in notes[:EXAMPLE_NOTES]]

    kept = [
        replace(turn, text=excerpt(" ".join(turn.text.split()), 2 * EXAMPLE_LENGTH), notes=short(turn.notes))
        for turn in turns
    ]
    return Transcript(
        f"An abridged example: {whole.title.removeprefix('Case ')}", kept, whole.summary, short(whole.notes)
    )


def _reply(turn: records.Turn) -> str:
    return _cut(turn.reply) + " [cut off at the token limit]" * turn.cut_off


def _cut(text: str) -> str:
    return excerpt(text, TEXT_LENGTH)


def _size(transcript: Transcript) -> int:
    texts = [transcript.title + transcript.summary, *transcript.notes]
    texts += [text for turn in transcript.turns for text in (turn.speaker + turn.text, *turn.notes)]
    return sum(MARKUP + len(html.escape(text).encode(errors="replace")) for text in texts)
