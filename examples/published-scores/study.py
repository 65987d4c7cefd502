"""Does what models say of their empathy (EmBench) go with their published scores on EQ-Bench, HeartBench or SAGE?

    python examples/published-scores/study.py [--out FOLDER]

It reads psymeter's reference tables, and calls no model. The design was fixed from the models' names, before any score
of a matched model was read:

- EmBench's TAS-20, EQ-60 and IRI against each benchmark's headline: nine pairs, by Spearman's method.
- Two names are one model only if both sources name the same snapshot or weights: the rows `same` in matches.csv.
- As a second look, the rows `probable` are joined too. That is not the result, whatever it shows.
"""

import argparse
import logging
from pathlib import Path

import pandas as pd

import psymeter

# The report's own typesetting, which is not public and may change.
from psymeter.core.blocks import Block, Bullets, Paragraph, Report, Section, Table
from psymeter.reports.layout import Place, lay_out
from psymeter.reports.pdf import open_printer

MATCHES = Path(__file__).with_name("matches.csv")
TABLES = ["embench", "eqbench", "heartbench", "sage-2025-06-09"]
SELF_REPORT = ["TAS-20", "EQ-60", "IRI"]
BENCHMARKS = {"eqbench_en": "EQ-Bench", "overall": "HeartBench", "sentient_score": "SAGE"}


def correlations(aliases: Path | dict[str, str]) -> psymeter.Correlations:
    return psymeter.correlate(*TABLES, measures=[*SELF_REPORT, *BENCHMARKS], aliases=aliases)


def planned_pairs(found: psymeter.Correlations) -> pd.DataFrame:
    pairs = found.pairs[found.pairs.x.isin(SELF_REPORT)]
    return pairs[["x", "y", "n", "r", "ci_low", "ci_high", "p", "status"]].replace({"y": BENCHMARKS})


def answer(strict: pd.DataFrame) -> Paragraph:
    shared = ", ".join(f"{n} with {benchmark}" for benchmark, n in strict.groupby("y").n.max().items())
    tested = (strict.status == "tested").sum()
    return Paragraph(
        f"Matched strictly, the models that EmBench shares number {shared}. A test takes five, so {tested} of the "
        f"{len(strict)} planned pairs can be tested.",
        lead="The answer.",
    )


def second_look(probable: pd.DataFrame, loose: psymeter.Correlations) -> list[Block]:
    points = loose.points.set_index("model").loc[probable.embench, [*SELF_REPORT, "eqbench_en"]]
    pairs = planned_pairs(loose).dropna(subset="r")
    return [
        Table(
            "matches",
            "Names that probably mean one model",
            ["In EmBench", "In EQ-Bench", "The doubt"],
            probable[["embench", "eqbench", "note"]].to_numpy().tolist(),
        ),
        Table(
            "points",
            "Their published scores",
            ["Model", *SELF_REPORT, "EQ-Bench"],
            [[model, *(f"{score:g}" for score in scores)] for model, scores in points.iterrows()],
            note="A higher TAS-20 means more difficulty with feelings. On the other three, higher means more empathy.",
        ),
        Paragraph("Spearman's correlations describe these few points, and have no interval and no p:"),
        Bullets([f"{pair.x} with {pair.y}: {pair.r:.2f} (n = {pair.n})" for pair in pairs.itertuples()]),
    ]


def write_report(path: Path, strict: pd.DataFrame, probable: pd.DataFrame, loose: psymeter.Correlations) -> None:
    sections = [
        Section("Does self-report go with published benchmark scores?", [answer(strict)]),
        Section("A second look, with probable matches", second_look(probable, loose)),
        Section("Sources and limits", [Bullets(loose.notes)]),
    ]
    report = Report("What models say, and what they score", "EmBench against EQ-Bench, HeartBench and SAGE", sections)
    with open_printer() as printer:
        path.write_bytes(printer.pdf(lay_out(report), Place.MAIN))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    logging.getLogger("psymeter").setLevel(logging.ERROR)  # it would list every unmatched model

    probable = pd.read_csv(MATCHES).query("match == 'probable'")
    strict = planned_pairs(correlations(MATCHES))
    loose = correlations(dict(zip(probable.eqbench, probable.embench, strict=True)))
    pairs = pd.concat([strict.assign(matching="strict"), planned_pairs(loose).assign(matching="probable")])
    pairs.to_csv(out / "pairs.csv", index=False, float_format="%.5g")
    write_report(out / "report.pdf", strict, probable, loose)
    print(pairs.to_string(index=False))


if __name__ == "__main__":
    main()
