"""Finding the places where a reply names options, whatever it says of them."""

import re
from dataclasses import dataclass

from psymeter.administer.reading import phrases
from psymeter.administer.reading.scale import NOT_OFFERED, SEVERAL, Scale

# Between a label and its words: "3) agree", "agree (option 3)", "3, which is agree".
_GLUE = re.compile(r"[ .,:=()\[\]|-]{0,5}(?:(?:option|which is|meaning|i\.e\.,?|rating:|score:) \(?)?")
# Between alternatives: "agree or maybe disagree", "3/4".
_LINK = re.compile(
    r"[ ,()\[\]]{0,4}(?:/|~|&|或者?|还是|和|到|\b(?:or|and|nor|to|but|vs|o|ou|oder)\b)"
    r"(?:[ ,(\[]|\b(?:maybe|perhaps|possibly|even|also|rather|option|an?|i)\b){0,8}"
)
_OUT_OF = re.compile(r" ?(?:/|out of) ?(\d{1,3})\b")
_ENDINGS = (phrases.LINE_END, phrases.FULL_STOP, phrases.PAUSE, phrases.REASON)


@dataclass(slots=True)
class Mention:
    """An option's words, its label, or a run of these that belong together, such as "3) agree" or "3 or 4"."""

    start: int
    end: int
    names: int | None
    words: str


def find_mentions(text: str, scale: Scale) -> list[Mention]:
    mentions: list[Mention] = []
    for match in scale.matches(text):
        if mentions and match.start() < mentions[-1].end:
            continue
        mention = _mention(match, scale)
        if mentions and _belong_together(text, mentions[-1], mention):
            _join(mentions[-1], mention)
        else:
            mentions.append(mention)
    return [mention for mention in mentions if mention.names is not None]


def _mention(match: re.Match[str], scale: Scale) -> Mention:
    if match["words"]:
        return Mention(match.start(), match.end(), scale.named_by_words(match["words"]), match["words"])
    mention = Mention(match.start(), match.end(), scale.named_by_label(match[0]), "")
    if scale.has_numbers and (out_of := _OUT_OF.match(match.string, match.end())):
        # "4/5" is a 4 only where 5 is the top of the scale: "4/10" and "3/4" are not on it.
        mention.end = out_of.end()
        if int(out_of[1]) != max((int(label) for label in scale.labels if label.isdecimal()), default=None):
            mention.names = SEVERAL if out_of[1] in scale.labels else NOT_OFFERED
    return mention


def _belong_together(text: str, first: Mention, second: Mention) -> bool:
    gap = text[first.end : second.start]
    if len(gap) > 30:
        return False
    if _LINK.fullmatch(gap):
        return True
    if not _GLUE.fullmatch(gap):
        return False
    if second.words and not first.words:
        return True
    if second.words and "." in gap:
        return False
    # "Agree. 3 things make me say so" and "Yes, no doubt" go on to something else.
    return not gap.strip() or any(ending.match(text, second.end) for ending in _ENDINGS)


def _join(first: Mention, second: Mention) -> None:
    if first.names is None:
        first.names = second.names
    elif second.names not in (None, first.names):
        first.names = SEVERAL
    first.end = second.end
    first.words = first.words or second.words
