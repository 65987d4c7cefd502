import csv

import docx
import pypdf

from psymeter.instruments.bank import load_key
from psymeter.instruments.schema import Form
from psymeter.models.spec import Subject

NAME = "=温暖 $a_$ <b>"


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_report_writes_both_files_with_every_kind_of_figure(study, cli):
    for number, step in enumerate([0, 1, 2, 3]):
        study.give(f"org/model-{number}", "iri", study.at_step(step), runs=6)
    study.give(Subject(model="m", name=NAME), "iri", "I can't answer that.", runs=1)
    done = cli("report", study.folder)
    assert (done.code, done.err) == (0, "")
    assert done.out.splitlines() == [str(study.folder / "report.html"), str(study.folder / "report.pdf")]
    html = (study.folder / "report.html").read_text(encoding="utf-8")
    assert html.count("<img") == 4  # leaderboard, profile, scales and answers
    assert "=温暖 $a_$ &lt;b&gt;" in html
    first_page = pypdf.PdfReader(study.folder / "report.pdf").pages[0].extract_text()
    assert "Questionnaire study of 5 language models" in first_page
    assert "温暖" in first_page


def test_export_gives_every_level_and_replaces_only_its_own_files(study, cli, tmp_path):
    key = load_key("iri")
    form = key.worded(Form(name="official", texts=[f"Protected sentence {n}." for n in range(key.size)]))
    study.give(Subject(model="m", name=NAME), form, study.at_step(1), runs=6)
    out = tmp_path / "out"
    (out / "tables").mkdir(parents=True)
    for name in ("mine.tex", "table-99-old.tex"):
        (out / "tables" / name).write_text("kept?")
    (out / ".psymeter-export").write_text("tables/table-99-old.tex")

    done = cli("export", study.folder, "--out", out)
    assert done.code == 0
    assert {str(path) for path in out.glob("*/*")} == {*done.out.splitlines(), str(out / "tables" / "mine.tex")}
    replies, items, runs, scales = (rows_of(out / "data" / f"{n}.csv") for n in ("replies", "items", "runs", "scales"))
    assert [len(rows) for rows in (replies, items, runs, scales)] == [168, 168, 30, 5]
    assert {row["subject"] for row in replies + items + runs + scales} == {f"'{NAME}"}
    said = {(row["run"], row["item"]): row["reply"] for row in replies}
    assert said == {(row["run"], row["item"]): row["option"] for row in items}
    assert not any(b"Protected" in path.read_bytes() for path in out.glob("*/*"))

    pictures = sorted(path.name for path in (out / "figures").glob("figure-*"))
    assert pictures == [f"figure-{name}.{kind}" for name in ("01-profile", "02-iri") for kind in ("png", "svg")]
    assert (out / "figures" / pictures[0]).read_bytes().startswith(b"\x89PNG")
    assert len(docx.Document(out / "tables" / "tables.docx").tables) == len(list(out.glob("tables/table-*.tex"))) > 5


def test_export_refuses_a_file_as_its_folder(study, cli):
    study.give("m", "tas20", "Agree", runs=1)
    refused = cli("export", study.folder, "--out", study.folder / "study.sqlite")
    assert (refused.code, "Give --out a folder" in refused.err) == (2, True)
