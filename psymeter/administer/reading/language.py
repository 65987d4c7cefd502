"""The tables of phrases, one file in `languages/` for each language. A reply is read against all of them at once."""

import re
import tomllib
from importlib import resources
from typing import Any

_REFERENCE = re.compile(r"<([a-z_]+)>")
_FILES = sorted(resources.files(__package__).joinpath("languages").iterdir(), key=lambda file: file.name)
_LANGUAGES = [tomllib.loads(file.read_text(encoding="utf-8")) for file in _FILES if file.name.endswith(".toml")]

# Letters with two shapes, as in traditional and simplified Chinese. Replies, options and phrases all take the second.
SAME_LETTERS = {
    ord(shape): usual
    for language in _LANGUAGES
    for shape, usual in zip(*language.get("same_letters", ("", "")), strict=True)
}


def entries(table: str) -> list[Any]:
    """Every language's entries in a table, each a text or a list of texts."""
    return [_resolved(entry, language) for language in _LANGUAGES for entry in language.get(table, ())]


def any_of(table: str) -> str:
    """A pattern for any entry of a table, in any language."""
    return f"(?:{'|'.join(entries(table))})"


def _resolved(entry: Any, language: dict[str, Any]) -> Any:
    if isinstance(entry, list):
        return [_resolved(part, language) for part in entry]
    text = _REFERENCE.sub(lambda name: f"(?:{'|'.join(_resolved(language[name[1]], language))})", entry)
    return text if text.isascii() else text.translate(SAME_LETTERS)
