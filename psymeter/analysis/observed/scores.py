"""Dialogue benchmarks and partners' ratings as scores."""

import logging
from collections.abc import Iterator, Sequence

from psymeter.analysis.verdicts.dialogues import DialogueEvidence
from psymeter.analysis.verdicts.rules import apply_rules
from psymeter.core.scores import MeasureKey
from psymeter.dialogue.partner_scales import partner_scales
from psymeter.dialogue.results import DialogueResult, by_benchmark
from psymeter.dialogue.scales import DialogueScore, Scale

log = logging.getLogger(__name__)


def observed_scores(results: Sequence[DialogueResult]) -> list[DialogueScore]:
    """A score for each subject, panel and scale, with its interval over cases and its findings."""
    scores = [scale.score() for scale in _scales(results)]
    samples: dict[MeasureKey, set[frozenset[str]]] = {}
    for score in scores:
        if score.by_case:
            samples.setdefault(score.key, set()).add(frozenset(score.scale.units))
    return [
        apply_rules(
            "partner" if score.scale.ratings else "dialogue",
            DialogueEvidence(score, samples_differ=len(samples.get(score.key, ())) > 1),
        )
        for score in scores
    ]


def _scales(results: Sequence[DialogueResult]) -> Iterator[Scale]:
    """Result by result."""
    found: dict[int, list[Scale]] = {}
    for alike in by_benchmark(results):
        for scale in _own_scales(alike):
            found.setdefault(id(scale.result), []).append(scale)
    for result in results:
        yield from found.get(id(result), ())
        yield from partner_scales(result)


def _own_scales(results: Sequence[DialogueResult]) -> list[Scale]:
    """A plug-in that fails is no reason to lose the study's other results."""
    benchmark = results[0].task.benchmark
    if benchmark.is_built_in:
        return list(benchmark.scales(results))
    try:
        return [scale for scale in benchmark.scales(results) if scale.score()]
    except Exception as error:
        log.warning("%s has no scores, as its plug-in failed (%s: %s).", benchmark.title, type(error).__name__, error)
        return []
