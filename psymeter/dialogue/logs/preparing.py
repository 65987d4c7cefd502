"""Checking that a benchmark can judge logs, before a study is touched."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import InstanceOf, field_validator
from pydantic.json_schema import SkipJsonSchema

from psymeter.core.errors import InputError
from psymeter.core.wording import listed
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.case_sets import CaseSet
from psymeter.dialogue.catalogue import BENCHMARKS
from psymeter.dialogue.labels.public import Given
from psymeter.dialogue.logs.spool import Spool, unpacked
from psymeter.dialogue.logs.task import case_of
from psymeter.dialogue.preparing import Prepared, seat_panel
from psymeter.dialogue.settings import OFFICIAL, DialogueSettings

SOURCE = "logs"
KEPT_FOR_CONTROLS = 8


class LogSettings(DialogueSettings):
    """In place of a subject's dialogues, conversations that already happened."""

    found: SkipJsonSchema[InstanceOf[Benchmark]]
    spool: SkipJsonSchema[InstanceOf[Spool]]
    source: str = SOURCE
    labels: Mapping[str, tuple[Given, ...]] = {}  # by the id of a log

    @field_validator("benchmark", mode="before")
    @classmethod
    def _check_benchmark(cls, value: Any) -> str:
        return str(value)


def check_judges_logs(benchmark: Benchmark[Any]) -> None:
    if benchmark.log_fields("Hello") is None:
        able = sorted(name for name, each in BENCHMARKS.items() if each.log_fields("Hello") is not None)
        raise InputError(
            f"{benchmark.title} cannot judge logs, because its judging needs more than a transcript, such as each "
            f"case's own criteria or a simulated person. These can: {listed(able)}, a benchmark file with "
            "[[criteria]] of its own, and an observer's instrument."
        )


def prepare_logs(settings: LogSettings, *, seed: int) -> Prepared:
    benchmark, is_official = settings.found, settings.cases == OFFICIAL
    common = benchmark.official_fields() if is_official else {}
    if is_official and not common:
        raise InputError(f"{benchmark.title} has no official rubric. Leave out --official.")
    case_set = CaseSet(f"{settings.source}, official rubric" if common else settings.source, (), common=common)
    sample = [
        case_of(benchmark, case_set, log_id, unpacked(text))
        for log_id, text in settings.spool.sample(KEPT_FOR_CONTROLS, seed)
    ]
    return Prepared(
        settings=settings,
        seed=seed,
        benchmark=benchmark,
        loaded=replace(case_set, cases=tuple({case.id: case for case in sample}.values())),
        simulator=None,
        turns=benchmark.turns,
        panel=seat_panel(benchmark, settings),
        forms=(),
        description=None,
    )
