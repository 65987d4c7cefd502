"""A study as tidy frames, at every level from the reply to the scale."""

import json
from collections.abc import Iterator

import pandas as pd

from psymeter.administer import questionnaire
from psymeter.analysis import dialogue_behaviours, dialogue_judges, dialogue_tables, dialogue_validation
from psymeter.analysis.dialogue_scores import case_scores
from psymeter.analysis.points import WEIGHTED
from psymeter.analysis.reliability import run_reliability
from psymeter.analysis.scores import run_scores
from psymeter.analysis.style import response_styles
from psymeter.analysis.tidy import item_answers, outcome_counts
from psymeter.dialogue import task as dialogue_task
from psymeter.reports.view import may_print_wording
from psymeter.store.reader import StudyReader, read_study
from psymeter.study.results import Results

REPLY_COLUMNS = [
    *("subject", "instrument", "task"),  # a task is one form, mode and design, or one benchmark's set of cases
    *("run", "item", "case", "step", "role", "attempt"),  # runs and items count from 1, as in the other files
    *("model", "model_version", "reply", "finish_reason", "options", "weights"),
    *("input_tokens", "output_tokens", "cost", "created"),
]
_DIALOGUE_FRAMES = {
    "cases": case_scores,
    "turns": dialogue_tables.turn_table,
    "verdicts": dialogue_tables.verdict_table,
    "judge_agreement": dialogue_judges.judge_agreement,
    "judge_coverage": dialogue_judges.judge_coverage,
    "judge_severity": dialogue_judges.judge_severity,
    "sage_emotions": dialogue_tables.emotion_curves,
    "sage_validation": dialogue_validation.sage_validation,
    "companion_gates": dialogue_tables.gate_table,
    "companion_simulator": dialogue_tables.simulator_checks,
    "anthrobench_categories": dialogue_behaviours.category_table,
    "anthrobench_domains": dialogue_behaviours.domain_table,
    "anthrobench_first_turns": dialogue_behaviours.first_appearance,
    "anthrobench_transitions": dialogue_behaviours.transitions,
}


def datasets(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each frame that has rows, under its file's name. They come one at a time, as a large study's are large."""
    return ((name, frame) for name, frame in _frames(results) if len(frame))


def reply_table(study: StudyReader) -> pd.DataFrame:
    """A row for each call, in every role. Prompts stay in the study, as they may hold published wording."""
    labels = {subject.id: label for label, subject in study.subjects().items()}
    asked = {t.id: questionnaire.Questionnaire.from_task(t).instrument.id for t in study.tasks(questionnaire.KIND)}
    played = {t.id: dialogue_task.DialogueTask.from_task(t).benchmark.name for t in study.tasks(dialogue_task.KIND)}
    rows = []
    place: tuple[object, ...]
    for exchange in study.exchanges():
        key, reply = exchange.key, exchange.reply
        if key.task in asked:
            place = asked[key.task], key.task, int(key.unit) + 1, key.step or None, "", None
        else:
            place = played[key.task], key.task, None, None, key.unit, key.step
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
    with read_study(results.folder) as study:
        yield "replies", reply_table(study)
    for name, frame_of in _DIALOGUE_FRAMES.items():
        yield f"dialogue_{name}", frame_of(results.dialogues)


def _items(results: Results) -> pd.DataFrame:
    items = item_answers(results.sheets)
    for key in {
        (sheet.instrument.id, sheet.form) for sheet in results.sheets if not may_print_wording(sheet.instrument)
    }:
        items.loc[(items["instrument"] == key[0]) & (items["form"] == key[1]), "text"] = ""
    return items
