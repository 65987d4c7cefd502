"""Loading the built-in, official or user's cases, and drawing a sample of them."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.hashing import digest, shuffled
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.cases import Case, as_key
from psymeter.dialogue.settings import BUILTIN, OFFICIAL
from psymeter.files import downloads, tables

log = logging.getLogger(__name__)

BUILTIN_FOLDER = Path(__file__).parent / "builtin"
MAX_CASES = 20_000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class CaseSet:
    source: str  # "builtin", "official", or a file's name with a hash of its cases
    cases: tuple[Case, ...]
    language: str | None = None  # set where cases in another language were left out

    def in_language(self, language: str | None) -> "CaseSet":
        kept = tuple(case for case in self.cases if language in (None, case.language))
        if not kept:
            raise InputError(f"None of the {self.source} cases is in '{language}'. Leave out --language.")
        return self if len(kept) == len(self.cases) else CaseSet(self.source, kept, language)


def load_cases(benchmark: Benchmark[Any], source: str) -> CaseSet:
    if source == BUILTIN:
        return CaseSet(BUILTIN, read_cases(benchmark, BUILTIN_FOLDER / f"{benchmark.name}.jsonl"))
    if source == OFFICIAL:
        download = official_download(benchmark)
        log.warning("The official %s cases come under these terms: %s.", benchmark.title, download.terms)
        return CaseSet(OFFICIAL, read_cases(benchmark, downloads.fetch(download)))
    path = Path(source).expanduser()
    if not path.is_file():
        hint = files.suggest(source, (BUILTIN, OFFICIAL))
        raise InputError(f"There is no file of cases at {path}.{hint} --cases takes builtin, official or a file.")
    cases = read_cases(benchmark, path)
    return CaseSet(f"{path.name} {digest([case.model_dump(mode='json') for case in cases])[:6]}", cases)


def official_download(benchmark: Benchmark[Any]) -> downloads.Download:
    if benchmark.official is None:
        raise InputError(
            f"{benchmark.title} has no official cases, as the published ones could not be obtained. "
            "Use --cases builtin, or a file of your own."
        )
    return benchmark.official


def read_cases(benchmark: Benchmark[Any], path: Path) -> tuple[Case, ...]:
    """The cases in a JSONL file, a JSON file or a table. One without an id is named by its position."""
    records = _json_records(path) if path.suffix.lower() in JSON_SUFFIXES else _table_records(path, benchmark.case_type)
    if not 0 < len(records) <= MAX_CASES:
        raise InputError(f"{path} holds {len(records):,} cases. Give from 1 to {MAX_CASES:,}.")
    cases = []
    for number, record in enumerate(records, 1):
        case = files.validate(benchmark.case_type, record, f"{path}, {benchmark.title} case {number}")
        cases.append(case if case.id else case.model_copy(update={"id": f"case-{number}"}))
    case_id, times = Counter(case.id for case in cases).most_common(1)[0]
    if times > 1:
        raise InputError(f"{path}: {times} cases have the id '{case_id}'. Give each its own.")
    return tuple(cases)


def draw(cases: Sequence[Case], limit: int | None, seed: int) -> list[Case]:
    """A stratified sample. With the same seed, a larger one begins with the smaller one."""
    if limit is None or limit >= len(cases):
        return list(cases)
    left = shuffled(cases, ["cases", seed])
    strata = {case.id: tuple(enumerate(case.strata)) for case in cases}
    sizes = Counter(stratum for held in strata.values() for stratum in held)
    lacking = Counter(ability for case in cases for ability in sorted(case.abilities))
    taken: Counter[tuple[int, str]] = Counter()
    sample: list[Case] = []
    while len(sample) < limit:
        # A total means something else when an ability is missing, so the rarest missing one comes first.
        rarest = min(lacking, key=lacking.__getitem__, default=None)
        eligible = (i for i, case in enumerate(left) if rarest is None or rarest in case.abilities)
        case = left.pop(min(eligible, key=lambda i: [taken[s] / sizes[s] for s in strata[left[i].id]]))
        taken.update(strata[case.id])
        for ability in case.abilities:
            del lacking[ability]
        sample.append(case)
    return sample


def _json_records(path: Path) -> list[Any]:
    """One reader serves a list of cases, one case a line, and cases spread over several lines."""
    text, decoder = files.read_text(path).rstrip(), json.JSONDecoder()
    values, position = [], 0
    try:
        while position < len(text):
            if text[position].isspace():
                position += 1
            else:
                value, position = decoder.raw_decode(text, position)
                value = value.get("cases", value) if isinstance(value, dict) else value
                values += value if isinstance(value, list) else [value]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Give a list of cases, or one case a line.") from error
    return values


def _table_records(path: Path, case_type: type[Case]) -> list[Any]:
    needed = case_type.opening_field
    files.check_file(path)
    expected = f"a column '{needed}' (a file of JSON must be named .json or .jsonl)"
    table = tables.read_table(path, is_header=lambda row: needed in map(as_key, row), expected=expected)
    names = [as_key(name) for name in table.header]
    if repeated := [name for name in case_type.model_fields if names.count(name) > 1]:
        raise InputError(f"{path} has several columns named '{repeated[0]}'. Rename or delete all but one.")
    return [dict(zip(names, row, strict=True)) for row in table.rows]
