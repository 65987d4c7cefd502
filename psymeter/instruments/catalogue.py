"""What the bank holds, and which forms of it are at hand."""

from dataclasses import dataclass
from pathlib import Path

from psymeter.instruments import bank
from psymeter.instruments.norm_groups import with_saved_norms
from psymeter.instruments.schema import Form, Instrument


@dataclass(frozen=True)
class Listing:
    instrument: Instrument  # in the form named, else the one that a run would take; the bare key if there is none
    forms: dict[str, Form]

    @property
    def obtain(self) -> str:
        """How to get the published wording, while it is not installed."""
        return "" if bank.OFFICIAL in self.forms else self.instrument.obtain


def list_instruments() -> list[Listing]:
    return [describe_instrument(name) for name in bank.builtin_ids()]


def describe_instrument(instrument: str | Path, *, form: str | None = None) -> Listing:
    key = bank.load_key(instrument)
    forms = bank.available_forms(key)
    has_default = bank.OFFICIAL in forms or key.form in forms
    return Listing(with_saved_norms(bank.in_form(key, form) if form or has_default else key), forms)
