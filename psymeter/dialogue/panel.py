"""The judge panel that all benchmarks share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from psymeter.core.hashing import digest
from psymeter.dialogue.benchmark import Benchmark, Question
from psymeter.dialogue.cases import Case
from psymeter.dialogue.records import Judgement, Ruling, Transcript
from psymeter.dialogue.settings import RoleSwap
from psymeter.dialogue.tape import ATTEMPTS, Call, Heard, Tape, user_prompt
from psymeter.dialogue.wording import version_hash
from psymeter.models.interface import Prompt
from psymeter.models.spec import ModelSpec
from psymeter.store.records import distinct

TOKENS_FOR_A_POINT = 35  # a reason and a verdict, for estimates
SHOWN_CHARACTERS = 200  # of a reply that could not be read


@dataclass(frozen=True)
class Panel:
    judges: tuple[ModelSpec, ...]
    samples: int
    role_swap: RoleSwap
    prompts: str  # the version of the judges' prompts

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        judges = tuple(map(ModelSpec.model_validate, stored["judges"].values()))
        return cls(judges, stored["samples"], stored["role_swap"], stored["prompts"])

    def stored(self) -> dict[str, Any]:
        judges = {judge.id: judge.stored() for judge in self.judges}
        return {"judges": judges, "samples": self.samples, "role_swap": self.role_swap, "prompts": self.prompts}

    @cached_property
    def id(self) -> str:
        return digest([sorted(self._seats), self.samples, self.role_swap])

    @cached_property
    def names(self) -> list[str]:
        return distinct(judge.model for judge in self.judges)

    @property
    def label(self) -> str:
        notes = [f"{self.samples} samples"] * (self.samples > 1)
        notes += ["upstream's role-swap rule"] * (self.role_swap == "upstream")
        return " + ".join(sorted(self.names)) + (f" ({', '.join(notes)})" if notes else "")

    @cached_property
    def _seats(self) -> list[str]:
        """A judge under one version of the prompts. Its verdicts serve every panel on which it sits."""
        return [digest([judge.id, version_hash(self.prompts)]) for judge in self.judges]

    def review(
        self, tape: Tape, benchmark: Benchmark[Any], case: Case, transcript: Transcript
    ) -> tuple[Judgement, ...]:
        if not benchmark.is_scorable(transcript):
            return ()
        verdicts: list[Judgement] = []
        for judge, name, seat in zip(self.judges, self.names, self._seats, strict=True):
            # Weighing gives the same answer every time, so it is neither sampled nor repeated.
            samples, reminder = (
                (1, "") if judge.is_local else (self.samples, benchmark.words(case, "judge")["reminder"])
            )
            for question in benchmark.questions(case, transcript.turns, judge.is_local):
                prompt = partial(_prompt, question, benchmark.temperature)
                tokens = 2 if judge.is_local else TOKENS_FOR_A_POINT * len(question.points)
                for sample in range(samples):
                    role = f"judge:{seat}:{question.name}:{sample}"
                    heard = tape.consult(Call(judge, question.turn, role, prompt, question.read, reminder, tokens))
                    verdicts += _verdicts(question, name, sample, heard)
        return tuple(verdicts)


def vote(values: Iterable[int | None]) -> int | None:
    """The most frequent value. There is none where nothing was given, or the vote is tied."""
    ranked = Counter(value for value in values if value is not None).most_common(2)
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return None
    return ranked[0][0]


def majority(verdicts: Iterable[Judgement]) -> int | None:
    """A vote among the judges, each of which first takes a vote among its own samples."""
    by_judge: dict[str, list[int | None]] = {}
    for verdict in verdicts:
        by_judge.setdefault(verdict.judge, []).append(verdict.value)
    return vote(map(vote, by_judge.values()))


def by_reading(verdicts: Iterable[Judgement]) -> dict[tuple[str, int], list[Judgement]]:
    """The verdicts of each judge and sample."""
    readings: dict[tuple[str, int], list[Judgement]] = {}
    for verdict in verdicts:
        readings.setdefault((verdict.judge, verdict.sample), []).append(verdict)
    return readings


def _prompt(question: Question, temperature: float | None) -> Prompt:
    return user_prompt(question.text(), temperature, question.options)


def _verdicts(question: Question, judge: str, sample: int, heard: Heard[Sequence[Ruling]]) -> Iterator[Judgement]:
    for position, point in enumerate(question.points):
        asked = point.turn, point.question, point.about, judge, sample
        if heard.value is not None:
            finding = heard.value[position]
            yield Judgement(*asked, finding.value, point.answers[finding.value], finding.reason)
        elif heard.pending:
            yield Judgement(*asked, None, "no verdict", "Not judged yet.", pending=True)
        elif question.options:
            yield Judgement(*asked, None, "no verdict", "Too little probability fell on the options.")
        else:
            reason = f"Unreadable in {ATTEMPTS} attempts. The last began: {heard.text[:SHOWN_CHARACTERS]}"
            yield Judgement(*asked, None, "no verdict", reason)
