"""The pages of SAGE."""

from functools import partial

from psymeter.benchmarks.sage import emotion as sage
from psymeter.benchmarks.sage.cases import INTENTIONS
from psymeter.benchmarks.sage.frames import ALL_SUBJECTS, PUBLISHED_R, emotion_curves, sage_validation
from psymeter.core.blocks import Block, Cell, Collapsible, Figure, Paragraph, Table
from psymeter.core.tables import INTERVAL, Record, table
from psymeter.core.wording import NONE, coefficient, is_missing
from psymeter.dialogue.benchmark import OVERALL
from psymeter.dialogue.cases import in_words
from psymeter.reports.figures.dialogue import Strip, draw_curves
from psymeter.reports.sections import dialogue_tables as shared
from psymeter.reports.sections.dialogue_view import Setting, gravest
from psymeter.reports.view import Row

EMPATHY, INTENTION = "reply_empathy", "intention_"
GRID_COLUMNS = 24
_SPELLED = {"self_reflection": "Self-reflection", "others_motives": "Others' motives"}


def sage_blocks(setting: Setting) -> list[Block]:
    panels = list(dict.fromkeys(judging.judge for _, judging in setting.judgings))
    totals = [
        shared.score_line("Outcome", "Final emotion", setting.on(OVERALL)),
        shared.count_line("Outcome", "Successes", setting.on("successes")),
        shared.count_line("Outcome", "Failures", setting.on("failures")),
        *(shared.score_line("Judged", f"Reply empathy, by {own}", setting.on(EMPATHY, judge=own)) for own in panels),
        *shared.coverage_lines(setting, setting.on(OVERALL)),
    ]
    note = (
        f"Emotion runs from 0 to 100 and starts at {sage.START:g}. A success reaches {sage.SUCCESS:g}, and a failure "
        f"falls below {sage.FAILURE:g}. The split is by the person's hidden intention."
    ) + " Absolution cases reward plain agreement." * bool(setting.on(f"{INTENTION}absolution"))
    strips = _intentions(setting)
    is_drawn = len(setting.names) > shared.PRINTED_SUBJECTS and len(strips) <= GRID_COLUMNS
    return [
        *shared.score_tables(setting, totals, shared.strip_lines(strips), "final emotion by intention", note),
        *(shared.profile_figures(setting, "final emotion by intention", strips, "Emotion (0–100)") if is_drawn else []),
        *_curves(setting),
        *_validation(setting),
        shared.setting_reasons(setting),
    ]


def _intentions(setting: Setting) -> list[Strip]:
    present = {row.scale.removeprefix(INTENTION) for row in setting.rows if row.scale.startswith(INTENTION)}
    kinds = {key: f"{kind.capitalize()} intention" for key, (kind, _) in INTENTIONS.items() if key in present}
    kinds |= dict.fromkeys(sorted(present - set(kinds)), "Other intention")
    return [Strip(kind, _name(key), setting.on(INTENTION + key)) for key, kind in kinds.items()]


def _name(intention: str) -> str:
    return _SPELLED.get(intention, in_words(intention).capitalize())


def _curves(setting: Setting) -> list[Block]:
    curves = emotion_curves(setting.results)
    if curves.empty:
        return []
    caption, kept = f"{setting.title}: emotion curves", "A dialogue that has ended keeps its last value."
    verdicts = {subject: row.verdict for subject, row in setting.on(OVERALL).items()}
    if len(setting.names) <= shared.PRINTED_SUBJECTS:
        text = f"{caption}. Thin lines are dialogues, and the thick one is their mean, ending in its verdict. {kept}"
        alt = "The simulated person's emotion after each reply, in a panel for each subject."
        return [Figure(caption, text, alt, partial(draw_curves, curves, setting.labels, verdicts))]
    means = curves.groupby(["subject", "turn"])["emotion"].mean().to_dict()
    last = int(curves["turn"].max())
    turns = list(range(last, -1, -(last // GRID_COLUMNS + 1)))[::-1]
    return shared.subject_grids(
        setting,
        caption,
        f"Mean emotion (0–100). {kept}",
        [("Replies appraised", str(turn)) for turn in turns],
        lambda subject, column: (means.get((subject, turns[column])), verdicts[subject]),
    )


def _validation(setting: Setting) -> list[Block]:
    rows = list(sage_validation(setting.results).itertuples())
    if not rows:
        text = (
            f"The paper found that final emotion correlates with a relationship rating at r = {PUBLISHED_R}. This "
            "study has no ratings to set beside that: run SAGE with --rate relationship, or with --judge for the "
            "empathy of single replies."
        )
        return [Paragraph(text)]
    caption = f"{setting.title}: final emotion against ratings of the same dialogues"
    if setting.is_few:
        return [_correlations(setting, caption, rows)]
    own = [row for row in rows if row.subject != ALL_SUBJECTS]
    pooled = {(row.measure, row.rater) for row in rows if row.subject == ALL_SUBJECTS}
    shown = [row for row in rows if row.subject == ALL_SUBJECTS or (row.measure, row.rater) not in pooled]
    each = Collapsible("Each subject's correlations", [_correlations(setting, f"{caption}, by subject", own)], False)
    return [_correlations(setting, caption, shown), each]


def _verdict(setting: Setting, correlation: Row) -> str:
    ratings = {
        **{row.subject: row for row in setting.partner_rows if correlation.measure.startswith(f"{row.label} (")},
        **{
            s: row
            for s, row in setting.on(EMPATHY, judge=correlation.rater).items()
            if row.label == correlation.measure
        },
    }
    emotions = setting.on(OVERALL)
    pooled = [subject for subject, row in ratings.items() if row.runs]
    subjects = pooled if correlation.subject == ALL_SUBJECTS else [correlation.subject]
    return gravest(rows[subject] for subject in subjects for rows in (ratings, emotions))


def _correlations(setting: Setting, caption: str, rows: list[Row]) -> Table:
    records: list[Record] = []
    for row in rows:
        has_interval = not is_missing(row.ci_low)
        records.append(
            {
                "Rating": row.measure + f", rated by {row.rater}" * ("rated by" not in row.measure),
                "Subject": setting.names.get(row.subject, row.subject) if len(setting.names) > 1 else "",
                "Dialogues": f"{row.n:,}",
                "r": NONE if is_missing(row.r) else Cell(coefficient(row.r), _verdict(setting, row)),
                INTERVAL: f"[{coefficient(row.ci_low)}, {coefficient(row.ci_high)}]" if has_interval else NONE,
                "The paper's r": "" if is_missing(row.published) else f"{row.published:g}",
                "Why not": row.note,
            }
        )
    note = (
        "Pearson's r across dialogues, marked with the gravest verdict of the scores behind it. One model "
        "produces both the emotion and the partner's rating, so their correlation shows consistency, not validity. "
        f"The paper's {PUBLISHED_R} is for a short Barrett-Lennard inventory."
    )
    pooled = "An interval for all subjects counts each persona once." * any(r.subject == ALL_SUBJECTS for r in rows)
    return table(caption, f"{caption}.", records, note, pooled)
