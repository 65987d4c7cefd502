"""What this study cannot show."""

from psymeter.core.blocks import Bullets, Section
from psymeter.core.estimates import MIN_CASES
from psymeter.core.wording import listed
from psymeter.reports.view import StudyView, may_print_wording


def limits_section(view: StudyView) -> Section:
    given, subjects = view.questionnaires, view.results.subjects.values()
    published = listed(one.title for one in given if not may_print_wording(one.instrument))
    limits = {
        "These instruments were made for people. That a model's answers are steady and depend on the item does not "
        "show that they measure in it what they measure in a person.": any(one.instrument.citations for one in given),
        "An interval covers only the presentations that were tried. It leaves out the choice of items, other system "
        "prompts and other ways of asking.": bool(given),
        f"An interval needs {MIN_CASES} instructions, or as many repeats of one presentation, and runs that differ. "
        "A score without one has unknown uncertainty, not none.": any(one.rows["ci_low"].isna().any() for one in given),
        f"Models may have met the published wording of {published}, and its key, in training.": bool(published),
        "Norms describe the named samples only, which differ from one another in country, age and language.": any(
            one.instrument.norms for one in given
        ),
        "The opposites check was not given, so a subject that answers steadily without understanding could pass.": (
            bool(given) and len(given) == len(view.administrations)
        ),
        "The study holds no dialogue, so it cannot say whether these self-reports match behaviour.": (
            not view.results.dialogues
        ),
        "Ranks come from intervals taken one pair at a time, with no adjustment for the number of pairs. “psymeter "
        "compare” tests a difference.": view.several,
        "Some subjects share a model, so they are not independent cases.": (
            len({subject.model for subject in subjects}) < len(subjects)
        ),
        "The results hold for these settings and dates. A provider may change a model without renaming it.": any(
            not subject.is_local for subject in subjects
        ),
    }
    return Section("Limits", [Bullets([text for text, applies in limits.items() if applies])])
