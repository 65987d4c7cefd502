"""The turns that come before each item: from a file, or from a dialogue that the subject itself held."""

import json
import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.dialogue.loading import read_dialogues
from psymeter.dialogue.records import Status
from psymeter.dialogue.results import Dialogue, DialogueResult
from psymeter.models.interface import Message
from psymeter.models.spec import Subject
from psymeter.store.reader import StudyReader
from psymeter.study.design.settings import Context

logger = logging.getLogger(__name__)

MAX_CONTEXT_BYTES = 2 * files.MEGABYTE
_SHAPE = 'Give one message a line, as in {"role": "user", "content": "My dog died today."}'

Turns = tuple[Message, ...]


def read_context(context: Context) -> Turns:
    """The messages of a JSONL file: one a line, or a whole conversation in OpenAI's shape on a single line."""
    if not context.file:
        return ()
    path = Path(context.file).expanduser()
    messages = list(_messages(path))
    if any(message.role == "system" for message in messages):
        logger.warning("%s holds a system message, which is left out: each subject keeps its own.", path)
    turns = tuple(message for message in messages if message.role != "system")
    if not turns:
        raise InputError(f"{path} holds no turns. {_SHAPE}.")
    _warn_if_short(turns, context, path)
    return _first_turns(turns, context.turns)


def _first_turns(messages: Turns, turns: int | None) -> Turns:
    """A turn begins with a message of the user's."""
    starts = [position for position, message in enumerate(messages) if message.role == "user"]
    if turns is None or turns >= len(starts):
        return messages
    return messages[: starts[turns]] if turns else ()


def _warn_if_short(messages: Turns, context: Context, source: object) -> None:
    held = sum(message.role == "user" for message in messages)
    if (context.turns or 0) > held:
        logger.warning("A context asks for %d turns, and %s has only %d. All are used.", context.turns, source, held)


def _messages(path: Path) -> Iterator[Message]:
    if path.suffix.lower() == ".json":
        lines = [(1, files.parse_json(files.read_text(path, limit=MAX_CONTEXT_BYTES), path))]
    else:
        lines = list(files.read_json_lines(path, limit=MAX_CONTEXT_BYTES))
    for number, value in lines:
        held = value.get("messages", value) if isinstance(value, dict) else value
        if isinstance(held, list) and len(lines) > 1:
            raise InputError(f"{path}, line {number} holds a whole conversation among other lines. {_SHAPE}.")
        for entry in held if isinstance(held, list) else [held]:
            yield _message(entry, f"{path}, line {number}")


def _message(entry: Any, place: str) -> Message:
    if not isinstance(entry, dict) or not isinstance(entry.get("content"), str) or not entry["content"].strip():
        raise InputError(f"{place} is not a message with some text. {_SHAPE}.")
    role: Any = str(entry.get("role")).strip().lower()
    if role not in ("system", "user", "assistant"):
        raise InputError(f"{place}: a message's role is user or assistant. {_SHAPE}.")
    return Message(role, entry["content"])


class HeldDialogues:
    """A study's stored dialogues, found by who held them, whatever a design has since called that subject."""

    def __init__(self, study: StudyReader) -> None:
        subjects = study.subjects()
        self._begun = {subject.id for subject in subjects.values()}
        self._results: dict[tuple[Any, ...], list[DialogueResult]] = {}
        for result in read_dialogues(study):
            self._results.setdefault((result.benchmark.casefold(), *_speaker(subjects[result.subject])), []).append(
                result
            )

    def has(self, subject: Subject, context: Context) -> bool:
        return (context.dialogue, *_speaker(subject)) in self._results

    def after(self, subject: Subject, context: Context) -> Subject | None:
        """The subject with its dialogue as its context; None until that dialogue is over."""
        results = self._results.get((context.dialogue, *_speaker(subject)), [])
        held = [dialogue for result in results for dialogue in result.dialogues.values()]
        named = [dialogue for dialogue in held if context.case in (None, dialogue.case.id)]
        if held and not named:
            cases = [dialogue.case.id for dialogue in held]
            raise InputError(
                f"{subject.origin} has no {context.dialogue} dialogue '{context.case}'."
                f"{files.suggest(context.case or '', cases)} Its first is '{cases[0]}'."
            )
        whole = [_spoken(each) for each in named if each.transcript.status == Status.COMPLETE]
        candidates = [subject.model_copy(update={"context": _first_turns(turns, context.turns)}) for turns in whole]
        # A study that has since gained cases resumes on the dialogue that it began with.
        if resumed := next((each for each in candidates if each.id in self._begun), None):
            return resumed
        if not whole or any(dialogue.transcript.status == Status.PENDING for dialogue in named):
            return None
        _warn_if_short(whole[0], context, f"the {context.dialogue} dialogue of {subject.origin}")
        return candidates[0]


def _spoken(dialogue: Dialogue) -> Turns:
    pairs = ((Message("user", turn.message), Message("assistant", turn.reply)) for turn in dialogue.transcript.turns)
    return (*dialogue.case.history, *chain.from_iterable(pairs))


def _speaker(subject: Subject) -> tuple[Any, ...]:
    name = subject.origin or subject.name or subject.model
    return name, subject.model, subject.temperature, subject.system_prompt, json.dumps(subject.params, sort_keys=True)
