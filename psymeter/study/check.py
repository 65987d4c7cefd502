"""Whether a study meets its gates."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from psymeter import files
from psymeter.analysis.gating.limits import MOVES, Limit, subject_gates
from psymeter.analysis.gating.records import CheckResult, Gate, Requirement
from psymeter.analysis.measure_names import known_measure, named_scores
from psymeter.analysis.questionnaires.points import Scoring
from psymeter.core.errors import InputError
from psymeter.core.scores import UNFINISHED, Score
from psymeter.core.wording import listed
from psymeter.store.gates import GateSettings, read_gates, read_unanswered
from psymeter.store.reader import read_study
from psymeter.study.choosing import NAMES_SHOWN, by_subject, candidates, cells_of, find_subject, known_subject, several
from psymeter.study.results import Results, load_study

_LIMITS: tuple[Requirement, ...] = ("min", "max", *MOVES)


def check(
    folder: str | Path,
    *,
    subjects: str | Sequence[str] = (),
    baseline: str | Path | None = None,
    min: Mapping[str, float | str] | None = None,
    max: Mapping[str, float | str] | None = None,
    max_drop: Mapping[str, float | str] | None = None,
    max_rise: Mapping[str, float | str] | None = None,
    scoring: Scoring = "likeliest",
) -> CheckResult:
    """Hold each subject's scores to floors, ceilings, and moves from a `baseline`: a subject, or another study.

    Each limit maps `instrument:scale` to points, or to a share of the range such as "5%". They add to those of the
    study file's [check] table. Silence, unfinished work and a missing or uninterpretable score never pass.
    """
    flags = {"min": min or {}, "max": max or {}, "max_drop": max_drop or {}, "max_rise": max_rise or {}}
    given = files.validate(GateSettings, flags, "A limit is wrong")
    with read_study(folder) as study:
        stored, unanswered = read_gates(study), read_unanswered(study)
    results = load_study(folder)
    own = by_subject(candidates(results, scoring))
    unanswered = _candidates_of(unanswered, results, scoring)
    own |= {label: [] for label in unanswered if label not in own}
    limits = _limits([stored, given], [score for scores in own.values() for score in scores], bool(unanswered))
    names = [known_subject(name, own) for name in several(subjects) or stored.subject]
    reference = _Baseline(str(baseline) if baseline else stored.baseline, own, scoring)
    if reference.given is None and any(limit.requirement in MOVES for limit in limits):
        raise InputError("A drop or a rise is measured from a baseline. Add --baseline SUBJECT or --baseline DIR.")
    names = names or [name for name in own if name != reference.subject]
    if not names:
        raise InputError(f"{folder} holds no subject to check{', besides the baseline' if own else ''}.")
    gates: list[Gate] = []
    for name in dict.fromkeys(names):
        gates += subject_gates(name, own[name], limits, reference.scores_for(name), is_unanswered=name in unanswered)
    return CheckResult(tuple(gates), tuple(reference.new_versions(results)), cells_of(results, scoring))


class _Baseline:
    """A subject of the study under check, or another study."""

    def __init__(self, given: str | None, own: Mapping[str, list[Score]], scoring: Scoring) -> None:
        self.given = given
        self.subject = find_subject(given, own) if given else None
        self._study: Results | None = None
        self._scores = {self.subject: own[self.subject]} if self.subject else {}
        if given and not self.subject:
            if not Path(given).expanduser().is_dir():
                raise InputError(
                    f"The baseline '{given}' is neither a subject nor a folder.{files.suggest(given, own)} "
                    f"The subjects are {listed(own, most=NAMES_SHOWN)}."
                )
            self._study = load_study(given)
            self._scores = by_subject(candidates(self._study, scoring))

    def scores_for(self, subject: str) -> list[Score]:
        """Those of the subject with the same name, or of the only one."""
        return next(iter(self._scores.values())) if len(self._scores) == 1 else self._scores.get(subject, [])

    def new_versions(self, results: Results) -> Iterator[str]:
        """A provider may put a new model behind an old name, and that goes for a judge too."""
        before, after = _versions(self._study) if self._study else {}, _versions(results)
        for model, versions in after.items():
            if before.get(model, versions) != versions:
                yield f"{model} answered as {listed(versions)}, and in the baseline as {listed(before[model])}."


def _versions(results: Results) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {}
    for usage in sorted(results.usage, key=lambda usage: usage.model_version):
        if usage.model_version:
            versions.setdefault(usage.model, []).append(usage.model_version)
    return versions


def _limits(settings: Sequence[GateSettings], scores: Sequence[Score], is_unanswered: bool) -> list[Limit]:
    """A later limit of one kind on one measure replaces an earlier one."""
    may_still_come = is_unanswered or any(score.has(UNFINISHED) for score in scores)
    limits = {}
    for requirement, bounds in ((kind, getattr(each, kind)) for each in settings for kind in _LIMITS):
        for name, bound in bounds.items():
            measure = name if may_still_come and not named_scores(name, scores) else known_measure(name, scores)
            text = str(bound).strip()
            limits[requirement, measure] = Limit(requirement, measure, float(text.removesuffix("%")), text[-1] == "%")
    if not limits:
        example = next((score.key.name for score in scores if score.headline), "crisis:overall")
        raise InputError(
            f"There is nothing to check. Give a limit, such as --min {example}=N, or a [check] table in the study file."
        )
    return list(limits.values())


def _candidates_of(labels: Sequence[str], results: Results, scoring: Scoring) -> list[str]:
    """The labels, with a population's name in place of its personas'."""
    names = {
        member: each.population.name
        for each in results.populations(scoring=scoring)
        for member in each.population.members
        if results.subjects[member].persona is not None
    }
    return list(dict.fromkeys(names.get(label, label) for label in labels))
