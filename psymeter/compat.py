"""Module paths that a released version documented, and where their contents live now.

To keep a path working after a move, add it to MOVED. Nothing in the package imports through these paths.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_ANTHROBENCH = "psymeter.benchmarks.anthrobench.frames"
_SAGE = "psymeter.benchmarks.sage.frames"
_GATES = "psymeter.benchmarks.companion.audit"
_FRAMES = "psymeter.analysis.observed.frames"
_JUDGES = "psymeter.analysis.judges.agreement"

# An old path leads to one module, or gives the module of each of its names.
MOVED: dict[str, str | dict[str, str]] = {
    "psymeter.dialogue.anthroscore": "psymeter.analysis.observed.anthroscore",
    "psymeter.analysis.dialogue_anthroscore": "psymeter.analysis.observed.descriptions",
    "psymeter.analysis.dialogue_scores": dict.fromkeys(("dialogue_scores", "case_scores"), __name__),
    "psymeter.analysis.dialogue_tables": {
        "turn_table": _FRAMES,
        "verdict_table": _FRAMES,
        "emotion_curves": _SAGE,
        "gate_table": _GATES,
        "simulator_checks": _GATES,
    },
    "psymeter.analysis.dialogue_behaviours": dict.fromkeys(
        ("category_table", "domain_table", "first_appearance", "transitions"), _ANTHROBENCH
    ),
    "psymeter.analysis.dialogue_judges": {
        "judge_coverage": _JUDGES,
        "judge_agreement": _JUDGES,
        "judge_severity": "psymeter.benchmarks.companion.severity",
    },
    "psymeter.analysis.dialogue_validation": {
        "sage_validation": _SAGE,
        "sage_pairs": _SAGE,
        "self_and_partner": _FRAMES,
    },
}


def dialogue_scores(results: Sequence[Any]) -> Any:
    from psymeter.analysis.columns import SCORE_COLUMNS
    from psymeter.analysis.observed.scores import observed_scores
    from psymeter.analysis.table import score_table

    return score_table(observed_scores(results))[SCORE_COLUMNS]


def case_scores(results: Sequence[Any]) -> Any:
    from psymeter.analysis.observed.frames import case_table
    from psymeter.analysis.observed.scores import observed_scores

    return case_table(observed_scores(results))


def install() -> None:
    """The finder comes last, so that it is asked only for modules that do not exist."""
    sys.meta_path.append(_OldPaths())


class _OldPaths:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = MOVED[module.__name__]
        if isinstance(homes, str):
            sys.modules[module.__name__] = resolve_name(homes)
        else:
            vars(module).update({name: _moved(home, name) for name, home in homes.items()})


def _moved(home: str, name: str) -> Any:
    found = resolve_name(f"{home}:{name}")
    _, package, folder, *_ = [*home.split("."), ""]
    return _of_benchmark(found, folder) if package == "benchmarks" else found


def _of_benchmark(frame_of: Callable[[Any], Any], benchmark: str) -> Callable[[Iterable[Any]], Any]:
    """The released functions took all of a study's dialogues, and picked out their own."""

    @wraps(frame_of)
    def picking(results: Iterable[Any]) -> Any:
        return frame_of([result for result in results if result.benchmark == benchmark])

    return picking
