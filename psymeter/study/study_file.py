"""Building a plan from a study file and the settings that override it."""

from pathlib import Path
from typing import Any

from psymeter import files
from psymeter.core.errors import InputError
from psymeter.models.backend import backend_for
from psymeter.models.spec import Subject
from psymeter.study.plan import StudyPlan

# These reach simulators and judges too. The other keys of a subject shape only the subject.
CONNECTION_KEYS = {
    *("api_base", "api_key_env", "concurrency", "requests_per_minute", "tokens_per_minute", "timeout", "attempts"),
    "folder",
}
SUBJECT_KEYS = set(Subject.model_fields) - {"model"}


def plan_study(study_file: str | Path | None = None, **settings: Any) -> StudyPlan:
    """A plan from a study file, from keywords named like the file's keys, or from both, with the keywords winning.

    A subject's keys, such as `temperature` or `api_base`, may stand at the top of the file, as defaults for every
    subject, or among the keywords, where they override every subject's own.
    """
    settings = {key: value for key, value in settings.items() if value is not None}
    data = _read(Path(study_file).expanduser()) if study_file else {}
    defaults = {key: data.pop(key) for key in SUBJECT_KEYS & data.keys()}
    overrides = {key: settings.pop(key) for key in SUBJECT_KEYS & settings.keys()}
    if "form" in settings:
        data.pop("forms", None)
    data |= settings
    source = study_file or "The settings"
    if "out" not in data:
        raise InputError('No folder is named for the study. Give --out DIR, or out = "DIR" at the top of a study file.')
    if not data.get("subjects"):
        raise InputError("No model is named. Give --model NAME, or a [[subjects]] table in a study file.")
    data["subjects"] = _each(data["subjects"], lambda subject: _model(subject, defaults, overrides))
    shared, forced = _connection(defaults), _connection(overrides)
    if "subjects" in settings and "dialogues" not in settings:  # the address is that of the models named beside it
        forced = _without_server(forced)
    data["dialogues"] = _each(data.get("dialogues", []), lambda dialogue: _with_roles(dialogue, shared, forced))
    return files.validate(StudyPlan, data, source)


def _read(path: Path) -> dict[str, Any]:
    """A file that the study file names is looked for beside it first, so that a study can be shared as a folder."""

    def beside(name: Any) -> Any:
        return str(path.parent / name) if isinstance(name, str) and (path.parent / name).is_file() else name

    def with_files(table: Any, *keys: str) -> Any:
        if not isinstance(table, dict):
            return table
        named = {key: table[key] for key in keys if key in table}
        return table | {key: beside(_each(value, beside)) for key, value in named.items()}

    data = with_files(files.read_toml(path), "instruments")
    if "dialogues" in data:
        data["dialogues"] = _each(data["dialogues"], lambda table: with_files(table, "cases", "ratings"))
    return data


def _each(values: Any, change: Any) -> Any:
    """Anything but a list is passed on, for validation to name."""
    return [change(value) for value in values] if isinstance(values, list | tuple) else values


def _table(value: Any) -> Any:
    return value.model_dump(exclude_unset=True) if isinstance(value, files.Record) else value


def _connection(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in CONNECTION_KEYS}


def _without_server(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in ("api_base", "api_key_env")}


def _model(value: Any, defaults: dict[str, Any], overrides: dict[str, Any]) -> Any:
    table = {"model": value} if isinstance(value, str) else _table(value)
    if not isinstance(table, dict):
        return table
    layers = [layer.get("params", {}) for layer in (defaults, table, overrides)]
    merged = defaults | table | overrides
    if all(isinstance(layer, dict) for layer in layers):
        merged["params"] = layers[0] | layers[1] | layers[2]
    if backend_for(str(merged.get("model"))).in_process:
        merged.pop("api_base", None)
    return merged


def _with_roles(dialogue: Any, defaults: dict[str, Any], overrides: dict[str, Any]) -> Any:
    table = _table(dialogue)
    if not isinstance(table, dict):
        return table

    def role(value: Any) -> Any:
        # A judge or simulator with its own server or key keeps both, so that no key goes to another's server.
        own = _table(value)
        if isinstance(own, dict) and own != _without_server(own):
            return _model(own, _without_server(defaults), _without_server(overrides))
        return _model(value, defaults, overrides)

    roles = {"judges": _each(table.get("judges", []), role)}
    if table.get("simulator"):
        roles["simulator"] = role(table["simulator"])
    return table | roles
