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


def answer(strict: pd.DataFrame) -> list[Block]:
    tested = (strict.status == "tested").sum()
    shared = strict.groupby("y").n.max()
    return [
        Paragraph(
            f"{tested} of the {len(strict)} planned pairs can be tested, since a test takes five models that both "
            "sources measured. Two names count as one model only if both give the same snapshot or weights.",
            lead="The answer.",
        ),
        Bullets([f"Models in both EmBench and {benchmark}: {n}" for benchmark, n in shared.items()]),
    ]


def second_look(probable: pd.DataFrame, loose: psymeter.Correlations) -> list[Block]:
    points = loose.points.set_index("model").loc[probable.embench, [*SELF_REPORT, "eqbench_en"]]
    pairs = planned_pairs(loose).dropna(subset="r")
    correlated = "; ".join(f"{pair.x} with {pair.y}, {pair.r:.2f}" for pair in pairs.itertuples())
    return [
        Paragraph(
            f"With probable matches too, there are {len(points)} models. Their Spearman correlations describe those "
            f"points only, and have no interval and no p: {correlated}.",
            lead="A second look.",
        ),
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
            note="A higher TAS-20 means more difficulty with feelings. On the others, higher is more empathic.",
        ),
    ]


def write_report(path: Path, strict: pd.DataFrame, probable: pd.DataFrame, loose: psymeter.Correlations) -> None:
    sources = [note for note in loose.notes if note.startswith(tuple(TABLES))]
    blocks = [
        *answer(strict),
        *second_look(probable, loose),
        Paragraph(f"To detect a correlation of .50 takes about {loose.power.models_needed} models.", lead="Power."),
        Paragraph("These are the sources:"),
        Bullets(sources),
    ]
    page = Section("Does self-report go with published scores?", blocks)
    report = Report("What models say, and what they score", "EmBench against EQ-Bench, HeartBench and SAGE", [page])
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
