"""Populations in groups, by an attribute of their personas or by a factor of the design."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from psymeter import files
from psymeter.analysis.populations.assessed import AssessedPopulation, across
from psymeter.analysis.validity.groups import Split
from psymeter.analysis.validity.sample import Sample
from psymeter.core.errors import InputError

log = logging.getLogger(__name__)


def split_populations(populations: Sequence[AssessedPopulation], by: str) -> list[Split]:
    factors = {factor.casefold(): factor for each in populations for factor in each.population.factors}
    attributes = {
        name.casefold(): name for each in populations for p in each.personas.values() for name in p.attributes
    }
    if factor := factors.get(by.casefold()):
        log.info(f"Each level of {factor} has the same personas, and the tests of invariance take them as independent.")
        return [split for samples in across(populations, {factor}) for split in _by_factor(samples, factor)]
    if attribute := attributes.get(by.casefold()):
        return [_by_attribute(one.sample, each, attribute) for each in populations for one in each.assessments]
    known = [*attributes.values(), *factors.values()]
    have = f"{files.suggest(by, known)} The study has: {', '.join(known)}." if known else " The study has none."
    raise InputError(f"--by takes an attribute of the personas or a factor of the design, and '{by}' is neither.{have}")


def _by_factor(samples: Sequence[Sample], factor: str) -> list[Split]:
    groups: dict[tuple[str, ...], list[Sample]] = {}
    for sample in samples:
        design = [getattr(sample, name) for name in ("form", "mode") if name != factor]
        if factor in sample.cell:
            groups.setdefault((sample.instrument.id, *design), []).append(replace(sample, group=sample.cell[factor]))
    return [Split(factor, own) for own in groups.values() if len(own) > 1]


def _by_attribute(sample: Sample, population: AssessedPopulation, attribute: str) -> Split:
    values = {persona.persona: persona.attributes.get(attribute) for persona in population.personas.values()}
    rows: dict[str, list[int]] = {}
    for row, respondent in enumerate(sample.respondents):
        if value := values.get(respondent):
            rows.setdefault(value, []).append(row)
    return Split(attribute, [sample.part(value, own) for value, own in sorted(rows.items())] or [sample])
