"""Sets of columns whose names number them, such as TAS_1 to TAS_20, and what instrument they are named for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument

NUMBER = "#"  # stands for the item's number in a family's name, as in "tas#_t1"
ANY_WORDS = " …"  # ends the name of a family whose columns differ after the number, as statements do
REVERSE_MARKS = ("r", "rev", "reverse", "reversed", "recoded", "rc")

# Questionnaires that often share a survey with ours. The list only ever makes a sheet stop and ask.
_OTHER_INSTRUMENTS = frozenset(
    {"aq", "bai", "bdi", "bfi", "bis", "bvaq", "cesd", "dass", "ders", "ecr", "erq", "ffmq", "gad", "hads", "hexaco"}
    | {"maia", "neo", "panas", "pcl", "phq", "pss", "qcae", "rses", "scl", "sds", "sias", "stai", "swls", "ucla"}
)
_SURVEY_WORDS = frozenset({"item", "question", "var", "frage", "pre", "post", "col"})
_WORDS_FOLLOW = re.compile(r"$|[\W_]*[^\W\d_]|[.):\]、．-]*\s")
_MARK_BEFORE_NUMBER = re.compile(r"^r(?:ev)?[._]?|r(?:ev)?[._]?(?=#)")
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class Family:
    name: str
    columns: dict[int, list[int]]  # by number, the positions of the columns that bear it

    @property
    def positions(self) -> list[int]:
        return sorted(position for positions in self.columns.values() for position in positions)

    @property
    def run_length(self) -> int:
        """How far it counts from 1 without a gap."""
        return next(number for number in range(len(self.columns) + 1) if number + 1 not in self.columns)

    def lacking(self, key: Instrument) -> list[int]:
        return [number for number, item in enumerate(key.items, 1) if item.scales and number not in self.columns]

    def is_named_for(self, key: Instrument) -> bool:
        own = {_stem(name) for name in (key.id, key.label, key.parent or key.id)} | {re.sub(r"[\W\d_]", "", key.id)}
        return any(word in own and len(word) > 1 for word in self.words)

    def other_instrument(self, key: Instrument) -> str | None:
        """The well-known questionnaire that it is named for, where that is not this built-in one."""
        if key.id not in bank.builtin_ids():
            return None
        others = {_stem(other) for other in bank.builtin_ids()} | _OTHER_INSTRUMENTS
        found = [word for word in self.words if word in others and not _stem(key.id).startswith(word)]
        return found[0].upper() if found and not self.is_named_for(key) else None

    @property
    def is_nameless(self) -> bool:
        """Whether it bears only a survey tool's labels, as Q4_1 does."""
        return all(len(word) < 3 or word in _SURVEY_WORDS for word in self.words)

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+", self.name.replace("[sq", "["))  # LimeSurvey's code for any subquestion


def find_families(key: Instrument, names: Sequence[str]) -> list[Family]:
    """Any number in a name may be the item's: the second in TAS1_7, the first in Q7_1."""
    marks = {*REVERSE_MARKS, *(word for scale in key.scale_items for word in _parts(scale) if word != "total")}
    alike: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    worded: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for position, name in enumerate(names):
        for before, number, after in _numbers_in(name[:_LONGEST_NAME].casefold()):
            is_marked = set(_parts(after)) <= marks
            alike[before + NUMBER + ("" if is_marked else after)][number].append(position)
            if _WORDS_FOLLOW.match(after):
                worded[before + NUMBER + ANY_WORDS].append((number, position))
    families = [Family(name, dict(columns)) for name, columns in _with_marked_items(alike).items()]
    whole = {position for family in families if not family.lacking(key) for position in family.positions}
    seen = {tuple(family.positions) for family in families}
    for name, members in worded.items():
        runs = _runs([(number, position) for number, position in members if position not in whole])
        loose = (Family(name, {number: [position] for number, position in run}) for run in runs)
        families += [family for family in loose if len(family.columns) > 1 and tuple(family.positions) not in seen]
    return families + _joined_subscales(key, families)


def numbered_within_scales(key: Instrument, families: Sequence[Family]) -> dict[int, int] | None:
    """Each item's column, if PT1 is the first item of the scale PT. No name proves that it is."""
    columns: dict[int, int] = {}
    for scale, items in key.scale_items.items():
        names = {"".join(_parts(scale)), *(_stem(key.scale_name(scale))[:length] for length in (1, 3))}
        fitting = [
            family
            for family in families
            if family.run_length == len(family.positions) == len(items) and names & set(family.words)
        ]
        if len(fitting) == 1:
            columns |= {item: fitting[0].columns[number][0] for number, item in enumerate(items, 1)}
    return columns if len(set(columns.values())) == len(columns) == key.size else None


def _numbers_in(name: str) -> Iterator[tuple[str, int, str]]:
    for found in re.finditer(r"(?<!\d)\d{1,4}(?!\d)", name):
        yield name[: found.start()], int(found[0]), name[found.end() :]


def _with_marked_items(alike: dict[str, dict[int, list[int]]]) -> dict[str, dict[int, list[int]]]:
    """IRI_R3 or rIRI_3 belongs with IRI_1 and IRI_2, unless IRI_3 is there too."""
    joined = dict(alike)
    for name, columns in alike.items():
        for mark in _MARK_BEFORE_NUMBER.finditer(name):
            plain = name[: mark.start()] + name[mark.end() :]
            if len(joined.get(plain, ())) >= len(columns) and columns.keys().isdisjoint(joined[plain]):
                joined[plain] = joined[plain] | joined.pop(name)
                break
    return joined


def _runs(members: list[tuple[int, int]]) -> list[list[tuple[int, int]]]:
    """A survey may count from 1 again for each questionnaire in it."""
    if len(dict(members)) == len(members):
        return [members]
    runs: list[list[tuple[int, int]]] = []
    for member in members:
        if not runs or member[0] <= runs[-1][-1][0]:
            runs.append([])
        runs[-1].append(member)
    return runs


def _joined_subscales(key: Instrument, families: Sequence[Family]) -> list[Family]:
    """FS1, EC2, PT3, EC4 ... are one family if each name bears just the numbers of one of the key's scales."""
    scales = [{item + 1 for item in items} for items in key.scale_items.values()]
    leaves = [numbers for numbers in scales if not any(other < numbers for other in scales)]
    fitting = [sorted((f for f in families if set(f.columns) == leaf), key=lambda f: f.positions) for leaf in leaves]
    if len(leaves) < 2 or len(set(map(len, fitting))) > 1:
        return []
    return [
        Family("/".join(part.name for part in wave), {n: at for part in wave for n, at in part.columns.items()})
        for wave in zip(*fitting, strict=True)
    ]


def _parts(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _stem(name: str) -> str:
    return re.split(r"[\W\d_]", name.casefold())[0]
