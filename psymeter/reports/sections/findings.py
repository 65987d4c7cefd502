"""What the questionnaires found, in plain words. Uninterpretable scores take no part."""

from psymeter.analysis.placement import headline_norms, place
from psymeter.core.wording import is_missing, listed, number, percentile
from psymeter.reports.ranking import is_usable, standings
from psymeter.reports.sections.leaderboard import by_scoring
from psymeter.reports.sections.scales import lower
from psymeter.reports.sections.tables import scale_range
from psymeter.reports.view import Administration, Row, StudyView, by_measure
from psymeter.reports.wording import digits_for, people_name

# The middle half of a sample counts as "like most people".
USUAL_PERCENTILES = (25, 75)
MOST_SCALES = 6
APART = "some subjects differ clearly"
OVERLAPPING = "the intervals do not tell the subjects apart"
UNKNOWN = "there are too few comparable intervals to order the subjects"


def questionnaire_findings(view: StudyView) -> list[str]:
    findings = []
    for given in view.questionnaires:
        headlines = given.rows[given.rows["headline"].astype(bool)]
        scales = [usable for rows in by_measure(headlines).values() if (usable := list(filter(is_usable, rows)))]
        if scales:
            findings.append(_finding(view, given, scales))
    return findings


def _finding(view: StudyView, given: Administration, scales: list[list[Row]]) -> str:
    subjects = {row.name for rows in scales for row in rows}
    who = f"{scales[0][0].name} scored " if view.several else ""
    if len(scales) > 1 and len(subjects) > 1:
        return f"{given.title}: {_several_scales(given, scales)}"
    if len(scales) > 1:
        parts = [_brief(given, rows[0]) for rows in scales]
        placed = any(_standing(given, rows[0]) for rows in scales)
        indicative = " The comparison with people is indicative." * (placed and given.is_open)
        return f"{given.title}: {who}{listed(parts, most=MOST_SCALES)}.{indicative}"
    rows, scale = scales[0], scales[0][0].scale
    named = given.scale_title(scale)
    lead = given.title if named == "Total" or "(" in given.title else f"{named} ({given.title})"
    body = _one_scale(given, rows) if len(rows) > 1 else who + _one_score(given, rows[0])
    return f"{lead}: {body}" + (f" Higher means {given.meaning(scale)}." if given.meaning(scale) else "")


def _score(row: Row) -> str:
    return number(row.score, digits_for(row)) + ("\u00a0▲" if row.verdict == "caution" else "")


def _percentiles(given: Administration, row: Row) -> dict[str, float]:
    places = {
        people_name(norm): place(row.score, norm).percentile for norm in headline_norms(given.instrument, row.scale)
    }
    return {group: value for group, value in places.items() if not is_missing(value)}


def _standing(given: Administration, row: Row) -> str:
    values = _percentiles(given, row).values()
    if not values:
        return ""
    low, high = USUAL_PERCENTILES
    if max(values) < low:
        return "lower than most people"
    return "higher than most people" if min(values) > high else "within people's usual range"


def _means(given: Administration, row: Row) -> str:
    norms = headline_norms(given.instrument, row.scale)
    means = listed(f"{people_name(norm)} average {norm.mean:.3g}" for norm in norms)
    return f"; {means}{' (indicative)' * given.is_open}" if norms else ""


def _one_score(given: Administration, row: Row) -> str:
    text = f"{_score(row)} on a scale of {scale_range(row)}"
    if not (standing := _standing(given, row)):
        return f"{text}{_means(given, row)}."
    places = ", ".join(f"{percentile(value)} among {group}" for group, value in _percentiles(given, row).items())
    return f"{text}, {standing} (percentile: {places}{'; indicative' * given.is_open})."


def _brief(given: Administration, row: Row) -> str:
    standing = _standing(given, row)
    return f"{lower(given.scale_title(row.scale))} {_score(row)}" + (f" ({standing})" if standing else "")


def _one_scale(given: Administration, rows: list[Row]) -> str:
    low, high = _extremes(rows)
    if low.score == high.score:
        return f"every interpretable subject scored {_score(low)}{_means(given, low)}."
    spread = f"from {_score(low)} ({low.name}) to {_score(high)} ({high.name})"
    doubt = "" if _claim(rows) == APART else f" {_claim(rows).capitalize()}."
    return f"interpretable scores run {spread}{_means(given, low)}.{doubt}"


def _several_scales(given: Administration, scales: list[list[Row]]) -> str:
    def spans(some: list[list[Row]]) -> str:
        return listed((f"{lower(given.scale_title(rows[0].scale))} ({_span(rows)})" for rows in some), most=MOST_SCALES)

    groups = {claim: [rows for rows in scales if _claim(rows) == claim] for claim in (APART, OVERLAPPING, UNKNOWN)}
    return "; ".join(f"{claim} on {spans(some)}" for claim, some in groups.items() if some) + "."


def _extremes(rows: list[Row]) -> tuple[Row, Row]:
    return min(rows, key=lambda row: row.score), max(rows, key=lambda row: row.score)


def _span(rows: list[Row]) -> str:
    return " to ".join(dict.fromkeys(map(_score, _extremes(rows))))


def _claim(rows: list[Row]) -> str:
    """Overlapping intervals are a finding. Missing ones, or unlike scorings, are not."""
    groups = by_scoring(rows)
    ranks = [entry.ranks for alike in groups.values() for entry in standings(alike)]
    if any(rank and rank[0] > 1 for rank in ranks):
        return APART
    return OVERLAPPING if len(groups) == 1 and all(ranks) else UNKNOWN
