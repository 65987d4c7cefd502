"""Keeping text from users and models as text, wherever it is shown."""

import re

# Control characters drive terminals and are illegal in Word and SVG files. Direction overrides reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """The text with each control character written out, as in `\\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which can be neither stored nor sent again."""
    return text.encode(errors="replace").decode()


def spreadsheet_safe(text: str) -> str:
    """Printable text that a spreadsheet will not run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def count(number: int, noun: str) -> str:
    """'1 run', '1,200 runs'."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def plain_id(name: str) -> str:
    """Users type TAS-20 and EQ-Bench as the papers print them."""
    return re.sub(r"[-_ ]", "", name).lower()
