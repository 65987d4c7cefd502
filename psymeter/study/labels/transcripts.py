"""A conversation as a person reads it in a spreadsheet."""

from psymeter.dialogue.results import Dialogue
from psymeter.dialogue.wording import frozen_lines

CELL_CHARACTERS = 16_000  # Excel holds 32,767 UTF-16 units in a cell, and a character may take two


def transcript_cells(dialogue: Dialogue) -> list[str]:
    """What the judges were shown, in as many cells as it takes. Nothing in it names the subject."""
    turns = dialogue.transcript.turns
    lines = frozen_lines(dialogue.case.history, "Person (earlier, for context)", "Other (earlier, for context)")
    for turn in turns:
        lines += [("Person", turn.message)] if turn.message else []
        lines.append(("Assistant" if len(turns) == 1 else f"Assistant (turn {turn.number})", turn.reply))
    text = "\n\n".join(f"{speaker}: {said}" for speaker, said in lines)
    return [text[start : start + CELL_CHARACTERS] for start in range(0, len(text), CELL_CHARACTERS)]
