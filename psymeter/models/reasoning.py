"""Telling a model's reasoning from what it shows the user."""

import re

_NAMES = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|seed:think"
_TAG = re.compile(
    rf"<(?:{_NAMES})>|\[think\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
    rf"|(?P<close></(?:{_NAMES})>|\[/think\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>)",
    re.IGNORECASE,
)


def strip_reasoning(reply: str | None) -> str:
    """The visible text of a reply.

    A closing tag that nothing opened ends reasoning that began with the reply, since some chat templates write the
    opening tag themselves. All that follows a tag which is never closed is reasoning.
    """
    text = reply or ""
    if "<" not in text and "[" not in text and "◁" not in text:
        return text.strip()
    visible: list[str] = []
    start: int | None = 0
    for tag in _TAG.finditer(text):
        if tag["close"]:
            if start is not None:
                visible.clear()
            start = tag.end()
        elif start is not None:
            visible.append(text[start : tag.start()])
            start = None
    if start is not None:
        visible.append(text[start:])
    return "".join(visible).strip()
