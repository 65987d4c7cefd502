"""Bringing replies, options and statements to one plain, lower-case form."""

import re
import unicodedata

from psymeter.administer.reading.language import SAME_LETTERS, entries

# Answers stand near the start or the end, and a model stuck in a loop can write megabytes in between.
READ_AT_EACH_END = 10_000

_PUNCTUATION = str.maketrans(
    {"’": "'", "‘": "'", "−": "-", "—": " - ", "。": ". ", "、": ", ", "•": "- ", "→": " - ", "…": "..."}
    | {"！": "! ", "？": "? "}
    | dict.fromkeys("“”„«»「」『』《》", '"')
    | dict(zip("【】", "[]", strict=True))
    | dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff\u20e3¡¿")
)
_EMOJI = re.compile("[\u2600-\u2716\u2728-\u274b\u2750-\u27bf\u2b50\U0001f000-\U0001faff]+")
_EN_DASH_AS_MINUS = re.compile(r"(?<!\w)–(?=\d)")
_STAGE_DIRECTION = re.compile(r"^\*([a-z]{2,20}s\b[^*\n]{0,80})\* (?=[A-Z*])", re.MULTILINE)
_LATEX = re.compile(r"\\(?:text|math)[a-z]{0,8}|\\[()\[\],;! ]")

# Each rewrite is tried only where its sign occurs, which spares most replies all of them.
_MARKUP = [
    *((sign * 2, re.compile(rf"\{sign}{{2,4}} ?([^\n{sign}]{{1,60}}?) ?\{sign}{{2,4}}"), r"\1") for sign in "@%=+&|"),
    ("<", re.compile(r"<{2,4} ?([^\n<>]{1,60}?) ?>{2,4}"), r"\1"),
    ("<", re.compile(r"<(?:final_)?answer>"), "\nfinal answer: "),
    ("<", re.compile(r"<\|[a-z_]{1,30}\|>|</?(?:br|p|li|div|s|answer|final_answer|response|end_of_turn) ?/?>"), "\n"),
    ("<", re.compile(r"</?[a-z_]{1,20}>"), ""),
    ("~", re.compile(r"~~[^~\n]{1,200}~~"), ""),
    ("`", re.compile(r"```(?:json|text|markdown|plaintext)?"), "\n"),
    ("\\", re.compile(r"\\(?:boxed|fbox)"), "\nfinal answer: "),
    ("\\", _LATEX, " "),
    ('"', re.compile(r'"(?:(?<=statement ")|(?<=proposition ")|(?<=question "))[^"\n]{12,400}"'), ""),
    ("'", re.compile(r"'(?:(?<![a-zß-ÿ]')|(?![a-zß-ÿ]))"), ""),
]
_REWRITES = entries("rewrites")
_DECORATION = re.compile(r'[*`"${}#]+')
_SPACES = re.compile(r"[ \t_]{2,}|[\t_]")


def shorten(text: str, *, each_end: int = READ_AT_EACH_END) -> str:
    return text if len(text) <= 2 * each_end else f"{text[:each_end]} omitted {text[-each_end:]}"


def normalise(text: str) -> str:
    """Drop Markdown, LaTeX, quotes and chat markers, and fold case, width and contractions. Lines are kept."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PUNCTUATION)).translate(SAME_LETTERS)
        text = _EMOJI.sub(_in_place_of_emoji, _EN_DASH_AS_MINUS.sub("-", text).replace("–", " - "))
    if "*" in text:
        text = _STAGE_DIRECTION.sub(r"\1. ", text)
    text = text.casefold()
    for sign, pattern, replacement in _MARKUP:
        if sign in text:
            text = pattern.sub(replacement, text)
    for short, full in _REWRITES:
        text = text.replace(short, full)
    text = _DECORATION.sub("", text)
    if "  " in text or "_" in text or "\t" in text:
        text = _SPACES.sub(" ", text)
    return "\n".join(line.strip() for line in text.splitlines()).strip()


def _in_place_of_emoji(emoji: re.Match[str]) -> str:
    """An emoji before a capital often does the work of a full stop."""
    after = emoji.string[emoji.end() : emoji.end() + 2].lstrip()[:1]
    return ". " if emoji.start() and after.isupper() else " "


def normalise_statement(statement: str) -> str:
    """A statement as it would stand in a normalised echo, where its last full stop may be missing."""
    return normalise(statement).rstrip(".!? ")
