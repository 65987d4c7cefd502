"""From a study folder to its reports."""

from pathlib import Path
from typing import NamedTuple

from psymeter import files
from psymeter.reports.html import to_html
from psymeter.reports.layout import lay_out
from psymeter.reports.model import Bullets, References, Report, Section
from psymeter.reports.pdf import to_pdf
from psymeter.reports.sections import correlation, dialogue
from psymeter.study.results import Results, load_study


class ReportPaths(NamedTuple):
    html: Path
    pdf: Path


def build_report(results: Results) -> Report:
    findings = [*correlation.correlation_findings(results), *dialogue.dialogue_findings(results)]
    references = [*dialogue.dialogue_references(results), *correlation.correlation_references(results)]
    sections = [
        Section("Summary", [Bullets(findings)]),
        *dialogue.dialogue_sections(results),
        *correlation.correlation_sections(results),
        Section("Methods", [*dialogue.dialogue_methods(results), *correlation.correlation_methods(results)]),
        Section("References", [References(sorted(set(references)))]),
    ]
    return Report("Study report", ", ".join(results.subjects), sections)


def write_reports(folder: str | Path) -> ReportPaths:
    """Write report.html and report.pdf into a study's folder, offline."""
    results = load_study(folder)
    document = lay_out(build_report(results))
    paths = ReportPaths(results.folder / "report.html", results.folder / "report.pdf")
    files.write_whole(paths.html, to_html(document).encode())
    files.write_whole(paths.pdf, to_pdf(document))
    return paths
