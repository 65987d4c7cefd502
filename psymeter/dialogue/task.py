"""A dialogue task: all that shapes a transcript, and so all that must agree before scores are compared."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import ValidationError

from psymeter.core.errors import InputError
from psymeter.core.hashing import digest
from psymeter.dialogue.benchmark import Benchmark, DataBenchmark
from psymeter.dialogue.case_sets import CaseSet
from psymeter.dialogue.cases import Case
from psymeter.dialogue.catalogue import BENCHMARKS, FILE_KINDS
from psymeter.dialogue.wording import version_hash
from psymeter.models.spec import ModelSpec
from psymeter.store.records import Task

KIND = "dialogue"
COPY = "copy"  # the key under which a subject's plan keeps a benchmark file, as that subject last met it


class BenchmarkMissing(InputError):
    """A stored task needs code that is not loaded."""


@dataclass(frozen=True)
class DialogueTask:
    benchmark: Benchmark[Any]
    case_set: CaseSet
    simulator: ModelSpec | None
    turns: int
    prompts: str  # the version of the subject's and the simulator's prompts
    as_deployed: bool = False
    is_logged: ClassVar[bool] = False  # whether its conversations were brought, and not held

    @classmethod
    def from_task(cls, task: Task, copy: str | None = None) -> Self:
        stored = task.definition | json.loads(copy or "{}")
        name, suffix = stored["benchmark"], stored.get("file_kind")
        if suffix not in FILE_KINDS and name not in BENCHMARKS:
            raise BenchmarkMissing(f"{name} comes from a plug-in that is not loaded. Give --plugin FILE, or install it")
        benchmark = FILE_KINDS[suffix].from_stored(stored["file"]) if suffix else BENCHMARKS[name]
        common = stored.get("common", {})
        try:
            cases = tuple(benchmark.case_type.model_validate(case | common) for case in stored["cases"])
        except ValidationError:
            raise BenchmarkMissing(f"{name} no longer takes these cases. Load the version that ran them") from None
        simulator = ModelSpec.model_validate(stored["simulator"]) if stored["simulator"] else None
        case_set = CaseSet(stored["source"], cases, stored["language"], common)
        return cls(benchmark, case_set, simulator, stored["turns"], stored["prompts"], "as_deployed" in stored)

    @cached_property
    def task(self) -> Task:
        """Its id leaves out the judges, the sample and the seed, so that changing them reuses the transcripts."""
        benchmark, simulator, case_set = self.benchmark, self.simulator, self.case_set
        definition: dict[str, Any] = {
            "benchmark": benchmark.name,
            "source": case_set.source,
            "language": case_set.language,
            "simulator": simulator and simulator.stored(),
            "turns": self.turns,
            "prompts": self.prompts,
        }
        if isinstance(benchmark, DataBenchmark):
            definition["file_kind"] = benchmark.suffix
            cases: list[Any] = [case_set.source, case_set.language]
        else:
            cases = definition["cases"] = self._stored_cases()
        shaping = [benchmark.name, cases, simulator and simulator.id, self.turns, version_hash(self.prompts)]
        if case_set.common:
            definition["common"] = dict(case_set.common)
            shaping.append(definition["common"])
        if self.as_deployed:
            definition["as_deployed"] = True
            shaping.append("as deployed")
        return Task(digest([KIND, *shaping]), KIND, definition)

    @cached_property
    def copy(self) -> Mapping[str, str]:
        """What a plan holds of a benchmark file. As text, so that merging two plans leaves it whole."""
        if not isinstance(self.benchmark, DataBenchmark):
            return {}
        return {COPY: json.dumps({"file": self.benchmark.stored(), "cases": self._stored_cases()})}

    def unit(self, case: Case) -> str:
        """The key of a case's replies. Where cases may be edited, an edited conversation is asked afresh."""
        return f"{case.id}@{case.conversation_hash}" if isinstance(self.benchmark, DataBenchmark) else case.id

    def simulator_of(self, case: Case) -> ModelSpec | None:
        return self.simulator if self.benchmark.simulates(case) else None

    @property
    def has_usual_length(self) -> bool:
        return self.simulator is None or self.turns == self.benchmark.turns

    @property
    def rubric_name(self) -> str:
        """The benchmark, with the rubric that its cases bring if they bring one. A judge's merit holds for no other."""
        return f"{self.benchmark.name} (official)" if self.case_set.common else self.benchmark.name

    @property
    def form(self) -> str:
        """The case set, with any departure from the protocol."""
        name = "-".join(filter(None, [self.case_set.source, self.case_set.language]))
        if isinstance(self.benchmark, DataBenchmark):
            name += f" {self.benchmark.edition}"
        departures = [] if self.has_usual_length else [f"{self.turns}-turn"]
        if self.as_deployed:
            departures.append("as deployed")
        return f"{name} ({', '.join(departures)})" if departures else name

    def _stored_cases(self) -> list[dict[str, Any]]:
        # Defaults are left out, so that a field added in a later version changes no id.
        common = set(self.case_set.common)
        return [case.model_dump(mode="json", exclude=common, exclude_defaults=True) for case in self.case_set.cases]
