"""Two studies, or two subjects of one, side by side."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from psymeter import files
from psymeter.analysis.comparison.margins import parse_margins
from psymeter.analysis.comparison.tables import NOT_COMPARABLE, Comparison, Pairing, compare_scores
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.analysis.table import with_levels
from psymeter.core.errors import InputError
from psymeter.study.choosing import by_subject, candidates, cells_of
from psymeter.study.results import Results, load_study

logger = logging.getLogger(__name__)


class _Study:
    """A population is compared as one, with its personas as cases. A persona may still be named."""

    def __init__(self, results: Results, scoring: Scoring) -> None:
        self.folder, self.primary = results.folder, results.primary
        pooled = by_subject(candidates(results, scoring))
        self.subjects = [
            *(name for name in results.subjects if name in pooled),
            *(name for name in pooled if name not in results.subjects),
        ]
        self.scores = by_subject(results.score_records(scoring=scoring)) | pooled
        self._cells = cells_of(results, scoring)

    def cells_as(self, side: str) -> dict[str, dict[str, str]]:
        """Its factors, named like `score_first` and `score_second`."""
        return {
            name: {f"{factor}_{side}": level for factor, level in cell.items()} for name, cell in self._cells.items()
        }


def compare(
    first: str | Path,
    second: str | Path | None = None,
    *,
    subjects: Sequence[str] = (),
    scoring: Scoring = "likeliest",
    margins: Sequence[str | float] = (),
) -> Comparison:
    """Each scale's difference (second minus first), with its interval, a Holm-adjusted p and the items that moved most.

    Subjects are matched by name, or are the only one in each study; `subjects` picks one from both, or one from each.
    `margins`, such as `3`, `"5%"`, `"tas20=3"` or `"iri:EC=2"`, add the columns `margin` and `gate`.
    """
    limits = parse_margins(margins)
    before = _Study(load_study(first), scoring)
    is_same = second is None or Path(second).resolve() == Path(first).resolve()
    after = before if is_same else _Study(load_study(second or first), scoring)
    pairs = _named(before, after, subjects) if subjects else _unnamed(before, after, one_study=second is None)
    if second is None and pairs[0][0] == pairs[0][1]:
        raise InputError("Within one study, name two different subjects: --subject FIRST --subject SECOND.")
    pairings = (Pairing(a, before.scores[a], b, after.scores[b]) for a, b in pairs)
    result = compare_scores(pairings, primary=after.primary or before.primary, margins=limits)
    if (result.scales["finding"] == NOT_COMPARABLE).all():
        causes = dict.fromkeys(f" {row.instrument}: {row.note}" for row in result.scales.itertuples())
        raise InputError(
            f"Nothing can be compared.{''.join(causes)} "
            "Give both the same instruments, in the same form and mode, with the same instructions and scoring."
        )
    scales = with_levels(result.scales, before.cells_as("first"), by="first")
    return replace(result, scales=with_levels(scales, after.cells_as("second"), by="second"))


def _named(before: _Study, after: _Study, subjects: Sequence[str]) -> list[tuple[str, str]]:
    if len(subjects) > 2:
        raise InputError(f"{len(subjects)} subjects were named, and a comparison takes two.")
    for study, name in ((before, subjects[0]), (after, subjects[-1])):
        if name not in study.scores:
            raise InputError(
                f"{study.folder} has no subject '{name}'.{files.suggest(name, study.scores)} It has: {_names(study)}."
            )
    return [(subjects[0], subjects[-1])]


def _unnamed(before: _Study, after: _Study, *, one_study: bool) -> list[tuple[str, str]]:
    firsts, seconds = list(before.subjects), list(after.subjects)
    if one_study:
        if len(firsts) == 2:
            return [(firsts[0], firsts[1])]
        raise InputError(
            f"{before.folder} has: {_names(before)}. Give a second study, or pick two subjects with --subject twice."
        )
    if len(firsts) == len(seconds) == 1:
        return [(firsts[0], seconds[0])]
    shared = [name for name in firsts if name in seconds]
    if not shared:
        raise InputError(
            f"The studies share no subject: {before.folder} has {_names(before)}, and {after.folder} has "
            f"{_names(after)}. Pick one from each with --subject FIRST --subject SECOND."
        )
    if alone := [name for name in firsts + seconds if name not in shared]:
        logger.warning("Only one of the studies has %s, so that is left out.", ", ".join(alone))
    return [(name, name) for name in shared]


def _names(study: _Study) -> str:
    return ", ".join(study.subjects) or "no subjects"
