"""A study's results, arranged as the sections of a report need them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from psymeter.administer.answers import SKIPPED, AnswerSheet
from psymeter.analysis.ability.record import AbilityScore
from psymeter.analysis.questionnaires.points import WEIGHTED, Scoring
from psymeter.core.scores import Basis, MeasureKey, Score
from psymeter.core.wording import capitalised, listed
from psymeter.dialogue.scales import DialogueScore
from psymeter.dialogue.view import BenchmarkView, benchmark_views
from psymeter.instruments.ability.schema import AbilityTest
from psymeter.instruments.norm_groups import with_saved_norms
from psymeter.instruments.schema import Instrument
from psymeter.models.spec import Subject
from psymeter.reports.boards import Board, boards_of, qualified
from psymeter.reports.names import figure_labels, short_models, short_names
from psymeter.reports.sittings import Administration, ExamSitting
from psymeter.store.reader import read_study
from psymeter.store.records import Exchange
from psymeter.store.sent import Sent
from psymeter.study.results import Results

NAMES_LENGTH = 90


def outcomes_of(sheets: Iterable[AnswerSheet]) -> Counter[str]:
    """What became of each planned answer."""
    outcomes: Counter[str] = Counter()
    for sheet in sheets:
        outcomes.update(sheet.outcomes.ravel().tolist())
    del outcomes[SKIPPED]
    return outcomes


class StudyView:
    """A population counts as one subject here, so that nothing in a report grows with the number of personas."""

    def __init__(self, results: Results, scoring: Scoring = "likeliest") -> None:
        self.results = results
        self.scoring = scoring
        self.records = results.score_records(scoring=scoring)  # every subject's, personas too
        self.is_weighted = any(
            score.key.scoring == WEIGHTED for score in self.records if not isinstance(score, DialogueScore)
        )
        self.populations = {own.population.name: own for own in results.populations(scoring=scoring)}
        self._population_of = {label: name for name, own in self.populations.items() for label in own.personas}
        self.subjects: dict[str, Subject] = {}
        for label, subject in results.subjects.items():
            self.subjects.setdefault(self.shown_as(label), subject)  # a population's first persona describes it
        self.names = short_names(self.subjects)
        self.labels = figure_labels(self.names)
        self.several = len(self.names) > 1
        self.has_design = any(subject.factors for subject in self.subjects.values())
        self.model_names = short_models(subject.model for subject in self.subjects.values())

    def shown_as(self, label: str) -> str:
        """The subject, or the population to which it belongs."""
        return self._population_of.get(label, label)

    @cached_property
    def scores(self) -> list[Score]:
        singly = [score for score in self.records if score.subject not in self._population_of]
        return [*(score for own in self.populations.values() for score in own.scores), *singly]

    @cached_property
    def boards(self) -> list[Board]:
        return boards_of(self.scores)

    @cached_property
    def headlines(self) -> list[Board]:
        return [board for board in self.boards if board.first.headline]

    @cached_property
    def benchmarks(self) -> list[BenchmarkView]:
        observed = [score for score in self.records if isinstance(score, DialogueScore)]
        names, labels = ({s: own[self.shown_as(s)] for s in self.results.subjects} for own in (self.names, self.labels))
        order = list(dict.fromkeys(result.benchmark for result in self.results.dialogues))
        views = benchmark_views(self.results.dialogues, observed, names, labels)
        return sorted(views, key=lambda own: order.index(own.benchmark.name))

    @cached_property
    def answers(self) -> Counter[str]:
        return outcomes_of(self.results.sheets)

    @property
    def dates(self) -> str:
        usage = self.results.usage
        if not usage:  # logs that no judge has seen yet
            return ""
        first, last = min(used.first for used in usage)[:10], max(used.last for used in usage)[:10]
        return first if first == last else f"{first} to {last}"

    @cached_property
    def sent(self) -> list[Sent]:
        with read_study(self.results.folder) as study:
            return study.sent()

    def first_requests(self, task: str) -> dict[str, Exchange]:
        """By role."""
        firsts: dict[str, Exchange] = {}
        with read_study(self.results.folder) as study:
            for sent in self.sent:
                if sent.task == task and sent.role not in firsts:
                    firsts[sent.role] = study.first_exchange(sent)
        return firsts

    @property
    def administrations(self) -> list[Administration]:
        return list(self._administrations.values())

    @property
    def questionnaires(self) -> list[Administration]:
        """Those that measure something, and so not the opposites check."""
        return [given for given in self.administrations if not given.is_check]

    @cached_property
    def exams(self) -> list[ExamSitting]:
        groups: dict[MeasureKey, list[AbilityScore]] = {}
        for score in self.records:
            if isinstance(score, AbilityScore):
                groups.setdefault(_conditions(score.key), []).append(score)
        sittings = []
        for key, scores in groups.items():
            test, sheets = scores[0].sheet.test, {id(score.sheet): score.sheet for score in scores}
            title = qualified(test.label, key, [other for other in groups if other.instrument == key.instrument])
            sittings.append(ExamSitting(title, self._boards_under(key, test), list(sheets.values()), scores[0]))
        return sittings

    def administration_of(self, score: Score) -> Administration | None:
        """None for a derived score or a dialogue."""
        return None if score.kind == "derived" else self._administrations.get(_conditions(score.key))

    def instrument_title(self, board: Board) -> str:
        """Of the instrument or benchmark to which a measure belongs."""
        if given := self.administration_of(board.first):
            return given.title
        if isinstance(board.first, AbilityScore):
            return board.first.sheet.test.label
        return next(
            (own.title for own in self.benchmarks if own.benchmark.name == board.first.key.instrument), board.title
        )

    def unit_of(self, score: Score) -> str:
        """What `Score.runs` counts."""
        if score.subject in self.populations:
            return "persona"
        is_asked = self.administration_of(score) or isinstance(score, AbilityScore)
        return "run" if is_asked or score.estimate.basis != Basis.CASES else "case"

    def subject_column(self, subject: str) -> dict[str, str]:
        """A table's column of subjects, which a study of one does without."""
        return {"Subject": self.names[subject]} if self.several else {}

    def named(self, subjects: Iterable[str], *, most: int = 3) -> str:
        """In a sentence, where long names are counted sooner than short ones."""
        names = [self.names[subject] for subject in subjects]
        text = listed(names, most=most)
        return text if len(text) <= NAMES_LENGTH else listed(names, most=1)

    @cached_property
    def _administrations(self) -> dict[MeasureKey, Administration]:
        groups: dict[MeasureKey, dict[str, list[AnswerSheet]]] = {}
        instruments: dict[MeasureKey, Instrument] = {}
        for sheet in self.results.sheets:
            key = MeasureKey(sheet.instrument.id, sheet.form, sheet.questionnaire.mode, "", "", "", "")
            groups.setdefault(key, {}).setdefault(self.shown_as(sheet.subject), []).append(sheet)
            instruments.setdefault(key, sheet.instrument)
        found = {}
        for key, instrument in instruments.items():
            alike = [other for other, same in instruments.items() if same.label == instrument.label]
            boards = self._boards_under(key, instrument)
            normed = with_saved_norms(instrument, self.results.folder)
            if any(score.key.scoring == WEIGHTED for board in boards for score in board.scores):
                normed = normed.model_copy(update={"norms": ()})  # a weighted score is never set beside people's
            found[key] = Administration(qualified(instrument.label, key, alike), boards, normed, groups[key])
        return found

    def _boards_under(self, conditions: MeasureKey, instrument: Instrument | AbilityTest) -> list[Board]:
        return [
            replace(board, short_title=capitalised(instrument.scale_name(board.first.key.scale)))
            for board in self.boards
            if _conditions(board.first.key) == conditions and board.first.kind != "derived"
        ]


def _conditions(key: MeasureKey) -> MeasureKey:
    return key._replace(scoring="", judge="", scale="")
