"""A product's own protocol: the template of its request, and the path to its reply."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from string import Template
from typing import Any

from psymeter.files import suggest
from psymeter.models.interface import ModelStopped, Prompt, RequestFailed

IN_A_REQUEST = ("session", "last", "messages", "system", "key")
IN_A_HEADER = ("session", "key")
KEYS_SHOWN = 12


def placeholders(template: Any) -> set[str]:
    return {name for text in _texts(template) for name in Template(text).get_identifiers()}


def check_placeholders(template: Any, allowed: Collection[str], where: str) -> None:
    for name in sorted(placeholders(template) - set(allowed)):
        known = ", ".join(f"${each}" for each in allowed)
        message = f"'${name}' in {where} means nothing.{suggest(name, allowed)} Use {known}, or $$ for a dollar sign."
        raise ModelStopped(message, wrong_input=True)


def values_for(prompt: Prompt, key: str) -> dict[str, Any]:
    return {
        "session": prompt.session,
        "last": prompt.messages[-1].content,
        "messages": [message._asdict() for message in prompt.messages],
        "system": "\n\n".join(message.content for message in prompt.messages if message.role == "system"),
        "key": key,
    }


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Values go into the parsed template in one pass, so none is ever read as JSON or as another placeholder."""
    if isinstance(template, dict):
        return {name: fill(part, values) for name, part in template.items()}
    if isinstance(template, list):
        return [fill(part, values) for part in template]
    if template in ("$messages", "${messages}"):
        return values["messages"]
    if not isinstance(template, str):
        return template
    as_text = {"messages": json.dumps(values["messages"], ensure_ascii=False)} if "messages" in template else {}
    return Template(template).safe_substitute(values, **as_text)


def text_at(body: Any, path: str) -> str:
    """The text at a path such as `data.answer`, `replies.0.text` or `replies[-1].text`."""
    found, walked = body, "the response"
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(found, dict) and step in found:
            found = found[step]
        elif isinstance(found, list) and re.fullmatch(r"-?\d{1,9}", step) and -len(found) <= int(step) < len(found):
            found = found[int(step)]
        else:
            raise RequestFailed(f"reply_at = '{path}' finds nothing: {walked} is {describe(found)}, with no '{step}'.")
        walked = f"'{step}'"
    if not isinstance(found, str):
        raise RequestFailed(f"reply_at = '{path}' finds {describe(found)}, and not text.")
    return found


def describe(value: Any) -> str:
    """The shape of a JSON value, without its contents."""
    if isinstance(value, dict):
        return f"an object of {', '.join(name[:40] for name in list(value)[:KEYS_SHOWN]) or 'nothing'}"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    return "text" if isinstance(value, str) else json.dumps(value)


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from _texts(part)
