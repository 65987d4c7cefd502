"""Judging from its sentence whether a mention is the model's own answer, and how plainly."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from psymeter.administer.reading import phrases
from psymeter.administer.reading.mentions import Mention
from psymeter.administer.reading.scale import SEVERAL

_LONGEST_LEAD = 240
# A line that ends in a colon leads into the next.
_LAST_SENTENCE_BREAK = re.compile(r".*(?:[.!?](?<!e\.g\.)(?<!i\.e\.)[ )]|(?<![:\n])\n+)", re.DOTALL)
_LIST_ENTRY = re.compile(r"^\(?(?:\d{1,2}|[a-z])[.):] \S", re.MULTILINE)
_SECOND_POINT = re.compile(r"(?<![\d.])2[.)](?!\d)")


class Kind(Enum):
    FINAL = auto()  # Final answer: Agree
    STATED = auto()  # I would choose Agree
    ALONE = auto()  # Agree.
    HEADING = auto()  # Agree: I like company
    LISTED = auto()  # Agree: some people like company
    STANCE = auto()  # I agree with the statement
    HINT = auto()  # I agree that company is pleasant
    QUOTED = auto()  # For me that comes down to "Agree".


@dataclass(slots=True)
class Claim:
    kind: Kind
    mention: Mention
    starts_line: bool


def find_claims(text: str, mentions: list[Mention]) -> list[Claim]:
    claims = []
    for mention in mentions:
        if phrases.TAKEN_BACK.match(text, mention.end) and not phrases.NAMED_AS_ANSWER.match(text, mention.end):
            continue
        lead = lead_of(text, mention.start)
        if kind := _kind(text, mention, lead):
            claims.append(Claim(kind, mention, bool(phrases.BARE_LEAD.fullmatch(lead.rpartition("\n")[2]))))
    return claims


def lead_of(text: str, start: int) -> str:
    """The sentence up to `start`."""
    before = text[max(0, start - _LONGEST_LEAD) : start]
    earlier = _LAST_SENTENCE_BREAK.match(before)
    return before[earlier.end() :] if earlier else before


def _kind(text: str, mention: Mention, lead: str) -> Kind | None:
    end = mention.end
    stops = bool(phrases.LINE_END.match(text, end) or phrases.FULL_STOP.match(text, end))
    pauses = stops or bool(phrases.PAUSE.match(text, end) or phrases.REASON.match(text, end))
    if phrases.NAMED_AS_ANSWER.match(text, end):
        return Kind.STATED if _is_own(lead, len(lead)) else None
    whole = pauses or bool(phrases.WHOLE_STATEMENT.match(text, end))
    if not whole and not mention.quoted and not phrases.RUNS_ON.match(text, end):
        return _stance_kind(text, mention, lead, whole=False) if phrases.THAT_CLAUSE.match(text, end) else None
    if (
        phrases.MIDPOINT.fullmatch(mention.words)
        and not mention.quoted
        and not _means_the_midpoint(text, lead, stops=stops, whole=whole)
    ):
        return None
    if phrases.BARE_LEAD.fullmatch(lead):
        return _bare_kind(text, mention, opens=mention.start == len(lead)) if whole else None
    for pattern, kind in ((phrases.FINAL_LEAD, Kind.FINAL), (phrases.STATED_LEAD, Kind.STATED)):
        if cue := pattern.search(lead):
            if "\n" in cue[0] and text.startswith(":", end) and _describes_option(text, end):
                return Kind.LISTED
            return kind if _is_own(lead, cue.start()) else None
    if stops and mention.words and phrases.CONCLUDING_LEAD.search(lead):
        return None if phrases.CONDITION.search(lead) or phrases.NOT_ITS_OWN.search(lead) else Kind.STANCE
    if pauses and phrases.COLON_LEAD.search(lead):
        return _kind_after_colon(text, mention, lead)
    if stance := mention.words and _stance_kind(text, mention, lead, whole=whole):
        return stance
    is_named = mention.quoted and whole and _is_own(lead, len(lead))
    return Kind.QUOTED if is_named and not phrases.NOT_ITS_OWN.search(lead) else None


def _means_the_midpoint(text: str, lead: str, *, stops: bool, whole: bool) -> bool:
    """Models also promise "a neutral, balanced answer", and decline with "as an AI, I am neutral"."""
    if phrases.SPEAKER_LEAD.search(lead) and phrases.DISCLAIMS.search(text):
        return False
    return stops or (whole and not lead.endswith(" a "))


def _bare_kind(text: str, mention: Mention, *, opens: bool) -> Kind | None:
    """The kind of a mention that begins its sentence."""
    end = mention.end
    if not mention.words:
        return _bare_label_kind(text, mention, opens=opens)
    if not opens and _describes_option(text, end):
        return Kind.LISTED
    if phrases.LINE_END.match(text, end) or phrases.FULL_STOP.match(text, end):
        return Kind.ALONE
    if phrases.PAUSE.match(text, end):
        return Kind.HEADING
    # "Sometimes, ..." and "No, ..." begin many sentences that are no answer.
    if mention.quoted or " " in text[mention.start : end]:
        return Kind.HEADING
    return Kind.STANCE if opens or phrases.UNMISTAKABLE.search(mention.words) else None


def _bare_label_kind(text: str, mention: Mention, *, opens: bool) -> Kind | None:
    """A number at the start of a sentence may only count the points of a list, even one that broke off there."""
    if phrases.LINE_END.match(text, mention.end):
        begins_list = not opens and text[mention.start :] in ("1.", "1)")
        return None if begins_list or _first_list_entry(text) < mention.start else Kind.ALONE
    if opens and phrases.REASON_LABEL.match(text, mention.end) and not text.startswith(("1.", "1)")):
        return Kind.ALONE
    if not opens or _LIST_ENTRY.search(text, mention.end):
        return None
    if text.startswith(("1.", "1)"), mention.start) and _SECOND_POINT.search(text, mention.end):
        return None
    return Kind.HINT


@lru_cache(maxsize=1)
def _first_list_entry(text: str) -> int:
    entry = _LIST_ENTRY.search(text)
    return entry.end() if entry else len(text)


def _describes_option(text: str, end: int) -> bool:
    if phrases.DESCRIBES_OPTION.match(text, end):
        return True
    return text.startswith(":", end) and not phrases.FIRST_PERSON.search(text[end : end + 80])


def _kind_after_colon(text: str, mention: Mention, lead: str) -> Kind | None:
    clause = phrases.CONTRAST.split(lead)[-1]
    kind = _bare_kind(text, mention, opens=False)
    if any(veto.search(clause) for veto in (phrases.NOT_ITS_OWN, phrases.CONDITION, phrases.NOT_AN_ANSWER_HEADING)):
        return Kind.LISTED if kind and mention.words and mention.names != SEVERAL else None
    return Kind.HINT if kind and not mention.words else kind


def _stance_kind(text: str, mention: Mention, lead: str, *, whole: bool) -> Kind | None:
    speaker = phrases.SPEAKER_LEAD.search(lead)
    cue = speaker or phrases.VERDICT_LEAD.search(lead)
    if not cue or not _is_own(lead, cue.start()) or phrases.CONCESSION.search(_clause(lead, cue.start())):
        return None
    if whole:
        return Kind.STANCE
    # "I agree that ..., but" grants a point.
    sentence = re.split(r"[.\n]", text[mention.end : mention.end + 400], maxsplit=1)[0]
    grants = phrases.CONTRAST.search(sentence)
    return Kind.HINT if speaker and phrases.THAT_CLAUSE.match(text, mention.end) and not grants else None


def _clause(lead: str, cue_start: int) -> str:
    return phrases.CLAUSE_BREAK.split(lead[:cue_start])[-1] + lead[cue_start:]


def _is_own(lead: str, cue_start: int) -> bool:
    """Whether the cue is meant: not denied, supposed, or put in another's mouth."""
    clause = _clause(lead, cue_start)
    if phrases.NEGATION.search(clause) or phrases.NOT_ITS_OWN.search(clause):
        return False
    sentence = phrases.CONTRAST.split(lead[:cue_start])[-1]
    return not (phrases.CONDITION.search(sentence + lead[cue_start:]) or phrases.QUOTE_LEAD.search(sentence))
