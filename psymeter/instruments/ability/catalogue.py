"""The published ability tests. Each is a folder under published/, with a tests.toml and a reader of its download."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.references import Reference
from psymeter.core.registry import Registry
from psymeter.core.text import plain_id
from psymeter.files.downloads import Download, fetch
from psymeter.instruments.ability.schema import AbilitySummary, AbilityTest, Problem
from psymeter.instruments.items import TOTAL

# The items in a downloaded file, in one language.
ReadProblems = Callable[[Path, str], Iterable[Problem]]


@dataclass(frozen=True)
class PublishedTest:
    about: AbilitySummary
    size: int  # in each language
    languages: tuple[str, ...]  # the first is the default
    download: Download
    reference: Reference
    read: ReadProblems

    @property
    def id(self) -> str:
        return self.about.id

    @property
    def scales(self) -> list[str]:
        return list(self.about.scales) or [TOTAL]

    def form_named(self, form: str | None) -> str:
        """A form that is asked of a whole study, `open` or `official`, leaves the default."""
        language = (form or "").lower().removeprefix("official").lstrip("-")
        if language in ("", "open"):
            language = self.languages[0]
        if language not in self.languages:
            raise InputError(f"{self.id} has no form '{form}'. Give --form {' or '.join(self.languages)}.")
        return f"official-{language}"

    def published_totals(self, language: str) -> list[tuple[str, float]]:
        """Each model with its total, the highest first."""
        column = f"{self.id}_{language}".replace("-", "_")
        rows = csv.DictReader(files.read_text(self.reference.path).splitlines())
        return sorted(((row["model"], float(row[column])) for row in rows), key=lambda row: -row[1])

    def load(self, form: str | None = None) -> AbilityTest:
        """The test with its items, which download on first use."""
        name = self.form_named(form)
        language = name.removeprefix("official-")
        problems = tuple(self.read(fetch(self.download), language))
        return AbilityTest(**dict(self.about), form=name, language=language, problems=problems, is_published=True)


PUBLISHED: Registry[PublishedTest] = Registry("ability test", "psymeter.instruments.ability.published")


def publish(folder: Path, test_id: str, read: ReadProblems) -> None:
    """Register the test that the folder's tests.toml describes under this id."""
    table = files.read_toml(folder / "tests.toml")[test_id]
    size, languages, download, reference = map(table.pop, ("size", "languages", "download", "reference"))
    about = AbilitySummary(id=test_id, **table)
    published = Reference(folder / reference.pop("file"), **reference)
    source = Download(**download, terms=about.terms)
    PUBLISHED.add(test_id, PublishedTest(about, size, tuple(languages), source, published, read))


def find_published(name: str | Path) -> PublishedTest | None:
    return next((test for test_id, test in PUBLISHED.items() if plain_id(test_id) == plain_id(str(name))), None)
