import subprocess
import sys

import pytest

from psymeter.instruments import bank
from psymeter.instruments.norm_groups import with_saved_norms


@pytest.fixture
def sheet(tmp_path):
    """TAS-20 totals of 40, 50, 60, 70, 80 and 60."""
    people = [("F", 1), ("female", 2), ("f", 3), ("M", 4), ("Male", 5), ("", 3)]
    lines = ["sex" + "".join(f",q{n}" for n in range(1, 21)), *(sex + f",{answer}" * 20 for sex, answer in people)]
    path = tmp_path / "ours.csv"
    path.write_text("\n".join(lines))
    return path


def own_totals():
    norms = with_saved_norms(bank.load_key("tas20")).norms
    return {norm.group: norm for norm in norms if norm.kind == "own" and norm.scale == "total"}


def test_a_sample_is_saved_whole(cli, sheet):
    assert "fewer than 30" in cli("score", "tas20", sheet, "--save-norms", "Ours").err
    norm = own_totals()["all"]
    assert (norm.sample, norm.n, norm.mean, norm.sd) == ("Ours", 6, 60, pytest.approx(200**0.5))
    assert norm.percentiles[::50] == (40, 60, 80)


def test_a_sample_is_split_by_a_column_with_the_sexes_named_as_in_published_norms(cli, sheet):
    cli("score", "tas20", sheet, "--save-norms", "Ours", "--by", "Sex")
    assert {group: (norm.n, norm.mean) for group, norm in own_totals().items()} == {"women": (3, 50), "men": (2, 75)}


def test_saved_groups_follow_the_published_ones_and_are_never_doubled(cli, sheet):
    cli("score", "tas20", sheet, "--save-norms", "Ours")
    key = bank.load_key("tas20")
    once = with_saved_norms(key)
    assert once.norms[: len(key.norms)] == key.norms and len(once.norms) == len(key.norms) + 3  # EOT does not vary
    assert with_saved_norms(once).norms == once.norms
    assert "replaces" in cli("score", "tas20", sheet, "--save-norms", "ours", "--where", "sex=f").err
    assert [norm.n for norm in with_saved_norms(once).norms if norm.kind == "own"] == [2] * 3


def test_a_group_scored_with_another_key_is_not_used(cli, sheet, caplog):
    cli("score", "tas20", sheet, "--save-norms", "Ours")
    changed = bank.load_key("tas20").model_copy(update={"aggregate": "mean"})
    assert with_saved_norms(changed).norms == changed.norms
    assert "another key" in caplog.text


def test_groups_are_listed_and_removed(cli, sheet):
    cli("score", "tas20", sheet, "--save-norms", "Wave 1/2")
    assert "tas20,Wave 1/2,all,total,6,60.0" in cli("norms", "list", "--format", "csv").out
    assert "'Wave 1/2'" in cli("norms", "remove", "tas20", "other").err
    assert cli("norms", "remove", "TAS-20", "wave 1/2").code == 0
    assert own_totals() == {}


@pytest.mark.parametrize(
    "flags",
    [
        ("--by", "sex"),
        ("--save-norms", " "),
        ("--save-norms", "x", "--where", "sex=m"),
        ("--save-norms", "French-speaking Belgian students"),
    ],
)
def test_what_cannot_be_a_norm_group_is_refused(cli, sheet, flags):
    assert cli("score", "tas20", sheet, *flags).code == 2
    assert own_totals() == {}


def test_adding_saved_norms_needs_no_pandas():
    code = "import sys, psymeter.instruments.norm_groups; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
