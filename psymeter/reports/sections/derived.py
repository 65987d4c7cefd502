"""Scores that are worked out from the scales, the weighted scoring, and EmBench's table for reference."""

from importlib.resources import files

import pandas as pd

from psymeter.analysis.points import WEIGHTED
from psymeter.core.blocks import Bullets, Paragraph, Section
from psymeter.core.tables import INTERVAL, Record, table
from psymeter.core.wording import VERDICT_KEY, number
from psymeter.reports.sections.tables import estimate_columns, folded, missing_interval_note, score_columns
from psymeter.reports.view import Row, StudyView, by_measure

EMBENCH_INSTRUMENTS = {"tas20", "eq60", "sqr", "sq60", "iri"}
# The two rows of people that EmBench printed above its models, in the order of its columns.
EMBENCH_PEOPLE = {"Women": ("44", "47", "24", "23", "1.95", "3.91"), "Men": ("45", "42", "30", "12", "1.40", "3.54")}
EMBENCH_CAUTIONS = (
    "The column that EmBench heads SQ-R is the original SQ (0–80): 24 and 30 are that scale's norms. The SQ-R runs "
    "from 0 to 150, so an AEQ or AEQr compares only with one that used the same SQ.",
    "Its IRI appears to be a mean of items from 1 to 5, a score that Davis did not define.",
    "Some of its ratios are off (64 / 50 is 1.28, and 44 / 28 is 1.57), and two of its TAS-20 scores lie below that "
    "scale's minimum of 20. It gives no intervals, and its prompt was not this study's.",
)
_DEFINITIONS = {
    "AEQ": "AEQ is the EQ minus the SQ, and AEQr is the EQ over the SQ. Each names the SQ that it used, and compares "
    "only with its like.",
    "embench_mean": "The IRI mean is EmBench's: the mean of the four subscales as an item mean from 1 to 5. Davis "
    "defined no total.",
}


def derived_section(view: StudyView) -> Section:
    derived = view.scores[view.scores["kind"] == "derived"]
    if derived.empty:
        return Section("Derived scores", [])
    rows = [row for own in by_measure(derived).values() for row in own]
    records = [{"Measure": row.measure, **view.subject_column(row.subject), **score_columns(row)} for row in rows]
    definitions = [text for scale, text in _DEFINITIONS.items() if scale in set(derived["scale"])]
    lead = Paragraph(" ".join([*definitions, "A derived score takes the gravest verdict of its parts."]))
    scores = table("derived scores", "Derived scores.", records, missing_interval_note(rows))
    return Section("Derived scores", [lead, folded(scores)])


def weighted_section(view: StudyView) -> Section:
    title = "Weighted beside likeliest"
    if all(sheet.weights is None for sheet in view.results.sheets):
        return Section(title, [])
    scores = view.results.scores(scoring="weighted")
    weighted = {_key(row): row for row in scores[scores["scoring"] == WEIGHTED].itertuples()}
    asked = view.headlines[view.headlines["kind"] == "questionnaire"]
    records: list[Record] = []
    for row in (row for rows in by_measure(asked).values() for row in rows if _key(row) in weighted):
        first, second = estimate_columns(row), estimate_columns(weighted[_key(row)])
        scorings = {"Likeliest": first["Score"], INTERVAL: first[INTERVAL]}
        scorings |= {"Weighted": second["Score"], f"{INTERVAL} ": second[INTERVAL]}
        records.append({"Scale": row.measure, **view.subject_column(row.subject), **scorings})
    lead = Paragraph(
        "An in-process model gives the probability of each option. The likeliest score takes the most probable option, "
        "and is the one used elsewhere in this report. The weighted score takes the expected points: it is steadier, "
        "but shrinks toward what guessing gives (30 on the EQ, 60 on the TAS-20), so it is never set beside norms."
    )
    both = table("weighted", "Scores under the two scorings.", records, f"Each has its own verdict: {VERDICT_KEY}.")
    return Section(title, [lead, folded(both)] if records else [])


def has_embench(view: StudyView) -> bool:
    return any(given.instrument.id in EMBENCH_INSTRUMENTS for given in view.questionnaires)


def embench_section(view: StudyView) -> Section:
    title = "EmBench's 2024 scores, for reference"
    if not has_embench(view):
        return Section(title, [])
    with (files("psymeter.analysis") / "reference" / "embench.csv").open(encoding="utf-8") as file:
        published = pd.read_csv(file)
    metrics = list(published["metric"].unique())
    records = [{"Respondent": who, **dict(zip(metrics, row, strict=True))} for who, row in EMBENCH_PEOPLE.items()]
    for model, rows in published.groupby("model", sort=False):
        values = {r.metric: number(r.value, 2 if r.metric in ("AEQr", "IRI") else 0) for r in rows.itertuples()}
        records.append({"Respondent": str(model), **values})
    lead = Paragraph("These figures are EmBench's, as published, and not results of this study. Three cautions apply.")
    scores = table("embench", "Scores published by EmBench in 2024.", records)
    return Section(title, [lead, Bullets(EMBENCH_CAUTIONS, numbered=True), scores])


def _key(row: Row) -> tuple[str, ...]:
    return row.subject, row.instrument, row.form, row.mode, row.scale
