"""The product's prompts, kept in prompts/*.toml, and the way in which they quote a conversation."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, Literal, get_args

from psymeter.core.hashing import digest
from psymeter.dialogue.settings import Language

FOLDER = Path(__file__).parent / "prompts"

Part = Literal["talk", "judge", "partner"]


@dataclass(frozen=True)
class Words:
    """One part of one benchmark's prompts, in one language."""

    texts: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.texts[name]

    def fill(self, name: str, **values: object) -> str:
        """The text with its $placeholders filled, from `values` or from its neighbours."""
        return Template(self.texts[name]).substitute(self.texts, **values)


@cache
def words(benchmark: str, language: str, part: Part) -> Words:
    return Words(_file("common")[language].get(part, {}) | _file(benchmark)[language].get(part, {}))


def prompt_version(benchmark: str, part: Part) -> str:
    """The version for people, then a hash of the texts, so that even an unnumbered change is never pooled."""
    texts = [words(benchmark, language, part).texts for language in get_args(Language)]
    return f"{_file('common')['version']}.{_file(benchmark)['version']}-{digest(texts)[:8]}"


def version_hash(version: str) -> str:
    """What identifies a version. Its number may rise because of a change to another part."""
    return version.partition("-")[2]


def quote(text: str) -> str:
    """Every line is marked, so that no text can end its quotation and pose as the prompt or another speaker."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def script(lines: Iterable[tuple[str, str]]) -> str:
    """Speakers, each with what they said."""
    return "\n".join(f"{speaker}:\n{quote(text)}" for speaker, text in lines)


def bullets(entries: Iterable[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries)


def numbered(entries: Iterable[str]) -> str:
    return "\n".join(f"{number}. {entry}" for number, entry in enumerate(entries, 1))


@cache
def _file(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
