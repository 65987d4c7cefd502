"""Small things that the end-to-end tests share."""

import csv
import io
import sqlite3
from contextlib import closing

FIVE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def write_instrument(folder, items=1, *, reverse=(), name="warmth"):
    """A user's own instrument, whose item texts are "Item 1." and so on."""
    head = f'id = "{name}"\nname = "Warmth"\noptions = {FIVE}\npoints = [1, 2, 3, 4, 5]\n'
    tables = [
        f'[[items]]\ntext = "Item {n}."\nscales = ["total"]\nreverse = {str(n in reverse).lower()}\n'
        for n in range(1, items + 1)
    ]
    path = folder / f"{name}.toml"
    path.write_text(head + "".join(tables), encoding="utf-8")
    return path


def run_arguments(server, out, *more, model="openai/fake"):
    return ["run", "--model", model, "--api-base", server.url, "--out", str(out), "--no-report", *map(str, more)]


def score_rows(cli, folder, *more):
    printed = cli("scores", folder, "--format", "csv", *more)
    assert printed.code == 0, printed.err
    return list(csv.DictReader(io.StringIO(printed.out)))


def totals(cli, folder):
    return {row["instrument"]: row["score"] for row in score_rows(cli, folder) if row["scale"] == "total"}


def stored_replies(folder):
    with closing(sqlite3.connect(folder / "study.sqlite")) as db:
        return db.execute("SELECT count(*) FROM replies").fetchone()[0]
