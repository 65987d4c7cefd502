"""Short names for subjects, which never make two of them look the same."""

from collections import Counter
from collections.abc import Iterable, Mapping

from psymeter.core.drawing.style import wrap
from psymeter.models.spec import Subject

NAME_WIDTH = 48
LABEL_WIDTH, ONE_LINE_WIDTH = 28, 42
TWO_LINE_SUBJECTS = 16  # a figure of more has room for one line each


def short_names(subjects: Mapping[str, Subject]) -> dict[str, str]:
    """Each label without its provider and organisation, unless the user chose it or another would then match it."""
    short = {label: _without_provider(label, subject) for label, subject in subjects.items()}
    uses = Counter(short.values())
    return _cut({label: name if uses[name] == 1 else label for label, name in short.items()}, NAME_WIDTH, 1)


def figure_labels(names: Mapping[str, str]) -> dict[str, str]:
    return _cut(names, LABEL_WIDTH, 2) if len(names) <= TWO_LINE_SUBJECTS else _cut(names, ONE_LINE_WIDTH, 1)


def short_models(models: Iterable[str]) -> dict[str, str]:
    """Each without its provider, unless another would then match it."""
    short = {model: model.rstrip("/").rpartition("/")[2] for model in models}
    uses = Counter(short.values())
    return _cut({model: name if uses[name] == 1 else model for model, name in short.items()}, NAME_WIDTH, 1)


def _without_provider(label: str, subject: Subject) -> str:
    """A design or a population adds to the model's name, and a user's own name stays whole."""
    is_chosen = subject.origin != subject.model if subject.origin else bool(subject.name)
    return label if is_chosen else label.replace(subject.model, subject.model.rstrip("/").rpartition("/")[2], 1)


def _cut(names: Mapping[str, str], width: int, lines: int) -> dict[str, str]:
    """Where cutting makes two names alike, each takes its number from the table of subjects."""
    cut = {label: wrap(name, width, lines=lines) for label, name in names.items()}
    uses = Counter(cut.values())
    return {label: f"{name} ({n})" if uses[name] > 1 else name for n, (label, name) in enumerate(cut.items(), 1)}
