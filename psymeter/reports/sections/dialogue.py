"""The dialogue parts of a report."""

from psymeter.core.blocks import Block, Paragraph, Section
from psymeter.reports.sections.dialogue_anthrobench import anthrobench_blocks
from psymeter.reports.sections.dialogue_benchmarks import companion_blocks, heartbench_blocks
from psymeter.reports.sections.dialogue_findings import finding
from psymeter.reports.sections.dialogue_judges import judges_section, warnings
from psymeter.reports.sections.dialogue_methods import methods_section, references
from psymeter.reports.sections.dialogue_partners import partners_section
from psymeter.reports.sections.dialogue_sage import sage_blocks
from psymeter.reports.sections.dialogue_transcripts import transcripts_section
from psymeter.reports.sections.dialogue_view import Setting, by_benchmark, settings_of
from psymeter.study.results import Results

LEAD = (
    "These benchmarks record what a subject does in conversation. The prompts are psymeter's own, so no score is on "
    "the published scale. Scores from different case sets, judges or simulators are never pooled: compare subjects "
    "only within a table."
)
_BLOCKS = {
    "heartbench": heartbench_blocks,
    "sage": sage_blocks,
    "anthrobench": anthrobench_blocks,
    "companion": companion_blocks,
}


def dialogue_sections(results: Results) -> list[Section]:
    if not results.dialogues:
        return []
    settings = settings_of(results)
    blocks = [
        Paragraph(LEAD),
        *warnings(settings),
        *map(_benchmark_section, by_benchmark(settings)),
        partners_section(results, settings),
        judges_section(settings),
        transcripts_section(settings),
    ]
    return [Section("Dialogue benchmarks", blocks)]


def dialogue_findings(results: Results) -> list[str]:
    return list(map(finding, by_benchmark(settings_of(results))))


def dialogue_methods(results: Results) -> list[Block]:
    return [methods_section(settings_of(results))] if results.dialogues else []


def dialogue_references(results: Results) -> list[str]:
    return references(results.dialogues)


def _benchmark_section(settings: list[Setting]) -> Section:
    parts = [Section(own.name, [Paragraph(own.description), *_BLOCKS[own.benchmark](own)]) for own in settings]
    return Section(settings[0].results[0].title, parts if len(parts) > 1 else parts[0].blocks)
