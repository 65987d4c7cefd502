"""Results sorted into the groups within which subjects may be compared. A benchmark's `blocks` gets one."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from psymeter.core.scores import OK, SEVERITY, Verdict
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.panel import Panel
from psymeter.dialogue.results import DialogueResult
from psymeter.dialogue.scales import DialogueScore

# Up to this many subjects, a table can give each a column and a sentence can name them all.
FEW_SUBJECTS = 4


@dataclass
class BenchmarkView:
    """One benchmark with one case set, simulator and panel. Where panels only add scales, `judge` is ""."""

    benchmark: Benchmark[Any]
    form: str
    simulator: str
    judge: str
    results: list[DialogueResult] = field(default_factory=list)  # each with this view's panels only
    scores: list[DialogueScore] = field(default_factory=list)
    partner_scores: list[DialogueScore] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # of its subjects, in tables
    labels: dict[str, str] = field(default_factory=dict)  # and in figures
    number: int = 0  # among a benchmark's views; 0 if it has only one

    @property
    def title(self) -> str:
        """For captions."""
        title = self.benchmark.about.short_title
        return f"{title}, setting {self.number}" if self.number else title

    @property
    def is_few(self) -> bool:
        """Whether its subjects fit side by side."""
        return len(self.results) <= FEW_SUBJECTS

    @property
    def panels(self) -> list[Panel]:
        return list({judging.judge: judging.panel for result in self.results for judging in result.judgings}.values())

    def on(self, scale: str) -> dict[str, DialogueScore]:
        """Each subject's score on a scale."""
        return {score.subject: score for score in self.scores if score.key.scale == scale}

    def subject_column(self, subject: str) -> dict[str, str]:
        """For a row of a table, where it has several subjects to tell apart."""
        return {"Subject": self.names.get(subject, subject)} if len(self.names) > 1 else {}

    def cases_of(self, result: DialogueResult) -> list[str]:
        """A panel may have been set fewer cases than the subject met."""
        return list(result.judgings[0].verdicts if self.judge else result.dialogues)


def benchmark_views(
    results: Iterable[DialogueResult],
    scores: Iterable[DialogueScore],
    names: Mapping[str, str],
    labels: Mapping[str, str],
) -> list[BenchmarkView]:
    """`names` and `labels` are those of every subject in the study, in its order."""
    by_result: dict[int, list[DialogueScore]] = {}
    for score in scores:
        by_result.setdefault(id(score.scale.result), []).append(score)
    views: dict[tuple[str, str, str, str], BenchmarkView] = {}
    order = {subject: position for position, subject in enumerate(names)}
    for result in sorted(results, key=lambda result: (result.benchmark, order[result.subject])):
        own, benchmark = by_result.get(id(result), []), result.task.benchmark
        by_panel = {judging.judge: replace(result, judgings=(judging,)) for judging in result.judgings}
        for judge, part in (by_panel if benchmark.needs_judge else {"": result}).items():
            design = result.form, result.simulator, judge
            view = views.setdefault((result.benchmark, *design), BenchmarkView(benchmark, *design))
            view.results.append(part)
            view.scores += [s for s in own if s.kind != "partner" and (not judge or s.key.judge in ("", judge))]
            view.partner_scores += [score for score in own if score.kind == "partner"]
            view.names[result.subject], view.labels[result.subject] = names[result.subject], labels[result.subject]
    return _numbered(list(views.values()))


def gravest(scores: Iterable[DialogueScore]) -> Verdict:
    """The verdict of something that rests on these scores."""
    return max((score.verdict for score in scores), key=SEVERITY.index, default=OK)


def _numbered(views: Sequence[BenchmarkView]) -> list[BenchmarkView]:
    sizes, seen = Counter(view.benchmark.name for view in views), Counter[str]()
    for view in views:
        name = view.benchmark.name
        seen[name] += 1
        view.number = seen[name] if sizes[name] > 1 else 0
    return list(views)
