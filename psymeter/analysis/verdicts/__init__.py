"""Whether a score means anything, and why. Each module's rules register themselves.

A comparison with NaN is false, so what a design cannot show is not held against a subject.
"""

from collections.abc import Iterable
from typing import NamedTuple

from psymeter.core.scores import CAUTION, OK, SEVERITY, UNINTERPRETABLE, Verdict

__all__ = ["CAUTION", "OK", "SEVERITY", "UNINTERPRETABLE", "Finding", "reasons_of", "verdict_of"]


class Finding(NamedTuple):
    """Until the dialogue rules have coded findings."""

    verdict: Verdict
    reason: str


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    return max((finding.verdict for finding in findings), key=SEVERITY.index, default=OK)


def reasons_of(findings: Iterable[Finding]) -> str:
    ordered = sorted(findings, key=lambda finding: -SEVERITY.index(finding.verdict))
    return " ".join(dict.fromkeys(finding.reason for finding in ordered))
