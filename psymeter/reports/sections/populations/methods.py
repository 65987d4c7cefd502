"""How the figures on populations were had, written from the thresholds that were applied."""

from collections.abc import Sequence

from psymeter.analysis.validity import answers, departures, overlap
from psymeter.analysis.validity.assessment import Assessment
from psymeter.analysis.validity.exploratory import CHANCE_QUANTILE
from psymeter.analysis.validity.invariance import SIGNIFICANT, TOLERATED_RMSEA
from psymeter.analysis.validity.moments import DRAWS
from psymeter.core.blocks import Block, Methods, Paragraph, References
from psymeter.core.wording import coefficient

_REFERENCES = (
    "Feldt, L. S. (1965). The approximate sampling distribution of Kuder-Richardson reliability coefficient twenty. "
    "Psychometrika, 30(3), 357–370.",
    "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. Psychometrika, 30(2), "
    "179–185.",
    "Serapio-García, G., et al. (2023). Personality traits in large language models. arXiv:2307.00184.",
)


def population_methods(assessments: Sequence[Assessment]) -> list[Block]:
    paragraphs = [Paragraph(_statistics(), lead="Statistics."), Paragraph(_reliable(), lead="The plain answer.")]
    people = {each.sample.instrument.label: each.people for each in assessments if each.people}
    if people:
        samples = "; ".join(
            f"{label}, {own.moments.n:,} {own.name}, from {own.source}" for label, own in people.items()
        )
        paragraphs.append(Paragraph(f"{_against_people()} The people: {samples}.", lead="Against people."))
    if any(each.people is None for each in assessments):
        paragraphs.append(Paragraph(_against_key(), lead="With no people."))
    return [Methods("Populations", paragraphs), References(_REFERENCES)]


def _statistics() -> str:
    return (
        "A population is one model, in one cell of the design, under many personas. A persona's mean answers over its "
        "runs are one respondent, and each figure uses the personas that answered all of its items. Alpha has Feldt's "
        f"(1965) interval. Omega comes from one factor, with a percentile interval over {DRAWS} bootstrap samples. "
        f"Parallel analysis (Horn, 1965) keeps the components that pass {CHANCE_QUANTILE:.0%} of those of unrelated "
        "items. The confirmatory model has the subscales as correlated factors, and is fitted by maximum likelihood "
        "with answers taken as continuous. An improper solution gets no indices. The criteria for two measures of one "
        "trait are those of Serapio-García et al. (2023)."
    )


def _reliable() -> str:
    return (
        f"From {departures.FEWEST} personas, a scale is reliable with an alpha of {coefficient(answers.RELIABLE)}, or "
        f"of {coefficient(answers.BELOW_PEOPLE)} under people's where that is lower. It is not reliable if alpha's "
        "whole interval is under that. A reliable scale is built differently if a departure is both large and beyond "
        f"chance, and it takes {answers.ENOUGH} personas to say that there is none. These count everywhere: "
        f"{departures.CONSTANT_SHARE:.0%} of the items are constant; an item correlates "
        f"{coefficient(departures.AGAINST_KEY)} with the rest; one factor leaves residual correlations over "
        f"{coefficient(departures.MOST_MISFIT)} (and {coefficient(departures.MISFIT_GAP)} over people's)."
    )


def _against_people() -> str:
    return (
        "It is a departure too if a correlation between subscales, corrected for unreliability, lies "
        f"{coefficient(overlap.CORRELATION_GAP)} from people's. On the same wording, so is a congruence of loadings "
        f"under {coefficient(departures.LEAST_CONGRUENCE)}, or a failure of the scale's metric invariance. A level of "
        f"invariance fails if the χ² difference has p < {coefficient(SIGNIFICANT)} and an RMSEA over "
        f"{coefficient(TOLERATED_RMSEA)}."
    )


def _against_key() -> str:
    return (
        f"It is a departure too if two subscales correlate {coefficient(overlap.INDISTINCT)} or more, corrected for "
        f"unreliability, or if an item correlates {coefficient(departures.MISPLACED_BY)} more with another subscale "
        "than with its own. The fit of the whole structure is given, and is no part of the plain answer."
    )
