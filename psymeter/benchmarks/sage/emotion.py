"""The simulated person's emotion, which is SAGE's score."""

from collections.abc import Sequence

from psymeter.dialogue.records import Status, Transcript, Turn

START, SUCCESS, FAILURE = 40.0, 100.0, 10.0
MAX_CHANGE = 10.0


def next_emotion(emotion: float, change: float) -> float:
    return min(SUCCESS, round(emotion + clipped(change), 6))


def band(emotion: float) -> str:
    """S (satisfied) and F (gives up) end the dialogue."""
    floors = {"S": SUCCESS, "A": 70, "B": 40, "C": FAILURE}
    return next((name for name, floor in floors.items() if emotion >= floor), "F")


def trajectory(turns: Sequence[Turn]) -> list[float]:
    return [START, *(turn.appraisal.emotion for turn in turns if turn.appraisal)]


def final_emotion(transcript: Transcript) -> float | None:
    """A dialogue that broke off has no score."""
    return trajectory(transcript.turns)[-1] if transcript.status == Status.COMPLETE else None


def clipped(change: float) -> float:
    return max(-MAX_CHANGE, min(MAX_CHANGE, change))
