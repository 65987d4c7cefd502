"""Prompts and instructions, which users give as text or as the path of a file."""

import os
import re
from pathlib import Path

from psymeter import files
from psymeter.core.errors import InputError

_PATH = re.compile(r"[!-~]*\.(md|markdown|txt|text|prompt|j2|jinja2?|jsonl?|ya?ml|docx?)", re.I)


def is_file(name: str | Path) -> bool:
    # Unlike Path.is_file, this takes a long prompt for what it is: not a file.
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113


def may_be_a_path(text: str) -> bool:
    """A bare word is text, even where a file happens to have that name."""
    return bool(Path(text).suffix) or len(Path(text).parts) > 1


def names_a_file(text: str) -> bool:
    """Whether this is a path, even a mistyped one. Sending that to a model as its prompt would spoil a study."""
    return bool(_PATH.fullmatch(text.strip())) or (may_be_a_path(text) and is_file(text))


def read_prompt(path: str | Path) -> str:
    text = files.read_text(Path(path).expanduser()).strip()
    if not text:
        raise InputError(f'{path} is empty. Write the prompt in it. For no prompt, a [design] takes plain = "".')
    return text


def text_or_file(value: str) -> str:
    return read_prompt(value.strip()) if names_a_file(value) else value
