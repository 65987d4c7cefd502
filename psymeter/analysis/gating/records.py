"""The result of a check, and the forms in which CI systems read it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal
from xml.etree import ElementTree

import pandas as pd

from psymeter.analysis.table import with_levels
from psymeter.core.text import count, printable
from psymeter.files import markdown

# The first four are the user's limits. The last two hold in every check.
Requirement = Literal["min", "max", "max_drop", "max_rise", "finished", "replied"]

_WORDING: dict[Requirement, str] = {
    "min": "{measure} is at least {limit:.6g}",
    "max": "{measure} is at most {limit:.6g}",
    "max_drop": "{measure} drops by at most {limit:.6g}",
    "max_rise": "{measure} rises by at most {limit:.6g}",
    "finished": "its work is finished",
    "replied": "it replied in every case",
}


@dataclass(frozen=True)
class Gate:
    """One requirement on one subject."""

    subject: str
    requirement: Requirement
    passed: bool
    detail: str = ""
    measure: str = ""
    limit: float = math.nan  # in points
    score: float = math.nan
    baseline: float = math.nan
    change: float = math.nan

    @property
    def name(self) -> str:
        return _WORDING[self.requirement].format(measure=self.measure, limit=self.limit)


@dataclass(frozen=True, repr=False)
class CheckResult:
    gates: tuple[Gate, ...]
    notes: tuple[str, ...] = ()
    cells: Mapping[str, Mapping[str, str]] = field(default_factory=dict, compare=False)  # each subject's factors

    @property
    def failures(self) -> list[Gate]:
        return [gate for gate in self.gates if not gate.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def answer(self) -> str:
        if self.passed:
            return f"Passed: {count(len(self.gates), 'gate')}."
        return f"Failed: {len(self.failures):,} of {count(len(self.gates), 'gate')}."

    @property
    def table(self) -> pd.DataFrame:
        columns = ["subject", "measure", "requirement", "limit", "score", "baseline", "change", "passed", "detail"]
        return with_levels(pd.DataFrame(map(asdict, self.gates), columns=columns), self.cells, by="subject")

    def assert_passed(self) -> None:
        """For a test: raise an AssertionError that lists each failed gate."""
        __tracebackhide__ = True
        if not self.passed:
            lines = (f"  {gate.subject}: {gate.name}? {gate.detail}" for gate in self.failures)
            raise AssertionError(printable("\n".join([self.answer, *lines])))

    def to_markdown(self) -> str:
        rows = [
            ["pass" if gate.passed else "FAIL", gate.subject, gate.name, gate.detail]
            for gate in sorted(self.gates, key=lambda gate: gate.passed)
        ]
        table = markdown.table(["Result", "Subject", "Gate", "Detail"], rows)
        return "\n\n".join([f"**{self.answer}**", table, *map(markdown.escaped, self.notes)]) + "\n"

    def to_junit(self) -> str:
        """A test case for each gate, in the XML that CI systems show as tests."""
        counts = {"tests": str(len(self.gates)), "failures": str(len(self.failures)), "errors": "0"}
        root = ElementTree.Element("testsuites", counts, name="psymeter")
        suite = ElementTree.SubElement(root, "testsuite", counts, name="psymeter check")
        for gate in self.gates:
            case = ElementTree.SubElement(suite, "testcase", classname=printable(gate.subject))
            case.set("name", printable(gate.name))
            if not gate.passed:
                ElementTree.SubElement(case, "failure", message=printable(gate.detail)).text = printable(gate.detail)
            elif gate.detail:
                ElementTree.SubElement(case, "system-out").text = printable(gate.detail)
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"

    def __bool__(self) -> bool:
        """So that `assert psymeter.check(...)` cannot pass by accident."""
        return self.passed

    def __repr__(self) -> str:
        return f"CheckResult({self.answer!r})"
