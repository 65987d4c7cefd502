"""A rule on what never reached a product."""

from collections.abc import Iterator

from psymeter.analysis.verdicts.evidence import SheetEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.core.scores import CAUTION, Finding
from psymeter.core.wording import listed


@rule(kinds={"self-report"}, order=5)
def unsent_settings(evidence: SheetEvidence) -> Iterator[Finding]:
    if unsent := evidence.sheet.unsent:
        text = f"Its {listed(unsent)} never reached the product, so this score shows no effect of that."
        yield Finding("unsent_settings", CAUTION, text)
