"""The plain answers of `validity` in the terminal: in full for a few populations, and as a grid for many."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from psymeter.cli import layout
from psymeter.cli.layout import say
from psymeter.cli.printing.populations import FEW_POPULATIONS
from psymeter.core.tables import chunks
from psymeter.core.text import count
from psymeter.core.wording import NONE, coefficient, listed

if TYPE_CHECKING:
    from psymeter.analysis.validity.assessment import Assessment
    from psymeter.analysis.validity.result import Validity

SCALES_ACROSS = 6
_MORE = "More with --table: reliability, fit, invariance, congruence, parallel, loadings, traits, correlations."


def print_answers(result: "Validity") -> None:
    from psymeter.analysis.validity import wording
    from psymeter.analysis.validity.answers import ENOUGH
    from psymeter.analysis.validity.departures import FEWEST

    most = max((len(each.sample.points) for each in result.assessments), default=0)
    if most < FEWEST:
        layout.paragraph(
            f"The sample cannot tell: the largest has {count(most, 'respondent')}. Reliability takes {FEWEST} people, "
            f"or personas of one model, and structure takes {ENOUGH}. To give a model personas, run it with "
            "--personas builtin:200 --runs 2."
        )
        return
    for title, own in wording.by_questionnaire(result.assessments).items():
        layout.heading(title)
        layout.paragraph(wording.people_sentence(own[0]))
        if len(own) > FEW_POPULATIONS:
            _print_grid(own)
        else:
            for each in own:
                _print_in_full(each)
    for split in result.splits:
        groups = listed(f"{group.group} ({group.whole.n:,})" for group in split.compared)
        where = f"{split.groups[0].name}, {split.groups[0].instrument.label}, by {split.by}: {groups}."
        layout.paragraph(f"{where} {wording.invariance_sentence(split.invariance, 'between the groups')}")
        say()
    _print_traits(result)
    layout.paragraph(_MORE)


def _print_in_full(assessment: "Assessment") -> None:
    from psymeter.analysis.validity.wording import reasons, structure_sentences

    answers = list(assessment.answers.values())
    layout.paragraph(f"{assessment.sample.name}: {count(len(assessment.sample.points), 'respondent')}")
    header = ["", "Answer", "Alpha", *(["In people"] if assessment.people else [])]
    lines = [[a.scale, a.standing.words, coefficient(a.alpha.value), coefficient(a.people_alpha)] for a in answers]
    layout.print_rows(header, [line[: len(header)] for line in lines], right=[2, 3])
    for text, scales in reasons(assessment).items():
        layout.paragraph(f"{', '.join(scales)}: {text}", lead="  - ")
    layout.paragraph(structure_sentences(assessment), lead="  - ")
    say()


def _print_grid(assessments: Sequence["Assessment"]) -> None:
    from psymeter.analysis.validity import wording

    layout.paragraph(wording.tally_sentence(assessments))
    for scales in chunks(list(assessments[0].answers), SCALES_ACROSS):
        lines = [[each.sample.name, *(_marked(each, scale) for scale in scales), _cfi(each)] for each in assessments]
        say()
        layout.print_rows(["", *(scale[:9] for scale in scales), "CFI"], lines, right=range(1, len(scales) + 2))
    say()
    layout.paragraph(f"Alpha, with its answer: {wording.marks_key(assessments)}. For the reasons: --format csv")
    for text, names in wording.awkward_fits(assessments).items():
        layout.paragraph(f"{', '.join(names)}: {text}", lead="  - ")
    say()


def _marked(assessment: "Assessment", scale: str) -> str:
    answer = assessment.answers.get(scale)
    return f"{coefficient(answer.alpha.value)} {answer.standing.mark}" if answer else NONE


def _cfi(assessment: "Assessment") -> str:
    return coefficient(assessment.fit.cfi)


def _print_traits(result: "Validity") -> None:
    from psymeter.analysis.validity.wording import convergence_words

    found = result.convergences
    if not found:
        return
    layout.heading("Do two measures of one trait agree?")
    lines: list[list[str] | str] = []
    for name in dict.fromkeys(each.pair.x.sample.name for each in found):
        lines.append(name)
        lines += [
            [each.pair.name, coefficient(each.pair.r.value), coefficient(each.cross_trait_r), convergence_words(each)]
            for each in found
            if each.pair.x.sample.name == name
        ]
    layout.print_rows(["", "r", "Other traits", "They"], lines, right=[1, 2])
    say()
