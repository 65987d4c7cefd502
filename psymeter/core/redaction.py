"""Keeping keys out of files, logs and messages."""

import os
import re

_KEY_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.I)
_IN_ADDRESS = re.compile(r"(?<=://)[^/\s@]{1,500}(?=@)|(?<=key=)[^&\s'\"]+|(?<=token=)[^&\s'\"]+", re.I)
# The placeholders that local servers accept, such as "none" or "anything", are no secret and would match real words.
_PLACEHOLDER = re.compile(r".{0,7}|[a-z]{8,19}", re.I)
HIDDEN = "[hidden]"


def known_keys(*names: str | None) -> list[str]:
    """The values of the variables named, and of all that are named like a key."""
    values = {value.strip() for name, value in os.environ.items() if name in names or _KEY_NAME.search(name)}
    return sorted((value for value in values if not _PLACEHOLDER.fullmatch(value)), key=len, reverse=True)


def hide(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, HIDDEN)
    return text


def redact(message: str, *names: str | None) -> str:
    """An error message without keys, including those written into an address."""
    return _IN_ADDRESS.sub(HIDDEN, hide(message, known_keys(*names)))
