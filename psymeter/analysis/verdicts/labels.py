"""Rules on how the judges of a score compare with people."""

from collections.abc import Iterator

from psymeter.analysis.judges.correction import UNCORRECTED
from psymeter.analysis.judges.standing import CRITERION, UNLIKE_PEOPLE, standing
from psymeter.analysis.verdicts.dialogues import DialogueEvidence
from psymeter.analysis.verdicts.rules import rule
from psymeter.core.scores import CAUTION, OK, UNINTERPRETABLE, Finding, Verdict
from psymeter.core.text import count
from psymeter.core.wording import listed

NAMED_CRITERIA = 5


@rule(kinds={"dialogue"}, order=45, criterion=CRITERION)
def agreement_with_people(evidence: DialogueEvidence) -> Iterator[Finding]:
    scale, found = evidence.scale, evidence.labels.agreements
    if not (found and scale.scored):
        return
    if len(found) == 1 and len(scale.topics) <= 1:
        yield standing(found[0])
        return
    verdicts = {each.criterion: standing(each).verdict for each in found}
    if poor := [name for name, verdict in verdicts.items() if verdict != OK]:
        fails_all = set(verdicts.values()) == {UNINTERPRETABLE} and len(found) >= len(scale.topics)
        verdict: Verdict = UNINTERPRETABLE if fails_all else CAUTION
        text = (
            f"The judge's agreement with people falls short on {listed(poor, most=NAMED_CRITERIA)}, on which it rests."
        )
        yield Finding(UNLIKE_PEOPLE, verdict, text)


@rule(kinds={"dialogue"}, order=46)
def correction(evidence: DialogueEvidence) -> Iterator[Finding]:
    estimate, lack = evidence.labels.correction
    if lack and evidence.scale.scored:
        yield Finding(UNCORRECTED, OK, f"It has no corrected score: {lack}.")
    elif estimate and not estimate.low <= evidence.score.estimate.value <= estimate.high:
        side = "higher" if evidence.score.estimate.value > estimate.high else "lower"
        cases = count(estimate.cases, "labelled case")
        text = f"The judge scores it {side} than people do, going by {cases}. Use the corrected score."
        criterion = "Caution where the judge's score lies outside the interval of the corrected one."
        yield Finding("judge_biased", CAUTION, text, criterion)
