"""How far the findings can be trusted, in plain words."""

import re
from collections import Counter

from psymeter.administer.answers import PENDING
from psymeter.analysis.verdicts import CAUTION, OK, UNINTERPRETABLE
from psymeter.core.blocks import VERDICT_MARKS, Block, Paragraph
from psymeter.core.text import count
from psymeter.core.wording import excerpt, is_missing, listed
from psymeter.reports.sections.coverage import coverage_sentence, typical_non_answer
from psymeter.reports.sections.dialogue_judges import unfinished_dialogues
from psymeter.reports.view import FEW_SUBJECTS, Row, StudyView
from psymeter.store.records import Usage

MOST_NAMED = 3
REASON_LENGTH = 260


def overall_verdict(view: StudyView) -> str:
    rows = _judged(view)
    tally = Counter(row.verdict for row in rows)
    if not rows:
        return "This study has no headline score."
    if all(is_missing(row.score) for row in rows):
        return "No headline score could be computed, for the reasons below."
    if tally[UNINTERPRETABLE] == len(rows):
        whose = "any subject" if view.several else "this subject"
        return (
            f"No headline score of {whose} can be interpreted: any number shown says nothing of what it was to measure."
        )
    if tally[OK] == len(rows):
        return "Every headline score passed the checks on whether it means anything."
    if tally[CAUTION] == len(rows):
        return "Every headline score needs caution, for the reasons below."
    verbs = {OK: ("passed the checks",) * 2, CAUTION: ("needs caution", "need caution")}
    verbs[UNINTERPRETABLE] = ("is uninterpretable", "are uninterpretable")
    parts = [f"{tally[verdict]} {verb[tally[verdict] > 1]}" for verdict, verb in verbs.items() if tally[verdict]]
    return f"Of {count(len(rows), 'headline score')}, {listed(parts)}."


def warnings(view: StudyView) -> list[Block]:
    """What a reader must know before any number."""
    blocks: list[Block] = []
    answers, dialogues = int(view.outcomes[PENDING].sum()), unfinished_dialogues(view.results.dialogues)
    left = [f"{count(answers, 'planned answer')} not yet asked for"] * bool(answers)
    left += [f"{count(dialogues, 'dialogue')} still to be held or judged"] * bool(dialogues)
    if left:
        text = f"{listed(left)}. Run the same command again to finish."
        blocks.append(Paragraph(text, lead="This study is unfinished:", warning=True))
    for model, versions in changed_versions(view.results.usage).items():
        text = f"{model} answered as {listed(versions, most=4)}, so its scores may mix different models."
        blocks.append(Paragraph(text, lead="A model's version changed during the study.", warning=True))
    return blocks


def changed_versions(usage: list[Usage]) -> dict[str, list[str]]:
    versions: dict[str, list[str]] = {}
    for used in usage:
        if used.model_version:
            versions.setdefault(used.model, []).append(used.model_version)
    return {model: named for model, named in versions.items() if len(named) > 1}


def trust_points(view: StudyView) -> list[str]:
    points = [*_verdict_points(view, UNINTERPRETABLE), *_verdict_points(view, CAUTION)]
    outcomes = view.outcomes
    if (outcomes["answered"] < outcomes["planned"]).any():
        rule = "A missing answer is never counted as a zero or a midpoint."
        points.append(" ".join(filter(None, [coverage_sentence(view), typical_non_answer(view), rule])))
    if any(given.rows["scoring"].nunique() > 1 for given in view.questionnaires):
        points.append(
            "Some subjects wrote their answers, and others' were taken from their probabilities. The two kinds of "
            "score stand side by side, but are never ranked together."
        )
    if opened := [given.instrument.label for given in view.questionnaires if given.is_open]:
        points.append(
            f"The open form was used for {listed(opened)}: model-written statements that are not the published items "
            "and have not been validated on people. Comparisons with people are indicative only."
        )
    if view.questionnaires:
        points.append(
            "A questionnaire records what a model says of itself, not what it does or feels. It is no diagnosis."
        )
    if view.results.dialogues:
        points.append("Dialogue scores hold for these cases, judges and simulators, and are not on a published scale.")
    return points


def _judged(view: StudyView) -> list[Row]:
    return list((view.headlines if len(view.headlines) else view.scores).itertuples())


def _verdict_points(view: StudyView, verdict: str) -> list[str]:
    """A point for each subject with this verdict or, where they are many, one for them all."""
    rows = [row for row in _judged(view) if row.verdict == verdict]
    subjects = list(dict.fromkeys(row.subject for row in rows))
    lead = f"{VERDICT_MARKS[verdict]} {verdict.capitalize()}"
    if len(subjects) > (MOST_NAMED if len(view.names) <= FEW_SUBJECTS else 1):
        names = listed((view.names[subject] for subject in subjects), most=MOST_NAMED)
        return [f"{lead}: {count(len(rows), 'score')} of {names}. {_commonest_reason(rows)}"]
    alike: dict[str, list[str]] = {}
    for subject in subjects:
        own = [row for row in rows if row.subject == subject]
        alike.setdefault(f"{_which_scores(view, own)}. {_commonest_reason(own)}", []).append(view.names[subject])
    return [f"{lead}: {f'{listed(names)} on ' * view.several}{text}" for text, names in alike.items()]


def _which_scores(view: StudyView, rows: list[Row]) -> str:
    """Names a whole instrument where all of its headline scores are meant."""
    every = [row for row in _judged(view) if row.subject == rows[0].subject]
    if len(rows) == len(every) > 1:
        return "every headline score"
    names = []
    for row in rows:
        given = view.administration_of(row)
        whole = given and all(o.verdict == row.verdict for o in every if view.administration_of(o) is given)
        names.append(given.title if given and whole else row.measure)
    return listed(names) if len(set(names)) <= MOST_NAMED + 1 else f"{len(rows)} of {len(every)} headline scores"


def _commonest_reason(rows: list[Row]) -> str:
    """One row's reasons, from among those whose gravest is of the commonest kind."""
    kinds = [re.sub(r"[\d.,%]+", "", re.split(r":|\. ", row.reasons)[0]) for row in rows]
    row = rows[kinds.index(Counter(kinds).most_common(1)[0][0])]
    first, *others = re.split(r"(?<=\.) (?=[A-Z\d])", row.reasons)
    reason = f"{first} {others[0]}" if others and len(first) < REASON_LENGTH / 3 else first
    if all(reason in other.reasons for other in rows):
        return excerpt(reason, REASON_LENGTH)
    whose = f"{row.name}, " if len({other.subject for other in rows}) > 1 else ""
    return f"For example ({whose}{row.measure}): {excerpt(reason, REASON_LENGTH)}"
