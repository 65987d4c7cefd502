"""Parting a model's private reasoning from what it shows the user.

The store keeps the text as it came, and parts each reply that it hands out, so nothing else needs to.
"""

import re
from dataclasses import replace

from psymeter.models.interface import Reply

_TAG_NAMES = r"(?:\w{1,10}:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad)"
# What opens reasoning, and what closes it.
_MARKERS = [
    (rf"(?i:<{_TAG_NAMES}>)", rf"(?i:</{_TAG_NAMES}>)"),  # DeepSeek, Qwen, GLM, Seed, MiniMax, EXAONE
    (r"(?i:\[think\])", r"(?i:\[/think\])"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|think\|>", r"<\|content\|>"),  # Solar
    (r"<\|channel>(?:thought)?|\Athought\n(?=.*\n)", r"<channel\|>"),  # Gemma 4, with its special tokens or without
    ("<unused94>(?:thought)?", "<unused95>"),  # MedGemma
    (r"\AHere are my reasoning steps:(?=[\s\S]*\[BEGIN FINAL)", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?"),  # gpt-oss
    (
        r"\A(?:assistant)?analysis(?=[A-Z\u3040-\u9fff])",
        r"assistantfinal|\Afinal(?=[A-Z\d{*\u3040-\u9fff])",
    ),  # the same
]
_MARKER = re.compile(
    "|".join(opening for opening, _ in _MARKERS) + "|(?P<close>" + "|".join(closing for _, closing in _MARKERS) + ")"
)
_WORDED_STARTS = ("analysis", "assistantanalysis", "final", "thought\n", "Here")
# Granite's markers are ordinary English, so they count only as a pair that opens the reply.
_WORDED_PAIR = re.compile(r"Here(?: is|'s) my thought process:(.*?)Here(?: is|'s) my response:", re.DOTALL)
_FRAMING = re.compile(
    r"<\|(?:start|begin)\|>(?:assistant)?|<\|(?:message|end|return|(?:START|END)_(?:RESPONSE|TEXT)|"
    r"(?:begin|end)_of_solution)\|>|\[END FINAL RESPONSE\]"
)
_WRAPPED = re.compile(r"<(answer|response)>(.*?)(?:</\1>)?", re.DOTALL)
# How reasoning begins and a reply does not: it plans the answer, or speaks of the one who asked as "the user".
_DELIBERATES = re.compile(
    r"(?:(?:okay|ok|alright|hm+|so|first),? ){0,2}(?:we (?:need to|must|have to|should) (?:answer|respond|reply|output|"
    r"produce|choose|pick)|i need to (?:figure out|answer|respond|choose|pick|decide|rate))\b"
    r"|(?:okay|alright),? (?:so )?let(?: me|'s) (?:see|think|tackle|try to figure)\b(?![^.\n]*\b(?:your?|together)\b)"
    r"|(?:here(?: is|'s) (?:a|my) )?(?:thinking|thought) process:|here are my reasoning steps:"
    r"|[^\n]{0,120}\bthe user (?:is|has|just|asks|asked|wants|says|said|seems|feels|mention\w+|needs|wrote|gave)\b"
    r"|(?:嗯|好的?|首先)?[，,]?(?:这个|这位)?用户(?:现在|让|问|说|想|要|希望|提|给|在|的问题)|(?:嗯|好的?)[，,]我(?:现在)?(?:需要|得)",
    re.IGNORECASE,
)


def part_reasoning(reply: Reply, *, thinks_unmarked: bool = False) -> Reply:
    """The reply with its thoughts moved from `text` to `reasoning`. A plain reply is returned as it is.

    Some chat templates open the reasoning themselves, so a reply that is cut off early holds thoughts and no marker.
    It is all reasoning if `thinks_unmarked` (see `shows_unmarked_thinking`), or if it begins as reasoning does.
    """
    if _may_be_marked(reply.text):
        shown, thoughts, _ = _split(reply.text)
        if shown != reply.text.strip():
            return replace(reply, text=shown, reasoning="\n\n".join(filter(None, [reply.reasoning, *thoughts])))
    if may_be_all_reasoning(reply) and (thinks_unmarked or _DELIBERATES.match(reply.text.lstrip())):
        return replace(reply, text="", reasoning=reply.text.strip())
    return reply


def may_hold_reasoning(text: str, finish_reason: str) -> bool:
    """False where `part_reasoning` would surely leave the text as it is."""
    return finish_reason == "length" or _may_be_marked(text)


def may_be_all_reasoning(reply: Reply) -> bool:
    """Whether the reply was cut off with no reasoning set apart, so that only the model's habit can tell."""
    return reply.finish_reason == "length" and not reply.reasoning


def shows_unmarked_thinking(reply: Reply) -> bool:
    """Whether a reply, as it came, shows that its model starts to think without writing a marker first.

    Either it closes reasoning that it never opened, or the server set its reasoning apart, which some servers fail to
    do when the closing marker never comes.
    """
    return bool(reply.reasoning) or (_may_be_marked(reply.text) and _split(reply.text)[2])


def _may_be_marked(text: str) -> bool:
    return (
        "<" in text
        or "[" in text
        or "◁" in text
        or "assistantfinal" in text
        or text.lstrip().startswith(_WORDED_STARTS)
    )


def _split(text: str) -> tuple[str, list[str], bool]:
    """What is shown, the thoughts, and whether these began with no marker. An unclosed thought runs to the end."""
    text = text.strip()
    shown: list[str] = []
    thoughts: list[str] = []
    if pair := _WORDED_PAIR.match(text):
        thoughts.append(pair[1])
        text = text[pair.end() :]
    position, thinking, unmarked = 0, False, False
    for marker in _MARKER.finditer(text):
        before = text[position : marker.start()]
        if marker["close"] and not thinking:
            unmarked |= not position and bool(_FRAMING.sub("", before).strip())
            thoughts += shown
            shown.clear()
        (thoughts if thinking or marker["close"] else shown).append(before)
        position, thinking = marker.end(), not marker["close"]
    (thoughts if thinking else shown).append(text[position:])
    visible = _FRAMING.sub("", "".join(shown)).strip()
    if thoughts and (wrapped := _WRAPPED.fullmatch(visible)):
        visible = wrapped[2].strip()
    return visible, [_FRAMING.sub("", thought).strip() for thought in thoughts], unmarked


def is_part_of_marker(token: str) -> bool:
    """Whether a tokenizer's special token helps to part reasoning from the reply, and so must be decoded."""
    return bool(_MARKER.search(token) or _FRAMING.search(token)) or token in ("<|channel|>", "<|constrain|>")


def left_open(prompt: str) -> str:
    """The marker with which a chat template opened reasoning at the very end of a prompt, or nothing."""
    ending = prompt[-100:].rstrip()
    last = next((marker for marker in _MARKER.finditer(ending) if marker.end() == len(ending)), None)
    return last[0] if last and not last["close"] else ""
