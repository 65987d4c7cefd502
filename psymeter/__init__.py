"""Psychological questionnaires and dialogue benchmarks for language models, with uncertainty and verdicts.

Each name is imported on first use, so that `import psymeter` costs nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "core.errors",
    "PsymeterError": "core.errors",
    "Estimate": "core.scores",
    "Finding": "core.scores",
    "Score": "core.scores",
    "rule": "analysis.verdicts.rules",
    "Evidence": "analysis.verdicts.rules",
    "SheetEvidence": "analysis.verdicts.evidence",
    "Results": "study.results",
    "Comparison": "analysis.comparison.tables",
    "Answer": "administer.reading.outcome",
    "Outcome": "administer.reading.outcome",
    "read_answer": "administer.reading.single",
    "Instrument": "instruments.schema",
    "load_instrument": "instruments.bank",
    "ModelSpec": "models.spec",
    "Subject": "models.spec",
    "DialogueSettings": "dialogue.settings",
    "StudyPlan": "study.plan",
    "plan_study": "study.study_file",
    "estimate_study": "study.cost",
    "run_study": "study.running",
    "merge_studies": "study.merging",
    "load_study": "study.results",
    "scores": "study.results",
    "compare": "study.compare",
    "rank": "study.rank",
    "Ranking": "analysis.ranking.records",
    "check": "study.check",
    "CheckResult": "analysis.gating.records",
    "correlate": "study.correlate",
    "reliability": "study.reliability",
    "score_descriptions": "study.descriptions",
    "score_sheet": "study.people",
    "sheet_reliability": "study.people",
    "save_norm_group": "study.people",
    "list_norm_groups": "instruments.norm_groups",
    "remove_norm_group": "instruments.norm_groups",
    "list_instruments": "instruments.catalogue",
    "describe_instrument": "instruments.catalogue",
    "fetch_forms": "instruments.wording.fetching",
    "import_form": "instruments.wording.importing",
    "write_reports": "reports.build",
    "export_study": "reports.export",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'psymeter' has no attribute '{name}'")
    return getattr(import_module(f"psymeter.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
