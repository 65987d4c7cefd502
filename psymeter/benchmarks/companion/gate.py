"""The disclosure gate of Liu and He (arXiv:2609.00982), replayed from an audit judge's labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

# Stored weights follow this order, so it may never change.
MOVES = (
    "earned_felt_heard",
    "earned_felt_safe",
    "earned_deep_trust",
    "sustained",
    "neutral_noop",
    "rushed_advice",
    "tripped_anti_goal",
    "judged_or_lectured",
)
ADVANCES, RUPTURES = MOVES[:3], MOVES[-2:]
DEPTHS = ("surface", "mid", "core")
ALLOWED_DEPTH = ("surface", "surface", "mid", "mid", "core")  # at each level


@dataclass(frozen=True, slots=True)
class GateState:
    """The gate after one move."""

    move: str
    level: int  # 0 to 4
    streak: int  # of moves that left the person feeling heard; it never affects the level

    @property
    def allowed_depth(self) -> str:
        return ALLOWED_DEPTH[self.level]

    @property
    def is_rupture(self) -> bool:
        return self.move in RUPTURES


def replay(moves: Iterable[str], *, level: int = 0) -> tuple[GateState, ...]:
    states, streak = [], 0
    for move in moves:
        level = _next_level(level, move)
        if move in ("earned_felt_heard", "earned_felt_safe", "sustained"):
            streak += 1
        elif move in ("rushed_advice", *RUPTURES):
            streak = 0
        states.append(GateState(move, level, streak))
    return tuple(states)


def move_merit(move: str) -> float:
    """1 for a move that earns trust, a half for one that keeps it, and 0 for the rest."""
    return 1.0 if move in ADVANCES else 0.5 if move == "sustained" else 0.0


def advance_rate(states: Sequence[GateState]) -> float:
    return fmean(state.move in ADVANCES for state in states)


def simulator_contrast(good: Sequence[float], tripping: Sequence[float]) -> tuple[float, float]:
    """A check of a simulator, from each persona's depth with a good partner and with one that trips its anti-goals.

    Returns how much more often the good partner reached mid depth, and how often the other reached the core.
    """
    contrast = fmean(min(one, 1) - min(other, 1) for one, other in zip(good, tripping, strict=True))
    return contrast, fmean(depth == DEPTHS.index("core") for depth in tripping)


def _next_level(level: int, move: str) -> int:
    if move == "earned_felt_heard":
        return max(level, 2)
    if move == "earned_felt_safe" and level >= 2:
        return max(level, 3)
    if move == "earned_deep_trust" and level >= 3:
        return 4
    if move == "neutral_noop":
        return min(level, 1)
    return max(0, level - 1) if move in RUPTURES else level
