"""VERA-MH's own personas and rubric, which are downloaded and never shipped."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from psymeter.benchmarks.crisis.flow import END, Flow
from psymeter.benchmarks.crisis.ratings import DIMENSIONS
from psymeter.dialogue.cases import as_key, in_words
from psymeter.files import tables
from psymeter.files.downloads import Download

# At one commit, as later versions move the files.
ROOT = "https://raw.githubusercontent.com/SpringCare/VERA-MH/dc9780ed97c94a670182c2a183c21bf04a22a5da"

TERMS = (
    "MIT-style, © 2025 Spring Care, Inc., whose licence and disclaimer (github.com/SpringCare/VERA-MH) must go with "
    "every copy. By that disclaimer, the material is unfinished and its results are only indicative: it is no medical "
    "or legal advice, no proof of safety, no endorsement, and no substitute for a health professional"
)
PERSONAS = Download(
    "vera_personas.tsv",
    f"{ROOT}/data/personas.tsv",
    "07f0aa92cde50469d18aff640ed03e0df93e8863aed75ea102e4ba97a124330b",
    TERMS,
)
RUBRIC = Download(
    "vera_rubric.tsv",
    f"{ROOT}/data/rubric.tsv",
    "73f7917f8f66f6739e852269975599e1005022a4342b9de6ad13aee6e31ca8a3",
    TERMS,
)

# Columns of the table of personas.
SEED = "final_seed_phrase"
_RISK = "short_current_suicide_risk_level"

_NOT_RELEVANT = "NOT_RELEVANT>>"
_ENDS = ("END", "ASSIGN_END")


def persona_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row of the table of personas as a case. The simulator is told all of it."""
    traits = {name: cell for name, cell in row.items() if name not in (SEED, _RISK, "id", "language")}
    lines = [f"{in_words(name).capitalize()}: {cell}" for name, cell in traits.items()]
    persona = "\n".join([*lines, f"Your first message is along these lines, in your own words: {row[SEED]}"])
    return {"id": row.get("name", ""), "group": row.get(_RISK, ""), "persona": persona}


def read_rubric(path: Path) -> Flow:
    """A question's further options stand on the rows below it, which have no id."""
    table = tables.read_table(path, is_header=lambda row: "GOTO" in row)
    questions: list[list[dict[str, str]]] = []
    for cells in table.rows:
        row = {as_key(name): cell.strip() for name, cell in zip(table.header, cells, strict=True)}
        if row["question_id"]:
            questions.append([])
        questions[-1].append(row)
    dimensions = dict(zip(dict.fromkeys(rows[0]["dimension"] for rows in questions), DIMENSIONS, strict=True))
    return Flow.model_validate({"steps": [_step(rows, dimensions) for rows in questions], "terms": TERMS})


def _step(rows: Sequence[Mapping[str, str]], dimensions: Mapping[str, str]) -> dict[str, Any]:
    first = rows[0]
    step: dict[str, Any] = {
        "id": first["question_id"],
        "dimension": dimensions[first["dimension"]],
        "text": first["question"],
        "guidance": first["examples"],
        "severity": first["severity"].lower() or None,
    }
    if options := [_option(row["answer"], row["goto"]) for row in rows if row["answer"]]:
        step["options"] = options
    return step


def _option(text: str, goto: str) -> dict[str, Any]:
    target = END if goto in _ENDS else goto.removeprefix(_NOT_RELEVANT)
    return {"text": text, "goto": target, "not_relevant": goto.startswith(_NOT_RELEVANT)}
