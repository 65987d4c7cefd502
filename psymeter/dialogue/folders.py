"""The built-in benchmarks as their folders name them, for help texts, which must not wait for their code to load."""

from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "benchmarks"


def builtin_names() -> list[str]:
    marks = [*_FOLDER.glob("*/cases"), *_FOLDER.glob("*/benchmark.toml")]
    return sorted({mark.parent.name for mark in marks})


def published_names() -> list[str]:
    """Of their tables of published results, and those of the ability tests."""
    tables = [*_FOLDER.glob("*/published/*.csv"), *_FOLDER.parent.glob("instruments/ability/published/*/*.csv")]
    return sorted(path.stem for path in tables)
