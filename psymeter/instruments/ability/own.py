"""A user's instrument whose items have right answers, as an ability test."""

from psymeter.instruments.ability.schema import AbilityTest, Problem, ProblemQuestion
from psymeter.instruments.schema import Instrument


def as_ability_test(instrument: Instrument) -> AbilityTest:
    """Items keep their numbers. Fillers are left out, as every item is asked alone."""
    problems = [
        Problem(
            id=str(position + 1),
            scene=item.text or "",
            questions=(ProblemQuestion(text="", options=instrument.options_of(position), key=key),),
            scales=item.scales,
            case=f"item {position + 1}",
            strata=(", ".join(item.scales),),
        )
        for position, item in enumerate(instrument.items)
        if item.scales and (key := item.key_among(instrument.options_of(position))) is not None
    ]
    shared = {"id", "name", "short_name", "description", "scales", "citations", "terms", "notes", "form", "language"}
    return AbilityTest(
        **instrument.model_dump(include={*shared, "norms"}),
        unit=instrument.aggregate,
        instruction="".join(instrument.instructions),
        problems=tuple(problems),
    )
