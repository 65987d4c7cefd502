"""From a study folder to its reports."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from psymeter import files
from psymeter.core.blocks import References, Report, Section
from psymeter.core.errors import InputError
from psymeter.reports.html import to_html
from psymeter.reports.layout import lay_out
from psymeter.reports.pdf import to_pdf
from psymeter.reports.sections import correlation, derived, dialogue, procedure, quality, scales, summary
from psymeter.reports.sections.coverage import coverage_section
from psymeter.reports.sections.findings import questionnaire_findings
from psymeter.reports.sections.items import items_section
from psymeter.reports.sections.leaderboard import leaderboard_section
from psymeter.reports.sections.limits import limits_section
from psymeter.reports.sections.methods import methods_section
from psymeter.reports.view import StudyView
from psymeter.study.results import Results, load_study

# Each gives a section in the blocks of core/blocks.py, which is empty where the study lacks its topic.
TOPICS: list[Callable[[StudyView], Section]] = [
    leaderboard_section,
]


class ReportPaths(NamedTuple):
    html: Path
    pdf: Path


def write_reports(folder: str | Path) -> ReportPaths:
    """Write report.html and report.pdf into a study's folder, offline."""
    results = load_study(folder)
    document = lay_out(build_report(results))
    paths = ReportPaths(results.folder / "report.html", results.folder / "report.pdf")
    files.write_whole(paths.html, to_html(document).encode())
    files.write_whole(paths.pdf, to_pdf(document))
    return paths


def build_report(results: Results) -> Report:
    """The report as blocks of plain text. Its figures are not drawn until it is rendered."""
    if not results.subjects:
        raise InputError(f"The study in {results.folder} holds no replies yet. Run it first.")
    view = StudyView(results)
    findings = [
        *correlation.correlation_findings(results),
        *questionnaire_findings(view),
        *dialogue.dialogue_findings(results),
    ]
    procedures = [
        *procedure.questionnaire_methods(view),
        *dialogue.dialogue_methods(results),
        *correlation.correlation_methods(results),
    ]
    references = {
        *procedure.questionnaire_references(view),
        *dialogue.dialogue_references(results),
        *correlation.correlation_references(results),
    }
    sections = [
        summary.summary_section(view, findings),
        *(topic(view) for topic in TOPICS),
        _questionnaire_scores(view),
        _questionnaire_quality(view),
        *dialogue.dialogue_sections(results),
        *correlation.correlation_sections(results),
        methods_section(view, procedures),
        limits_section(view),
        Section("References", [References(sorted(references, key=str.casefold))]),
        items_section(view),
    ]
    return Report(summary.title(view), summary.subtitle(view), sections)


def _questionnaire_scores(view: StudyView) -> Section:
    blocks = [
        *scales.profile_blocks(view),
        *(scales.instrument_section(view, given) for given in view.questionnaires),
        derived.derived_section(view),
        derived.weighted_section(view),
        derived.embench_section(view),
    ]
    return Section("Questionnaire scores", blocks)


def _questionnaire_quality(view: StudyView) -> Section:
    blocks = [coverage_section(view), quality.style_section(view), quality.reliability_section(view)]
    return Section("Quality of the answers", blocks)
