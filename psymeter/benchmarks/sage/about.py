"""What reports say of SAGE, and its published results."""

from pathlib import Path

from psymeter.benchmarks.sage.emotion import FAILURE, MAX_CHANGE, START, SUCCESS
from psymeter.core.references import Reference
from psymeter.dialogue.benchmark import OWN_PROMPTS, About

ABOUT = About(
    "SAGE",
    description="How a simulated person with a hidden intention feels after talking with the subject.",
    method=(
        "A simulated person with a hidden intention appraised each reply, and then spoke (Zhang et al., 2025). The "
        f"emotion began at {START:g} and moved by at most {MAX_CHANGE:g} a turn. A dialogue ended at "
        f"{SUCCESS:g}, below {FAILURE:g}, at a goodbye in either language, or at its last turn, whose reply "
        "was not appraised. The subject never saw the person's thoughts, and a dialogue that broke off has no score."
    ),
    citations=(
        "Zhang, B., Ma, R., Jiang, Q., et al. (2025). Sentient agent as a judge: Evaluating higher-order social "
        "cognition in large language models. arXiv:2505.02847.",
    ),
    several_verdicts="Where several judges rated a reply, their ratings were averaged.",
    scale_note=(
        f"Emotion runs from 0 to 100 and starts at {START:g}. A success reaches {SUCCESS:g}, and a failure falls "
        f"below {FAILURE:g}. The split is by the person's hidden intention."
    ),
    notes=(OWN_PROMPTS,),
)


def _leaderboard(date: str, commit: str, short_name: str = "") -> Reference:
    return Reference(
        Path(__file__).parent / "published" / f"sage-{date}.csv",
        f"the SAGE leaderboard, github.com/Tencent/digitalhuman at {commit}; arXiv:2505.02847",
        date,
        "Each score is a mean of 100 dialogues, with a standard error of 3 to 4 points.",
        dict.fromkeys(("sentient_score", "success", "failure"), frozenset({"sage dialogues"})),
        short_name,
    )


PUBLISHED = _leaderboard("2025-05-09", "dab5721"), _leaderboard("2025-06-09", "4a81ac3", short_name="sage")
