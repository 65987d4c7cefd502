"""Opening the inputs of a correlation, and choosing among their measures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from psymeter import files
from psymeter.analysis.reference.catalogue import find_reference, references
from psymeter.core.errors import InputError
from psymeter.core.references import Reference
from psymeter.files.tables import DEFAULT_ENCODING, EXCEL_SUFFIXES
from psymeter.study.correlate.model_names import some
from psymeter.study.correlate.options import InputOptions
from psymeter.study.correlate.scores import study_source
from psymeter.study.correlate.sources import Source
from psymeter.study.correlate.tables import frame_table, open_table, table_source
from psymeter.study.results import load_study

Input: TypeAlias = str | Path | pd.DataFrame
REFERENCE_PREFIX = "reference:"  # for when a folder has the same name


def open_sources(inputs: Sequence[Input], options: InputOptions) -> list[Source]:
    """Every input, with no two measures under one name."""
    if not inputs:
        raise InputError("Name at least one study folder, table or reference table.")
    sources = [_open(given, name, options) for given, name in zip(inputs, _names(inputs), strict=True)]
    uses = Counter(name.casefold() for source in sources for name in source.variables)
    return [s.renamed({name: f"{s.name}:{name}" for name in s.variables if uses[name.casefold()] > 1}) for s in sources]


def find_measures(patterns: Iterable[str], sources: Sequence[Source], option: str) -> list[str]:
    """The measures that these names pick: in any letter case, with or without `input:`, and with * for anything."""
    found = []
    for pattern in patterns:
        wanted = pattern.strip().casefold().replace("[", "[[]")
        known = {name: _spellings(name, source) for source in sources for name in source.variables}
        matches = [name for name, spellings in known.items() if any(fnmatchcase(own, wanted) for own in spellings)]
        if not matches:
            hint = files.suggest(pattern, known)
            raise InputError(f"{option}: there is no measure '{pattern}'.{hint} The measures are: {some(known)}.")
        found += matches
    return list(dict.fromkeys(found))


def find_measure(name: str, sources: Sequence[Source], option: str) -> str:
    matches = find_measures([name], sources, option)
    if len(matches) > 1:
        raise InputError(f"{option}: '{name}' may be {some(matches)}. Name one in full.")
    return matches[0]


def _spellings(name: str, source: Source) -> list[str]:
    short = name.removeprefix(f"{source.name}:")
    shorts = [short, short.replace(" ", ":", 1)] if source.is_study else [short]  # other commands write tas20:total
    return [spelling.casefold() for own in shorts for spelling in (own, f"{source.name}:{own}")]


def _names(inputs: Sequence[Input]) -> list[str]:
    """A file goes by its stem, unless another has the same."""
    paths = {position: Path(own) for position, own in enumerate(inputs) if not isinstance(own, pd.DataFrame)}
    for path, uses in Counter(path.resolve() for path in paths.values()).items():
        if uses > 1:
            raise InputError(f"{path.name} is named twice. Name it once for the pairs within it.")
    stems = {
        position: path.resolve().stem if path.is_file() else path.resolve().name for position, path in paths.items()
    }
    names = [stems.get(position, f"frame {position + 1}") for position in range(len(inputs))]
    return [str(paths.get(position, name)) if names.count(name) > 1 else name for position, name in enumerate(names)]


def _open(given: Input, name: str, options: InputOptions) -> Source:
    if isinstance(given, pd.DataFrame):
        return table_source(frame_table(given, name), name, options)
    path = Path(given).expanduser()
    reference = find_reference(str(given).removeprefix(REFERENCE_PREFIX))
    if reference and not path.exists():
        return _reference_source(reference, name)
    if path.is_dir():
        keep = options.keep_uninterpretable
        source = study_source(load_study(path), name, scoring=options.scoring, keep_uninterpretable=keep)
    elif path.exists():
        sheet = options.sheet if path.suffix.lower() in EXCEL_SUFFIXES else None
        table = open_table(path, encoding=options.encoding, sheet=sheet)
        source = table_source(table, name, options)
    else:
        raise InputError(
            f"There is no study folder, table or reference table '{given}'.{files.suggest(str(given), references())} "
            f"The reference tables are: {some(references())}."
        )
    if reference:
        note = f"{given} is read from disk. For the reference table of that name, write {REFERENCE_PREFIX}{given}."
        source = replace(source, notes=[*source.notes, note])
    return source


def _reference_source(reference: Reference, name: str) -> Source:
    source = table_source(open_table(reference.path, encoding=DEFAULT_ENCODING, sheet=None), name, InputOptions())
    variables = {own: replace(m, parts=reference.parts.get(own, m.parts)) for own, m in source.variables.items()}
    return replace(source, variables=variables, notes=[reference.describe()])
