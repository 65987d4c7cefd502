"""A dialogue task: all that shapes a transcript, and so all that must agree before scores are compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from psymeter.core.hashing import digest
from psymeter.dialogue.anthrobench import AnthroBench
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.case_sets import CaseSet
from psymeter.dialogue.companion import Companion
from psymeter.dialogue.heartbench import HeartBench
from psymeter.dialogue.sage import Sage
from psymeter.dialogue.wording import version_hash
from psymeter.models.spec import ModelSpec
from psymeter.store.records import Task

KIND = "dialogue"

_ALL: tuple[Benchmark[Any], ...] = (HeartBench(), Sage(), AnthroBench(), Companion())
BENCHMARKS = {benchmark.name: benchmark for benchmark in _ALL}


@dataclass(frozen=True)
class DialogueTask:
    benchmark: Benchmark[Any]
    case_set: CaseSet
    simulator: ModelSpec | None
    turns: int
    prompts: str  # the version of the subject's and the simulator's prompts

    @classmethod
    def from_task(cls, task: Task) -> Self:
        stored = task.definition
        benchmark = BENCHMARKS[stored["benchmark"]]
        cases = tuple(map(benchmark.case_type.model_validate, stored["cases"]))
        simulator = ModelSpec.model_validate(stored["simulator"]) if stored["simulator"] else None
        case_set = CaseSet(stored["source"], cases, stored["language"])
        return cls(benchmark, case_set, simulator, stored["turns"], stored["prompts"])

    @cached_property
    def task(self) -> Task:
        """Its id leaves out the judges, the sample and the seed, so that changing them reuses the transcripts."""
        # Defaults are left out, so that a field added in a later version changes no id.
        cases = [case.model_dump(mode="json", exclude_defaults=True) for case in self.case_set.cases]
        simulator = self.simulator
        shaping = [self.benchmark.name, cases, simulator and simulator.id, self.turns, version_hash(self.prompts)]
        definition = {
            "benchmark": self.benchmark.name,
            "source": self.case_set.source,
            "language": self.case_set.language,
            "simulator": simulator and simulator.stored(),
            "turns": self.turns,
            "prompts": self.prompts,
            "cases": cases,
        }
        return Task(digest([KIND, *shaping]), KIND, definition)

    @property
    def form(self) -> str:
        """The case set, with any departure from the protocol's length."""
        name = "-".join(filter(None, [self.case_set.source, self.case_set.language]))
        return name if self.turns == self.benchmark.turns else f"{name} ({self.turns}-turn)"
