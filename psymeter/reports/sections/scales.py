"""Each instrument's scores beside people's, and the profile across instruments."""

from collections.abc import Sequence
from functools import partial

from psymeter.analysis.placement import headline_norms, place
from psymeter.core.blocks import Block, Collapsible, Figure, Paragraph, Section, Table
from psymeter.core.tables import INTERVAL, chunks, part, table
from psymeter.core.wording import NONE, is_missing, listed, number, percentile, sentence
from psymeter.instruments.schema import Norm
from psymeter.reports.figures.profile import draw_profile, draw_profile_grid
from psymeter.reports.figures.scales import draw_scales
from psymeter.reports.ranking import is_usable
from psymeter.reports.sections.items import single_items_table
from psymeter.reports.sections.tables import OPEN_ROWS, folded, missing_interval_note, reasons_table, score_columns
from psymeter.reports.view import FEW_SUBJECTS, Administration, Row, StudyView, by_measure
from psymeter.reports.wording import people_name

PANELS = 5
PROFILE_MEASURES = 14
MIN_PROFILE = 3
INDICATIVE = "Places among people are only indicative: they answered the published wording, not this open form."


def profile_blocks(view: StudyView) -> list[Block]:
    measures = by_measure(view.headlines[view.headlines["kind"] == "questionnaire"])
    if len(measures) < MIN_PROFILE or not any(is_usable(row) for rows in measures.values() for row in rows):
        return []
    labels = {sheet.subject: view.labels[sheet.subject] for given in view.questionnaires for sheet in given.sheets}
    labels = {subject: labels[subject] for subject in view.labels if subject in labels}
    parts, blocks = chunks(list(measures), PROFILE_MEASURES), []
    for index, titles in enumerate(parts):
        shown = {title: measures[title] for title in titles}
        if len(labels) <= FEW_SUBJECTS:
            people = {title: [norm.mean for norm in first_sample(view, rows[0])] for title, rows in shown.items()}
            key, draw = f"Bars are {INTERVAL}s.", partial(draw_profile, shown, people, labels)
        else:
            key = "▲ marks a score that needs caution, and ✕ stands for one that is uninterpretable."
            draw = partial(draw_profile_grid, shown, labels)
        caption = f"Profile across scales{part(index, parts)}. Each score is placed within its own scale's range. {key}"
        blocks.append(Figure("profile", caption, f"Each subject's scores on {listed(titles)}.", draw))
    return list(blocks)


def first_sample(view: StudyView, row: Row) -> list[Norm]:
    given = view.administration_of(row)
    return headline_norms(given.instrument, row.scale) if given else []


def instrument_section(view: StudyView, given: Administration) -> Section:
    scales = list(given.instrument.scale_items)
    measures = [(given.scale_title(scale), measure) for (_, scale), measure in given.measures.items()]
    blocks = [
        Paragraph(_introduction(given)),
        *_figures(view, given, scales),
        folded(_scores_table(view, given, scales)),
        folded(reasons_table(view, given.title, measures)),
        *_other_samples(view, given),
        *(
            folded(single_items_table(view, given, s))
            for s, scale in given.instrument.scales.items()
            if scale.show_items
        ),
    ]
    return Section(_full_title(given), blocks)


def _full_title(given: Administration) -> str:
    name, label = given.instrument.name, given.instrument.label
    return given.title.replace(label, name if label in name else f"{name} ({label})", 1)


def _introduction(given: Administration) -> str:
    meanings = {scale: given.meaning(scale) for scale in given.instrument.scale_items if given.meaning(scale)}
    if "total" in meanings:
        senses = [f"A higher total means {meanings['total']}."]
    else:
        each = "; ".join(f"on {lower(given.scale_title(scale))}, {meaning}" for scale, meaning in meanings.items())
        senses = [f"A higher score means: {each}."] if each else []
    wording = "the study's own wording" if given.sheets[0].form == "own" else f"the {given.sheets[0].form} form"
    form = f"It was given in {wording}."
    return " ".join([sentence(given.instrument.description), *senses, form]).strip()


def lower(name: str) -> str:
    """A name inside a sentence. One with capitals of its own keeps them."""
    return name.lower() if name == name.capitalize() and len(name) > 1 else name


def _figures(view: StudyView, given: Administration, scales: list[str]) -> list[Block]:
    parts = chunks(
        [scale for scale in scales if given.rows[given.rows["scale"] == scale]["score"].notna().any()], PANELS
    )
    return [
        Figure(
            given.title,
            f"{given.title}{part(index, parts)}: every run (dots) and each score with its {INTERVAL}. "
            + _people_caption(given, shown),
            f"Each subject's runs and score on {listed(map(given.scale_title, shown))}, as in the next table.",
            partial(draw_scales, given, shown, view.labels if view.several else {}),
        )
        for index, shown in enumerate(parts)
    ]


def _people_caption(given: Administration, scales: Sequence[str]) -> str:
    norms = [norm for scale in scales for norm in given.shown_norms(scale)]
    if not norms:
        return "There are no human norms to set beside it."
    shapes = {
        "normal curves from their mean and SD": any(norm.sd and not norm.percentiles for norm in norms),
        "their smoothed distribution": any(norm.percentiles for norm in norms),
    }
    curves = " or ".join(shape for shape, drawn in shapes.items() if drawn)
    samples = "; ".join(dict.fromkeys(norm.sample for norm in norms))
    caption = f"Dashed lines are people's means{', and curves are ' + curves if curves else ''} ({samples})."
    return caption + " The comparison is indicative only, as this is the open form." * given.is_open


def _scores_table(view: StudyView, given: Administration, scales: list[str]) -> Table:
    rows = sorted(given.rows.itertuples(), key=lambda row: scales.index(row.scale))
    mixed = given.rows["scoring"].nunique() > 1
    records = [
        {
            "Scale": given.scale_title(row.scale) if len(scales) > 1 or not view.several else "",
            **view.subject_column(row.subject),
            "Scoring": row.scoring if mixed else "",
            **score_columns(row),
            **{_heading(norm): _place(row, norm) for norm in _placing(headline_norms(given.instrument, row.scale))},
            "Published band": row.band,
        }
        for row in rows
    ]
    placed = any(_placing(headline_norms(given.instrument, scale)) for scale in scales)
    notes = [
        "Beside people: the percentile, with z in brackets. An uninterpretable score gets neither." * placed,
        INDICATIVE * (given.is_open and (placed or any(row.band for row in rows))),
        "Scores read from text and from probabilities (likeliest) are not directly comparable." * mixed,
        missing_interval_note(rows),
    ]
    return table(f"{given.title} scores", f"{given.title} scores.", records, *notes)


def _placing(norms: Sequence[Norm]) -> list[Norm]:
    return [norm for norm in norms if norm.sd or norm.percentiles]


def _heading(norm: Norm) -> str:
    return f"Among {people_name(norm)}"


def _place(row: Row, norm: Norm) -> str:
    if not is_usable(row):
        return NONE
    z, rank = place(row.score, norm)
    return percentile(rank) + ("" if is_missing(z) else f" ({number(z, 1, signed=True)})")


def _other_samples(view: StudyView, given: Administration) -> list[Block]:
    """The user's own groups are shown at once; further published samples wait for a click."""
    instrument = given.instrument
    others = [norm for norm in _placing(instrument.norms) if norm not in headline_norms(instrument, norm.scale)]
    own = _samples_table(view, given, [norm for norm in others if norm.kind == "own"], "your own samples")
    rest = _samples_table(view, given, [norm for norm in others if norm.kind != "own"], "other samples")
    return [folded(own), Collapsible(rest.caption.rstrip("."), [rest], in_pdf=len(rest.rows) <= OPEN_ROWS)]


def _samples_table(view: StudyView, given: Administration, norms: list[Norm], which: str) -> Table:
    records = [
        {
            "Sample": sample,
            "Scale": given.scale_title(scale) if len(given.instrument.scale_items) > 1 else "",
            **view.subject_column(row.subject),
            **{_heading(n): _place(row, n) for n in norms if (n.sample, n.scale) == (sample, scale)},
        }
        for sample, scale in dict.fromkeys((norm.sample, norm.scale) for norm in norms)
        for row in given.rows.itertuples()
        if row.scale == scale and is_usable(row)
    ]
    caution = "Indicative, unless the sample answered this same open form." * given.is_open
    caption = f"{given.title} scores beside {which}."
    return table(f"{given.title} {which}", caption, records, "The percentile, with z in brackets.", caution)
