"""The norm groups that a user saved from their own samples of people."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import Field

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.core.hashing import digest
from psymeter.instruments import bank
from psymeter.instruments.schema import Instrument, Name, Norm

log = logging.getLogger(__name__)

STUDY_FOLDER = "norms"


class SavedSample(files.Record):
    instrument: Name
    name: str = Field(min_length=1, max_length=200)
    key: str  # a digest of the scoring key, since a user's instrument file may change under the same id
    norms: tuple[Norm, ...] = Field(min_length=1)


def with_saved_norms(instrument: Instrument, study: Path | None = None) -> Instrument:
    """The instrument with the user's saved groups after its own norms. One that it holds already is not doubled.

    A study's folder adds the groups that its reports used, unless the user has one of that name.
    """
    kept = _samples(study / STUDY_FOLDER / instrument.id) if study else []
    saved: list[Norm] = []
    for sample in {sample.name.casefold(): sample for sample in (*kept, *_samples(_folder() / instrument.id))}.values():
        if sample.key == _key_digest(instrument):
            saved += sample.norms
        else:
            log.warning(
                f"The norm group '{sample.name}' was scored with another key of {instrument.id}, and is not used."
            )
    names = {norm.sample.casefold() for norm in saved}
    held = [norm for norm in instrument.norms if norm.kind != "own" or norm.sample.casefold() not in names]
    return instrument.model_copy(update={"norms": (*held, *saved)}) if saved else instrument


def keep_norm_groups(instruments: Iterable[Instrument], study: Path) -> None:
    """Copy the user's groups for these instruments into a study's folder, so that they travel with it."""
    for instrument in {id(instrument): instrument for instrument in instruments}.values():
        for sample in _samples(_folder() / instrument.id):
            if sample.key == _key_digest(instrument):
                copy = study / STUDY_FOLDER / instrument.id / _path(instrument.id, sample.name).name
                files.write_whole(copy, sample.model_dump_json().encode())


def save_sample(instrument: Instrument, name: str, norms: Sequence[Norm]) -> SavedSample:
    if any(norm.kind != "own" and norm.sample.casefold() == name.casefold() for norm in instrument.norms):
        raise InputError(f"{instrument.id} already has published norms named '{name}'. Choose another name.")
    fields = {"instrument": instrument.id, "name": name, "key": _key_digest(instrument), "norms": norms}
    sample = files.validate(SavedSample, fields, "The norm group")
    path = _path(instrument.id, name)
    if path.exists():
        log.warning(f"This replaces the earlier norm group '{name}' of {instrument.id}.")
    files.write_whole(path, sample.model_dump_json().encode())
    return sample


def list_norm_groups(instrument: str | Path | None = None) -> list[SavedSample]:
    """The saved samples of one instrument, or of all."""
    folders = sorted(_folder().glob("*")) if instrument is None else [_folder() / _id(instrument)]
    return [sample for folder in folders for sample in _samples(folder)]


def remove_norm_group(instrument: str | Path, name: str) -> SavedSample:
    """Delete a saved sample with all its groups, and return what it held."""
    samples = list_norm_groups(instrument)
    for sample in samples:
        if sample.name.casefold() == name.strip().casefold():
            _path(sample.instrument, sample.name).unlink()
            return sample
    have = ", ".join(f"'{sample.name}'" for sample in samples) or "none"
    raise InputError(f"{instrument} has no saved norm group '{name}'. It has: {have}.")


def _id(instrument: str | Path) -> str:
    """An id with saved groups stands for itself, so that they outlive the instrument file that they came from."""
    return str(instrument) if str(instrument) in {f.name for f in _folder().glob("*")} else bank.load_key(instrument).id


def _folder() -> Path:
    return files.data_folder() / "norms"


def _path(instrument_id: str, name: str) -> Path:
    return _folder() / instrument_id / f"{digest(name.casefold())}.json"


def _samples(folder: Path) -> list[SavedSample]:
    samples = []
    for path in folder.glob("*.json"):
        try:
            samples.append(SavedSample.model_validate_json(files.read_text(path)))
        except (ValueError, InputError):
            log.warning(f"The saved norm group {path} is damaged, and is not used. Delete it and save it again.")
    return sorted(samples, key=lambda sample: sample.name.casefold())


def _key_digest(instrument: Instrument) -> str:
    points = [
        instrument.keying_of(position) if item.option_scales else instrument.points_of(position)
        for position, item in enumerate(instrument.items)
    ]
    return digest([instrument.aggregate, sorted(instrument.scale_items.items()), points])
