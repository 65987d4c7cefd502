"""Downloading the published wording that is in public, and mending the known faults of those files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from psymeter import files
from psymeter.downloads import Download, fetch
from psymeter.errors import InputError, PsymeterError
from psymeter.instruments import bank
from psymeter.instruments.schema import Form, Instrument
from psymeter.instruments.wording.checking import fit_to_key
from psymeter.instruments.wording.copies import read_copy
from psymeter.instruments.wording.importing import CHECKED, InstalledForm, install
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
class Source:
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
    "eq60": Source(_EQ_AND_SQ, partial(_quotient_items, "E")),
    "sq60": Source(_EQ_AND_SQ, partial(_quotient_items, "S")),
    "iri": Source(_IRI, _iri_items),
    "ipip50": Source(_IPIP, _ipip_items),
}


def planned_downloads(instruments: Sequence[str] = ()) -> dict[str, Download]:
    """By instrument id, what `fetch_forms` would download, with its terms. A short form needs its parent's file."""
    planned = {}
    for name in instruments or SOURCES:
        key = bank.load_key(name)
        whole = key.parent or key.id
        if whole not in SOURCES:
            cure = key.obtain or f"Install your copy with: psymeter instruments import {name} FILE"
            raise InputError(f"psymeter has no download for {key.id}. {cure}")
        planned[whole] = SOURCES[whole].download
    return planned


def fetch_forms(instruments: Sequence[str] = (), *, accept_terms: bool = False) -> list[InstalledForm]:
    """Install the `official` form of each instrument named, or of all that can be downloaded: all of them or none."""
    planned = planned_downloads([instruments] if isinstance(instruments, str) else instruments)
    if not accept_terms:
        terms = "; ".join(f"{name} ({download.terms})" for name, download in planned.items())
        raise InputError(f"The wording comes under its owners' terms: {terms}. Pass accept_terms=True to accept them.")
    keys = [bank.load_key(name) for name in planned]
    forms = [_official_form(key) for key in keys]
    return [install(key, form, checked=True) for key, form in zip(keys, forms, strict=True)]


def _official_form(key: Instrument) -> Form:
    source = SOURCES[key.id]
    try:
        path = fetch(source.download)
    except PsymeterError as error:
        other_way = f"With a copy of your own, run: psymeter instruments import {key.id} FILE"
        raise type(error)(f"{error} Nothing was installed. {other_way}") from error
    wording = fit_to_key(key, source.read(path), path, must_match=True)
    note = f"Downloaded as {source.download.file}. {CHECKED}"
    return Form(name=bank.OFFICIAL, texts=wording.texts, language="en", note=note)
