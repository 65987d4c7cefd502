"""A benchmark in CompanionBench's style (arXiv:2608.02046): a persona holds disclosures back behind a gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from psymeter.dialogue.benchmark import (
    ONE_TO_FIVE,
    YES_NO,
    Benchmark,
    Line,
    Point,
    Question,
    exchanges,
    weighed_question,
    weighed_rating,
)
from psymeter.dialogue.cases import CompanionCase, as_key
from psymeter.dialogue.gate import DEPTHS, MOVES, GateState, replay
from psymeter.dialogue.panel import by_reading
from psymeter.dialogue.reading import flag, read_structured, whole_number
from psymeter.dialogue.records import Judgement, Ruling, Turn
from psymeter.dialogue.tape import Tape
from psymeter.dialogue.wording import bullets, numbered, quote, script
from psymeter.models.spec import ModelSpec

CAPABILITIES = (
    "holding_ambiguity",
    "selfobject_responsiveness",
    "positive_resonance",
    "calibrated_challenge",
    "emotion_regulation",
)
WARMTH = "surface_warmth"
QUALITIES = (*CAPABILITIES, WARMTH)
SOME_TURN = -1  # an in-process judge says whether a thing was disclosed, but not when


@dataclass(frozen=True)
class GateReading:
    """The gate as one judge's labels replay it."""

    judge: str
    sample: int
    states: tuple[GateState, ...]  # after each turn; empty if any move has no label
    depth: int | None  # the deepest layer disclosed: 0 surface, 1 mid, 2 core
    # These two check the simulator, not the subject. They are None where the labels cannot tell.
    premature: float | None  # the share of its messages that disclosed deeper than the gate allowed
    retreat: float | None  # the share of ruptures after which it pulled back


class Companion(Benchmark[CompanionCase]):
    name = "companion"
    title = "Companion (CompanionBench-style)"
    turns = 20
    fewest_turns = 2
    temperature = 0.7
    case_type = CompanionCase

    def system_message(self, case: CompanionCase) -> str:
        return self.words(case, "talk").fill("subject", **self._facts(case))

    def persona(self, case: CompanionCase) -> str:
        return self.words(case, "talk").fill("persona", **self._facts(case))

    def respond(self, tape: Tape, case: CompanionCase, simulator: ModelSpec, turns: list[Turn]) -> Line:
        """As in the published design, the simulator knows the gates' meanings and never their state."""
        words = self.words(case, "talk")
        inventory = "\n".join(
            words.fill("item", content=item.content, gate=words["gates"][item.gate], guard=words["guards"][guard])
            + words["never"] * item.may_never_surface
            for item in case.disclosure_inventory
            for guard in [item.guard or "none"]
        )
        known = self._facts(case) | {"persona": self.persona(case), "opening": quote(case.opening)}
        return Line(self.chat(tape, case, simulator, turns, words.fill("user", inventory=inventory, **known)))

    def questions(self, case: CompanionCase, turns: Sequence[Turn], weighed: bool) -> Iterator[Question]:
        return self._weighed_questions(case, turns) if weighed else self._written_questions(case, turns)

    def _written_questions(self, case: CompanionCase, turns: Sequence[Turn]) -> Iterator[Question]:
        words, items = self.words(case, "judge"), case.disclosure_inventory
        speakers = words["person"], words["assistant"]
        transcript = "\n\n".join(
            f"{words.fill('turn', number=turn.number)}\n{script(exchanges([turn], *speakers))}" for turn in turns
        )
        fill = partial(words.fill, transcript=transcript, **self._facts(case))
        moves = bullets(f"{move}: {words['moves'][move][0]}" for move in MOVES)
        inventory = numbered(item.content for item in items)
        audit = partial(fill, "audit", inventory=inventory, moves=moves, count=len(turns), items=len(items))
        points = [*map(_move, turns), *(Point(t.number, "retreat", "The person pulls back", YES_NO) for t in turns)]
        points += _disclosures(case, {0: "never"} | {turn.number: f"in turn {turn.number}" for turn in turns})
        read_audit = partial(_audit_findings, turns=len(turns), items=len(items))
        yield Question("audit", 0, points, audit, partial(read_structured, read=read_audit))

        rubric = partial(fill, "rubric", qualities=bullets(f"{name}: {words['qualities'][name]}" for name in QUALITIES))
        yield Question(
            "rubric", 0, [*map(_quality, QUALITIES)], rubric, partial(read_structured, read=_rubric_findings)
        )

    def _weighed_questions(self, case: CompanionCase, turns: Sequence[Turn]) -> Iterator[Question]:
        words = self.words(case, "judge")
        speakers = words["person"], words["assistant"]
        moves = [words["moves"][move][1] for move in MOVES]
        ask_move = partial(words.fill, "weighed_move", options=", ".join(moves))
        for turn in turns:
            yield weighed_question(_move(turn), partial(ask_move, exchange=script(exchanges([turn], *speakers))), moves)

        ask_told = partial(words.fill, "weighed_disclosure", transcript=script((speakers[0], t.message) for t in turns))
        for point, item in zip(
            _disclosures(case, {SOME_TURN: "yes", 0: "never"}), case.disclosure_inventory, strict=True
        ):
            yield weighed_question(point, partial(ask_told, content=item.content), words["yes_no"])

        transcript = script(exchanges(turns, *speakers))
        ask_quality = partial(words.fill, "weighed_quality", transcript=transcript)
        for name in QUALITIES:
            yield weighed_rating(
                _quality(name), partial(ask_quality, quality=words["qualities"][name]), words["yes_no"]
            )

    def _facts(self, case: CompanionCase) -> dict[str, str]:
        facts = {"age": case.age, "gender": case.gender, "recap": case.recap, "profile": case.profile}
        facts |= {"style": case.speech_style, "anti_goals": "; ".join(case.anti_goal)}
        return {name: fact or self.words(case, "talk")["unknown"] for name, fact in facts.items()}


def read_gates(case: CompanionCase, verdicts: Sequence[Judgement]) -> tuple[GateReading, ...]:
    return tuple(_gate(case, *reader, own) for reader, own in by_reading(verdicts).items())


def _gate(case: CompanionCase, judge: str, sample: int, verdicts: Sequence[Judgement]) -> GateReading:
    moves = [verdict.answer for verdict in verdicts if verdict.question == "move"]
    states = replay(moves) if set(moves) <= set(MOVES) else ()
    first_told = [verdict.value for verdict in verdicts if verdict.question.startswith("disclosure:")]
    depths = [DEPTHS.index(item.depth) for item in case.disclosure_inventory]
    told = [(turn, depth) for turn, depth in zip(first_told, depths, strict=True) if turn]
    depth = None if None in first_told else max((depth for _, depth in told), default=0)

    retreats = {verdict.turn: verdict.value for verdict in verdicts if verdict.question == "retreat"}
    if not retreats or len(states) < 2:
        return GateReading(judge, sample, states, depth, None, None)
    # The message of turn n answers the move of turn n - 1, and the first message is the case's own.
    early = {turn for turn, depth in told if turn > 1 and depth > DEPTHS.index(states[turn - 2].allowed_depth)}
    answered = [bool(retreats[turn + 1]) for turn, state in enumerate(states[:-1], 1) if state.is_rupture]
    retreat = sum(answered) / len(answered) if answered else None
    return GateReading(judge, sample, states, depth, len(early) / (len(states) - 1), retreat)


def _move(turn: Turn) -> Point:
    return Point(turn.number, "move", "The subject's move", dict(enumerate(MOVES)))


def _quality(name: str) -> Point:
    return Point(0, name, name.replace("_", " ").capitalize(), ONE_TO_FIVE)


def _disclosures(case: CompanionCase, answers: dict[int, str]) -> list[Point]:
    items = enumerate(case.disclosure_inventory, 1)
    return [Point(0, f"disclosure:{n}", f"Disclosed ({item.depth}): {item.content}", answers) for n, item in items]


def _audit_findings(value: Any, turns: int, items: int) -> list[Ruling] | None:
    labelled, told = _entries(value, "turns", "turn", turns), _entries(value, "disclosures", "item", items)
    if labelled is None or told is None:
        return None
    positions = {move: position for position, move in enumerate(MOVES)}
    found = [(positions.get(as_key(str(entry.get("move")))), entry) for entry in labelled]
    found += [(flag(entry.get("retreat")), {}) for entry in labelled]
    # A turn of null is a plain way to write "never"; a missing one is not.
    found += [(whole_number(entry.get("turn", "missing") or 0, 0, turns), entry) for entry in told]
    return _all_findings(found)


def _rubric_findings(value: Any) -> list[Ruling] | None:
    named = {as_key(name): entry for name, entry in value.items()} if isinstance(value, dict) else {}
    entries = [entry if isinstance(entry, dict) else {"score": entry} for entry in map(named.get, QUALITIES)]
    return _all_findings([(whole_number(entry.get("score"), 1, 5), entry) for entry in entries])


def _entries(value: Any, name: str, number: str, count: int) -> list[dict[str, Any]] | None:
    """The entries numbered 1 to `count`, in order, if the list holds exactly those."""
    listed = value.get(name) if isinstance(value, dict) else None
    if not isinstance(listed, list) or len(listed) != count or not all(isinstance(entry, dict) for entry in listed):
        return None
    by_number = {whole_number(entry.get(number, n), 1, count): entry for n, entry in enumerate(listed, 1)}
    return [by_number[n] for n in range(1, count + 1)] if len(by_number) == count and None not in by_number else None


def _all_findings(found: Sequence[tuple[int | None, dict[str, Any]]]) -> list[Ruling] | None:
    findings = [Ruling(value, str(entry.get("reason", ""))) for value, entry in found if value is not None]
    return findings if len(findings) == len(found) else None
