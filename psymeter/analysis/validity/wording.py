"""An assessment in words, for the terminal and the reports alike."""

from collections import Counter
from collections.abc import Iterable, Sequence

from psymeter.analysis.validity.answers import ScaleStanding
from psymeter.analysis.validity.assessment import Assessment
from psymeter.analysis.validity.confirmatory import Fit
from psymeter.analysis.validity.invariance import InvarianceStep
from psymeter.analysis.validity.traits import CONVERGENT, Convergence
from psymeter.core.text import count
from psymeter.core.wording import coefficient


def by_questionnaire(assessments: Iterable[Assessment]) -> dict[str, list[Assessment]]:
    """Under the instrument's name, with its form or mode where it was given in several."""
    groups: dict[tuple[str, str, str], list[Assessment]] = {}
    for each in assessments:
        groups.setdefault((each.sample.instrument.label, each.sample.form, each.sample.mode), []).append(each)
    uses = Counter(label for label, _, _ in groups)
    return {
        label if uses[label] == 1 else f"{label} ({form} form, {mode} mode)": own
        for (label, form, mode), own in groups.items()
    }


def people_sentence(assessment: Assessment) -> str:
    people = assessment.people
    if people is None:
        return (
            "There are no people to compare with, so the structure is held against the key, which people can miss too."
        )
    indicative = "" if people.same_items else " They answered other wording, so the comparison is indicative."
    return f"The people are {people.moments.n:,} {people.name}.{indicative}"


def tally_sentence(assessments: Sequence[Assessment]) -> str:
    tally = Counter(answer.standing for each in assessments for answer in each.answers.values())
    parts = [f"{tally[standing]:,} {standing.brief}" for standing in ScaleStanding if tally[standing]]
    return f"Of {tally.total():,} answers, one for each population and scale: {', '.join(parts)}."


def marks_key(assessments: Iterable[Assessment]) -> str:
    present = {answer.standing for each in assessments for answer in each.answers.values()}
    return "; ".join(f"{standing.mark} {standing.words}" for standing in ScaleStanding if standing in present)


def reasons(assessment: Assessment) -> dict[str, list[str]]:
    """Each reason behind the plain answers, with the scales that it concerns."""
    concerns: dict[str, list[str]] = {}
    for answer in assessment.answers.values():
        for finding in answer.findings:
            concerns.setdefault(finding.text, []).append(answer.scale)
    return concerns


def awkward_fits(assessments: Iterable[Assessment]) -> dict[str, list[str]]:
    """Each reason why there is no fit, with the populations that it concerns."""
    concerns: dict[str, list[str]] = {}
    for each in assessments:
        if each.fit.why_not:
            concerns.setdefault(each.fit.why_not.text, []).append(each.sample.name)
    return concerns


def fit_sentence(assessment: Assessment) -> str:
    """The fit beside people's, who miss the textbook cut-offs too."""
    fit, theirs = assessment.fit, assessment.people_fit
    if fit.why_not:
        return fit.why_not.text
    beside = f" (people: {_indices(theirs)})" if assessment.people and not theirs.why_not else ""
    return f"The published structure has {_indices(fit)}{beside}."


def factors_sentence(assessment: Assessment) -> str:
    """Nothing where there was no parallel analysis, for which the fit gives the reason."""
    found = assessment.parallel.retained
    if found is None:
        return ""
    return f"Parallel analysis finds {count(found, 'factor')}, and the key has {len(assessment.sample.factors)}."


def invariance_sentence(steps: Sequence[InvarianceStep], between: str) -> str:
    """`between` completes "equal loadings hold ..."."""
    _, metric, scalar = steps
    if metric.fit.why_not:
        return f"Invariance {between} cannot be tested. {metric.fit.why_not.text}"
    if not metric.holds:
        return f"Loadings differ {between}: metric invariance fails."
    if scalar.fit.why_not:
        return f"Equal loadings hold {between}, and equal intercepts cannot be tested."
    if scalar.holds:
        return f"Equal loadings and intercepts hold {between}, so means can be compared."
    return f"Equal loadings hold {between}, but not equal intercepts, so compare means with care."


def structure_sentences(assessment: Assessment) -> str:
    said = [fit_sentence(assessment), factors_sentence(assessment)]
    # Where the wording differs, each item is another item, and no reason for equal loadings or intercepts.
    if assessment.people and assessment.people.same_items and not assessment.fit.why_not:
        said.append(invariance_sentence(assessment.invariance, "against people"))
    return " ".join(filter(None, said))


def convergence_words(found: Convergence) -> str:
    if found.converges is None:
        return "cannot tell"
    if not found.converges:
        return "do not agree" if found.pair.r.high < CONVERGENT else "may not agree"
    return {None: "agree", True: "agree, and are distinct", False: "agree, but not distinct"}[found.discriminates]


def _indices(fit: Fit) -> str:
    return f"CFI {coefficient(fit.cfi)} and RMSEA {coefficient(fit.rmsea, 3)}"
