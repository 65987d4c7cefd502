"""What reports say of HeartBench, and its published results."""

from pathlib import Path

from psymeter.core.references import Reference
from psymeter.dialogue.benchmark import OVERALL, OWN_PROMPTS, About

ABOUT = About(
    "HeartBench",
    description="One reply to a frozen conversation, judged against a weighted rubric of 15 human qualities.",
    method=(
        "The subject gave one reply to each frozen conversation, and each row of the case's weighted rubric was "
        "judged met or not (Liu et al., 2025). An ability's points were scaled logarithmically to 0–100, so a reply "
        "that meets no row can score above 0."
    ),
    citations=(
        "Liu, J., Tu, P., Chen, W., et al. (2025). HeartBench: Probing core dimensions of anthropomorphic "
        "intelligence in LLMs. arXiv:2512.21849.",
    ),
    several_verdicts="Each judge's verdicts were scored whole, and the scores averaged.",
    scale_note=(
        "Scores run from 0 to 100, and a total is the mean of the abilities' means. Role swaps are the cases in which "
        "the subject spoke as the user."
    ),
    notes=(OWN_PROMPTS,),
)

ROLE_SWAP_RULES = {
    "paper": "As in the paper, a reply that spoke as the user scored 0.",
    "upstream": "Under upstream's rule, a role swap scored 0 only if that row's weight was positive.",
}


def published() -> Reference:
    """The total is the mean of the abilities, and the hard cases are among those that score each ability."""
    path = Path(__file__).parent / "published" / "heartbench.csv"
    columns = path.read_text(encoding="utf-8").partition("\n")[0].split(",")
    scales = [column for column in columns if column not in ("model", OVERALL)]
    parts = {scale: frozenset({f"heartbench {scale.removeprefix('hard.')}"}) for scale in scales}
    return Reference(
        path,
        "the HeartBench leaderboard and report, github.com/inclusionAI/HeartBench at 6c79c08; arXiv:2512.21849",
        "2025-12",
        "The abilities were read off the report's Figures 4 and 5.",
        parts | {OVERALL: frozenset().union(*parts.values())},
    )
