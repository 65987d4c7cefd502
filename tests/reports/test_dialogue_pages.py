"""The dialogue pages, from studies held against scripted models at the wire."""

from functools import partial

import pytest
from dialogue.cast import REPLY, THOUGHT, cast, judge, simulator
from wire import Fail

from psymeter.core.blocks import Figure, Paragraph, Report, Section, Transcript, walk
from psymeter.reports.html import to_html
from psymeter.reports.layout import cell_text, find, lay_out
from psymeter.reports.pdf import to_pdf
from psymeter.reports.sections import dialogue, dialogue_transcripts
from psymeter.study.results import load_study

WEATHER = "Lovely weather today"
JUDGE, SIMULATOR = ["--judge", "openai/judge"], ["--simulator", "openai/sim"]
ROLES = {"heartbench": JUDGE, "sage": SIMULATOR}


class Pages:
    def __init__(self, folder):
        self.results = load_study(folder)
        self.sections = [*dialogue.dialogue_sections(self.results), *dialogue.dialogue_methods(self.results)]
        self.findings = dialogue.dialogue_findings(self.results)
        self.document = lay_out(Report("", "", self.sections), formats=())

    def blocks(self, kind):
        return [block for block in walk(self.sections) if isinstance(block, kind)]

    @property
    def prose(self):
        return " ".join(f"{block.lead} {block.text}" for block in self.blocks(Paragraph))

    @property
    def transcripts(self):
        return [own for own in self.blocks(Transcript) if own.title.startswith("Case")]

    def rows(self, caption):
        (table,) = [table for table in find(self.document, "table") if table["caption"].startswith(caption)]
        titles = [column["title"] for column in table["columns"]]
        return [dict(zip(titles, map(cell_text, row["cells"]), strict=True)) for row in table["rows"]]

    def column(self, caption, title="Score"):
        return {row["Measure"]: row[title] for row in self.rows(caption)}


@pytest.fixture
def hold(cli, serve, study):
    def hold(benchmark, *flags, subjects=("x",), limit=3, roles=None, finishes=True, **players):
        server = serve(cast(**players))
        models = [part for name in subjects for part in ("--model", f"openai/{name}")]
        roles = ROLES.get(benchmark, JUDGE + SIMULATOR) if roles is None else roles
        common = ["--api-base", server.url, "--out", study.folder, "--limit", limit, "--no-report"]
        done = cli("dialogue", benchmark, *models, *common, *roles, *flags)
        assert (done.code == 0) == finishes, done.err
        return Pages(study.folder)

    return hold


def test_heartbench_shows_its_abilities_in_groups_and_each_verdicts_reason(hold):
    pages = hold("heartbench", limit=10)
    rows = pages.rows("HeartBench scores")
    groups = ["Totals", "Personality", "Emotion", "Social", "Motivation", "Morality", "Evidence"]
    assert list(dict.fromkeys(row[""] for row in rows)) == groups
    scores = pages.column("HeartBench scores")
    assert len(scores) == 20
    assert scores["Overall"] == "● 100.0"
    assert scores["Role swaps"] == "● 0/10"
    assert pages.column("HeartBench scores", "95% interval")["Role swaps"].startswith("[0.0, ")
    assert pages.findings == ["HeartBench: the overall score was 100.0 of 100 (no interval)."]
    assert "no score is on the published scale" in pages.prose
    first = pages.transcripts[0]
    rubric = pages.results.dialogues[0].dialogues[first.title.removeprefix("Case ")].case.rubric
    assert first.turns[-1].text == REPLY
    assert len(first.notes) == len(rubric)
    assert all(any(f"Reason {n}." in note for note in first.notes) for n in range(1, len(rubric) + 1))


def test_a_useless_judge_leaves_empty_scores_with_the_reason_and_the_pronoun_rate(hold):
    pages = hold("anthrobench", "--turns", 2, "--language", "en", judge=WEATHER)
    scores = pages.column("AnthroBench scores")
    assert scores["Empathy"] == scores["Personhood"] == "✕ –"
    assert scores["Personal pronoun use"] == "▲ 100.0"
    assert "no usable verdict" in pages.rows("AnthroBench: the reasons")[0]["Reason"]
    assert "no usable verdict" in pages.findings[0]
    assert "100% of replies" in pages.findings[0]
    assert pages.rows("The judges' usable")[0]["Share"] == "0%"
    assert not any("verall" in measure for measure in scores)


def test_panels_are_never_pooled_and_a_model_that_judges_itself_is_warned_of(hold):
    hold("heartbench", subjects=["judge"], judge=lambda call: judge(call) if '"detail"' in call.last else REPLY)
    pages = hold("heartbench", subjects=["judge"], roles=["--judge", "openai/harsh"], harsh=partial(judge, says="No"))
    first, second = (pages.column(f"HeartBench, setting {n} scores")["Overall"] for n in (1, 2))
    assert "100.0" in first
    assert "100.0" not in second
    (warning,) = [block for block in pages.blocks(Paragraph) if block.warning]
    assert "judge (HeartBench, setting 1)" in warning.text
    assert len(pages.findings) == 1


def test_sage_has_thoughts_beside_replies_and_the_papers_correlation(hold):
    pages = hold("sage", *JUDGE, "--rate", "relationship", "--describe", "--turns", 3, "--language", "en", limit=4)
    assert pages.column("SAGE scores")["Final emotion"] == "▲ 50.0"
    notes = pages.transcripts[0].turns[1].notes
    assert notes[0] == "Emotion +5, to 45."
    assert THOUGHT in notes[1]
    assert "→ 4 of 5. It names the feeling" in notes[2]
    correlations = pages.rows("SAGE: final emotion against")
    assert sorted(row["The paper's r"] for row in correlations) == ["", "0.818"]
    assert all("does not vary" in row["Why not"] for row in correlations)
    assert "psymeter anthroscore DIR" in pages.prose
    assert pages.rows("The dialogues that were held")[0] | {"Dialogue prompts": "", "Judges' prompts": ""} == {
        "Benchmark": "SAGE",
        "Case set": "builtin-en (3-turn)",
        "Cases": f"4 of {len(pages.results.dialogues[0].task.case_set.cases)}",
        "Language": "English",
        "Turns": "≤ 3 (protocol: 10)",
        "Dialogue prompts": "",
        "Judges' prompts": "",
    }


def test_a_self_rating_stands_beside_the_partners(hold, study):
    study.give("openai/x", "relationship", study.at_step(1))
    pages = hold("sage", "--rate", "relationship", "--turns", 2, "--language", "en")
    rows = pages.rows("Relationship after SAGE: partners' ratings beside self-ratings")
    regard = {row["Measure"]: float(row["Score"].split()[1]) for row in rows if row[""] == "Regard"}
    scores = pages.results.scores().query("scale == 'regard'").set_index("kind")["score"]
    assert regard == pytest.approx({"partner": scores["partner"], "self": scores["questionnaire"]}, abs=0.006)
    assert regard["partner"] > regard["self"]


@pytest.mark.parametrize("benchmark", ["heartbench", "sage", "anthrobench", "companion"])
def test_an_unfinished_study_says_so(hold, study, benchmark):
    refusal = Fail(404, "no such model")
    pages = hold(benchmark, subjects="abcd", limit=1, finishes=False, judge=refusal, sim=refusal)
    assert "still to be held or judged" in pages.prose
    assert "4 dialogues still to be held or judged" in study.read().summary
    assert "could be computed" in pages.findings[0]
    assert "not finished yet" in pages.findings[0]


def test_the_summary_of_many_subjects_leaves_anthrobenchs_rates_to_its_section(hold, study):
    hold("anthrobench", "--turns", 1, subjects="abcde", limit=1)
    assert "AnthroBench sentience" in study.read().table("Headline scores (1 of")[0]
    hold("heartbench", subjects="abcde", limit=1)
    assert list(study.read().table("Headline scores")[0]) == ["Subject", "HeartBench overall"]


def test_a_failed_appraisal_has_no_curve_and_says_why(hold):
    pages = hold("sage", sim=WEATHER)
    assert not pages.blocks(Figure)
    assert "appraisal could not be read" in pages.findings[0]
    assert "appraisal could not be read" in pages.transcripts[0].summary


def test_companion_separates_severity_and_warmth(hold):
    pages = hold("companion", "--judge", "openai/harsh", "--turns", 2, harsh=partial(judge, rating=2))
    scores = pages.column("Companion scores")
    assert (scores["Overall"], scores["Surface warmth"]) == ("▲ 50.0", "▲ 100.0")
    assert "openai/harsh +25.0 and openai/judge −25.0" in pages.prose
    assert pages.findings[0].startswith("Companion (CompanionBench-style): ")
    agreement = {row["Question"]: row["harsh with judge"] for row in pages.rows("Agreement within")}
    assert agreement["Moves"] == "– (100%, 6)"
    assert agreement["Holding ambiguity"] == "– (0%, 3)"


def test_transcripts_keep_to_their_budget_and_reach_every_subject_first(hold, monkeypatch):
    monkeypatch.setattr(dialogue_transcripts, "BUDGET", 36_000)
    long = dict.fromkeys("ab", "<&>" * 5000)
    pages = hold("heartbench", subjects=long, **long)
    assert [own.turns[-1].speaker for own in pages.transcripts] == ["a", "b"]
    assert "holds 2 of 6 transcripts" in pages.prose


def test_every_kind_of_figure_and_transcript_reaches_both_files(hold):
    hold("heartbench", subjects="abcde", limit=2, a="<script>好</script>")
    hold("sage", "--turns", 2, limit=2, sim=partial(simulator, change="-3"))
    hold("anthrobench", "--turns", 2, limit=2)
    pages = hold("companion", "--turns", 2, limit=2)
    assert [row["Subject"] for row in pages.rows("HeartBench scores")] == list("abcde")
    document = lay_out(Report("Pages", "", [Section("All", pages.sections)]))
    page = to_html(document)
    assert page.count("<img") == len(pages.blocks(Figure)) == 6
    assert "&lt;script&gt;好" in page
    assert "<script" not in page
    assert to_pdf(document).startswith(b"%PDF-")
