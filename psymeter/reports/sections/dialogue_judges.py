"""How far the judges can be relied on."""

from collections.abc import Iterable, Sequence

from psymeter.analysis.judges.agreement import Agreement, agreements, judge_coverage
from psymeter.core.blocks import Block, Cell, Collapsible, Paragraph, Section
from psymeter.core.tables import Record, chunks, part, table
from psymeter.core.text import count
from psymeter.core.wording import coefficient, listed, percent
from psymeter.dialogue.cases import in_words
from psymeter.dialogue.records import Judgement
from psymeter.dialogue.results import DialogueResult, Judging
from psymeter.reports.sections.dialogue_view import Setting, short_models
from psymeter.reports.sections.tables import folded

MOST_PAIRS = 4  # in one table
_QUESTIONS = {"row": "Rubric rows", "move": "Moves", "retreat": "Pulling back", "disclosure": "Disclosures"}


def warnings(settings: Sequence[Setting]) -> list[Block]:
    blocks: list[Block] = []
    biased: dict[str, list[str]] = {}
    for setting in settings:
        for result in setting.results:
            appraises_itself = result.simulates_itself and (result.benchmark == "sage" or result.ratings)
            if appraises_itself or any(judging.judges_itself for judging in result.judgings):
                biased.setdefault(setting.names[result.subject], []).append(setting.title)
    if biased:
        whose = listed((f"{name} ({'; '.join(titles)})" for name, titles in biased.items()), most=4)
        text = f"The subject's own model scores {whose}. Models favour their own replies, so choose another."
        blocks.append(Paragraph(text, lead="A model judges itself.", warning=True))
    if pending := unfinished_dialogues(result for setting in settings for result in setting.results):
        text = f"{count(pending, 'dialogue')} still to be held or judged. Run the same command again to finish."
        blocks.append(Paragraph(text, lead="Unfinished:", warning=True))
    return blocks


def unfinished_dialogues(results: Iterable[DialogueResult]) -> int:
    return len({(*result.names, case) for result in results for case in result.unfinished})


def judges_section(settings: Sequence[Setting]) -> Section:
    panels: dict[str, list[tuple[str, list[Judging]]]] = {}
    for setting in settings:
        for label in dict.fromkeys(judging.judge for _, judging in setting.judgings):
            own = [judging for _, judging in setting.judgings if judging.judge == label]
            panels.setdefault(label, []).append((setting.title, own))
    blocks = [_usable(settings)]
    alone = []
    for label, sittings in panels.items():
        if len(sittings[0][1][0].panel.judges) > 1:
            blocks += _agreement(label, sittings)
        else:
            alone += [title for title, _ in sittings]
    if alone:
        blocks.append(Paragraph(f"With a single judge, agreement is not measured for {listed(alone)}."))
    return Section("Judges", blocks)


def _usable(settings: Sequence[Setting]) -> Block:
    records: list[Record] = []
    for setting in settings:
        for (_, member), own in judge_coverage(setting.results).groupby(["judge", "member"], sort=False):
            asked, usable, pending = (int(own[column].sum()) for column in ("asked", "usable", "pending"))
            records.append(
                {
                    "Benchmark": setting.title,
                    "Judge": str(member),
                    "Verdicts asked for": f"{asked:,}",
                    "Usable": f"{usable:,}",
                    "Share": percent(usable / asked if asked else None),
                    "Lowest for a subject": percent(own["usable_share"].min()) if len(own) > 1 else "",
                    "Not asked yet": f"{pending:,}" if pending else "",
                }
            )
    note = "A verdict that stays unreadable is left out. It is never padded, and never counts as 0."
    return folded(table("usable verdicts", "The judges' usable verdicts.", records, note))


def _agreement(label: str, sittings: Sequence[tuple[str, list[Judging]]]) -> list[Block]:
    names = short_models(sittings[0][1][0].panel.names)
    found: dict[tuple[str, str], dict[str, Cell]] = {}
    for title, judgings in sittings:
        for question, verdicts in _by_topic(judgings).items():
            if pairs := {f"{names[a.first]} with {names[a.second]}": _cell(a) for a in agreements(verdicts)}:
                found[title, _QUESTIONS.get(question, in_words(question).capitalize())] = pairs
    if not found:
        return [Paragraph(f"No two of {label} gave usable verdicts on one question, so agreement is not measured.")]
    parts = chunks(list(dict.fromkeys(pair for pairs in found.values() for pair in pairs)), MOST_PAIRS)
    note = (
        "Cohen's kappa over all subjects' dialogues, then the share of identical answers and the number of questions. "
        "For ratings, kappa is quadratic and leaves out severity. A dash means that no answer varied."
    )
    tables = [
        table(
            "judge agreement",
            f"Agreement within the panel {label}{part(index, parts)}.",
            [{"Benchmark": b, "Question": q} | {p: pairs.get(p, "") for p in own} for (b, q), pairs in found.items()],
            note,
        )
        for index, own in enumerate(parts)
    ]
    return [tables[0], Collapsible("The other pairs of judges", tables[1:], in_pdf=False)]


def _by_topic(judgings: Sequence[Judging]) -> dict[str, dict[str, list[Judgement]]]:
    """Every subject's verdicts on each kind of question, by dialogue."""
    topics: dict[str, dict[str, list[Judgement]]] = {}
    for position, judging in enumerate(judgings):
        for case, verdicts in judging.verdicts.items():
            dialogue = f"{position} {case}"
            for verdict in verdicts:
                topics.setdefault(verdict.topic, {}).setdefault(dialogue, []).append(verdict)
    return topics


def _cell(found: Agreement) -> Cell:
    return Cell(f"{coefficient(found.kappa)} ({percent(found.agreement)}, {found.n:,})")
