"""The study's answer in plain words, no stronger than its data allow."""

import math
from typing import Any

import pandas as pd

from psymeter.analysis.correlation.pairs import MIN_MODELS
from psymeter.core import wording
from psymeter.core.text import count
from psymeter.study.self_report import SelfReportStudy

QUESTION = "whether what a model says of itself predicts how it behaves"


def tested(table: pd.DataFrame) -> pd.DataFrame:
    """The pairs that have a p, the best supported first."""
    rows = table[table["p_adjusted"].notna()]
    return rows.assign(size=-rows["r"].abs()).sort_values(["p", "size"], kind="stable")


def p_text(p: float) -> str:
    return "< .001" if p < 0.001 else wording.coefficient(p, 3)


def span(low: float, high: float) -> str:
    return wording.NONE if math.isnan(low) else f"[{wording.coefficient(low)}, {wording.coefficient(high)}]"


def between_answer(study: SelfReportStudy) -> str:
    pairs, power = tested(study.between), study.power
    needs = f"about {power.models_needed} to detect a correlation of {wording.coefficient(power.wanted)}"
    if study.models < MIN_MODELS:
        personas = " Several prompts on one model count as one model." if study.within is not None else ""
        return (
            f"This study cannot answer {QUESTION}. It has {count(study.models, 'model')}; that question takes at least "
            f"{MIN_MODELS} models, and {needs}.{personas} The scores are shown with no test between models."
        )
    if pairs.empty:
        return (
            f"This study cannot answer {QUESTION}. Of its {study.models} models, no {MIN_MODELS} have interpretable "
            "scores that vary on both a questionnaire and a dialogue measure. The scores are shown with no test "
            "between models."
        )
    low, high = pairs["n"].min(), pairs["n"].max()
    models = f"{low} models" if low == high else f"{low} to {high} models"
    found = pairs[pairs["finding"]]
    if found.empty:
        reach = "no correlation, however strong, could have been detected reliably"
        if not math.isnan(power.detectable_adjusted):
            reach = f"a true correlation below {wording.coefficient(power.detectable_adjusted)} could have been missed"
        return (
            "This study found no evidence that what a model says of itself predicts how it behaves: across "
            f"{models}, {_share(pairs)} held after false-discovery adjustment. "
            f"That does not show that there is no relation: with these numbers of models and pairs, {reach}."
        )
    best = next(found.itertuples())
    return (
        f"What these models say of themselves is related to how they behave in {_share(pairs)}, across {models} and "
        f"after false-discovery adjustment. {_lead(found)}: models higher on {study.labels[best.x]} tended to be "
        f"{_direction(best)} on {study.labels[best.y]} (Spearman {_statistics(best)}). This is an association among "
        "these models, and something else, such as size, may drive both."
    )


def worth_showing(within: pd.DataFrame) -> pd.DataFrame:
    """The within-model pairs on as many cases as a test takes. Fewer give large coefficients by chance alone."""
    return within[within["r"].notna() & (within["prompts"] - within["n"] + 1 >= MIN_MODELS)]


def within_answer(study: SelfReportStudy) -> str:
    if study.within is None:
        return ""
    question = "The within-model question is separate: when one model's prompt changes, do the two move together?"
    pairs = tested(study.within)
    if worth_showing(study.within).empty:
        return f"{question} This study cannot say, as too few of a model's prompts have interpretable scores that vary."
    if pairs.empty:
        return (
            f"{question} Each correlation here rests on one model, so it is not tested: it describes that model's "
            "prompts and nothing more."
        )
    found = pairs[pairs["finding"]]
    if found.empty:
        return (
            f"{question} There is no evidence that they do: {_share(pairs)} held after adjustment. With up to "
            f"{pairs['prompts'].max()} subjects on {pairs['n'].max()} models, a real relation could have been missed."
        )
    best = next(found.itertuples())
    return (
        f"{question} They did in {_share(pairs)}, after adjustment. {_lead(found)}: under prompts that raised "
        f"{study.labels[best.x]}, a model tended to be {_direction(best)} on {study.labels[best.y]} "
        f"(repeated-measures {_statistics(best)}). This holds for these models and prompts, and says nothing of "
        "differences between models."
    )


def left_out(study: SelfReportStudy) -> str:
    if not study.uninterpretable:
        return ""
    said = study.scores[study.scores["measure"].isin([measure.name for measure in study.says])]
    doubted = int((said["verdict"] == "uninterpretable").sum())
    shares = [
        f"{lost:,} of {count(total, f'headline {kind} score')}"
        for kind, lost, total in (
            ("questionnaire", doubted, len(said)),
            ("dialogue", study.uninterpretable - doubted, len(study.scores) - len(said)),
        )
        if lost
    ]
    text = f"Left out of the correlations as uninterpretable: {' and '.join(shares)}."
    if doubted == len(said):
        text += " So no subject gave a self-report that could be set against its behaviour."
    elif doubted > len(said) / 2:
        usable = said[said["verdict"] != "uninterpretable"]
        subjects, models = count(usable["subject"].nunique(), "subject"), wording.listed(usable["model"], most=2)
        text += f" The questionnaire scores that remain come from {subjects} of {models}."
    return text


def _share(pairs: pd.DataFrame) -> str:
    if len(pairs) == 1:
        return "the one pair of measures tested" if pairs["finding"].any() else "no pair (one was tested)"
    return f"{int(pairs['finding'].sum()) or 'none'} of the {count(len(pairs), 'pair')} of measures tested"


def _lead(found: pd.DataFrame) -> str:
    return "The clearest" if len(found) > 1 else "The finding"


def _direction(row: Any) -> str:
    return "higher" if row.r > 0 else "lower"


def _statistics(row: Any) -> str:
    limits = "" if math.isnan(row.ci_low) else f", 95% CI {span(row.ci_low, row.ci_high)}"
    p = p_text(row.p_adjusted)
    return f"r = {wording.coefficient(row.r)}{limits}, {row.n} models, adjusted p {p if '<' in p else f'= {p}'}"
