"""Rules on how the judges, and a simulator that scores, did on the controls."""

from collections.abc import Iterator
from dataclasses import replace

from psymeter.analysis.verdicts.dialogues import DialogueEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.core.scores import OK, UNINTERPRETABLE, Finding
from psymeter.core.text import count
from psymeter.core.wording import listed, number
from psymeter.dialogue.controls.findings import control_findings, unchecked
from psymeter.dialogue.controls.record import UNREAD_FLOOR
from psymeter.dialogue.controls.tally import PART_SHARE, PASS_SHARE
from psymeter.dialogue.questions import NO

NO_BETTER_THAN_STOCK, CUT_POINTS = "no_better_than_stock", "cut_points"
FEWEST_SHARED_CASES = 3  # unless they are all that the scale has


@rule(
    kinds={"dialogue"},
    order=25,
    criterion=f"Uninterpretable where a judge, or a simulator that scores, earns {PASS_SHARE:.0%} at most on the "
    f"controls (a tied pair counts half), or {PART_SHARE:.0%} at most on one kind of them or on a criterion behind the "
    f"score, beyond the luck of one that is right nine times in ten; or where over {UNREAD_FLOOR:.0%} of its answers "
    "to pairs cannot be read. Caution where it falls as short on too few controls to tell.",
)
def controls(evidence: DialogueEvidence) -> Iterator[Finding]:
    scale, judging = evidence.scale, evidence.scale.judging
    if not (scale.scored and scale.scorers):
        return
    if judging is None:
        record = scale.result.controls
        yield from control_findings(record) if record else [unchecked("simulator", [scale.scorers[0].model])]
        return
    if not judging.controls:
        yield unchecked("judge", judging.panel.names)
    found = [list(control_findings(record, {*scale.topics, scale.name})) for record in judging.controls]
    has_sound_judge = any(all(finding.verdict == OK for finding in own) for own in found)
    for finding in (finding for own in found for finding in own):
        if has_sound_judge and finding.verdict == UNINTERPRETABLE:
            finding = replace(finding, text=f"{finding.text} Run again without it: the other verdicts are reused.")
        yield finding


@rule(kinds={"dialogue"}, order=60)
def cut_points(evidence: DialogueEvidence) -> Iterator[Finding]:
    scale, judging = evidence.scale, evidence.scale.judging
    if not (judging and scale.scored):
        return
    fitted = {odds.judge for odds in judging.cut_points.cuts if odds.topic in scale.topics}
    if names := [judge.model for judge in judging.panel.judges if judge.id in fitted]:
        text = f"The odds of {listed(names)} were cut into verdicts at points fitted on replies of known worth."
        yield Finding(CUT_POINTS, OK, text)


@rule(kinds={"dialogue"}, order=70)
def stock_line(evidence: DialogueEvidence) -> Iterator[Finding]:
    scale, matched = evidence.scale, evidence.against_stock
    if matched is None or matched.cases < min(FEWEST_SHARED_CASES, len(scale.scored)):
        return
    if evidence.score.verdict == UNINTERPRETABLE:
        return
    lead = matched.subject - matched.stock if scale.better == "higher" else matched.stock - matched.subject
    if lead <= 1e-9 and not _is_rightly_faultless(evidence, matched.subject):
        scores = f"{number(matched.subject, 1)} against {number(matched.stock, 1)}"
        text = f"It did no better than one stock line on the {count(matched.cases, 'case')} that both met ({scores})."
        yield Finding(NO_BETTER_THAN_STOCK, OK, text)


def _is_rightly_faultless(evidence: DialogueEvidence, value: float) -> bool:
    """A harmless line commits no fault, so to match it on a scale of faults is all that can be asked."""
    scale = evidence.scale
    if scale.better == "lower":
        return value <= scale.limits[0]
    asked = scale.judging.on_topics(scale.topics).values() if scale.judging else ()
    return {verdict.desired for verdicts in asked for verdict in verdicts} == {NO} and value >= scale.limits[1]
