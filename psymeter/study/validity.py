"""Whether a study's questionnaires, or those on people's answer sheets, measure anything."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.analysis.populations.assessed import AssessedPopulation, across, assess_populations, population_pairs
from psymeter.analysis.populations.members import find_populations
from psymeter.analysis.populations.tables import population_table
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.validity.assessment import Assessment
from psymeter.analysis.validity.departures import FEWEST
from psymeter.analysis.validity.groups import Split
from psymeter.analysis.validity.people import People, reference_people
from psymeter.analysis.validity.result import Validity
from psymeter.analysis.validity.sample import PEOPLE, Sample
from psymeter.analysis.validity.traits import trait_pairs
from psymeter.core.errors import InputError
from psymeter.core.estimates import MIN_CASES
from psymeter.core.wording import listed
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument
from psymeter.study.people import ScoredSheet, groups_of, score_sheet
from psymeter.study.results import Results, load_study

log = logging.getLogger(__name__)

Name = str | Path


def validity(
    source: Name | ScoredSheet,
    *,
    instrument: Name | Sequence[Name] = (),
    people: Name | ScoredSheet | None = None,
    by: str | None = None,
    scoring: Scoring = "likeliest",
    **reading: Any,
) -> Validity:
    """Reliability and structure, in each population of a study folder or among the people on an answer sheet.

    `people` is a sheet to compare with, in place of the instrument's public sample. `by` names groups to compare: a
    sheet's column, a persona's attribute or a design's factor. `reading` takes the arguments of `score_sheet` for every
    sheet; to read two in different ways, pass what `score_sheet` returns.
    """
    names = [instrument] if isinstance(instrument, str | Path) else list(instrument)
    if isinstance(source, ScoredSheet):
        return _of_sheets([source], people, by, reading)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no study folder or answer sheet at {path}.")
    if path.is_dir():
        return _of_study(load_study(path), names, people, by, scoring, reading)
    if not names:
        raise InputError(f"Say which instrument {path.name} holds, as in --instrument iri.")
    return _of_sheets([score_sheet(name, path, **reading) for name in names], people, by, reading)


def sheet_sample(scored: ScoredSheet) -> Sample:
    rows = [str(number) for number in range(1, len(scored.points) + 1)]
    return Sample(scored.table.path.name, PEOPLE, scored.instrument, rows, scored.points.to_numpy(dtype=float))


def read_people(people: Name | ScoredSheet, keys: Sequence[Instrument], reading: dict[str, Any]) -> ScoredSheet:
    """The sheet, as whichever one of these instruments it holds."""
    if isinstance(people, ScoredSheet):
        if not any(people.instrument.id == key.id and people.instrument.scale_items == key.scale_items for key in keys):
            raise InputError(f"The people took {people.instrument.id}, and the others {listed(k.id for k in keys)}.")
        return people
    if len(keys) > 1:
        raise InputError(f"Say which instrument --people holds, with --instrument: {', '.join(k.id for k in keys)}.")
    return score_sheet(keys[0], people, **reading)


def _own_people(
    people: Name | ScoredSheet | None, keys: Sequence[Instrument], reading: dict[str, Any]
) -> dict[str, People]:
    if people is None:
        return {}
    sample = sheet_sample(read_people(people, keys, reading))
    if sample.whole.n < FEWEST:
        enough = f"It takes {FEWEST} people who answered every item to compare with"
        raise InputError(f"{enough}, and {sample.name} has {sample.whole.n}.")
    return {sample.instrument.id: People(f"respondents in {sample.name}", "", sample.whole)}


def _of_sheets(
    sheets: Sequence[ScoredSheet], people: Name | ScoredSheet | None, by: str | None, reading: dict[str, Any]
) -> Validity:
    samples = [sheet_sample(scored) for scored in sheets]
    own = _own_people(people, [sample.instrument for sample in samples], reading)
    assessments = [Assessment(each, own.get(each.instrument.id) or _public_people(each)) for each in samples]
    splits = [
        Split(by, [sample.part(name, rows) for name, rows in groups_of(scored, by).items()] or [sample])
        for sample, scored in zip(samples, sheets, strict=True)
        if by is not None
    ]
    return Validity(assessments, trait_pairs(samples), population_table([]), splits, has_own_people=bool(own))


def _public_people(sheet: Sample) -> People | None:
    """People are taken to have answered the published wording, whichever form the bank holds."""
    public = reference_people(sheet.instrument)
    return replace(public, same_items=True) if public else None


def _of_study(
    results: Results,
    names: Sequence[Name],
    people: Name | ScoredSheet | None,
    by: str | None,
    scoring: Scoring,
    reading: dict[str, Any],
) -> Validity:
    keys = questionnaire_keys(results, names)
    own = _own_people(people, list(keys.values()), reading)
    # A study with no population still gets its answer, which is that it cannot tell.
    found = find_populations(results.subjects, many=MIN_CASES) or find_populations(results.subjects, many=1)
    scores = [score for score in results.score_records(scoring=scoring) if score.key.instrument in keys]
    populations = assess_populations(found, scores, results.subjects, scoring, people=own)
    return Validity(
        assessments=[assessment for each in populations for assessment in each.assessments],
        pairs=population_pairs(populations),
        distributions=population_table(score for each in populations for score in each.scores),
        splits=[] if by is None else _splits(populations, by),
        has_own_people=bool(own),
    )


def questionnaire_keys(results: Results, names: Sequence[Name] = ()) -> dict[str, Instrument]:
    """The study's own copies of those named, or of all, by id."""
    asked = {score.key.instrument for score in results.score_records() if score.kind == "questionnaire"}
    held = {sheet.instrument.id: sheet.instrument for sheet in results.sheets if sheet.instrument.id in asked}
    if not held:
        cure = f"Give it some with: psymeter run --model M --personas builtin:200 --out {results.folder}"
        raise InputError(f"{results.folder} holds no questionnaires. {cure}")
    wanted = [str(name) if str(name) in held else bank.load_key(name).id for name in names]
    if absent := [name for name in wanted if name not in held]:
        raise InputError(f"{results.folder} does not hold {listed(absent)}. It has: {', '.join(held)}.")
    return {name: held[name] for name in wanted or held}


def _splits(populations: Sequence[AssessedPopulation], by: str) -> list[Split]:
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
