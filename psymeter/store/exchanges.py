"""A request and its reply, as rows of the study's tables."""

import json
import sqlite3
from functools import lru_cache
from typing import Any

from psymeter.core.hashing import digest
from psymeter.core.text import well_formed
from psymeter.models.interface import Message, Prompt, Reply
from psymeter.store.reader import KEY_COLUMNS, REPLY_COLUMNS
from psymeter.store.records import RequestKey

_ADD_REPLY = f"""INSERT INTO replies ({KEY_COLUMNS}, model, messages, options, session, created, {REPLY_COLUMNS})
                 VALUES ({", ".join("?" * 26)})"""


def insert_exchange(
    db: sqlite3.Connection, key: RequestKey, model: str, prompt: Prompt, reply: Reply, created: str
) -> None:
    messages = [_message_row(message) for message in prompt.messages]
    options = None if reply.weights is None else json.dumps(prompt.options)
    request = (model, " ".join([row[0] for row in messages]), options, prompt.session, created)
    db.executemany("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", messages)
    db.execute(_ADD_REPLY, (*key, *request, *_reply_row(reply)))


def _reply_row(reply: Reply) -> tuple[Any, ...]:
    answer = (reply.text, reply.finish_reason, None if reply.weights is None else json.dumps(reply.weights))
    usage = (reply.model_version, reply.input_tokens, reply.output_tokens, reply.cost)
    details = (reply.reasoning, reply.reasoning_tokens, reply.cached_tokens, reply.latency, reply.unlisted_mass)
    return answer + usage + details + (reply.max_tokens, reply.temperature, reply.system_folded)


@lru_cache(maxsize=4096)
def _message_row(message: Message) -> tuple[str, str, str]:
    return digest(message), message.role, well_formed(message.content)
