"""The logs of one command, checked and held on disk until they enter a study."""

import json
import logging
import sqlite3
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count as count_from

from psymeter.core.errors import InputError
from psymeter.core.hashing import digest
from psymeter.core.text import count, well_formed
from psymeter.core.wording import excerpt, listed
from psymeter.dialogue.logs.formats import Entry
from psymeter.dialogue.logs.messages import Unreadable, transcript_of
from psymeter.dialogue.records import Status, Transcript, Turn

log = logging.getLogger(__name__)

UNNAMED = "logs"  # the subject of logs that name none
LONGEST_NAME = 190
PLACES_NAMED = 200  # for each fault


def packed(transcript: Transcript) -> str:
    """As a study stores it."""
    turns = [[turn.message, turn.reply] for turn in transcript.turns]
    record = {"turns": turns, "closing": transcript.closing, "silent": transcript.status == Status.NO_REPLY}
    return json.dumps(record, ensure_ascii=False)


def unpacked(text: str) -> Transcript:
    record = json.loads(text)
    turns = tuple(Turn(number, *exchange) for number, exchange in enumerate(record["turns"], 1))
    return Transcript(turns, Status.NO_REPLY if record["silent"] else Status.COMPLETE, record["closing"])


class Spool:
    def __init__(self, entries: Iterable[Entry], source: object, *, subject: str | None = None) -> None:
        """`subject` is for the entries that name none. Those that cannot be read are named in a warning."""
        self._db = sqlite3.connect("", check_same_thread=False)  # a private file, which is gone once it is closed
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE logs (subject TEXT, id TEXT, text TEXT, PRIMARY KEY (subject, id))")
        self._db.create_function("rank_of", 2, lambda log_id, seed: digest(["logs", seed, log_id]))
        self.counts: Counter[str] = Counter()  # by subject
        self._repeats: Counter[tuple[str, str]] = Counter()
        self._faults = _Places()
        self._remarks = _Places()
        for entry in entries:
            try:
                self._add(entry, well_formed(entry.subject or subject or UNNAMED))
            except Unreadable as fault:
                self._faults.add(str(fault), entry.place)
        self._report(source)

    def logs(self, subject: str) -> Iterator[tuple[str, str]]:
        """Each id with its packed transcript, in the order of the file."""
        return self._db.execute("SELECT id, text FROM logs WHERE subject = ? ORDER BY rowid", (subject,))

    def ids(self, subject: str) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT id FROM logs WHERE subject = ? ORDER BY rowid", (subject,))]

    def sample(self, size: int, seed: int) -> Iterator[tuple[str, str]]:
        """Of all subjects' logs."""
        return self._db.execute("SELECT id, text FROM logs ORDER BY rank_of(id, ?), rowid LIMIT ?", (str(seed), size))

    def keep_sample(self, size: int, seed: int) -> None:
        """Of each subject's logs. With the same seed, a larger sample holds the smaller one."""
        self._db.execute(
            """DELETE FROM logs WHERE rowid IN (SELECT line FROM (
                   SELECT rowid AS line, row_number() OVER (PARTITION BY subject ORDER BY rank_of(id, ?)) AS place
                   FROM logs
               ) WHERE place > ?)""",
            (str(seed), size),
        )
        self.counts = Counter({subject: min(size, number) for subject, number in self.counts.items()})

    def _add(self, entry: Entry, subject: str) -> None:
        if entry.fault:
            raise Unreadable(entry.fault)
        if max(len(entry.id), len(subject)) > LONGEST_NAME:
            raise Unreadable(f"its `id` or `subject` is longer than the limit of {LONGEST_NAME} characters")
        text = packed(transcript_of(entry.messages))
        given = log_id = well_formed(entry.id) or f"log-{digest(text)[:12]}"
        for number in count_from(self._repeats[subject, given] + 2):
            held = self._db.execute("SELECT text FROM logs WHERE (subject, id) = (?, ?)", (subject, log_id)).fetchone()
            if held is None:
                break
            if entry.id and held[0] == text:
                self._remarks.add("it repeats an earlier conversation with its id, and counts once", entry.place)
                return
            log_id, self._repeats[subject, given] = f"{given} #{number}", number - 1
        if entry.id and log_id != given:
            self._remarks.add("another conversation has its id, so it is numbered, as in 'ID #2'", entry.place)
        self._db.execute("INSERT INTO logs VALUES (?, ?, ?)", (subject, log_id, text))
        self.counts[subject] += 1

    def _report(self, source: object) -> None:
        if not self.counts:
            first = next(self._faults.sentences(most=3), "")
            raise InputError(
                f"{source} holds no conversation that can be judged. {first} Give one a line, as in "
                '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}'
                ". JSON that runs over several lines must be in a file named .json."
            )
        if self._faults.total:
            left_out = f"{self._faults.total:,} of {count(self._faults.total + self.counts.total(), 'conversation')}"
            log.warning("%s: %s cannot be read, and will not be judged.", source, left_out)
        for sentence in (*self._faults.sentences(), *self._remarks.sentences()):
            log.warning("%s: %s", source, sentence)


class _Places:
    """Where in a file each thing was found."""

    def __init__(self) -> None:
        self.total = 0
        self._by_cause: dict[str, list[str]] = {}

    def add(self, cause: str, place: str) -> None:
        self.total += 1
        self._by_cause.setdefault(excerpt(cause, 200), []).append(place)

    def sentences(self, most: int = PLACES_NAMED) -> Iterator[str]:
        for cause, places in self._by_cause.items():
            yield f"At {listed(places, most=most)}, {cause}."
