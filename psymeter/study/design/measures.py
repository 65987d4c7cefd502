"""The measures that a study file names, checked against what the study gives."""

from collections.abc import Collection, Mapping, Sequence

from psymeter.core.errors import InputError
from psymeter.files import suggest


def checked_measure(name: str, instruments: Mapping[str, Sequence[str]], benchmarks: Sequence[str]) -> str:
    """`name` as tables spell it. `instruments` holds each one's scales, by its id.

    A benchmark's scales are known only from its results, so any of them passes.
    """
    instrument, _, scale = (part.strip() for part in name.partition(":"))
    for benchmark in benchmarks:
        if _plain(benchmark) == _plain(instrument):
            return f"{benchmark}:{scale or 'overall'}"
    key = next((key for key in instruments if _plain(key) == _plain(instrument)), None)
    scales = {own.casefold(): own for own in instruments[key]} if key else {}
    wanted = scale.casefold() or (next(iter(scales)) if len(scales) == 1 else "total")
    if key and wanted in scales:
        return f"{key}:{scales[wanted]}"
    if derived := _derived(name, instruments):
        return derived
    if key is None:
        known = [*instruments, *benchmarks]
        raise InputError(
            f"'{name}' is not measured in this study, which gives {', '.join(known)}.{suggest(instrument, known)} "
            "Write a measure as instrument:scale, and add its instrument to the study."
        )
    measures = [f"{key}:{own}" for own in instruments[key]]
    raise InputError(f"'{name}' is no scale of {key}.{suggest(name, measures)} Name one of {', '.join(measures)}.")


def _derived(name: str, given: Collection[str]) -> str | None:
    from psymeter.analysis.questionnaires.derived import RECIPES  # late, as a run needs no statistics otherwise

    names = (f"{each.instrument}:{each.scale}" for each in RECIPES if all(part in given for part, _ in each.parts))
    return next((derived for derived in names if _plain(derived) == _plain(name)), None)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()
