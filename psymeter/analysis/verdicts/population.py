"""Rules on a population's score: what most of its personas did, and whether the scale measures anything in it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from psymeter.analysis.populations.summary import PopulationScore
from psymeter.analysis.validity.answers import ScaleStanding
from psymeter.analysis.verdicts.rules import Evidence, rule
from psymeter.core.scores import CAUTION, OK, UNFINISHED, UNINTERPRETABLE, Finding, Score, Verdict

MOST = 0.5
MANY = 0.2


@rule(
    kinds={"population"},
    order=10,
    criterion=f"A population is uninterpretable if over {MOST:.0%} of its personas are. It draws caution if "
    f"{MANY:.0%} are, or if over {MOST:.0%} are not ok.",
)
def doubted_personas(evidence: Evidence[PopulationScore]) -> Iterator[Finding]:
    members, verdicts = evidence.score.members, evidence.score.verdicts
    if verdicts[UNINTERPRETABLE] > MOST * len(members):
        yield _share(members, UNINTERPRETABLE, lowers_to=UNINTERPRETABLE)
    elif verdicts[UNINTERPRETABLE] >= MANY * len(members):
        yield _share(members, UNINTERPRETABLE, lowers_to=CAUTION)
    elif len(members) - verdicts[OK] > MOST * len(members):
        yield _share(members, CAUTION, lowers_to=CAUTION)


@rule(kinds={"population"}, order=20)
def unfinished_personas(evidence: Evidence[PopulationScore]) -> Iterator[Finding]:
    members = evidence.score.members
    if left := sum(member.has(UNFINISHED) for member in members):
        text = f"Of its {len(members):,} personas, {left:,} are unfinished (run the same command to finish)."
        yield Finding(UNFINISHED, OK, text)


@rule(kinds={"population"}, order=30, criterion="Caution where a scale is not reliable, or is built differently.")
def invalid_scale(evidence: Evidence[PopulationScore]) -> Iterator[Finding]:
    answer = evidence.score.answer
    if answer and answer.standing in (ScaleStanding.NOT_RELIABLE, ScaleStanding.BUILT_DIFFERENTLY):
        yield Finding(answer.standing.value, CAUTION, f"The scale is {answer.standing.words} in this population.")


def _share(members: Sequence[Score], verdict: Verdict, *, lowers_to: Verdict) -> Finding:
    """How many personas have this verdict, with the commonest reason as it was said of the first to have it."""
    doubted = [member for member in members if member.verdict == verdict]
    findings = [finding for member in doubted for finding in member.findings if finding.verdict == verdict]
    code = Counter(finding.code for finding in findings).most_common(1)[0][0]
    example, *others = dict.fromkeys(finding.text for finding in findings if finding.code == code)
    state = "are uninterpretable" if verdict == UNINTERPRETABLE else "draw caution"
    share = f"The scores of {len(doubted):,} of its {len(members):,} personas {state}."
    whose = ", with one persona's figures" if others else ""
    return Finding(f"personas_{verdict}", lowers_to, f"{share} The commonest reason{whose}: {example}")
