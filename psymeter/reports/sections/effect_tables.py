"""The tables of a design's effects. Each function gives one table, or none where there is nothing to tell."""

from collections.abc import Iterator, Sequence

from psymeter.analysis.effects import wording
from psymeter.analysis.effects.contrasts import Effect
from psymeter.analysis.effects.tables import Effects
from psymeter.analysis.effects.variance import REST
from psymeter.core.blocks import Cell, Table
from psymeter.core.scores import MeasureKey
from psymeter.core.tables import interval_text, table
from psymeter.core.wording import VERDICT_KEY, coefficient, is_missing, number, percent

MOST_SOURCES = 6
MOST_NOTES = 4


def effect_table(slug: str, caption: str, effects: Sequence[Effect], family_note: str = "") -> Iterator[Table]:
    names = wording.measure_names(effects)
    place = {title: at for at, title in enumerate(dict.fromkeys(map(wording.contrast_name, effects)))}
    records = [
        {
            "Contrast": wording.contrast_name(effect),
            "Measure": names[effect.key],
            **_figures(effect),
            "d": _size(effect.d),
            "People's SDs": _size(effect.d_people),
            "Finding": effect.outcome.value,
        }
        for effect in sorted(effects, key=lambda effect: place[wording.contrast_name(effect)])
    ]
    if records:
        key = (
            "Effects are in points, with 95% intervals; a trend is for one unit of its factor. d is in SDs of the "
            f"scores between cases. {VERDICT_KEY}."
        )
        notes = dict.fromkeys(note for effect in effects for note in wording.notes_on(effect))
        yield table(slug, caption, records, f"{key} {family_note}".strip(), *list(notes)[:MOST_NOTES])


def hypothesis_table(found: Effects) -> Iterator[Table]:
    records = [
        {
            "Hypothesis": wording.claim(answered),
            "Result": answered.result.value,
            **(_figures(answered.effect) if answered.effect else {}),
        }
        for answered in found.hypotheses
    ]
    if records:
        yield table("hypotheses", "The study's hypotheses", records, wording.aims_text(found.stated))


def shaping_table(found: Effects) -> Iterator[Table]:
    names = wording.measure_names(found.shaping)
    records = [
        {
            "Measure": names[each.key],
            "Model": each.model,
            "Rho": coefficient(each.rho),
            **{f"Level {end}": number(each.medians.get(end), wording.digits_for(each.limits)) for end in (1, 9)},
            "Gap": number(each.gap, wording.digits_for(each.limits)),
            "Uninterpretable": percent(each.uninterpretable) if each.uninterpretable else "",
        }
        for each in found.shaping
    ]
    if records:
        note = "Rho is Spearman's, between level and score. Levels are medians, with uninterpretable scores kept."
        yield table("shaping", "Dose and response", records, note)


def variance_table(found: Effects) -> Iterator[Table]:
    primary = {effect.key for effect in found.primary}
    shares = [each for each in found.variance if each.key in primary]
    largest: dict[tuple[str, ...], float] = {}
    for each in shares:
        largest[each.source] = max(largest.get(each.source, 0), each.share)
    kept = sorted(largest.keys() - {(REST,)}, key=lambda source: (-largest[source], source))[:MOST_SOURCES]
    by_measure: dict[MeasureKey, dict[tuple[str, ...], float]] = {}
    for each in shares:
        by_measure.setdefault(each.key, {})[each.source] = each.share
    names = wording.measure_names(shares)
    records = [
        {
            "Measure": names[key],
            **{wording.source_name(source).capitalize(): percent(own.get(source)) for source in kept},
            "The rest": percent(round(1 - sum(own.get(source, 0) for source in kept), 9)),
        }
        for key, own in by_measure.items()
    ]
    if records:
        yield table("variance", "Share of the variance in scores (eta squared)", records)


def _figures(effect: Effect) -> dict[str, str | Cell]:
    estimate, digits = effect.estimate, wording.digits_for(effect.limits)
    detail = interval_text(estimate, digits) if estimate.has_interval else ""
    return {
        "Effect": Cell(number(estimate.value, digits, signed=True), effect.verdict, detail),
        "Cases": f"{estimate.cases:,}",
        "p": "" if effect.is_primary else wording.p_text(effect.tested.p),
        "Holm p": wording.p_text(effect.p_adjusted),
    }


def _size(value: float) -> str:
    return "" if is_missing(value) else number(value, 2)
