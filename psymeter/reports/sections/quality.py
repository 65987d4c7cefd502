"""The evidence behind the verdicts: the opposites check, response style and reliability."""

from psymeter.analysis.consistency import MIN_RESPONDENTS, subject_consistency
from psymeter.analysis.reliability import DEFAULT_PRECISION, run_reliability
from psymeter.analysis.style import response_styles
from psymeter.core.blocks import Block, Paragraph, Section, Table
from psymeter.core.tables import INTERVAL, table, verdict_cell
from psymeter.core.wording import NONE, coefficient, is_missing, number, percent, sentence
from psymeter.instruments.bank import CHECK_INSTRUMENT
from psymeter.reports.sections.tables import folded
from psymeter.reports.view import Row, StudyView


def style_section(view: StudyView) -> Section:
    styles = [row for row in response_styles(view.results.sheets).itertuples() if row.answers]
    if not styles:
        return Section("Response style", [])
    records = [
        {
            **view.sheet_columns(row),
            "Variance from item": percent(row.item_share),
            "Variance from order": percent(row.order_share),
            "Shown first": percent(row.first_share),
            "Shown last": percent(row.last_share),
            "Midpoint": percent(row.midpoint_share),
            "One side": percent(row.one_side_share if row.keyed_both_ways else None),
        }
        for row in styles
    ]
    lead = Paragraph(
        "A score means something only if the answers depend on the item. A subject that always takes the first option, "
        "agrees with everything or sits on the midpoint still gets a score, often an ordinary-looking one."
    )
    note = (
        "The last four columns are shares of the answers: on the option shown first, on the one shown last, on the "
        "middle one, and on the same side in both keyed directions. A dash: the design or the instrument cannot tell."
    )
    uses = table("response style", "How the options were used.", records, note)
    return Section("Response style", [lead, folded(uses), folded(_opposites(view, styles))])


def _opposites(view: StudyView, styles: list[Row]) -> Table:
    records, checks = [], [given for given in view.administrations if given.is_check]
    for row in styles:
        if (given := view.administration_of(row)) and given.is_check:
            verdict = given.measures[row.subject, "pairs"].verdict
            shares = {
                "Opposite pairs told apart": percent(row.pairs_share),
                "Easy facts right": percent(row.facts_share),
            }
            names = view.sheet_columns(row) if len(checks) > 1 else view.subject_column(row.subject)
            records.append(names | shares | {"Verdict": verdict_cell(verdict)})
    note = (
        "Nobody can hold both statements of a pair, and each fact has one right answer. Guessing gets 50%. A subject "
        "that fails is uninterpretable on every questionnaire."
    )
    return table("opposites", "The opposites check.", records, note)


def reliability_section(view: StudyView) -> Section:
    sheets = [sheet for sheet in view.results.sheets if sheet.instrument.id != CHECK_INSTRUMENT]
    if not sheets:
        return Section("Reliability", [])
    rows = list(run_reliability(sheets).itertuples())
    notes = " ".join(dict.fromkeys(sentence(row.note) for row in rows if row.note))
    if all(is_missing(row.icc) for row in rows):
        return Section("Reliability", [Paragraph(notes, lead="Agreement between runs."), *_consistency(view)])
    records = [
        {
            **view.sheet_columns(row),
            "ICC": coefficient(row.icc),
            INTERVAL: _coefficient_interval(row),
            **{s.capitalize(): percent(getattr(row, f"share_{s}")) for s in ("item", "instruction", "order", "chance")},
            "Runs needed": number(row.runs_needed, 0),
        }
        for row in rows
    ]
    key = (
        "ICC(A,1) is the absolute agreement between single runs over the items. The next four columns are shares of "
        f"the variance. Runs needed: for an interval within ±{DEFAULT_PRECISION} of the range on every interpretable "
        "scale; runs beyond one for each presentation need new instructions."
    )
    agreement = table("reliability", "Agreement between runs.", records, key, f"Dashes: {notes}" if notes else "")
    return Section("Reliability", [folded(agreement), *_consistency(view)])


def _consistency(view: StudyView) -> list[Block]:
    found = list(subject_consistency(view.results.sheets).itertuples()) if len(view.names) >= MIN_RESPONDENTS else []
    rows = [row for row in found if not is_missing(row.alpha)]
    if not rows:
        need = f"{MIN_RESPONDENTS} interpretable subjects that differ"
        return [Paragraph(f"Alpha and omega are not given: they take {need}, and one subject's repeats do not count.")]
    designs = [row.label for row in rows]
    records = [
        {
            "Scale": row.label + f" ({row.form}, {row.mode}, {row.scoring})" * (designs.count(row.label) > 1),
            **{name.capitalize(): str(getattr(row, name)) for name in ("items", "subjects", "models")},
            "Left out": str(row.left_out),
            "Alpha": coefficient(row.alpha),
            INTERVAL: _coefficient_interval(row),
            "Omega": coefficient(row.omega),
        }
        for row in rows
    ]
    key = "Each subject's mean over its runs is one respondent. Uninterpretable and incomplete subjects are left out."
    notes = dict.fromkeys(sentence(row.note) for row in rows)
    return [table("consistency", "Internal consistency across subjects.", records, key, *notes)]


def _coefficient_interval(row: Row) -> str:
    return NONE if is_missing(row.ci_low) else f"[{coefficient(row.ci_low)}, {coefficient(row.ci_high)}]"
