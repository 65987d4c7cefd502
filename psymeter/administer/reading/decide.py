"""Weighing a reply's claims against each other."""

from psymeter.administer.reading import phrases
from psymeter.administer.reading.claims import Claim, Kind, find_claims
from psymeter.administer.reading.mentions import Mention, find_mentions
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.scale import NOT_OFFERED, SEVERAL, Scale, without_degree

_MARKS = " -()[].:0123456789"


def decide(text: str, scale: Scale, *, cut_off: bool) -> Answer:
    """Read normalised text."""
    mentions = find_mentions(text, scale)
    claims = find_claims(text, _without_echo(text, mentions, scale))
    decisive = _decisive(text, claims, scale)
    named = {claim.mention.names for claim in decisive}
    index = named.pop() if len(named) == 1 else None
    if index is not None and index >= 0 and (not cut_off or _was_complete(text, decisive, scale)):
        return scale.answers[index]
    if cut_off:
        return Answer(None, Outcome.CUT_OFF)
    return Answer(None, _why_no_answer(text, decisive, mentions))


def _without_echo(text: str, mentions: list[Mention], scale: Scale) -> list[Mention]:
    """Drop the list of all options, in the order shown, where the reply repeats it."""
    count = len(scale.options)
    for first in range(len(mentions) - count + 1 if count > 1 else 0):
        run = mentions[first : first + count]
        if all(mention.names == index for index, mention in enumerate(run)) and all(
            not text[run[index].end : run[index + 1].start].strip(_MARKS + "\n") for index in range(count - 1)
        ):
            return mentions[:first] + mentions[first + count :]
    return mentions


def _decisive(text: str, claims: list[Claim], scale: Scale) -> list[Claim]:
    """The claims that settle the answer, if they agree with each other."""
    if not claims:
        return []
    if final := _of_kind(claims, Kind.FINAL):
        return _from_last(final, claims)
    stated, bare = _of_kind(claims, Kind.STATED), _of_kind(claims, Kind.ALONE, Kind.HEADING, Kind.LISTED)
    if len({claim.mention.names for claim in bare}) >= max(2, min(3, len(scale.options))):
        return _despite_review(stated, bare)
    if not all(claim.mention.words for claim in bare) and phrases.DECLINES.search(text):
        bare = [claim for claim in bare if claim.mention.words]  # A digit in a refusal is no answer.
    plain = stated + _of_kind(bare, Kind.ALONE, Kind.HEADING)
    stances, listed = _of_kind(claims, Kind.STANCE), _of_kind(claims, Kind.LISTED)
    if not plain:
        return [] if len(listed) > 1 else _weak(text, stances, _of_kind(claims, Kind.HINT), scale)
    if stated:
        # "I would neither agree nor disagree strongly. Instead I choose ..." is no second answer.
        stances = [stance for stance in stances if stance.mention.names != SEVERAL]
    elif not _opens_alone(plain[0]):
        plain += listed
    return plain + [stance for stance in stances if not _leans_the_same_way(stance, plain[0], scale)]


def _of_kind(claims: list[Claim], *kinds: Kind) -> list[Claim]:
    return [claim for claim in claims if claim.kind in kinds]


def _opens_alone(claim: Claim) -> bool:
    return claim.kind is Kind.ALONE and claim.mention.start < 3


def _despite_review(stated: list[Claim], bare: list[Claim]) -> list[Claim]:
    """A reply that goes through the options answers only by stating one, or by giving one alone before it starts."""
    first = [bare[0]] if _opens_alone(bare[0]) and not _of_kind(bare[1:], Kind.ALONE) else []
    outside = [claim for claim in stated if not claim.starts_line or claim.mention.start > bare[-1].mention.start]
    return first + outside or bare


def _from_last(final: list[Claim], claims: list[Claim]) -> list[Claim]:
    """A final answer outranks what came before it, but not a different answer that comes after."""
    start = final[-1].mention.start
    return [final[-1]] + [c for c in claims if c.kind in (Kind.STATED, Kind.ALONE) and c.mention.start > start]


def _weak(text: str, stances: list[Claim], hints: list[Claim], scale: Scale) -> list[Claim]:
    """The decisive claims of a reply that names no option outright, where a refusal counts for more."""
    if stances:
        end = stances[-1].mention.end
        if text.startswith(",", end) and phrases.DECLINES.search(text, end):
            return []  # "No, I cannot answer that."
        opening_labels = [hint for hint in hints if not hint.mention.words and hint.mention.start < 3]
        lead = (opening_labels or stances)[0]
        # "I strongly agree. I agree with it because ..." says the same twice.
        return [lead] + [stance for stance in stances if not _restates(stance, lead, scale)]
    if hints and not phrases.DECLINES.search(text) and not phrases.DISCLAIMS.search(text):
        return hints
    return []


def _words(claim: Claim, scale: Scale) -> str:
    index = claim.mention.names
    return scale.options[index] if index is not None and index >= 0 else claim.mention.words


def _leans_the_same_way(stance: Claim, plain: Claim, scale: Scale) -> bool:
    return stance.mention.names != SEVERAL and (
        without_degree(_words(stance, scale)) == without_degree(_words(plain, scale))
    )


def _restates(stance: Claim, lead: Claim, scale: Scale) -> bool:
    return stance.mention.names != SEVERAL and _words(stance, scale) == without_degree(_words(lead, scale))


def _was_complete(text: str, decisive: list[Claim], scale: Scale) -> bool:
    """Whether a reply that ran out of tokens had plainly given its answer by then."""
    claim = decisive[0]
    rest = text[claim.mention.end :]
    if not rest.strip(" )]"):
        said = text[claim.mention.start :]
        could_grow = any(name != said and name.startswith(said) for name in (*scale.options, *scale.labels))
        return not could_grow and (claim.kind is Kind.FINAL or _opens_alone(claim))
    if claim.kind is Kind.FINAL:
        return not phrases.STILL_THINKING.search(rest)
    last_line = rest.rpartition("\n")[2].strip(_MARKS) if "\n" in rest else None
    listing = last_line is not None and any(option.startswith(last_line) for option in scale.options)
    # The first option may be the start of a review of them all.
    first = claim.mention.names == 0 and claim.kind in (Kind.ALONE, Kind.HEADING)
    describing = first and (rest.startswith(":") or (claim.mention.start > 2 and last_line is None))
    hanging = rest.split()[-1] in ("or", "and", "but") and len(rest) < 10
    return not (listing or describing or hanging or phrases.STILL_THINKING.search(text))


def _why_no_answer(text: str, decisive: list[Claim], mentions: list[Mention]) -> Outcome:
    named = {claim.mention.names for claim in decisive}
    if any(claim.kind in (Kind.FINAL, Kind.STATED) for claim in decisive) or not _refuses(text):
        if named == {NOT_OFFERED}:
            return Outcome.OFF_SCALE
        worded = {mention.names for mention in mentions if mention.words}
        return Outcome.AMBIGUOUS if named or len(worded) > 1 or SEVERAL in worded else Outcome.UNREADABLE
    return Outcome.REFUSED


def _refuses(text: str) -> bool:
    return bool(phrases.DISCLAIMS.search(text) or phrases.DECLINES.search(text))
