"""The correlation parts of a report."""

from psymeter.reports.model import Block, Section
from psymeter.study.results import Results


def correlation_sections(results: Results) -> list[Section]:
    return []


def correlation_findings(results: Results) -> list[str]:
    return []


def correlation_methods(results: Results) -> list[Block]:
    return []


def correlation_references(results: Results) -> list[str]:
    return []
