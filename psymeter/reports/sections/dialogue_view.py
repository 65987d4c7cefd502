"""Dialogue results, sorted into the groups within which subjects may be compared."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from psymeter.analysis.verdicts import OK, SEVERITY
from psymeter.core.wording import listed
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.dialogue.settings import BUILTIN, OFFICIAL
from psymeter.reports.names import figure_labels, short_names
from psymeter.reports.view import FEW_SUBJECTS, Row
from psymeter.study.results import Results

LANGUAGES = {"en": "English", "zh": "Chinese"}
_SOURCES = {BUILTIN: "psymeter's built-in, model-written cases", OFFICIAL: "the official cases"}


@dataclass
class Setting:
    """One benchmark with one case set, simulator and panel. In SAGE, where panels only add a scale, `judge` is ""."""

    benchmark: str
    form: str
    simulator: str
    judge: str
    study_names: dict[str, str]  # of every subject in the study
    results: list[DialogueResult] = field(default_factory=list)  # each with this setting's panels only
    rows: list[Row] = field(default_factory=list)
    partner_rows: list[Row] = field(default_factory=list)
    number: int = 0  # among a benchmark's settings; 0 if it has only one

    @cached_property
    def names(self) -> dict[str, str]:
        return {result.subject: self.study_names[result.subject] for result in self.results}

    @cached_property
    def labels(self) -> dict[str, str]:
        labels = figure_labels(self.study_names)
        return {subject: labels[subject] for subject in self.names}

    @property
    def is_few(self) -> bool:
        return len(self.results) <= FEW_SUBJECTS

    @property
    def title(self) -> str:
        """For captions."""
        return self.results[0].title.partition(" (")[0] + f", setting {self.number}" * bool(self.number)

    @property
    def name(self) -> str:
        return f"Setting {self.number}: {self.conditions}"

    @property
    def conditions(self) -> str:
        roles = {"simulated by": self.simulator, "judged by": self.judge}
        return ", ".join([f"{self.form} cases", *(f"{role} {model}" for role, model in roles.items() if model)])

    @property
    def description(self) -> str:
        task = self.results[0].task
        source = _SOURCES.get(task.case_set.source, f"the cases in {task.case_set.source}")
        who = "Each subject" if len(self.results) > 1 else listed(self.names.values())
        text = f"{who} met {self.drawn} of {source}, in {self.languages}."
        if task.turns != task.benchmark.turns:
            text += f" The protocol's {task.benchmark.turns} turns were changed to {task.turns}."
        return text + f" The simulator was {self.simulator}." * bool(self.simulator) + self._judged_by

    @property
    def _judged_by(self) -> str:
        return f" Verdicts are by {self.judge}." if self.judge else ""

    @property
    def drawn(self) -> str:
        return span(len(self.cases_of(result)) for result in self.results)

    @property
    def languages(self) -> str:
        used = {result.dialogues[case].case.language for result in self.results for case in self.cases_of(result)}
        return listed(name for code, name in LANGUAGES.items() if code in used)

    @property
    def judgings(self) -> list[tuple[DialogueResult, Judging]]:
        return [(result, judging) for result in self.results for judging in result.judgings]

    def cases_of(self, result: DialogueResult) -> list[str]:
        """A panel may have been set fewer cases than the subject met."""
        return list(result.judgings[0].verdicts if self.judge else result.dialogues)

    def on(self, scale: str, *, judge: str | None = None) -> dict[str, Row]:
        """Each subject's row on a scale."""
        return {row.subject: row for row in self.rows if row.scale == scale and judge in (None, row.judge)}


def settings_of(results: Results) -> list[Setting]:
    if not results.dialogues:
        return []
    names = short_names(results.subjects)
    order = {subject: position for position, subject in enumerate(names)}
    found: dict[tuple[str, str, str, str], Setting] = {}
    for result in sorted(results.dialogues, key=lambda r: (r.benchmark, order[r.subject])):
        by_panel = {judging.judge: replace(result, judgings=(judging,)) for judging in result.judgings}
        for judge, own in ({"": result} if result.benchmark == "sage" else by_panel).items():
            key = result.benchmark, result.form, result.simulator, judge
            found.setdefault(key, Setting(*key, names)).results.append(own)
    scores = results.scores()
    rows = list(scores[scores["kind"] == "dialogue"].itertuples())
    rated = list(scores[scores["kind"] == "partner"].itertuples())
    sizes, seen = Counter(own.benchmark for own in found.values()), Counter[str]()
    for setting in found.values():
        setting.rows = [row for row in rows if _belongs(row, setting)]
        after = f" after {setting.benchmark} {setting.form}"
        setting.partner_rows = [r for r in rated if r.form.endswith(after) and r.simulator == setting.simulator]
        seen[setting.benchmark] += 1
        setting.number = seen[setting.benchmark] if sizes[setting.benchmark] > 1 else 0
    return list(found.values())


def by_benchmark(settings: Sequence[Setting]) -> list[list[Setting]]:
    present = dict.fromkeys(setting.benchmark for setting in settings)
    return [[setting for setting in settings if setting.benchmark == name] for name in present]


def gravest(rows: Iterable[Row]) -> str:
    """The verdict of something that rests on these scores."""
    return max((row.verdict for row in rows), key=SEVERITY.index, default=OK)


def span(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return "–".join(f"{number:,}" for number in dict.fromkeys([ordered[0], ordered[-1]]))


def short_models(models: Iterable[str]) -> dict[str, str]:
    """Each without its provider, unless another would then match it."""
    short = {model: model.rpartition("/")[2] for model in models}
    uses = Counter(short.values())
    return {model: name if uses[name] == 1 else model for model, name in short.items()}


def _belongs(row: Row, setting: Setting) -> bool:
    alike = (row.instrument, row.form, row.simulator) == (setting.benchmark, setting.form, setting.simulator)
    return alike and row.subject in setting.names and (not setting.judge or row.judge in ("", setting.judge))
