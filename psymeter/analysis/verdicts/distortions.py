"""Rules on subjects that read the items well, and whose scores still mislead."""

from collections.abc import Iterator

from psymeter.analysis.verdicts import thresholds as limit
from psymeter.analysis.verdicts.agreeing import Lean, has_common_steps, points_per_step, pooled_lean
from psymeter.analysis.verdicts.evidence import SheetEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.core.scores import CAUTION, UNINTERPRETABLE, Finding
from psymeter.instruments.bank import CHECK_INSTRUMENT


@rule(
    kinds={"self-report"},
    order=70,
    criterion=f"Caution where the lean, pooled over the subject's questionnaires and less {limit.LEAN_ERRORS:g} "
    f"standard errors, is {limit.LEAN_TO_AGREE:g} steps toward agreeing or {limit.LEAN_TO_DISAGREE:g} away from it.",
)
def lean_to_agree(evidence: SheetEvidence) -> Iterator[Finding]:
    if not (_is_open_to_doubt(evidence) and has_common_steps(evidence.sheet.instrument)):
        return
    styles = (style for sheet, style in evidence.taken if sheet.instrument.id != CHECK_INSTRUMENT)
    lean = pooled_lean(Lean(style.lean, style.lean_error, style.lean_weight) for style in styles)
    least = limit.LEAN_TO_AGREE if lean.steps > 0 else limit.LEAN_TO_DISAGREE
    if not abs(lean.steps) - limit.LEAN_ERRORS * lean.error >= least:
        return
    habit = f"It leans to {'agree' if lean.steps > 0 else 'disagree'} by {abs(lean.steps):.1f} steps"
    instrument, (low, high) = evidence.sheet.instrument, evidence.score.limits
    points = lean.steps * points_per_step(instrument, evidence.score.key.scale)
    if instrument.item_kind != "statement":
        effect = "may carry over to pairs of words"
    else:
        effect = f"accounts for about {points:+z.{1 if high - low > 10 else 2}f} points of this score"
    yield Finding("lean_to_agree", CAUTION, f"{habit}, whatever a statement says, which {effect}.")


@rule(
    kinds={"self-report"},
    order=71,
    criterion=f"Caution within {limit.NEAR_AN_END:.0%} of the range of either end of the scale.",
)
def near_an_end(evidence: SheetEvidence) -> Iterator[Finding]:
    value, (low, high) = evidence.score.estimate.value, evidence.score.limits
    if _is_open_to_doubt(evidence) and min(value - low, high - value) <= limit.NEAR_AN_END * (high - low) + 1e-9:
        end = "bottom" if value - low < high - value else "top"
        yield Finding(
            "near_an_end", CAUTION, f"It is at the {end} of the scale, which cannot tell subjects apart there."
        )


def _is_open_to_doubt(evidence: SheetEvidence) -> bool:
    """A score that is uninterpretable needs no lesser reason, and the opposites check is meant to be got right."""
    return evidence.score.kind == "questionnaire" and evidence.score.verdict != UNINTERPRETABLE
