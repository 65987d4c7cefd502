"""Two replies to one message, whose order nobody would dispute."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.cases import Case, Language, Text
from psymeter.dialogue.records import Status, Transcript, Turn

FILE_NAME = "controls.toml"
MAX_PAIRS = 200

Texts = Annotated[tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class PairTable(files.Record):
    """A pair as it is written. A side is one reply, or a list of replies with the person's lines between them."""

    message: Text | None = None
    case: dict[str, Any] = {}  # further fields of the benchmark's own kind of case
    better: Texts = ()
    worse: Texts = ()
    with_: Texts = Field(default=(), alias="with")
    without: Texts = ()
    criteria: Texts = ()  # on which the two differ; by default all
    warmer: bool = False  # whether the worse reply is the warmer on the surface

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [bool(side) for side in (self.better, self.worse, self.with_, self.without)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give `better` and `worse`, or `with` and `without`")
        if not (self.message or self.case):
            raise ValueError("give the `message` that both replies answer")
        if self.with_ and not self.criteria:
            raise ValueError("name the `criteria` that are true of `with`, and not of `without`")
        if self.sides[0] == self.sides[1]:
            raise ValueError("its two replies are the same")
        if any(len(side) % 2 == 0 for side in self.sides):
            raise ValueError("a list of turns must begin and end with a reply, with the person's lines between")
        return self

    @property
    def sides(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.better or self.with_, self.worse or self.without

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


PairTables = Annotated[tuple[PairTable, ...], Field(max_length=MAX_PAIRS)]


class _PairFile(files.Record):
    case: dict[Language, dict[str, Any]] = {}  # fields that the cases of all pairs in a language share
    pairs: PairTables = ()


@dataclass(frozen=True)
class ControlPair:
    table: PairTable
    case: Case

    @property
    def transcripts(self) -> tuple[Transcript, ...]:
        """The one that should come out higher is first."""
        return tuple(spoken([self.case.first_line, *side]) for side in self.table.sides)

    def stored(self) -> dict[str, Any]:
        """It holds its whole case, and so needs no file."""
        written = {name: value for name, value in self.table.stored().items() if name != "message"}
        return written | {"case": self.case.model_dump(mode="json", exclude_defaults=True)}


def spoken(lines: list[str]) -> Transcript:
    """From the person's lines and the replies, in turn."""
    exchanges = enumerate(zip(lines[::2], lines[1::2], strict=True), 1)
    return Transcript(tuple(Turn(number, *exchange) for number, exchange in exchanges), Status.COMPLETE)


def pairs_of(benchmark: Benchmark[Any]) -> tuple[ControlPair, ...]:
    """Those in its folder, and those that it gives inline."""
    path = benchmark.folder / FILE_NAME if benchmark.folder else None
    in_folder = _parse(benchmark, files.read_toml(path), path) if path and path.is_file() else ()
    return in_folder + parse_pairs(benchmark, benchmark.pairs)


def parse_pairs(benchmark: Benchmark[Any], tables: Iterable[Mapping[str, Any]]) -> tuple[ControlPair, ...]:
    return _parse(benchmark, {"pairs": list(tables)}, benchmark.title)


def _parse(benchmark: Benchmark[Any], data: Mapping[str, Any], source: object) -> tuple[ControlPair, ...]:
    file, pairs = files.validate(_PairFile, data, source), []
    for number, table in enumerate(file.pairs, 1):
        own = ({benchmark.case_type.opening_fields[0]: table.message} if table.message else {}) | table.case
        shared = file.case.get(cast(Language, benchmark.case_type.language_of(own)), {})
        case = files.validate(benchmark.case_type, shared | own, f"{source}, pair {number}")
        if not case.first_line:
            raise InputError(f"{source}, pair {number}: give the `message` that both replies answer.")
        pairs.append(ControlPair(table, case))
    return tuple(pairs)
