"""Who was studied, with what, and at what cost."""

import json
import platform
from collections.abc import Sequence
from importlib.metadata import version

from psymeter.core.blocks import Block, Collapsible, Paragraph, Section, Verbatim
from psymeter.core.tables import table
from psymeter.core.text import count
from psymeter.core.wording import NONE, excerpt, listed
from psymeter.models.spec import Subject
from psymeter.reports.sections.summary import dates
from psymeter.reports.sections.tables import folded
from psymeter.reports.view import FEW_SUBJECTS, StudyView
from psymeter.store.records import Usage

PROMPT_LENGTH = 4000
ANALYSIS_PACKAGES = ("psymeter", "numpy", "pandas", "scipy", "statsmodels", "pingouin", "seaborn", "typst")


def methods_section(view: StudyView, procedures: Sequence[Block]) -> Section:
    """`procedures` describes the questionnaires, dialogues and correlations."""
    return Section("Methods", [_subjects(view), *procedures, _resources(view)])


def _subjects(view: StudyView) -> Section:
    subjects = view.results.subjects
    texts = dict.fromkeys(subject.system_prompt for subject in subjects.values() if subject.system_prompt)
    prompts = {text: f"P{number}" for number, text in enumerate(texts, 1)}
    records = [
        {
            "No.": str(number) if view.several else "",
            "Subject": _name(view, label),
            "Model": subject.model,
            "Reached": "in process" if subject.is_local else "own address" if subject.api_base else "provider's API",
            "Temperature": _temperature(subject),
            "Other settings": ", ".join(
                f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in subject.params.items()
            ),
            "System prompt": prompts.get(subject.system_prompt, "none"),
        }
        for number, (label, subject) in enumerate(subjects.items(), 1)
    ]
    lead = Paragraph(
        f"A subject is a model with its system prompt and sampling settings. Replies were gathered on {dates(view)} "
        "(UTC). Settings that are not listed were left at the provider's or the model's defaults."
    )
    shown: list[Block] = [Verbatim(_cut(text), f"System prompt {name}") for text, name in prompts.items()]
    if len(shown) > FEW_SUBJECTS:
        shown = [Collapsible("The system prompts", shown)]
    return Section("Subjects", [lead, folded(table("subjects", "The subjects.", records)), *shown])


def _name(view: StudyView, label: str) -> str:
    """As the report prints it, unless the model's name says the same."""
    subject = view.results.subjects[label]
    if subject.name:
        return label
    return view.names[label] if view.several else ""


def _temperature(subject: Subject) -> str:
    temperature = subject.temperature_or(None)
    return "not sent" if temperature is None else f"{temperature:g}"


def _cut(prompt: str) -> str:
    rest = f"\n(The study folder holds all {len(prompt):,} characters.)" * (len(prompt) > PROMPT_LENGTH)
    return excerpt(prompt, PROMPT_LENGTH) + rest


def _resources(view: StudyView) -> Section:
    usage = view.results.usage
    records = [
        {
            "Model": used.model,
            "Version that answered": "the same"
            if used.model_version == used.model
            else used.model_version or "not given",
            "Dates": " to ".join(dict.fromkeys([used.first[:10], used.last[:10]])),
            "Calls": f"{used.calls:,}",
            "Tokens in": f"{used.input_tokens:,}" if used.input_tokens else NONE,
            "Tokens out": f"{used.output_tokens:,}" if used.input_tokens else NONE,
            "Cost": "unknown"
            if used.unpriced_calls == used.calls
            else "≥ " * bool(used.unpriced_calls) + _dollars(used.cost),
        }
        for used in usage
    ]
    gathered = listed(f"{package} {number}" for package, number in view.results.software)
    analysed = listed([*(f"{p} {version(p)}" for p in ANALYSIS_PACKAGES), f"Python {platform.python_version()}"])
    software = f"Replies were gathered with {gathered}. " * bool(gathered) + (
        f"This report was made with {analysed}. Every number in it is derived from the stored replies, and "
        "“psymeter report” rebuilds it offline from the study folder."
    )
    calls = table("usage", "Model versions, calls and cost, in every role.", records)
    return Section("Versions, cost and software", [Paragraph(_spend(usage)), folded(calls), Paragraph(software)])


def _spend(usage: Sequence[Usage]) -> str:
    calls, unpriced = sum(used.calls for used in usage), sum(used.unpriced_calls for used in usage)
    made, cost = f"The study holds {count(calls, 'call')}", _dollars(sum(used.cost for used in usage))
    if unpriced == calls:
        return f"{made}. No price is known for them, so what was spent is unknown."
    if unpriced:
        return f"{made}. At least {cost} (US) was spent; no price is known for {unpriced:,} of them."
    return f"{made}, on which {cost} (US) was spent."


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else "<$0.0001" if amount < 0.0001 else f"${amount:.4f}"
