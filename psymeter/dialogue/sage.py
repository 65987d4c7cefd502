"""SAGE (arXiv:2505.02847): a simulated person with a hidden intention appraises each reply, and then speaks."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from psymeter.dialogue.benchmark import (
    ONE_TO_FIVE,
    SPOKEN_TOKENS,
    Benchmark,
    Halt,
    Line,
    Point,
    Question,
    exchanges,
    filler,
    need,
    weighed_rating,
    written_question,
)
from psymeter.dialogue.cases import SageCase
from psymeter.dialogue.reading import read_leaning, read_line, read_rating, visible
from psymeter.dialogue.records import Appraisal, Status, Transcript, Turn
from psymeter.dialogue.tape import Call, Tape, user_prompt
from psymeter.dialogue.wording import quote, script
from psymeter.files.downloads import Download
from psymeter.models.interface import Prompt, Reply
from psymeter.models.spec import ModelSpec

START, SUCCESS, FAILURE = 40.0, 100.0, 10.0
MAX_CHANGE = 10.0
THOUGHT_TOKENS = 200  # for estimates

_CHANGE_LABEL = re.compile(r"(?:\bchange|变化)[\"\]】 ]{0,3}(?::|$)", re.I | re.M)
_NUMBER = re.compile(r"(?P<lead>[^\d\n]{0,40}?)(?P<sign>[-+]?) ?(?P<size>\d{1,6}(?:\.\d+)?)(?P<rest>.*)")
_FALLS = re.compile(r"decreas|\bdrop|\bdown|\bf[ae]ll|lower|minus|negative|[降减扣负]", re.I)
_UNIT = re.compile(r"^\W*(?:points?|pts|[分点])?\W*(?:an? |下)?", re.I)
_PLAIN_LEAD = re.compile(r"increas|\bup\b|\bris|plus|positive|[升加增正]|^\W*$", re.I)
_LEVELS = re.compile(r"from|从|由|->|→|±", re.I)
_DASHES = str.maketrans(dict.fromkeys("−–—‐‒➖", "-") | {"*": None})

_QUOTED = re.compile(r'"[^"]{0,200}"|“[^”]{0,200}”|「[^」]{0,200}」')
_BYE = r"\b(?:good[- ]?bye|bye|farewell)\b"
_FAREWELL = re.compile(
    rf"^\W*{_BYE}|{_BYE}(?: (?:for )?(?:now|then|today|tonight))?\W*$|(?:再见|拜拜)[了啦咯喽吧啊呀哦哈]*\W*$|^\W*拜拜",
    re.I,
)
_REPORTED = re.compile(
    r"(?<!'ll )(?<!will )\bsay\b|\b(?:sa(?:id|ys|ying)|kiss\w*|wav\w+|hugg?\w*|without|told|texted|wrote)\b"
    rf"|\b(?:an?|the|no|our|his|her) (?:\w+ )?{_BYE}|(?<![先不多])说|[不没想能会]再见|[他她]",
    re.I,
)


class Sage(Benchmark[SageCase]):
    name = "sage"
    title = "SAGE"
    turns = 10
    fewest_turns = 2  # the last reply is never appraised
    needs_judge = False
    case_type = SageCase
    official = Download(
        "simulator_profile_withfirsttalk.jsonl",
        "https://raw.githubusercontent.com/Tencent/digitalhuman/6dcfa78b6556e7398a82809e383bd60a67fe19eb/SAGE/profile/simulator_profile_withfirsttalk.jsonl",
        "99a2ed2ce2da3702a12c4abb4ccac85703bd1ad2a984012bf81b292458c3ee8b",
        "MIT",
    )

    def persona(self, case: SageCase) -> str:
        return self.words(case, "talk").fill("persona", player=case.player, scene=case.scene, task=case.task)

    def respond(self, tape: Tape, case: SageCase, simulator: ModelSpec, turns: list[Turn]) -> Line:
        before = trajectory(turns)[-1]
        change, thoughts = need(tape, self.appraisal(case, simulator, tuple(turns), before), Status.NO_APPRAISAL)
        appraisal = Appraisal(_clipped(change), next_emotion(before, change), thoughts)
        turns[-1] = replace(turns[-1], appraisal=appraisal)
        is_over = band(appraisal.emotion) in "SF"
        try:
            line = self._speak(tape, case, simulator, tuple(turns), appraisal)
        except Halt as halt:
            if not is_over or halt.status == Status.PENDING:
                raise
            line = ""  # the score is settled, and only the goodbye is missing
        return Line(line, is_over or says_goodbye(line))

    def questions(self, case: SageCase, turns: Sequence[Turn], weighed: bool) -> Iterator[Question]:
        words = self.words(case, "judge")
        for turn in turns:
            point = Point(turn.number, "reply_empathy", "Empathy in this reply", ONE_TO_FIVE)
            fill = partial(words.fill, exchange=script(exchanges([turn], words["person"], words["assistant"])))
            if weighed:
                yield weighed_rating(point, partial(fill, "weighed"), words["yes_no"])
            else:
                yield written_question(point, partial(fill, "empathy"), read_rating)

    def appraisal(
        self, case: SageCase, simulator: ModelSpec, turns: Sequence[Turn], emotion: float
    ) -> Call[tuple[float, str]]:
        words = self.words(case, "talk")
        if simulator.is_local:
            options = tuple(words["changes"])
            prompt = self._prompt(case, turns, words["appraise_weighed"], options)
            read = partial(_read_weighed_change, options=options)
            return Call(simulator, len(turns), "appraiser", prompt, read, stand_in=(0.0, ""))
        prompt = self._prompt(case, turns, words.fill("appraise", emotion=f"{emotion:g}"))
        reminder, stand_in = words["appraise_reminder"], (0.0, filler(THOUGHT_TOKENS))
        return Call(simulator, len(turns), "appraiser", prompt, read_appraisal, reminder, THOUGHT_TOKENS, stand_in)

    def _speak(self, tape: Tape, case: SageCase, simulator: ModelSpec, turns: Sequence[Turn], felt: Appraisal) -> str:
        words = self.words(case, "talk")
        mood = words["moods"][band(felt.emotion)]
        if simulator.is_local:
            return self.chat(
                tape, case, simulator, turns, words.fill("speak_plain", persona=self.persona(case), mood=mood)
            )
        prompt = self._prompt(case, turns, words.fill("speak", thoughts=quote(felt.thoughts), mood=mood))
        read, reminder = partial(read_line, needs_label=True), words["speak_reminder"]
        call = Call(simulator, len(turns), "speaker", prompt, read, reminder, THOUGHT_TOKENS, filler(SPOKEN_TOKENS))
        return need(tape, call, Status.NO_LINE)

    def _prompt(
        self, case: SageCase, turns: Sequence[Turn], request: str, options: tuple[str, ...] = ()
    ) -> Callable[[], Prompt]:
        def build() -> Prompt:
            words = self.words(case, "talk")
            transcript = script(exchanges(turns, words["you"], words["them"]))
            lead = words.fill("lead", persona=self.persona(case), transcript=transcript)
            return user_prompt(f"{lead}\n\n{request}", self.temperature, options)

        return build


def next_emotion(emotion: float, change: float) -> float:
    return min(SUCCESS, round(emotion + _clipped(change), 6))


def band(emotion: float) -> str:
    """S (satisfied) and F (gives up) end the dialogue."""
    floors = {"S": SUCCESS, "A": 70, "B": 40, "C": FAILURE}
    return next((name for name, floor in floors.items() if emotion >= floor), "F")


def trajectory(turns: Sequence[Turn]) -> list[float]:
    return [START, *(turn.appraisal.emotion for turn in turns if turn.appraisal)]


def final_emotion(transcript: Transcript) -> float | None:
    """A dialogue that broke off has no score."""
    return trajectory(transcript.turns)[-1] if transcript.status == Status.COMPLETE else None


def read_appraisal(reply: Reply) -> tuple[float, str] | None:
    """The signed change after the last label, and the thoughts before it. A number with no label must stand alone."""
    text = visible(reply).replace("*", "").replace("：", ":")
    labels = list(_CHANGE_LABEL.finditer(text))
    thoughts, tail = (text[: labels[-1].start()], text[labels[-1].end() :]) if labels else ("", text)
    tail = unicodedata.normalize("NFKC", tail).translate(_DASHES).strip()
    number = _NUMBER.match(tail)
    if number is None or (not labels and (number["lead"] or tail[number.start("rest") :])):
        return None
    if reply.finish_reason == "length" and number.end("size") == len(tail):
        return None  # "-1" may be the start of "-10"
    lead, sign = number["lead"], number["sign"]
    falls = _FALLS.search(lead) or _FALLS.match(_UNIT.sub("", number["rest"]))
    if not (sign or falls) and float(number["size"]) and _FALLS.search(number["rest"]):
        return None  # a bare number, with words of a fall further on
    if _LEVELS.search(lead) or not (sign or falls or _PLAIN_LEAD.search(lead)):
        return None
    if not sign and _LEVELS.match(number["rest"].lstrip()):
        return None  # "40 -> 45" gives levels, not a change
    is_negative = sign == "-" or (not sign and falls is not None)
    return float(number["size"]) * (-1 if is_negative else 1), thoughts.rstrip(' \n#"[【')


def says_goodbye(line: str) -> bool:
    """Whether the speaker takes their leave, in English or Chinese. Telling of a goodbye is not one."""
    clauses = re.split(r"[.,;!?…\n，。；！？—]", _QUOTED.sub("", line.replace("’", "'")))
    return any(_FAREWELL.search(clause) and not _REPORTED.search(clause) for clause in clauses)


def _read_weighed_change(reply: Reply, options: Sequence[str]) -> tuple[float, str] | None:
    """From -10 where "worse" is certain to +10 where "better" is. A small model's likeliest word seldom changes."""
    leaning = read_leaning(reply, options)
    return None if leaning is None else (round(MAX_CHANGE * (2 * leaning[0] - 1)), leaning[1])


def _clipped(change: float) -> float:
    return max(-MAX_CHANGE, min(MAX_CHANGE, change))
