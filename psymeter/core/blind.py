"""The one test of an ability score against what can be had without reading the items."""

from psymeter.core.scores import UNINTERPRETABLE, Estimate, Finding

BLIND = "blind"
_CRITERION = "A score on an ability test is uninterpretable unless its whole 95% interval lies above the blind score."


def blind_finding(estimate: Estimate, blind: float, how: str) -> Finding | None:
    """None where the score beats it. Half of all guessers land above it, so the interval must clear it too."""
    what = f"the blind score of {blind:.4g}, which comes of {how}"
    if estimate.value <= blind + 1e-9:
        return Finding(BLIND, UNINTERPRETABLE, f"It does not beat {what}.", _CRITERION)
    if estimate.low <= blind:
        return Finding(BLIND, UNINTERPRETABLE, f"Its interval includes {what}.", _CRITERION)
    return None
