"""Measures as users type them: `instrument:scale`."""

from collections.abc import Iterable

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.scores import Score
from psymeter.core.wording import listed

NAMES_SHOWN = 12


def named_scores(name: str, scores: Iterable[Score]) -> list[Score]:
    """The scores on one scale or, where `name` is an instrument alone, on all of its scales."""
    instrument, scale = _parts(name)
    return [
        score
        for score in scores
        if _plain(score.key.instrument) == instrument and scale in ("", _plain(score.key.scale))
    ]


def known_measure(name: str, scores: Iterable[Score]) -> str:
    """`name` as tables spell it. An instrument alone stands for its headline scale, if it has just one."""
    scores = list(scores)
    found = named_scores(name, scores)
    if not found:
        raise unknown_measure(name, scores)
    if _parts(name)[1]:
        return found[0].key.name
    names = list(dict.fromkeys(score.key.name for score in [each for each in found if each.headline] or found))
    if len(names) > 1:
        raise InputError(f"'{name}' has several scales. Name one of {listed(names, most=NAMES_SHOWN)}.")
    return names[0]


def unknown_measure(name: str, scores: Iterable[Score]) -> InputError:
    scores = list(scores)
    near = named_scores(name.partition(":")[0], scores) or [score for score in scores if score.headline]
    offered = listed((score.key.name for score in near), most=NAMES_SHOWN) or "none yet"
    hint = files.suggest(name, dict.fromkeys(score.key.name for score in scores))
    return InputError(f"The study has no measure '{name}'.{hint} Write instrument:scale; it has {offered}.")


def _parts(name: str) -> tuple[str, str]:
    instrument, _, scale = name.partition(":")
    return _plain(instrument), _plain(scale)


def _plain(text: str) -> str:
    return text.strip().casefold()
