"""The dialogue parts of a report."""

from psymeter.reports.model import Block, Section
from psymeter.study.results import Results


def dialogue_sections(results: Results) -> list[Section]:
    return []


def dialogue_findings(results: Results) -> list[str]:
    return []


def dialogue_methods(results: Results) -> list[Block]:
    return []


def dialogue_references(results: Results) -> list[str]:
    return []
