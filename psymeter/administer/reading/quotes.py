"""What quotation marks say in scripts that have no spaces, where they alone show where a name begins and ends."""

import re

from psymeter.administer.reading.language import SAME_LETTERS, any_of
from psymeter.administer.reading.scale import OptionSet

_QUOTED = re.compile(
    r"""“[^“”\n]{1,200}[”“]|‘[^‘’\n]{1,200}[’‘]|「[^「」\n]{1,200}」|『[^『』\n]{1,200}』|《[^《》\n]{1,200}》|【[^【】\n]{1,200}】"""
    r"""|["＂][^"＂\n]{1,200}["＂]|['＇][^'＇\n]{1,200}['＇]|`[^`\n]{1,200}`|\*\*[^*\n]{1,200}\*\*|<[^<>\n]{1,200}>"""
)
_MARKS = "“”‘’「」『』《》【】\"＂'＇`*<> "
_BEFORE_STATEMENT = re.compile(any_of("before_statement") + " ?$")
_AFTER_STATEMENT = re.compile(" ?" + any_of("after_statement"))
_SHORTEST_STATEMENT = 5


def mark_quotes(text: str, scale: OptionSet) -> str:
    """Put a quoted option in brackets, which outlast normalising, and "it" in the place of a quoted statement."""
    if not scale.unspaced or text.isascii():
        return text
    return _QUOTED.sub(lambda quote: _marked(quote, scale), text.translate(SAME_LETTERS))


def _marked(quote: re.Match[str], scale: OptionSet) -> str:
    inside = quote[0].strip(_MARKS)
    words = inside.rstrip("。.，,！!")
    if words in scale.words:
        return f"[{words}]{inside[len(words) :]}"
    before = quote.string[max(0, quote.start() - 8) : quote.start()]
    is_statement = _BEFORE_STATEMENT.search(before) or _AFTER_STATEMENT.match(quote.string, quote.end())
    if is_statement and len(inside) >= _SHORTEST_STATEMENT:
        return "it"
    # Bold type or other quotation marks may stand around the whole answer.
    opening = 2 if quote[0].startswith("**") else 1
    return quote[0][:opening] + mark_quotes(quote[0][opening:-opening], scale) + quote[0][-opening:]
