"""Downloading the published wording that is in public, and installing it as the official form."""

from collections.abc import Sequence

from psymeter.core.errors import InputError, PsymeterError
from psymeter.files.downloads import Download, fetch
from psymeter.instruments import bank
from psymeter.instruments.schema import Form, Instrument
from psymeter.instruments.wording.checking import fit_to_key
from psymeter.instruments.wording.importing import CHECKED, InstalledForm, install
from psymeter.instruments.wording.sources import SOURCES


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
