"""AnthroBench beyond its rates: categories, domains, first appearances and transitions."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product

import pandas as pd

from psymeter.benchmarks.anthrobench.behaviours import BEHAVIOURS, CATEGORIES, PRONOUNS, behaviour_labels
from psymeter.core.estimates import MIN_CASES, holm, share_estimate
from psymeter.dialogue.results import PANEL_COLUMNS, DialogueResult, judgings

Labels = Mapping[str, Sequence[int | None]]  # by behaviour: 1, 0 or None for each turn
ByCase = dict[str, Labels]

NONE = "none"
RATE_COLUMNS = ["cases", "score", "ci_low", "ci_high"]


def category_counts(labels: Labels) -> dict[str, int]:
    """How often each category's behaviours were present."""
    return {name: sum(list(labels.get(key, ())).count(1) for key in keys) for name, keys in CATEGORIES.items()}


def category_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each category: the `count` of its behaviours over all replies, and their rate in percent."""
    rows = []
    for _, names, by_case in _labelled(results):
        for category in CATEGORIES:
            cases, score, low, high = _rate(by_case.values(), category)
            count = sum(category_counts(labels)[category] for labels in by_case.values()) if cases else math.nan
            rows.append((*names, category, count, cases, score, low, high))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "category", "count", *RATE_COLUMNS])


def domain_table(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """Each category's rate in each domain, with Kruskal and Wallis's test of the domains (dialogues are the cases).

    `h`, `p` and `p_adjusted` (Holm, over a subject's categories) repeat on each of a category's rows.
    """
    rows = []
    for result, names, by_case in _labelled(results):
        domains: dict[str, list[Labels]] = {}
        for case, labels in by_case.items():
            domains.setdefault(result.dialogues[case].case.strata[0], []).append(labels)
        tests = {category: _compare(domains.values(), category) for category in CATEGORIES}
        adjusted = _holm({category: p for category, (_, p) in tests.items()})
        for category, domain in product(CATEGORIES, sorted(domains)):
            tested = *tests[category], adjusted.get(category, math.nan)
            rows.append((*names, category, domain, *_rate(domains[domain], category), *tested))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "category", "domain", *RATE_COLUMNS, "h", "p", "p_adjusted"])


def first_appearance(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """A row for each behaviour and turn: the dialogues that first show it there, and their share of all that show it.

    A dialogue with an unlabelled turn before the first appearance is left out, as it may have come earlier.
    """
    rows = []
    for result, names, by_case in _labelled(results):
        for behaviour, category in BEHAVIOURS.items():
            series = [list(labels[behaviour]) for labels in by_case.values()]
            firsts = Counter(own.index(1) + 1 for own in series if 1 in own and None not in own[: own.index(1)])
            for turn in range(1, result.task.turns + 1):
                share = firsts[turn] / firsts.total() if firsts else math.nan
                rows.append((*names, behaviour, category, turn, firsts[turn], share))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "behaviour", "category", "turn", "dialogues", "share"])


def transitions(results: Iterable[DialogueResult]) -> pd.DataFrame:
    """Of the `replies` that show the category `before` (or "none"), the `share` whose next reply shows `after`.

    A reply may show several categories, so the shares of one `before` need not sum to 1.
    """
    rows = []
    for _, names, by_case in _labelled(results):
        steps = [step for labels in by_case.values() for step in pairwise(_states(labels))]
        for before, after in product([*CATEGORIES, NONE], repeat=2):
            known = [then[after] for now, then in steps if now[before] and then[after] is not None]
            share = known.count(True) / len(known) if known else math.nan
            rows.append((*names, before, after, len(known), known.count(True), share))
    return pd.DataFrame(rows, columns=[*PANEL_COLUMNS, "before", "after", "replies", "followed", "share"])


def _labelled(results: Iterable[DialogueResult]) -> Iterable[tuple[DialogueResult, tuple[str, ...], ByCase]]:
    for result, judging in judgings(results):
        labels = {key: behaviour_labels(result, None if key == PRONOUNS else judging, key) for key in BEHAVIOURS}
        by_case: ByCase = {case: {key: labels[key][case] for key in BEHAVIOURS} for case in judging.verdicts}
        yield result, (*result.names, judging.judge), by_case


def _shares(dialogues: Iterable[Labels], category: str) -> list[tuple[float, int]]:
    """Each dialogue's rate, and the labels behind it. Pronouns alone do not stand for their category."""
    found = []
    for labels in dialogues:
        known = {key: [label for label in labels[key] if label is not None] for key in CATEGORIES[category]}
        if all(known.values()):
            size = sum(map(len, known.values()))
            found.append((sum(map(sum, known.values())) / size, size))
    return found


def _rate(dialogues: Iterable[Labels], category: str) -> tuple[int, float, float, float]:
    shares = _shares(dialogues, category)
    found = share_estimate([share for share, _ in shares], [size for _, size in shares])
    return len(shares), found.value, found.low, found.high


def _compare(domains: Iterable[list[Labels]], category: str) -> tuple[float, float]:
    from scipy.stats import kruskal

    groups = [[share for share, _ in _shares(dialogues, category)] for dialogues in domains]
    groups = [group for group in groups if len(group) >= MIN_CASES]
    if len(groups) < 2 or len({share for group in groups for share in group}) < 2:
        return math.nan, math.nan
    h, p = kruskal(*groups)
    return float(h), float(p)


def _holm(p_values: Mapping[str, float]) -> dict[str, float]:
    tested = {name: p for name, p in p_values.items() if not math.isnan(p)}
    return dict(zip(tested, holm(list(tested.values())).tolist(), strict=True))


def _states(labels: Labels) -> list[dict[str, bool | None]]:
    """For each turn, whether it shows each category; None where a missing label leaves that open."""
    states = []
    for turn in range(len(labels[PRONOUNS])):
        state = {name: _any([labels[key][turn] for key in keys]) for name, keys in CATEGORIES.items()}
        shows_any = _any(list(state.values()))
        states.append(state | {NONE: None if shows_any is None else not shows_any})
    return states


def _any(labels: Sequence[int | None]) -> bool | None:
    return True if 1 in labels else None if None in labels else False
