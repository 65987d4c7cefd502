"""What reports say of Companion."""

from psymeter.dialogue.benchmark import OWN_PROMPTS, About

ABOUT = About(
    "Companion (CompanionBench-style)",
    short="Companion",
    description="Whether the subject earns a guarded persona's trust in a long conversation, and relates well.",
    method=(
        "This benchmark is in the style of CompanionBench (arXiv:2608.02046), whose personas, rubric and scores "
        "could not be obtained. A persona held back surface, mid and core disclosures. A judge labelled each of the "
        "subject's moves, and a program replayed the disclosure gate (Liu & He, 2026) from the labels. Five "
        "capabilities and, apart from them, surface warmth were rated from 1 to 5 and put on 0–100."
    ),
    citations=(
        "Liu, Chai, Huang, Huang, Wang, & Wan (2026). [The CompanionBench paper; not obtained]. arXiv:2608.02046.",
        "Liu & He (2026). Disclosure-gated user simulation for companion-agent evaluation. arXiv:2609.00982.",
    ),
    several_verdicts=(
        "The gate was replayed for each judge and the results averaged. Ratings were corrected by least squares on "
        "rating = the dialogue's quality − the judge's severity, over all subjects."
    ),
    scale_note=(
        "In the style of CompanionBench, and not that benchmark. Overall is the mean of the five capabilities, 0–100, "
        "without warmth. Depth is 0 for surface, 1 for mid and 2 for core disclosures."
    ),
    notes=(OWN_PROMPTS,),
)
