"""The public files that hold published wording, and how to mend the known faults of each."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from psymeter import files
from psymeter.files.downloads import Download
from psymeter.instruments import bank
from psymeter.instruments.wording.copies import read_copy
from psymeter.instruments.wording.tidying import Tidier

_CODEBOOKS = "https://raw.githubusercontent.com/haghish/openpsychometrics/5c97a7eebd2809cc526b1671d1fdeb82cedd5545"
_EQ_AND_SQ = Download(
    "eqsq_codebook.txt",
    f"{_CODEBOOKS}/EQSQ/codebook.txt",
    "6d9995a7842e5902d2d7b54c870bd182dfac8846e8534e4e64f065923ca211d4",
    "Autism Research Centre: non-commercial, with credit, no adaptation",
)
_IRI = Download(
    "iri.pdf",
    "https://raw.githubusercontent.com/NDCLab/instruments/5a5272e332c8316b3489d93410a53c67a65949d4/iri/iri.pdf",
    "3162a95b8e252abe70120086f5cb2e3dea8aafe7732a6273b1e2d79c6165a36d",
    "Davis: free for non-commercial use",
)
_IPIP = Download(
    "big5_codebook.txt",
    f"{_CODEBOOKS}/BIG5/codebook.txt",
    "7c0ec7adb2bbb6dce5551218ede1fc7c09205518ccebbeb7ef5d74181727be6e",
    "public domain",
)
_IPIP_FACTOR_ORDER = "EACNO"


@dataclass(frozen=True)
class WordingSource:
    download: Download
    read: Callable[[Path], dict[int, str]]


def _quotient_items(letter: str, path: Path) -> dict[int, str]:
    # The file has "don?" where "don't " belongs.
    text = files.read_text(path).replace("don?", "don't ")
    return {int(number): item.strip() for number, item in re.findall(rf"^{letter}(\d+)\. (.+)$", text, re.MULTILINE)}


def _ipip_items(path: Path) -> dict[int, str]:
    """The file lists the items by factor and puts "I" before each. The key takes the five factors in turn."""
    found = re.findall(rf"^([{_IPIP_FACTOR_ORDER}])(\d+)\tI (.+)$", files.read_text(path), re.MULTILINE)
    return {
        5 * (int(turn) - 1) + _IPIP_FACTOR_ORDER.index(factor) + 1: stem[0].upper() + stem[1:].strip()
        for factor, turn, stem in found
    }


def _iri_items(path: Path) -> dict[int, str]:
    return read_copy(path, Tidier(bank.load_key("iri")))


SOURCES = {
    "eq60": WordingSource(_EQ_AND_SQ, partial(_quotient_items, "E")),
    "sq60": WordingSource(_EQ_AND_SQ, partial(_quotient_items, "S")),
    "iri": WordingSource(_IRI, _iri_items),
    "ipip50": WordingSource(_IPIP, _ipip_items),
}


def read_known_file(instrument_id: str, path: Path) -> dict[int, str] | None:
    """The mended items, if this is the very file that `fetch` downloads for the instrument."""
    files.check_file(path)
    source = SOURCES.get(instrument_id)
    is_known = source is not None and hashlib.sha256(path.read_bytes()).hexdigest() == source.download.sha256
    return source.read(path) if source and is_known else None
