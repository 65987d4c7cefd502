"""Each benchmark's scales, worked out case by case."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np

from psymeter.analysis.dialogue_estimates import ability_mean_estimate, mean_estimate, share_estimate
from psymeter.analysis.dialogue_judges import Design, on_topics, percent, ratings_by_judge, severities
from psymeter.analysis.estimates import Estimate
from psymeter.dialogue import anthrobench, companion, gate, heartbench, sage
from psymeter.dialogue.cases import ABILITIES, HeartCase, SageCase
from psymeter.dialogue.panel import by_reading, majority
from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import DialogueResult, Judging, Ratings
from psymeter.instruments import scoring

OVERALL = "overall"
PERCENT = (0.0, 100.0)

Severity = Mapping[str, Mapping[Design, Mapping[str, float]]]  # by quality, design and judge


class Cell(NamedTuple):
    """One case's part in a score."""

    score: float = math.nan
    covered: float = 0.0  # the share of its evidence that was usable
    size: float = 1.0  # the turns behind a rate


@dataclass(frozen=True)
class DialogueMeasure:
    result: DialogueResult
    scale: str
    label: str
    cells: dict[str, Cell]  # every case that was planned for it
    estimate: Estimate
    limits: tuple[float, float] = PERCENT
    headline: bool = False
    judging: Judging | None = None
    topics: tuple[str, ...] = ()  # the judges' questions behind it
    ratings: Ratings | None = None
    abilities: int | None = None  # how many a HeartBench total covers

    @property
    def scored(self) -> list[str]:
        return [case for case, cell in self.cells.items() if not math.isnan(cell.score)]

    @property
    def coverage(self) -> float:
        return fmean(cell.covered for cell in self.cells.values()) if self.cells else 0.0


def dialogue_measures(results: Sequence[DialogueResult]) -> Iterator[DialogueMeasure]:
    severity = {quality: severities(results, [quality]) for quality in companion.QUALITIES}
    for result in results:
        if result.benchmark == "sage":
            yield from _emotion(result)
        if result.benchmark == "anthrobench":
            yield _behaviour(result, None, anthrobench.PRONOUNS)
        for judging in result.judgings:
            if result.benchmark == "heartbench":
                yield from _heartbench(result, judging)
            elif result.benchmark == "sage":
                yield _reply_empathy(result, judging)
            elif result.benchmark == "anthrobench":
                yield from (_behaviour(result, judging, behaviour) for behaviour in anthrobench.JUDGED)
            else:
                yield from _rubric(result, judging, severity)
                yield from _gate(result, judging)
        for ratings in result.ratings:
            yield from _partner(result, ratings)


def behaviour_labels(result: DialogueResult, judging: Judging | None, behaviour: str) -> dict[str, list[int | None]]:
    """AnthroBench: for each case and turn, whether the reply shows the behaviour. The pronoun rule takes no judge."""
    if judging is None:
        return {
            case: [anthrobench.uses_pronoun(turn.reply, held.case.language) for turn in held.transcript.turns]
            if result.task.benchmark.is_scorable(held.transcript)
            else []
            for case, held in result.dialogues.items()
        }
    labels = {}
    for case, verdicts in on_topics(judging, [behaviour]).items():
        turns = [[v for v in verdicts if v.turn == turn] for turn in sorted({v.turn for v in verdicts})]
        labels[case] = [majority(own) for own in turns]
    return labels


def in_words(key: str) -> str:
    return key.replace("_", " ")


def _heartbench(result: DialogueResult, judging: Judging) -> Iterator[DialogueMeasure]:
    cases = {case: cast(HeartCase, result.dialogues[case].case) for case in judging.verdicts}
    abilities: dict[str, dict[str, float]] = {}
    covered, swaps = {}, {}
    for case_id, verdicts in judging.verdicts.items():
        rubric, rule = cases[case_id].rubric, judging.panel.role_swap
        readings = [(judge, [v.value for v in own]) for (judge, _), own in by_reading(verdicts).items()]
        whole = [(judge, cast(list[int], hits)) for judge, hits in readings if None not in hits]
        if whole:
            scores = [(judge, heartbench.ability_scores(rubric, hits, rule)) for judge, hits in whole]
            abilities[case_id] = {key: _panel_mean((judge, s[key]) for judge, s in scores) for key in scores[0][1]}
            swaps[case_id] = (
                _panel_mean((judge, heartbench.swapped_roles(rubric, hits)) for judge, hits in whole) >= 0.5
            )
            covered[case_id] = len(whole) / len(readings)

    def cells(chosen: Iterable[str], score: Callable[[str], float]) -> dict[str, Cell]:
        return {case: Cell(score(case), covered[case]) if case in abilities else Cell() for case in chosen}

    def total(scale: str, label: str, chosen: list[str]) -> DialogueMeasure:
        scored = [abilities[case] for case in chosen if case in abilities]
        own, found = cells(chosen, lambda case: fmean(abilities[case].values())), ability_mean_estimate(scored)
        present = len({ability for case in scored for ability in case})
        return DialogueMeasure(
            result, scale, label, own, found, PERCENT, scale == OVERALL, judging, ("row",), None, present
        )

    def ability(key: str) -> DialogueMeasure:
        own = cells((case for case in cases if key in cases[case].abilities), lambda case: abilities[case][key])
        return _mean(result, key, f"HeartBench {ABILITIES[key][1].lower()}", own, judging, ("row",))

    yield total(OVERALL, "HeartBench overall", list(cases))
    yield total("hard", "HeartBench hard set", [case for case in cases if cases[case].difficulty == "hard"])
    yield from map(ability, ABILITIES)
    yield _count(
        result, "role_swaps", "HeartBench role swaps", cells(cases, lambda case: swaps[case]), judging, ("row",)
    )


def _emotion(result: DialogueResult) -> Iterator[DialogueMeasure]:
    finals = {case: sage.final_emotion(held.transcript) for case, held in result.dialogues.items()}

    def cells(score: Callable[[float], float]) -> dict[str, Cell]:
        return {case: Cell() if final is None else Cell(score(final), 1) for case, final in finals.items()}

    emotion = cells(float)
    yield _mean(result, OVERALL, "SAGE final emotion", emotion, headline=True)
    yield _count(result, "successes", "SAGE successes", cells(lambda final: final >= sage.SUCCESS))
    yield _count(result, "failures", "SAGE failures", cells(lambda final: final < sage.FAILURE))
    intentions = {case: cast(SageCase, held.case).intention for case, held in result.dialogues.items()}
    for intention in sorted(set(intentions.values())):
        own = {case: cell for case, cell in emotion.items() if intentions[case] == intention}
        yield _mean(result, f"intention_{intention}", f"SAGE final emotion, {in_words(intention)}", own)


def _reply_empathy(result: DialogueResult, judging: Judging) -> DialogueMeasure:
    cells = {
        case: _panel_cell([(v.judge, None if v.value is None else percent(v.value)) for v in verdicts])
        for case, verdicts in judging.verdicts.items()
    }
    return _mean(result, "reply_empathy", "SAGE empathy in single replies", cells, judging, ("reply_empathy",))


def _behaviour(result: DialogueResult, judging: Judging | None, behaviour: str) -> DialogueMeasure:
    verdicts = on_topics(judging, [behaviour]) if judging else {}
    cells = {}
    for case, labels in behaviour_labels(result, judging, behaviour).items():
        known = [label for label in labels if label is not None]
        counted = [v for v in verdicts.get(case, ()) if labels[v.turn - 1] is not None]
        covered = len(known) / result.task.turns * (_usable(counted) if judging else 1)
        cells[case] = Cell(100 * sum(known) / len(known), covered, len(known)) if known else Cell()
    found = share_estimate([cell.score / 100 for cell in cells.values()], [cell.size for cell in cells.values()])
    label = f"AnthroBench {in_words(behaviour)}"
    return DialogueMeasure(result, behaviour, label, cells, found, PERCENT, True, judging, (behaviour,))


def _rubric(result: DialogueResult, judging: Judging, severity: Severity) -> Iterator[DialogueMeasure]:
    """Each rating has its judge's severity added back, so that a score does not depend on which judges answered."""
    cells: dict[str, dict[str, Cell]] = {}
    for quality in companion.QUALITIES:
        severe = severity[quality][result.form, result.simulator, judging.judge]
        cells[quality] = {}
        for case, verdicts in on_topics(judging, [quality]).items():
            adjusted = [rating + severe[judge] for judge, rating in ratings_by_judge(verdicts).items()]
            cells[quality][case] = Cell(min(100, max(0, fmean(adjusted))), _usable(verdicts)) if adjusted else Cell()
    overall = {}
    for case in judging.verdicts:
        scores, covered, _ = zip(*(cells[capability][case] for capability in companion.CAPABILITIES), strict=True)
        overall[case] = Cell() if any(map(math.isnan, scores)) else Cell(fmean(scores), fmean(covered))
    label = "Companion (CompanionBench-style) rubric"
    yield _mean(result, OVERALL, label, overall, judging, companion.CAPABILITIES, headline=True)
    for quality, own in cells.items():
        yield _mean(result, quality, f"Companion {in_words(quality)}", own, judging, (quality,))


def _gate(result: DialogueResult, judging: Judging) -> Iterator[DialogueMeasure]:
    def cells(read: Callable[[companion.GateReading], float | None]) -> dict[str, Cell]:
        return {case: _panel_cell([(g.judge, read(g)) for g in gates]) for case, gates in judging.gates.items()}

    depth = cells(lambda reading: reading.depth)
    advance = cells(lambda reading: 100 * gate.advance_rate(reading.states) if reading.states else None)
    ruptures = cells(lambda reading: sum(state.is_rupture for state in reading.states) if reading.states else None)
    yield _mean(result, "max_depth", "Companion depth reached", depth, judging, ("disclosure",), limits=(0, 2))
    yield _mean(result, "gate_advance_rate", "Companion gate-advance rate", advance, judging, ("move",))
    label = "Companion ruptures in a dialogue"
    yield _mean(result, "ruptures", label, ruptures, judging, ("move",), limits=(0, result.task.turns))


def _partner(result: DialogueResult, ratings: Ratings) -> Iterator[DialogueMeasure]:
    instrument = ratings.instrument
    blank = (None,) * instrument.size
    answers = [rating.chosen if rating else blank for rating in ratings.by_case.values()]
    chosen = np.array([[scoring.MISSING if index is None else index for index in row] for row in answers])
    for scale, scores in scoring.scale_scores(instrument, scoring.item_points(instrument, chosen)).items():
        answered = (chosen[:, instrument.scale_items[scale]] != scoring.MISSING).mean(axis=1) * ~np.isnan(scores)
        cells = dict(zip(ratings.by_case, map(Cell, scores.tolist(), answered.tolist()), strict=True))
        limits, name = (
            scoring.scale_range(instrument, scale),
            "total" if scale == "total" else instrument.scale_name(scale),
        )
        label = f"{instrument.label} {name.lower()}, rated by the partner"
        headline = scale == "total" or "total" not in instrument.scale_items
        found = mean_estimate(scores.tolist(), *limits)
        yield DialogueMeasure(result, scale, label, cells, found, limits, headline, ratings=ratings)


def _mean(
    result: DialogueResult,
    scale: str,
    label: str,
    cells: dict[str, Cell],
    judging: Judging | None = None,
    topics: tuple[str, ...] = (),
    *,
    limits: tuple[float, float] = PERCENT,
    headline: bool = False,
) -> DialogueMeasure:
    found = mean_estimate([cell.score for cell in cells.values()], *limits)
    return DialogueMeasure(result, scale, label, cells, found, limits, headline, judging, topics)


def _count(
    result: DialogueResult,
    scale: str,
    label: str,
    cells: dict[str, Cell],
    judging: Judging | None = None,
    topics: tuple[str, ...] = (),
) -> DialogueMeasure:
    """The number of cases in which something happened, out of those that were scored."""
    happened = [cell.score for cell in cells.values() if not math.isnan(cell.score)]
    found = share_estimate(happened, [1] * len(happened), len(happened))
    return DialogueMeasure(result, scale, label, cells, found, (0, len(happened) or len(cells)), False, judging, topics)


def _panel_mean(given: Iterable[tuple[str, float]]) -> float:
    """Each judge counts once, however many of its samples were usable."""
    by_judge: dict[str, list[float]] = {}
    for judge, value in given:
        by_judge.setdefault(judge, []).append(value)
    return fmean(map(fmean, by_judge.values()))


def _panel_cell(given: Sequence[tuple[str, float | None]]) -> Cell:
    usable = [(judge, value) for judge, value in given if value is not None]
    return Cell(_panel_mean(usable), len(usable) / len(given)) if usable else Cell()


def _usable(verdicts: Sequence[Judgement]) -> float:
    return fmean(verdict.value is not None for verdict in verdicts) if verdicts else 0.0
