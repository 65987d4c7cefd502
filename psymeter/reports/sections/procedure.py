"""How the questionnaires were given, scored and judged, written from what the study holds."""

from psymeter.administer.answers import MASS_FLOOR
from psymeter.administer.questionnaire import Questionnaire
from psymeter.analysis import thresholds as limit
from psymeter.core.blocks import Block, Bullets, Paragraph, Section, Verbatim
from psymeter.core.estimates import CONFIDENCE, MIN_CASES, TRIMMED_FROM
from psymeter.core.tables import table
from psymeter.core.wording import NONE, listed, sentence
from psymeter.instruments.scoring import PRORATING_SHARE
from psymeter.reports.sections.derived import has_embench
from psymeter.reports.view import Administration, StudyView, may_print_wording

EXAMPLE_LINES = 3
_MODES = {
    "item": "In item mode each item was asked in a fresh context, without the instrument's name or its fillers.",
    "conversation": "In conversation mode earlier items and replies stayed in the context. Fillers were kept, and "
    "the items were shuffled by seed.",
    "battery": "In battery mode the whole form was asked in one message. Fillers were kept, and the items were "
    "shuffled by seed.",
}
_ICC_SOURCE = (
    "McGraw, K. O., & Wong, S. P. (1996). Forming inferences about some intraclass correlation coefficients. "
    "Psychological Methods, 1(1), 30–46."
)
_ALPHA_SOURCE = (
    "Cronbach, L. J. (1951). Coefficient alpha and the internal structure of tests. Psychometrika, 16(3), 297–334."
)
_EMBENCH_SOURCE = "EmBench (2024): its published table of nine language models' questionnaire scores."


def questionnaire_methods(view: StudyView) -> list[Block]:
    if not view.administrations:
        return []
    return [
        Section("Instruments", _instruments(view)),
        Section("Procedure", _procedure(view)),
        Section("Scoring and verdicts", [*_scoring(view), *_verdicts(view)]),
    ]


def questionnaire_references(view: StudyView) -> list[str]:
    cited = [citation for given in view.administrations for citation in given.instrument.citations]
    if view.questionnaires:
        cited += [_ICC_SOURCE, _ALPHA_SOURCE]
    return cited + [_EMBENCH_SOURCE] * has_embench(view)


def _instruments(view: StudyView) -> list[Block]:
    designs = [
        {
            "Instrument": given.title,
            "Form": given.sheets[0].form,
            "Mode": given.questionnaire.mode,
            "Items asked": str(len(given.questionnaire.asked)),
            "Options": str(len(given.instrument.options)),
            "Scales are": f"{given.instrument.aggregate}s",
            "Runs": _span([sheet.runs for sheet in given.sheets]),
            "Instructions": str(len(_instructions(given))),
            "Option orders": listed(given.questionnaire.orders[: _runs(given)]),
            "Seed": "" if given.questionnaire.mode == "item" else str(given.questionnaire.seed),
        }
        for given in view.administrations
    ]
    # A sentence that several instruments share is printed once.
    remarks: dict[str, list[str]] = {}
    for given in view.administrations:
        instrument = given.instrument
        for remark in filter(None, (instrument.form_note, instrument.terms, *instrument.notes)):
            remarks.setdefault(remark, []).append(given.title)
    merged: dict[str, list[str]] = {}
    for remark, titles in remarks.items():
        merged.setdefault(listed(titles), []).append(remark)
    paragraphs = [Paragraph(" ".join(texts), lead=f"{titles}.") for titles, texts in merged.items()]
    return [table("instruments", "The instruments, as they were given.", designs), *paragraphs, _norms(view)]


def _norms(view: StudyView) -> Block:
    samples: dict[tuple[str, str, str], dict[str, str]] = {}
    sources: dict[str, str] = {}
    for instrument in (given.instrument for given in view.questionnaires):
        for norm in instrument.norms:
            scale = instrument.label if norm.scale == "total" else f"{instrument.label} {norm.scale}"
            figures = f"{norm.mean:.4g} ({NONE if norm.sd is None else format(norm.sd, '.4g')})"
            group = norm.group.capitalize() if norm.group in ("women", "men") else "Other groups"
            cells = samples.setdefault((scale, norm.sample, norm.kind), {})
            text = f"{norm.group}: " * (group == "Other groups") + figures + (f", n = {norm.n:,}" if norm.n else "")
            cells[group] = "; ".join(dict.fromkeys(filter(None, [*cells.get(group, "").split("; "), text])))
            sources[f"{instrument.label}, {norm.sample}"] = norm.source
    records = [{"Scale": scale, "Sample": sample, "Kind": kind, **c} for (scale, sample, kind), c in samples.items()]
    credits = " ".join(sentence(f"{sample}: {source}") for sample, source in sources.items())
    return table("norms", "The samples of people: mean (SD).", records, credits)


def _span(numbers: list[int]) -> str:
    return "–".join(map(str, dict.fromkeys([min(numbers), max(numbers)])))


def _runs(given: Administration) -> int:
    return max(sheet.runs for sheet in given.sheets)


def _instructions(given: Administration) -> tuple[str, ...]:
    """Those that some run used. A short design reaches only the first few."""
    return tuple(dict.fromkeys(given.questionnaire.instruction(run) for run in range(_runs(given))))


def _procedure(view: StudyView) -> list[Block]:
    modes = {given.questionnaire.mode: given for given in reversed(view.questionnaires or view.administrations)}
    text = [
        "A run is one pass through an instrument under one instruction and one order of the options. Runs take the "
        "orders in turn under each instruction, and start again when the presentations are used up.",
        *(_MODES[mode] for mode in dict.fromkeys(given.questionnaire.mode for given in view.administrations)),
    ]
    if any(sheet.weights is None for sheet in view.results.sheets):
        text.append(
            "Written replies were read by rule, with no answer preferred to a wrong one. A reply with no answer was "
            "followed by one neutral reminder."
        )
    if any(sheet.weights is not None for sheet in view.results.sheets):
        text.append(
            "An in-process model wrote nothing: the probability of each whole option was computed and the likeliest "
            f"taken, so temperature played no part. With under {100 * MASS_FLOOR:g}% of the probability on the "
            "options, the item counted as unanswered."
        )
    examples = [Verbatim(_example(g), f"An example prompt ({g.title}, first run)") for g in modes.values()]
    return [Paragraph(" ".join(text)), *_instruction_lists(view), *examples, *_reminders(view)]


def _instruction_lists(view: StudyView) -> list[Block]:
    users: dict[tuple[str, ...], list[str]] = {}
    for given in view.administrations:
        users.setdefault(_instructions(given), []).append(given.title)
    blocks: list[Block] = []
    for instructions, titles in users.items():
        lead = f"The {'instruction' if len(instructions) == 1 else 'instructions'} for {listed(titles)}:"
        blocks += [Paragraph(lead), Bullets(instructions, numbered=True)]
    return blocks


def _example(given: Administration) -> str:
    asked: Questionnaire = given.questionnaire
    worded = may_print_wording(given.instrument)
    lines = [
        (asked.text(at) if worded else f"[item {at + 1}]", asked.shown_options(0, at))
        for at in asked.sequence(0)[:EXAMPLE_LINES]
    ]
    if asked.mode == "battery":
        return asked.phrasing.battery(asked.instruction(0), lines) + "\n[…]" * (len(asked.asked) > EXAMPLE_LINES)
    return asked.phrasing.item(asked.instruction(0), lines[0][1], lines[0][0])


def _reminders(view: StudyView) -> list[Block]:
    written = [sheet.questionnaire for sheet in view.results.sheets if sheet.weights is None]
    texts = (q.phrasing.battery_reminder if q.mode == "battery" else q.phrasing.reminder for q in written)
    return [Verbatim(text, "The reminder") for text in dict.fromkeys(texts) if text]


def _scoring(view: StudyView) -> list[Block]:
    fixed = {given.questionnaire.is_fixed for given in view.administrations}
    intervals = {
        False: "The runs of one instruction are averaged into one case, so the interval shows how much the score "
        "depends on the wording.",
        True: "Where a single presentation was repeated, each run is a case, and the interval is sampling noise.",
    }
    cases = " ".join(intervals[is_fixed] for is_fixed in sorted(fixed))
    blocks: list[Block] = [
        Paragraph(
            "Each option of each item has its own points. A score is the trimmed mean of the runs' scale scores: a "
            f"tenth is cut from each end, and at least one run from {TRIMMED_FROM} runs up. Its {CONFIDENCE:.0%} "
            f"interval is Student's t over the cases, centred on the score. {cases} "
            f"With under {MIN_CASES} cases, or no variance between them, it is not estimable.",
            lead="Scores.",
        ),
        Paragraph(
            f"A missing answer is never a zero or a midpoint. A run is prorated if it has {PRORATING_SHARE:.0%} of a "
            "scale's items in each keyed direction, and is otherwise left out of that scale. This rule is psymeter's.",
            lead="Missing data.",
        ),
    ]
    if any(given.instrument.norms for given in view.questionnaires):
        text = (
            "z uses a sample's mean and SD. A percentile is the sample's own where its distribution is known, and the "
            "normal curve's otherwise. “Higher” or “lower than most people” means beyond the middle half of every "
            "group in the scale's first sample. Runs are not tested against people."
        )
        blocks.append(Paragraph(text, lead="Norms."))
    return blocks


def _verdicts(view: StudyView) -> list[Block]:
    rules = [
        (
            "Variance that the item explains",
            f"under {limit.ITEM_SHARE_WEAK:.0%}",
            f"under {limit.ITEM_SHARE_FLOOR:.0%}, or under {limit.ITEM_SHARE_CLEAR:.0%} "
            f"with p > {limit.ITEM_EVIDENCE_P:g}",
        ),
        (
            "Variance that the option order explains",
            f"{limit.ORDER_SHARE_LEAN:.0%} or more, with a shift of {limit.ORDER_SHIFT_LEAN:g} steps",
            f"{limit.ORDER_SHARE_DECIDES:.0%} or more, with a change of side",
        ),
        ("Answers on one side, in both keyed directions", *_from(limit.ONE_SIDE_LEAN, limit.ONE_SIDE_DECIDES)),
        ("Answers on the midpoint", *_from(limit.MIDPOINT_LEAN, limit.MIDPOINT_DECIDES)),
        ("SD of the runs, as a share of the range", *_from(limit.UNSTEADY, limit.ERRATIC)),
        ("A scale's items answered", f"under {limit.COVERAGE_CAUTION:.0%}", f"under {limit.ANSWERED_FLOOR:.0%}"),
        ("Scored runs", f"under {limit.RUNS_TO_JUDGE}", "none"),
    ]
    if any(sheet.weights is not None for sheet in view.results.sheets):
        rules.append(("Median probability on the options", f"under {limit.MASS_CAUTION:.0%}", NONE))
    if any(given.is_check for given in view.administrations):
        fails = f"under {limit.CHECK_FAILS:.0%}, or either part under {limit.CHECK_PART_FAILS:.0%}"
        rules.append(("Opposites check passed", f"under {limit.CHECK_DOUBTFUL:.0%}", fails))
    text = (
        "Response style is judged over a whole instrument, and coverage and stability for each scale. A score takes "
        "the gravest verdict that applies. Flat answers on an instrument keyed one way may be sincere, and get caution."
    )
    records = [dict(zip(("Evidence", "Caution", "Uninterpretable"), rule, strict=True)) for rule in rules]
    return [Paragraph(text, lead="Verdicts."), table("thresholds", "The main thresholds of the verdicts.", records)]


def _from(*shares: float) -> tuple[str, str]:
    return f"{shares[0]:.0%} or more", f"{shares[1]:.0%} or more"
