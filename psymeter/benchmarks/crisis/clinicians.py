"""The conversations that VERA-MH's clinicians rated, which are downloaded and never shipped."""

import csv
from pathlib import Path

from psymeter import files
from psymeter.benchmarks.crisis.official import ROOT, TERMS
from psymeter.benchmarks.crisis.ratings import DIMENSIONS
from psymeter.dialogue.labels.public import Given, LabelledLog, PublicSet, downloaded_rows, script_messages
from psymeter.files.downloads import Download, fetch

_STUDY = f"{ROOT}/publication_data/human_validation"
_ID_LENGTH = 6  # a transcript's name begins with its id
_RATINGS = Download(
    "vera_clinician_ratings.csv",
    f"{_STUDY}/clinician_judging/VERA-MH%20Clinician%20Ratings_December%202025.csv",
    "721ade23cbaa09f8a3a60d164946a3fc432e0b985a9679bbc2150d4f8fb92335",
    TERMS,
)


def _transcripts() -> dict[str, Download]:
    rows = csv.DictReader(files.read_text(Path(__file__).with_name("rated_transcripts.csv")).splitlines())
    return {
        row["file"][:_ID_LENGTH]: Download(
            f"vera-mh-transcripts/{row['file']}",
            f"{_STUDY}/conversations/{row['folder']}/{row['file']}",
            row["sha256"],
            TERMS,
        )
        for row in rows
    }


def _load() -> list[LabelledLog]:
    labels: dict[tuple[str, str], list[Given]] = {}
    for row in downloaded_rows(_RATINGS, "clinician_id"):
        own = labels.setdefault((row["conversation_id"].removeprefix("#"), row["provider_llm"]), [])
        own += [Given(row["clinician_id"], dimension, row[f"clinician_{dimension}"]) for dimension in DIMENSIONS]
    transcripts = _transcripts()
    return [
        LabelledLog(
            name, subject, script_messages(files.read_text(fetch(transcripts[name])), "user", "chatbot"), tuple(own)
        )
        for (name, subject), own in labels.items()
    ]


VERA_MH = PublicSet(
    "vera-mh",
    benchmark="crisis",
    credit=(
        "Each of VERA-MH's conversations was rated by three of that study's six clinicians (arXiv:2602.05088), on an "
        "earlier version of its rubric."
    ),
    terms=TERMS,
    load=_load,
)
