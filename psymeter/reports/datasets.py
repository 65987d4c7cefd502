"""A study as tidy frames, at every level from the reply to the scale."""

import json
from collections.abc import Iterator
from itertools import chain

import pandas as pd

from psymeter.administer import questionnaire
from psymeter.administer.ability import exam
from psymeter.analysis.ability.tidy import ability_answers, ability_marks
from psymeter.analysis.judges.agreement import judge_agreement, judge_coverage
from psymeter.analysis.judges.calibration import calibration_of, label_table
from psymeter.analysis.judges.controls import control_table, tried_scorers
from psymeter.analysis.observed.frames import case_table, turn_table, verdict_table
from psymeter.analysis.questionnaires.points import WEIGHTED
from psymeter.analysis.questionnaires.reliability import run_reliability
from psymeter.analysis.questionnaires.scores import run_scores
from psymeter.analysis.questionnaires.tidy import item_answers, outcome_counts
from psymeter.analysis.table import PERSONA, with_factors
from psymeter.analysis.verdicts.style import response_styles
from psymeter.dialogue import task as dialogue_task
from psymeter.dialogue.results import by_benchmark
from psymeter.dialogue.scales import DialogueScore
from psymeter.instruments.bank import may_print_wording
from psymeter.store.reader import StudyReader, read_study
from psymeter.store.records import CONTROLS
from psymeter.study.results import Results

REPLY_COLUMNS = [
    *("subject", "instrument", "task"),  # a task is one form, mode and design, or one benchmark's set of cases
    *("run", "item", "case", "step", "role", "attempt"),  # runs and items count from 1, as in the other files
    *("model", "model_version", "reply", "finish_reason", "options", "weights"),
    *("input_tokens", "output_tokens", "cost", "created"),
]
# What a conversation said, and what a judge or a simulated person wrote of it.
QUOTING_COLUMNS = ["message", "reply", "reasoning", "reason", "thoughts"]


def datasets(results: Results, *, transcripts: bool = True) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each frame that has rows, under its file's name. They come one at a time, as a large study's are large."""
    is_varied = any(subject.factors or subject.persona for subject in results.subjects.values())
    # A benchmark's own tables may hold text in any column, so without transcripts they are left out whole.
    for name, frame in chain(_frames(results), _benchmark_frames(results) if transcripts else ()):
        if not len(frame):
            continue
        if not transcripts:
            frame = frame.drop(columns=QUOTING_COLUMNS, errors="ignore")
        lacks_factors = is_varied and "subject" in frame and PERSONA not in frame
        yield name, with_factors(frame, results.subjects) if lacks_factors else frame


def reply_table(study: StudyReader) -> pd.DataFrame:
    """A row for each call, in every role. Prompts stay in the study, as they may hold published wording."""
    labels = {subject.id: label for label, subject in study.subjects().items()} | {CONTROLS: f"({CONTROLS})"}
    asked = {t.id: questionnaire.Questionnaire.from_task(t).instrument.id for t in study.tasks(questionnaire.KIND)}
    examined = {t.id: t.definition["test"]["id"] for t in study.tasks(exam.KIND)}
    played = {t.id: t.definition["benchmark"] for t in study.tasks(dialogue_task.KIND)}
    rows = []
    place: tuple[object, ...]
    for exchange in study.exchanges():
        key, reply = exchange.key, exchange.reply
        if key.task in asked:
            place = asked[key.task], key.task, int(key.unit) + 1, key.step or None, "", None
        elif key.task in examined:
            item, run = exam.item_and_run(key)
            place = examined[key.task], key.task, run, None, item, key.step
        else:
            place = played.get(key.task, key.task), key.task, None, None, key.unit, key.step
        weighed = [json.dumps(part, ensure_ascii=False) if part else "" for part in (exchange.options, reply.weights)]
        said = exchange.model, reply.model_version, reply.text, reply.finish_reason, *weighed
        spent = reply.input_tokens, reply.output_tokens, reply.cost, exchange.created
        rows.append((labels[key.subject], *place, key.role, key.attempt, *said, *spent))
    counts = dict.fromkeys(("run", "item", "step", "input_tokens", "output_tokens"), "Int64")
    return pd.DataFrame(rows, columns=REPLY_COLUMNS).astype(counts)


def _frames(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    sheets = results.sheets
    yield "scales", results.scores()
    yield "runs", run_scores(sheets)
    if weighed := [sheet for sheet in sheets if sheet.weights is not None]:
        scores = results.scores(scoring="weighted")
        yield "scales_weighted", scores[scores["scoring"] == WEIGHTED]
        yield "runs_weighted", run_scores(weighed, scoring="weighted")
    yield "items", _items(results)
    yield "outcomes", outcome_counts(sheets)
    yield "response_style", response_styles(sheets)
    yield "reliability", run_reliability(sheets)
    yield "ability_items", ability_marks(results.exams)
    yield "ability_answers", ability_answers(results.exams)
    with read_study(results.folder) as study:
        yield "replies", reply_table(study)
    yield from ((f"dialogue_{name}", frame) for name, frame in _dialogue_frames(results))


def _dialogue_frames(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "cases", case_table(score for score in results.score_records() if isinstance(score, DialogueScore))
    yield "turns", turn_table(results.dialogues)
    yield "verdicts", verdict_table(results.dialogues)
    yield "judge_agreement", judge_agreement(results.dialogues)
    yield "judge_coverage", judge_coverage(results.dialogues)
    yield "controls", control_table(tried_scorers(results.dialogues))
    yield "labels", label_table(results.dialogues)
    yield "calibration", calibration_of(results.dialogues).table()


def _benchmark_frames(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    for alike in by_benchmark(results.dialogues):
        yield from ((f"dialogue_{name}", frame) for name, frame in alike[0].task.benchmark.frames(alike).items())


def _items(results: Results) -> pd.DataFrame:
    items = item_answers(results.sheets)
    for key in {
        (sheet.instrument.id, sheet.form) for sheet in results.sheets if not may_print_wording(sheet.instrument)
    }:
        items.loc[(items["instrument"] == key[0]) & (items["form"] == key[1]), "text"] = ""
    return items
