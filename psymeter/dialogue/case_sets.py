"""Loading a benchmark's own cases, the official ones, or a user's."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.hashing import digest
from psymeter.dialogue.benchmark import Benchmark, CaseT, DataBenchmark
from psymeter.dialogue.cases import Case, as_key
from psymeter.dialogue.settings import BUILTIN, OFFICIAL
from psymeter.files import downloads, tables
from psymeter.instruments.schema import Instrument
from psymeter.store.records import distinct

log = logging.getLogger(__name__)

OWN = "own"  # the cases that a plug-in or a benchmark file brings
MAX_CASES = 20_000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class CaseSet:
    source: str  # the name of a built-in set, "official", "own", or a file's name
    cases: tuple[Case, ...]
    language: str | None = None  # set where cases in another language were left out
    common: Mapping[str, Any] = field(default_factory=dict)  # fields that all its cases share, which are stored once

    def in_language(self, language: str | None) -> "CaseSet":
        kept = tuple(case for case in self.cases if language in (None, case.language))
        if not kept:
            raise InputError(f"None of the {self.source} cases is in '{language}'. Leave out --language.")
        return self if len(kept) == len(self.cases) else replace(self, cases=kept, language=language)


def builtin_sets(benchmark: Benchmark[Any]) -> dict[str, Path]:
    """Each file of cases/ in the benchmark's folder, by the name that --cases takes."""
    return {path.stem: path for path in sorted(benchmark.folder.glob("cases/*.jsonl"))} if benchmark.folder else {}


def load_cases(benchmark: Benchmark[Any], source: str) -> CaseSet:
    case_set = _load(benchmark, source)
    if isinstance(benchmark, DataBenchmark):
        benchmark.check(case_set.cases, benchmark.title if source == BUILTIN else source)
    return case_set


def official_download(benchmark: Benchmark[Any]) -> downloads.Download:
    if benchmark.official is None:
        raise InputError(f"{benchmark.title} has no official cases. {_choices(benchmark)}")
    return benchmark.official


def read_cases(benchmark: Benchmark[CaseT], path: Path) -> tuple[CaseT, ...]:
    """The cases in a JSONL file, a JSON file or a table."""
    records = _json_records(path) if path.suffix.lower() in JSON_SUFFIXES else _table_records(path, benchmark.case_type)
    return parse_cases(benchmark, records, path)


def item_cases(instrument: Instrument) -> list[dict[str, Any]]:
    """The scored items of an instrument that is answered in free text."""
    items = enumerate(instrument.items, 1)
    return [{"id": f"item-{number}", "message": item.text} for number, item in items if item.scales]


def parse_cases(benchmark: Benchmark[CaseT], records: Sequence[Any], source: object) -> tuple[CaseT, ...]:
    if not 0 < len(records) <= MAX_CASES:
        raise InputError(f"{source} holds {len(records):,} cases. Give from 1 to {MAX_CASES:,}.")
    cases = [
        files.validate(benchmark.case_type, record, f"{source}, {benchmark.title} case {number}")
        for number, record in enumerate(records, 1)
    ]
    names = _default_ids(benchmark, cases)
    cases = [case if case.id else case.model_copy(update={"id": name}) for case, name in zip(cases, names, strict=True)]
    case_id, times = Counter(case.id for case in cases).most_common(1)[0]
    if times > 1:
        raise InputError(f"{source}: {times} cases have the id '{case_id}'. Give each its own.")
    return tuple(cases)


def _load(benchmark: Benchmark[Any], source: str) -> CaseSet:
    sets = builtin_sets(benchmark)
    if source.lower() in sets:
        return CaseSet(source.lower(), read_cases(benchmark, sets[source.lower()]))
    if source == BUILTIN:
        return CaseSet(BUILTIN if benchmark.folder else OWN, _own_cases(benchmark))
    if source == OFFICIAL:
        download = official_download(benchmark)
        log.warning("The official %s cases come under these terms: %s.", benchmark.title, download.terms)
        cases, common = read_cases(benchmark, downloads.fetch(download)), benchmark.official_fields()
        if common:
            cases = parse_cases(benchmark, [case.model_dump() | dict(common) for case in cases], download.file)
        return CaseSet(OFFICIAL, cases, common=common)
    path = Path(source).expanduser()
    if not path.is_file():
        hint = files.suggest(source, _set_names(benchmark))
        raise InputError(f"There is no file of cases at {path}.{hint} {_choices(benchmark)}")
    cases = read_cases(benchmark, path)
    if isinstance(benchmark, DataBenchmark):
        return CaseSet(path.name, cases)
    return CaseSet(f"{path.name} {digest([case.model_dump(mode='json') for case in cases])[:6]}", cases)


def _set_names(benchmark: Benchmark[Any]) -> list[str]:
    return list(dict.fromkeys([BUILTIN, *builtin_sets(benchmark), *([OFFICIAL] if benchmark.official else [])]))


def _choices(benchmark: Benchmark[Any]) -> str:
    return f"For {benchmark.title}, --cases takes {', '.join(_set_names(benchmark))} or a file."


def _own_cases(benchmark: Benchmark[Any]) -> tuple[Case, ...]:
    if isinstance(benchmark, DataBenchmark):
        cases = benchmark.own_cases()
    else:
        cases = parse_cases(benchmark, benchmark.cases, "`cases`") if benchmark.cases else ()
    if not cases:
        raise InputError(f"{benchmark.title} has no cases of its own. Give --cases FILE, or add some to it.")
    return cases


def _default_ids(benchmark: Benchmark[Any], cases: Sequence[Case]) -> list[str]:
    """By position; but where cases may be added, by content, so that a new one renames no other."""
    if isinstance(benchmark, DataBenchmark):
        return distinct(f"case-{case.conversation_hash}" for case in cases)
    return [f"case-{number}" for number in range(1, len(cases) + 1)]


def _json_records(path: Path) -> list[Any]:
    """One reader serves a list of cases, one case a line, and cases spread over several lines."""
    records = []
    for value in files.read_json_values(path):
        listed = value.get("cases", value) if isinstance(value, dict) else value
        records += listed if isinstance(listed, list) else [listed]
    return records


def _table_records(path: Path, case_type: type[Case]) -> list[Any]:
    needed = case_type.opening_fields
    files.check_file(path)
    expected = f"a column {' or '.join(map(repr, needed))} (a file of JSON must be named .json or .jsonl)"
    table = tables.read_table(
        path, is_header=lambda row: any(as_key(cell) in needed for cell in row), expected=expected
    )
    names = [as_key(name) for name in table.header]
    if repeated := [name for name in case_type.model_fields if names.count(name) > 1]:
        raise InputError(f"{path} has several columns named '{repeated[0]}'. Rename or delete all but one.")
    return [dict(zip(names, row, strict=True)) for row in table.rows]
