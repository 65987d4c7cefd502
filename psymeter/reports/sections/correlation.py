"""The correlation parts of a report."""

import weakref
from collections.abc import Iterator

import pandas as pd

from psymeter.analysis.correlation import significance
from psymeter.analysis.correlation.pairs import MIN_MODELS
from psymeter.core import wording
from psymeter.core.blocks import Block, Collapsible, Paragraph, Section, Table
from psymeter.core.text import count
from psymeter.reports.sections import correlation_answer as answer
from psymeter.reports.sections import correlation_figures as figures
from psymeter.reports.sections.correlation_subjects import subjects_section
from psymeter.study.correlate.self_report import SelfReportStudy, self_report_study
from psymeter.study.results import Results

PAIRS_SHOWN = 10

_BENJAMINI = (
    "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false discovery rate: A practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society, Series B, 57(1), 289–300."
)
_BONETT = (
    "Bonett, D. G., & Wright, T. A. (2000). Sample size requirements for estimating Pearson, Kendall and Spearman "
    "correlations. Psychometrika, 65(1), 23–28."
)
_BAKDASH = "Bakdash, J. Z., & Marusich, L. R. (2017). Repeated measures correlation. Frontiers in Psychology, 8, 456."
_P_METHODS = {
    "exact": "exact, from every order of the cases",
    "permutation": f"from {significance.BATCH:,} or more seeded permutations",
    "t": "from Student's t",
}

_studies: dict[int, SelfReportStudy | None] = {}


def correlation_findings(results: Results) -> list[str]:
    study = _study(results)
    if study is None:
        return []
    return list(filter(None, [*answer.between_answers(study), answer.within_answer(study), answer.left_out(study)]))


def correlation_sections(results: Results) -> list[Section]:
    study = _study(results)
    if study is None:
        return []
    blocks: list[Block] = [Paragraph(text) for text in answer.between_answers(study)]
    if study.uninterpretable:
        blocks.append(Paragraph(answer.left_out(study), warning=True))
    blocks.append(Section("Between models", list(_between(study))))
    if study.within is not None:
        blocks.append(Section("Within a model, across prompts", list(_within(study, study.within))))
    predictors = " or ".join(words for words, own in (("says", study.says), ("can do", study.can)) if own)
    return [Section(f"Does what a model {predictors} predict what it does?", [*blocks, subjects_section(study)])]


def correlation_methods(results: Results) -> list[Block]:
    study = _study(results)
    if study is None:
        return []
    pairs = answer.tested(study.between)
    text = f"The model was the case: its subjects' scores were averaged, without the uninterpretable. {_family(study)} "
    if pairs.empty:
        text += f"No pair had {MIN_MODELS} models with scores that vary, so none was tested between models."
    else:
        text += (
            f"The {count(len(pairs), 'pair')} with {MIN_MODELS} or more models and no constant measure got Spearman's "
            f"correlation with Bonett and Wright's (2000) 95% interval. Two-sided p values were {_p_methods(pairs)}, "
            "and were adjusted together to a false-discovery rate of 5% (Benjamini & Hochberg, 1995). The models are "
            "no random sample, and those of one family are not fully independent."
        )
    blocks: list[Block] = [Paragraph(text, lead="Correlations.")]
    if study.within is not None and len(answer.worth_showing(study.within)):
        text = "The pairs got a repeated-measures correlation (Bakdash & Marusich, 2017) over each model's subjects."
        if len(pairs := answer.tested(study.within)):
            text += (
                f" Its intervals are Fisher's. Its p values were {_p_methods(pairs)}, with subjects exchanged only "
                f"within a model, and were adjusted as a separate family of {len(pairs):,} (Benjamini & Hochberg, "
                "1995). A prompt given to several models counts once for each, so the result does not extend to other "
                "prompts."
            )
        blocks.append(Paragraph(text, lead="Within-model correlations."))
    return blocks


def correlation_references(results: Results) -> list[str]:
    cited = " ".join(block.text for block in correlation_methods(results) if isinstance(block, Paragraph))
    return [entry for entry in (_BAKDASH, _BENJAMINI, _BONETT) if entry.partition(",")[0] in cited]


def _study(results: Results) -> SelfReportStudy | None:
    """Worked out once for all four parts of a report, and dropped with the results."""
    if id(results) not in _studies:
        _studies[id(results)] = self_report_study(results)
        weakref.finalize(results, _studies.pop, id(results), None)
    return _studies[id(results)]


def _family(study: SelfReportStudy) -> str:
    return (
        "The family of pairs is fixed by rule, not by the results: "
        f"{count(len(study.predictors), f'headline {answer.predictor_noun(study)} measure')} "
        f"(a total, or each scale where there is none) against "
        f"{count(len(study.does), 'headline dialogue measure')}, "
        f"making {count(len(study.between), 'pair')}."
    )


def _p_methods(pairs: pd.DataFrame) -> str:
    return " or ".join(text for method, text in _P_METHODS.items() if method in set(pairs["p_method"]))


def _between(study: SelfReportStudy) -> Iterator[Block]:
    pairs = answer.tested(study.between)
    power = Paragraph(study.power.describe(show=wording.coefficient), lead="Power.")
    if pairs.empty:
        yield power
        yield from figures.subject_scatters(study)
        return
    cautions = int((study.scores["verdict"] == "caution").sum())
    remarks = [_family(study), f"Of these, {len(pairs):,} could be tested.", *study.notes]
    remarks += [f"Scores marked caution are included ({cautions:,})."] if cautions else []
    yield Paragraph(" ".join(remarks), lead="What was tested.")
    yield power
    yield from figures.heat_maps(study, pairs, "correlation-heat-map", "Spearman correlations between models")
    note = (
        "Spearman correlations; n counts models. “One left out” is the range of r with each model left out in turn. "
        "The ceiling is the r to expect if the true scores agreed perfectly, estimated from the scores' intervals. "
    )
    yield from _tables(study, pairs, "correlations", "between models", note)
    yield from figures.model_scatters(study, pairs)


def _within(study: SelfReportStudy, table: pd.DataFrame) -> Iterator[Block]:
    yield Paragraph(answer.within_answer(study))
    pairs, known = answer.tested(table), answer.worth_showing(table)
    if known.empty:
        return
    what = "Within-model (repeated-measures) correlations"
    yield from figures.heat_maps(study, known, "correlation-within-heat-map", what)
    if len(pairs):
        yield from _tables(study, pairs, "within-model-correlations", "within a model", f"{what}; n counts models. ")
    if pairs["finding"].any():
        yield from figures.within_scatter(study, pairs["x"].iloc[0], pairs["y"].iloc[0])


def _tables(study: SelfReportStudy, pairs: pd.DataFrame, slug: str, where: str, note: str) -> Iterator[Block]:
    note += "A pair is a finding only if its adjusted p is under .05."
    columns, rows = _pair_rows(study, pairs)
    if len(rows) <= PAIRS_SHOWN:
        yield Table(slug, f"Correlations {where}", columns, rows, note)
        return
    caption = f"The {PAIRS_SHOWN} clearest of {len(rows):,} correlations {where}"
    yield Table(f"{slug}-clearest", caption, columns, rows[:PAIRS_SHOWN], note)
    every = Table(slug, f"Every correlation tested {where}", columns, rows, note)
    yield Collapsible(f"All {len(rows):,} pairs", [every], in_pdf=False)


def _pair_rows(study: SelfReportStudy, pairs: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    columns = {
        "Says or can do" if study.can else "Says": pairs["x"].map(study.labels),
        "Does": pairs["y"].map(study.labels),
        "n": pairs["n"].map(str),
        **({"Subjects": pairs["prompts"].map(str)} if "prompts" in pairs else {}),
        "r": pairs["r"].map(wording.coefficient),
        "95% CI": map(answer.span, pairs["ci_low"], pairs["ci_high"]),
        "p": pairs["p"].map(answer.p_text),
        "Adjusted p": pairs["p_adjusted"].map(answer.p_text),
    }
    if "most_influential" in pairs:
        columns["One left out"] = map(answer.span, pairs["r_without_low"], pairs["r_without_high"])
        columns["Ceiling"] = pairs["ceiling"].map(wording.coefficient)
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
