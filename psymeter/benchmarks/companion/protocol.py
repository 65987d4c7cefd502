"""What the subject, the persona and the judges are asked in Companion."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import pandas as pd

from psymeter.benchmarks.companion.about import ABOUT
from psymeter.benchmarks.companion.audit import (
    DISCLOSURE,
    MOVE,
    RETREAT,
    GateReading,
    gate_table,
    read_gates,
    simulator_checks,
)
from psymeter.benchmarks.companion.cases import CompanionCase
from psymeter.benchmarks.companion.gate import MOVES, move_merit
from psymeter.benchmarks.companion.reading import audit_rulings, rubric_rulings
from psymeter.benchmarks.companion.scales import GATE_SCALES, companion_scales
from psymeter.benchmarks.companion.severity import QUALITIES, judge_severity
from psymeter.core.blocks import Block
from psymeter.dialogue.benchmark import Benchmark
from psymeter.dialogue.cases import in_words
from psymeter.dialogue.catalogue import benchmark
from psymeter.dialogue.questions import YES_NO, Point, Question, rating_point, weighed_question, weighed_rating
from psymeter.dialogue.reading import read_structured
from psymeter.dialogue.records import Judgement, Level, Turn
from psymeter.dialogue.results import DialogueResult
from psymeter.dialogue.scales import Scale
from psymeter.dialogue.simulator import Line, speak
from psymeter.dialogue.tape import Tape
from psymeter.dialogue.view import BenchmarkView
from psymeter.dialogue.wording import bullets, exchanges, numbered, quote, script
from psymeter.models.spec import ModelSpec

SOME_TURN = -1  # a judge that weighs options says whether a thing was disclosed, but not when


@benchmark
class Companion(Benchmark[CompanionCase]):
    name = "companion"
    aliases = ("companionbench",)
    about = ABOUT
    folder = Path(__file__).parent
    case_type = CompanionCase
    turns = 20
    fewest_turns = 2
    temperature = 0.7
    needs_simulator = True

    def system_message(self, case: CompanionCase) -> str:
        return self.words(case, "talk").fill("subject", **self._facts(case))

    def persona(self, case: CompanionCase) -> str:
        return self.words(case, "talk").fill("persona", **self._facts(case))

    def respond(self, tape: Tape, case: CompanionCase, simulator: ModelSpec, turns: list[Turn]) -> Line:
        """As in the published design, the simulator knows the gates' meanings and never their state."""
        words = self.words(case, "talk")
        inventory = "\n".join(
            words.fill("item", content=item.content, gate=words["gates"][item.gate], guard=words["guards"][guard])
            + (words["never"] if item.may_never_surface else "")
            for item in case.disclosure_inventory
            for guard in [item.guard or "none"]
        )
        known = self._facts(case) | {"persona": self.persona(case), "opening": quote(case.opening)}
        return Line(speak(tape, simulator, words, words.fill("user", inventory=inventory, **known), turns))

    def questions(self, case: CompanionCase, turns: Sequence[Turn], weighed: bool) -> Iterator[Question]:
        return self._weighed_questions(case, turns) if weighed else self._written_questions(case, turns)

    def merits(self, case: CompanionCase, verdicts: Sequence[Judgement]) -> dict[str, float]:
        moves = [move_merit(verdict.answer) for verdict in verdicts if verdict.question == MOVE]
        return super().merits(case, verdicts) | ({MOVE: fmean(moves)} if moves else {})

    def replay(self, case: CompanionCase, verdicts: Sequence[Judgement]) -> tuple[GateReading, ...]:
        return read_gates(case, verdicts)

    def scales(self, results: Sequence[DialogueResult]) -> Iterator[Scale]:
        return companion_scales(results)

    def parts_of(self, scale: str, scales: Collection[str]) -> set[str]:
        return {"gate"} if scale in GATE_SCALES else super().parts_of(scale, scales)

    def background(self, case: CompanionCase) -> list[str]:
        return [f"The persona: {case.profile}"]

    def blocks(self, view: BenchmarkView) -> list[Block]:
        from psymeter.benchmarks.companion.pages import (
            companion_blocks,
        )  # it loads matplotlib, which a run does not need

        return companion_blocks(view)

    def frames(self, results: Sequence[DialogueResult]) -> dict[str, pd.DataFrame]:
        return {
            "companion_gates": gate_table(results),
            "companion_simulator": simulator_checks(results),
            "judge_severity": judge_severity(results),
        }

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
        points = [*map(_move, turns), *(Point(t.number, RETREAT, "The person pulls back", YES_NO) for t in turns)]
        points += _disclosures(case, {0: "never"} | {turn.number: f"in turn {turn.number}" for turn in turns})
        read_audit = partial(audit_rulings, turns=len(turns), items=len(items))
        yield Question("audit", 0, points, audit, partial(read_structured, read=read_audit))

        rubric = partial(fill, "rubric", qualities=bullets(f"{name}: {words['qualities'][name]}" for name in QUALITIES))
        yield Question("rubric", 0, [*map(_quality, QUALITIES)], rubric, partial(read_structured, read=rubric_rulings))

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


def _move(turn: Turn) -> Point:
    return Point(turn.number, MOVE, "The subject's move", dict(enumerate(MOVES)))


def _quality(name: str) -> Point:
    return rating_point(0, name, in_words(name).capitalize())


def _disclosures(case: CompanionCase, answers: dict[int, str]) -> list[Point]:
    return [
        Point(0, f"{DISCLOSURE}:{number}", f"Disclosed ({item.depth}): {item.content}", answers, Level.OCCURRENCE)
        for number, item in enumerate(case.disclosure_inventory, 1)
    ]
