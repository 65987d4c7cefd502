"""A scored sample of people as norms."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from psymeter.core.errors import InputError
from psymeter.core.text import count
from psymeter.files.tables import MISSING_WORDS
from psymeter.instruments.schema import Norm

log = logging.getLogger(__name__)

MAX_GROUPS = 30
SMALL_GROUP = 30
# Reports pair these groups with the published ones of the same name.
_SEXES = {"women": ("female", "females", "woman", "women", "女"), "men": ("male", "males", "man", "men", "男")}


def sample_norms(
    scores: Mapping[str, np.ndarray], name: str, source: str, *, groups: Mapping[str, list[int]] | None = None
) -> list[Norm]:
    """A norm for each scale and each group. `groups` has the rows of each; without it all are one."""
    size = len(next(iter(scores.values())))
    members = groups if groups is not None else {"all": list(range(size))}
    norms = []
    for group, rows in members.items():
        for scale, column in scores.items():
            values = column[rows][~np.isnan(column[rows])]
            if len(values) < 2 or not np.ptp(values):
                log.warning(f"Group '{group}' gives no norm for {scale}: it takes two people whose scores differ.")
                continue
            figures = {"mean": values.mean(), "sd": values.std(ddof=1), "n": len(values)}
            figures["percentiles"] = np.percentile(values, range(101)).tolist()
            norms.append(Norm(scale=scale, sample=name, group=group, source=source, kind="own", **figures))
    if not norms:
        raise InputError("No norm group was saved: it takes at least two scored respondents whose scores differ.")
    for group in dict.fromkeys(norm.group for norm in norms if (norm.n or 0) < SMALL_GROUP):
        log.warning(f"Group '{group}' has scores of fewer than {SMALL_GROUP} people, so its percentiles are rough.")
    return norms


def group_members(groups: Sequence[str]) -> dict[str, list[int]]:
    names = {word: sex for sex, words in _SEXES.items() for word in words}
    letters = {group.casefold() for group in groups if len(group) == 1 and group.isascii() and group.isalpha()}
    if letters <= set("fmxo"):  # among other letters, F and M are a class or a grade
        names |= {"f": "women", "m": "men"}
    members: dict[str, list[int]] = {}
    for row, group in enumerate(groups):
        if group.casefold() not in MISSING_WORDS:
            members.setdefault(names.setdefault(group.casefold(), group), []).append(row)
    if len(members) > MAX_GROUPS:
        raise InputError(
            f"--by would make {len(members):,} groups, and the limit is {MAX_GROUPS}. Name a coarser column."
        )
    if blank := len(groups) - sum(map(len, members.values())):
        log.info(f"In no group, for lack of a value: {count(blank, 'respondent')}.")
    return dict(sorted(members.items()))
