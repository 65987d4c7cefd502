"""Eighteen hosted models under 100 personas: is the Moral Foundations Questionnaire reliable, and built as published?

    python examples/hosted-models/study.py REPLIES.csv KEY.toml [--out FOLDER]

The replies were gathered by the authors of github.com/bastoscostadavi/llm-moral-susceptibility (MIT), and are theirs.
REPLIES.csv has `model, persona, run, item, reply`: each model's ratings, 0 to 5, of the 30 items under each persona,
twice. KEY.toml is an instrument file with no wording. No model is called.

The rule `misplaced_items` was added to psymeter after these replies had been seen. It changes 3 of the 90 answers, and
gpt-4o fails by that one item alone. The report's headline does not rest on it.

FOLDER receives figures and statistics only. The study, which holds the replies, is made in a temporary folder.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import psymeter

# Put before the key, so that the report credits the source.
ABOUT = """
short_name = "MFQ"
description = "Five moral foundations, with six items each. Replies: bastoscostadavi/llm-moral-susceptibility. \
The rule on items that go more with another scale was added after these replies had been seen. It changes 3 of the \
90 answers, and gpt-4o fails by that one item alone."
citations = ["bastoscostadavi/llm-moral-susceptibility [Data set, commit b4feb66; MIT licence]. GitHub."]
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("replies", type=Path)
    parser.add_argument("key", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as study:
        key = Path(study) / "key.toml"
        key.write_text(ABOUT + flags.key.read_text(encoding="utf-8").replace(" (key only)", ""), encoding="utf-8")
        psymeter.import_replies(flags.replies, key, out=study)
        found = psymeter.validity(study)
        # A row for each model and scale. The usual table of scores would hold each persona's.
        tables = {name: getattr(found, name) for name in ("answers", "reliability", "fit")}
        for name, table in {"scores": found.distributions, **tables}.items():
            table.dropna(axis=1, how="all").to_csv(flags.out / f"{name}.csv", index=False, float_format="%.5g")
        shutil.copy(psymeter.write_reports(study, transcripts=False).pdf, flags.out)
    print(found.answers.pivot(index="model", columns="scale", values="answer").to_string())


if __name__ == "__main__":
    main()
