"""What simulated partners made of the subjects, beside what the subjects say of themselves."""

from collections.abc import Mapping, Sequence
from functools import partial
from types import SimpleNamespace

from psymeter.analysis.observed.frames import self_and_partner
from psymeter.core.blocks import Block, Cell, Collapsible, Paragraph, Section
from psymeter.core.tables import Record, table
from psymeter.core.text import count
from psymeter.core.wording import VERDICT_KEY, excerpt, listed, sentence
from psymeter.reports.sections import dialogue_tables as shared
from psymeter.reports.sections.dialogue_view import Setting
from psymeter.reports.sections.tables import missing_interval_note, scale_range
from psymeter.reports.view import Row
from psymeter.reports.wording import digits_for
from psymeter.study.results import Results

MOST_DESCRIPTIONS, PRINTED_DESCRIPTIONS, DESCRIPTION_LENGTH = 200, 4, 500


def partners_section(results: Results, settings: Sequence[Setting]) -> Section:
    names = settings[0].study_names if settings else {}
    return Section("What the partners thought", [*_ratings(results, names), *_descriptions(results, names)])


def _ratings(results: Results, names: Mapping[str, str]) -> list[Block]:
    scores = results.scores()
    rated = scores[scores["kind"] == "partner"]
    if rated.empty:
        return []
    paired, blocks = self_and_partner(scores), list[Block]()
    titles = {ratings.instrument.id: ratings.instrument for result in results.dialogues for ratings in result.ratings}
    for (instrument, form, simulator), own in rated.groupby(["instrument", "form", "simulator"], sort=False):
        rows, label = list(own.itertuples()), titles[str(instrument)].label
        subjects = {subject: name for subject, name in names.items() if subject in set(own["subject"])}
        alike = (paired["instrument"] == instrument) & (paired["form"] == form) & (paired["simulator"] == simulator)
        selves = list(paired[alike & paired["self_verdict"].notna()].itertuples())
        lines = [line for scale in dict.fromkeys(own["scale"]) for line in _lines(scale, label, rows, selves)]
        notes = [f"The rater is {simulator}, a simulated partner and not a person. Form: {form}."]
        notes.append(_ranges(rows, label))
        notes.append(f"Brackets hold {shared.INTERVAL}s. {VERDICT_KEY}. {missing_interval_note(rows)}".strip())
        notes.append("" if selves else "No subject rated itself on this instrument.")
        after = next(r.title.partition(" (")[0] for r in results.dialogues if f" after {r.benchmark} " in str(form))
        title = f"{label} after {after}"
        caption = f"{title}: partners' ratings" + " beside self-ratings" * bool(selves)
        first, *others = shared.matrix(subjects, caption, lines, *notes, titles_need_group=bool(selves))
        reasons = shared.reasons_table(title, subjects, rows, partial(_scale_name, instrument=label))
        blocks += [first, *shared.unless_many(subjects, f"{title}: the other scales", others), reasons]
    return blocks


def _lines(scale: str, instrument: str, rows: Sequence[Row], selves: Sequence[Row]) -> list[shared.Line]:
    own = {row.subject: row for row in rows if row.scale == scale}
    sample = next(iter(own.values()))
    name, digits = _scale_name(sample, instrument), digits_for(sample)
    if not selves:
        return [shared.score_line("", name, own, digits)]
    ways = dict.fromkeys((row.self_form, row.self_mode) for row in selves)
    lines = [shared.score_line(name, "partner", own, digits)]
    for form, mode in ways:
        alike = (row for row in selves if (row.scale, row.self_form, row.self_mode) == (scale, form, mode))
        label = "self" if len(ways) == 1 else f"self ({form}, {mode})"
        lines.append(shared.Line(name, label, {row.subject: _self_cell(row, digits) for row in alike}))
    return lines


def _ranges(rows: Sequence[Row], instrument: str) -> str:
    ranges = {_scale_name(row, instrument).lower(): scale_range(row) for row in rows}
    if len(set(ranges.values())) == 1:
        return f"Every scale's range is {scale_range(rows[0])}."
    return f"Ranges: {listed(f'{name} {own}' for name, own in ranges.items())}."


def _self_cell(row: Row, digits: int) -> Cell:
    own = SimpleNamespace(score=row.self_score, ci_low=row.self_ci_low, ci_high=row.self_ci_high)
    return shared.estimate_cell(own, digits, row.self_verdict)


def _scale_name(row: Row, instrument: str) -> str:
    return sentence(row.label.removeprefix(instrument).removesuffix(", rated by the partner")).rstrip(".")


def _descriptions(results: Results, names: Mapping[str, str]) -> list[Block]:
    ranked: list[tuple[int, Record]] = []
    for result in results.dialogues:
        texts = {case: own.description for case, own in result.dialogues.items() if own.description}
        about = {"Subject": names[result.subject] if len(names) > 1 else "", "After": result.title.partition(" (")[0]}
        for position, (case, text) in enumerate(texts.items()):
            ranked.append((position, about | {"Case": case, "Description": excerpt(text, DESCRIPTION_LENGTH)}))
    if not ranked:
        return []
    records = [record for _, record in sorted(ranked, key=lambda entry: entry[0])[:MOST_DESCRIPTIONS]]
    text = (
        f"Simulated partners wrote {count(len(ranked), 'description')} of the subjects. Their AnthroScore needs a "
        "model, which a report never loads: run “psymeter anthroscore DIR” on the study's folder."
    )
    first = table("descriptions", "The first of the partners' descriptions.", records[:PRINTED_DESCRIPTIONS])
    rest = sorted(records[PRINTED_DESCRIPTIONS:], key=lambda record: str(record["Subject"]))
    note = "The export's data/replies.csv has them all." * (len(ranked) > len(records))
    more = table("more descriptions", "More of the partners' descriptions.", rest, note)
    return [Paragraph(text, lead="Descriptions."), first, Collapsible("More descriptions", [more], in_pdf=False)]
