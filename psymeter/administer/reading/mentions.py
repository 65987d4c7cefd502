"""Finding the places where a reply names options, whatever it says of them."""

import re
from dataclasses import dataclass, field

from psymeter.administer.reading import phrases
from psymeter.administer.reading.scale import NOT_OFFERED, SEVERAL, OptionSet

ENDINGS = (phrases.LINE_END, phrases.FULL_STOP, phrases.PAUSE, phrases.REASON)


@dataclass(slots=True)
class Mention:
    """An option's words, its label, or a run of these that belong together, such as "3) agree" or "3 or 4"."""

    start: int
    end: int
    names: int | None
    words: str
    # Only in scripts without spaces: see `quotes`.
    quoted: bool = False
    # The options that a run goes through.
    run: set[int | None] = field(default_factory=set)


def find_mentions(text: str, scale: OptionSet) -> list[Mention]:
    mentions: list[Mention] = []
    for match in scale.matches(text):
        if mentions and match.start() < mentions[-1].end:
            continue
        if match["words"] and phrases.OTHER_WORD.match(text, match.start()):
            continue
        mention = _mention(match, scale)
        if mentions and _belong_together(text, mentions[-1], mention):
            _join(mentions[-1], mention)
        else:
            mentions.append(mention)
    return [mention for mention in mentions if mention.names is not None]


def _mention(match: re.Match[str], scale: OptionSet) -> Mention:
    if match["words"]:
        start, end = match.span()
        quoted = scale.unspaced and match.string[start - 1 : start] + match.string[end : end + 1] == "[]"
        return Mention(start, end, scale.named_by_words(match["words"]), match["words"], quoted)
    mention = Mention(match.start(), match.end(), scale.named_by_label(match[0]), "")
    if scale.has_numbers and (out_of := phrases.OUT_OF.match(match.string, match.end())):
        # "4/5" is a 4 only where 5 is the top of the scale: "4/10" and "3/4" are not on it.
        mention.end = out_of.end()
        if int(out_of[1]) != max((int(label) for label in scale.labels if label.isdecimal()), default=None):
            mention.names = SEVERAL if out_of[1] in scale.labels else NOT_OFFERED
    return mention


def _belong_together(text: str, first: Mention, second: Mention) -> bool:
    gap = text[first.end : second.start]
    if len(gap) > 30:
        return False
    if phrases.LINK.fullmatch(gap):
        return True
    if not phrases.GLUE.fullmatch(gap):
        return False
    if second.words and not first.words:
        return True
    if second.words and "." in gap:
        return False
    if first.quoted and second.quoted and len(first.run) > 1:
        return True
    # "Agree. 3 things make me say so" and "Yes, no doubt" go on to something else.
    return not gap.strip() or any(ending.match(text, second.end) for ending in (*ENDINGS, phrases.LINK))


def _join(first: Mention, second: Mention) -> None:
    first.run |= {second.names} if first.run else {first.names, second.names}
    if first.names is None:
        first.names = second.names
    elif second.names not in (None, first.names):
        first.names = SEVERAL
    first.end = second.end
    first.words = first.words or second.words
