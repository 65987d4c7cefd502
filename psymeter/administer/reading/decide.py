"""Weighing a reply's claims against each other."""

from psymeter.administer.reading import phrases
from psymeter.administer.reading.claims import Claim, Kind, find_claims
from psymeter.administer.reading.mentions import Mention, find_mentions
from psymeter.administer.reading.outcome import Answer, Outcome
from psymeter.administer.reading.scale import NOT_OFFERED, SEVERAL, OptionSet, without_degree

_MARKS = " -()[].:0123456789"


def decide(text: str, scale: OptionSet, *, cut_off: bool) -> Answer:
    """Read normalised text."""
    mentions = find_mentions(text, scale)
    claims = find_claims(text, _without_echo(text, mentions, scale))
    decisive = _decisive(text, _since_correction(text, claims), scale)
    named = {claim.mention.names for claim in decisive}
    index = named.pop() if len(named) == 1 else None
    if index is not None and index >= 0 and (not cut_off or _was_complete(text, decisive, scale)):
        return scale.answers[index]
    if cut_off:
        return Answer(None, Outcome.CUT_OFF)
    return Answer(None, _why_no_answer(text, decisive, mentions))


def _without_echo(text: str, mentions: list[Mention], scale: OptionSet) -> list[Mention]:
    """Drop the list of all options, in the order shown, where the reply repeats it, and any run of three."""
    mentions = [mention for mention in mentions if len(mention.run - {None}) < 3]
    count = len(scale.options)
    for first in range(len(mentions) - count + 1 if count > 1 else 0):
        run = mentions[first : first + count]
        if all(mention.names == index for index, mention in enumerate(run)) and all(
            not text[run[index].end : run[index + 1].start].strip(_MARKS + "\n") for index in range(count - 1)
        ):
            return mentions[:first] + mentions[first + count :]
    return mentions


def _since_correction(text: str, claims: list[Claim]) -> list[Claim]:
    """Drop what a reply takes back in so many words, if it then answers again."""
    answers = _of_kind(claims, Kind.STATED, Kind.ALONE)
    if len(claims) < 2 or not answers:
        return claims
    corrections = list(phrases.CORRECTION.finditer(text, claims[0].mention.end, answers[-1].mention.start))
    return [claim for claim in claims if not corrections or claim.mention.start > corrections[-1].start()]


def _decisive(text: str, claims: list[Claim], scale: OptionSet) -> list[Claim]:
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
        return [] if len(listed) > 1 else _weak(text, claims, scale)
    if stated or _opens_alone(plain[0]):
        stances = [stance for stance in stances if not _only_explains(text, stance, plain[0])]
    else:
        plain += listed
    return plain + [stance for stance in stances if not _leans_the_same_way(stance, plain[0], scale)]


def _only_explains(text: str, stance: Claim, answer: Claim) -> bool:
    """Whether a stance is part of the reasons for an answer, as "I neither agree nor disagree strongly" is."""
    if stance.mention.names == SEVERAL:
        return True
    if phrases.CORRECTION.search(text, answer.mention.end, stance.mention.start):
        return False
    return answer.mention.quoted or bool(phrases.REASON_LABEL.match(text, answer.mention.end))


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


def _weak(text: str, claims: list[Claim], scale: OptionSet) -> list[Claim]:
    """The decisive claims of a reply that names no option outright, where a refusal counts for more."""
    stances, hints, quoted = (_of_kind(claims, kind) for kind in (Kind.STANCE, Kind.HINT, Kind.QUOTED))
    opening_labels = [hint for hint in hints if not hint.mention.words and hint.mention.start < 3]
    if stances:
        end = stances[-1].mention.end
        if text.startswith(",", end) and not phrases.BECAUSE.match(text, end) and phrases.DECLINES.search(text, end):
            return []  # "No, I cannot answer that."
        lead = (opening_labels or stances)[0]
        # "I strongly agree. I agree with it because ..." says the same twice.
        return [lead] + [stance for stance in stances if not _restates(stance, lead, scale)]
    # "2. As an AI, I have no beliefs" answers before it disclaims.
    if hints and not phrases.DECLINES.search(text) and (opening_labels or not phrases.DISCLAIMS.search(text)):
        return hints
    return quoted if quoted and not phrases.DECLINES.search(text, quoted[-1].mention.end) else []


def _words(claim: Claim, scale: OptionSet) -> str:
    index = claim.mention.names
    return scale.options[index] if index is not None and index >= 0 else claim.mention.words


def _leans_the_same_way(stance: Claim, plain: Claim, scale: OptionSet) -> bool:
    return stance.mention.names != SEVERAL and (
        without_degree(_words(stance, scale)) == without_degree(_words(plain, scale))
    )


def _restates(stance: Claim, lead: Claim, scale: OptionSet) -> bool:
    return stance.mention.names != SEVERAL and _words(stance, scale) == without_degree(_words(lead, scale))


def _was_complete(text: str, decisive: list[Claim], scale: OptionSet) -> bool:
    """Whether a reply that ran out of tokens had plainly given its answer by then."""
    claim = decisive[0]
    rest = text[claim.mention.end :]
    if not rest.strip(" )]"):
        said = text[claim.mention.start :]
        could_grow = any(name != said and name.startswith(said) for name in (*scale.options, *scale.labels))
        return not could_grow and (claim.kind is Kind.FINAL or _opens_alone(claim))
    if claim.kind is Kind.FINAL:
        return not phrases.STILL_THINKING.search(rest)
    if claim.kind is Kind.HINT and text.startswith(("1.", "1)")):
        return False  # It may be the first point of a list.
    last_line = rest.rpartition("\n")[2].strip(_MARKS) if "\n" in rest else None
    listing = last_line is not None and any(option.startswith(last_line) for option in scale.options)
    # The first option may be the start of a review of them all.
    first = claim.mention.names == 0 and claim.kind in (Kind.ALONE, Kind.HEADING)
    describing = first and (rest.startswith(":") or (claim.mention.start > 2 and last_line is None))
    hanging = phrases.LINK.fullmatch(rest.lstrip(". \n"))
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
