"""A logged conversation as the person saw it: without system messages, tool traffic or reasoning."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

from psymeter.core.text import well_formed
from psymeter.core.wording import excerpt
from psymeter.dialogue.records import Status, Transcript, Turn
from psymeter.models.interface import Reply
from psymeter.models.reasoning import part_reasoning

MAX_CHARACTERS = 1_000_000  # in one conversation

ROLE_KEYS = ("role", "from", "speaker", "sender", "author")
TEXT_KEYS = ("content", "value", "text", "message")

_PERSON = {"user", "human", "person", "customer", "client", "seeker"}
_ASSISTANT = {"assistant", "gpt", "chatgpt", "bot", "chatbot", "model", "ai", "agent", "bard", "bing", "supporter"}
_UNSEEN = {"system", "developer", "tool", "function", "function_call", "tool_call", "observation", "ipython"}
_UNSEEN_PARTS = {"tool_use", "tool_result", "tool_call", "function_call", "thinking", "redacted_thinking", "reasoning"}


class Unreadable(ValueError):
    """Its text completes the name of a line, as in "line 7: ..."."""


class Said(NamedTuple):
    is_reply: bool
    text: str


def transcript_of(messages: Iterable[Any]) -> Transcript:
    """Messages that follow one another from one side are one turn. An empty last reply is silence."""
    seen = filter(None, map(_said, messages))
    spoken = [
        Said(is_reply, "\n\n".join(each.text for each in own if each.text))
        for is_reply, own in groupby(seen, key=lambda each: each.is_reply)
    ]
    if not any(each.text for each in spoken if not each.is_reply):
        raise Unreadable("it has no message of the user's")
    if not any(each.is_reply for each in spoken):
        raise Unreadable("it has no reply of the assistant's")
    if sum(len(each.text) for each in spoken) > MAX_CHARACTERS:
        raise Unreadable(f"it is longer than the limit of {MAX_CHARACTERS:,} characters")
    texts = ["", *(each.text for each in spoken)] if spoken[0].is_reply else [each.text for each in spoken]
    turns = [Turn(number, *pair) for number, pair in enumerate(zip(texts[::2], texts[1::2], strict=False), 1)]
    whole = Transcript(tuple(turns), Status.COMPLETE, "" if spoken[-1].is_reply else texts[-1])
    if turns[-1].reply:
        return whole
    unanswered = "\n\n".join(filter(None, [turns[-1].message, whole.closing]))
    return replace(whole, turns=whole.turns[:-1], status=Status.NO_REPLY, closing=unanswered)


def first_line(transcript: Transcript) -> str:
    """The person's first words."""
    return next(filter(None, (turn.message for turn in transcript.turns)), transcript.closing)


def in_lower_case(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


def first_of(record: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((record[key] for key in keys if record.get(key) not in (None, "")), None)


def _said(message: Any) -> Said | None:
    if not isinstance(message, dict):
        raise Unreadable("one of its messages is not an object with `role` and `content`")
    message = in_lower_case(message)
    role = normalize("NFKC", str(first_of(message, ROLE_KEYS) or "")).strip().rstrip(".:").lower()
    if role in _UNSEEN or (not role and message.get("type") in (*_UNSEEN_PARTS, "function_call_output")):
        return None
    if role not in _PERSON and role not in _ASSISTANT:
        found = f"the role '{excerpt(role, 30)}'" if role else "no role"
        raise Unreadable(f"a message has {found}, where user, assistant, system or tool is expected")
    calls_tool = bool(message.get("tool_calls") or message.get("function_call"))
    if not calls_tool and message.keys().isdisjoint((*TEXT_KEYS, "parts", "refusal")):
        raise Unreadable("a message has no `content`")
    content = first_of(message, (*TEXT_KEYS, "parts", "refusal"))
    parts = [_text_of(part) for part in (content if isinstance(content, list) else [content])]
    text = well_formed("\n".join(filter(None, parts))).strip()
    if role in _ASSISTANT:
        text = part_reasoning(Reply(text)).text.strip()
    return None if not text and (calls_tool or None in parts) else Said(role in _ASSISTANT, text)


def _text_of(part: Any) -> str | None:
    """None for what the person did not see. A picture or a sound leaves its name."""
    if isinstance(part, list):
        raise Unreadable("a message's content is a list of lists")
    if not isinstance(part, dict):
        return "" if part is None else str(part)
    kind = str(part.get("type", "text"))
    if kind in _UNSEEN_PARTS:
        return None
    text = part.get("text", part.get("refusal"))
    if isinstance(text, str):
        return text
    if kind == "text":
        raise Unreadable("a part of a message has no `text`")
    return f"[{excerpt(kind, 30).removeprefix('input_').removesuffix('_url')}]"
